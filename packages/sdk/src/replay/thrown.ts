// Errors as JSON and back.

import * as own from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { HOOKS } from '../model/feature.js';
import { isFields } from '../values/json.js';
import type { RecordedError } from './format.js';
import { decode, encode, plainCopy } from './values.js';

const MAX_CAUSES = 3;
/** The trace is the new run's, and headers may hold cookies. */
const LEFT_OUT = ['traceId', 'cause', 'headers', 'stack', 'message'];
const CLASSES = { ...own, TypeError, RangeError, SyntaxError };

const isScalar = (value: unknown): boolean => Object(value) !== value;

/** Of a foreign error only scalars and a server's `error` are kept: it may hold a whole request, credentials included. */
export function recordError(error: unknown, depth = 0): RecordedError {
  const message = messageOf(error);
  if (isScalar(error)) return { type: typeof error, message };
  const known = error instanceof own.SpancastError ? error : undefined;
  const { cause, constructor: type } = error as Error;
  const fields = Object.entries(error as object)
    .filter(([key, value]) => !LEFT_OUT.includes(key) && (known || isScalar(value) || key === 'error'))
    .map(([key, value]) => [key, key === 'error' ? plainCopy(value) : value]);
  return {
    type: known?.name ?? (type?.name || 'Error'),
    message,
    fields: encode(Object.fromEntries(fields)).value,
    ...(known && { summary: known.summary, fatal: known.fatal }),
    ...(cause !== undefined && depth < MAX_CAUSES && { cause: recordError(cause, depth + 1) }),
  };
}

/** `classes` has further error classes by name, such as an OpenAI client's constructor. Others come back as `Error`. */
export function reviveError(recorded: RecordedError, classes: object = {}): Error {
  const { type, message, summary, fatal, cause } = recorded;
  const error = new Error(message, cause && { cause: reviveError(cause, classes) });
  const found = [CLASSES, classes, ...HOOKS.errors].map((holder) => Object(holder)[type]).find(Boolean);
  const prototype = typeof found === 'function' && typeof found.prototype?.message === 'string' && found.prototype;
  const hide = (key: string, value: unknown): unknown =>
    Object.defineProperty(error, key, { value, configurable: true, writable: true });
  if (prototype) Object.setPrototypeOf(error, prototype);
  else {
    if (summary !== undefined) Object.setPrototypeOf(error, own.SpancastError.prototype);
    hide('name', type);
  }
  const fields = decode(recorded.fields);
  if (isFields(fields)) Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields));
  if (summary !== undefined) {
    hide('summary', summary);
    hide('fatal', fatal === true);
  }
  hide('replayed', true);
  // Not in the message, which may enter a prompt or an output that must be the same as before.
  hide('stack', `${type}: ${message}\n    (replayed from the recording: use resume to try this call again)`);
  return error;
}
