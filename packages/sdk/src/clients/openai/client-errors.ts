// What the client's errors do not tell. It is kept aside, and they stay as they are.
import type { OpenAI } from 'openai';
import { fieldsOf, isFields } from '../../values/json.js';
import { boundErrorBody } from './error-body.js';
import { signsInLate } from './keys.js';

type Unsent = 'KEY_UNAVAILABLE' | 'REQUEST_NOT_SENT';

const bodies = new WeakMap<object, unknown>();
const unsent = new WeakMap<object, Unsent>();
const watched = new WeakSet<OpenAI>();
/** The signals of Spancast's requests. The application's other requests through the client stay as they are. */
const ownSignals = new WeakSet<object>();

export const bodyOfError = (error: unknown): unknown => bodies.get(error as object);

/** Why the request that failed with `error` never left, if it did not. */
export const whyUnsent = (error: unknown): Unsent | undefined => unsent.get(error as object);

/** For an error in place of a response. Once it has sent, the client throws only errors with a `status` field. */
export function noteNoResponse(error: unknown): void {
  if (isFields(error) && !('status' in error) && !unsent.has(error)) unsent.set(error, 'REQUEST_NOT_SENT');
}

/** Passes what the method `name` returns through `after`, if `owner` has such a method. */
function tap<T>(owner: unknown, name: string, after: (returned: T, args: unknown[]) => T): void {
  const method = fieldsOf(owner)[name];
  if (typeof method !== 'function') return;
  function value(this: unknown, ...args: unknown[]): T {
    return after((method as (...args: unknown[]) => T).apply(this, args), args);
  }
  Reflect.defineProperty(owner as object, name, { value, configurable: true, writable: true });
}

function watchKey(fetching: unknown): Promise<unknown> {
  return Promise.resolve(fetching).catch((error: unknown) => {
    if (isFields(error)) unsent.set(error, 'KEY_UNAVAILABLE');
    throw error;
  });
}

/** For a request that is about to be sent with `signal`. */
export function watchErrors(client: OpenAI, signal: AbortSignal): void {
  ownSignals.add(signal);
  if (watched.has(client)) return;
  watched.add(client);
  // The client drops an error's body unless it is `{ error }`, and Gemini, vLLM and gateways send other shapes.
  tap<object>(client, 'makeStatusError', (error, args) => {
    bodies.set(error, args[1] ?? args[2]);
    return error;
  });
  tap<Promise<Response>>(client, 'fetchWithTimeout', (response, [, init, timeoutMs]) =>
    ownSignals.has(fieldsOf(init).signal as object)
      ? response.then((received) => boundErrorBody(received, Number(timeoutMs)))
      : response,
  );
  // What fetches a key may throw anything, such as another server's refusal. Only where it arose tells what it means.
  if (!signsInLate(client)) return;
  for (const name of ['prepareOptions', '_callApiKey']) tap<unknown>(client, name, watchKey);
  tap<unknown>(fieldsOf(client)._workloadIdentityAuth, 'getToken', watchKey);
}
