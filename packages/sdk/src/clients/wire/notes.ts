// What is known of a client's error beyond its fields. The error itself stays as the client made it.
import { isFields } from '../../values/json.js';

interface Notes {
  /** The whole body. The client drops it unless it is `{ error }`, and Gemini, vLLM and gateways send other shapes. */
  readonly body?: unknown;
  /** Why the request never left, if it did not. */
  readonly unsent?: 'KEY_UNAVAILABLE' | 'REQUEST_NOT_SENT';
}

const notes = new WeakMap<object, Notes>();

export const notesOn = (error: unknown): Notes => notes.get(error as object) ?? {};

export const noteBody = (error: object, body: unknown): void => void notes.set(error, { body });

export function failUnsent(error: unknown, unsent: Notes['unsent']): never {
  if (isFields(error) && unsent && !notes.has(error)) notes.set(error, { unsent });
  throw error;
}
