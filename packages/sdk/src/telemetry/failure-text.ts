// What a failed span may say where content may not go.
import { ModelError } from '../errors/errors.js';
import { ATTR } from './names.js';

/**
 * The codes whose summary holds only Spancast's words, figures, and names from the program. The summary of any other
 * may quote a value, or be an application's own: a topology of its own throws `EXHAUSTED` too.
 */
const OWN_WORDS: ReadonlySet<unknown> = new Set([
  ...['AUTHENTICATION', 'QUOTA_EXCEEDED', 'MODEL_NOT_FOUND', 'CONTEXT_TOO_LONG', 'BAD_REQUEST', 'RATE_LIMITED'],
  ...['SERVER_ERROR', 'CONNECTION_FAILED', 'IDLE_TIMEOUT', 'REPLY_CUT', 'INVALID_REPLY', 'REPLY_TOO_LARGE'],
  ...['KEY_UNAVAILABLE', 'REQUEST_NOT_SENT', 'TRUNCATED', 'FILTERED', 'REFUSED', 'CHECK_FAILED'],
  ...['INVALID_TOOL_ARGUMENTS', 'UNKNOWN_TOOL_CALLED', 'MCP_TOOL_FAILED', 'INCOMPLETE', 'DEADLOCK', 'TIMEOUT'],
  ...['BUDGET_EXCEEDED', 'TENANT_REQUIRED', 'UNKNOWN_PRICE', 'NOT_SERVED', 'REDIS_UNAVAILABLE'],
  ...['EFFECT_UNKNOWN', 'RESUME_DIVERGED', 'EFFECT_IN_TRIAL', 'NOT_RECORDED'],
]);

/** The code that an error's maker gave it, such as `ECONNRESET`. A sentence or an address in that field is no code. */
export function errorCode(error: unknown): string | undefined {
  const code: unknown = error instanceof ModelError ? (error.providerCode ?? error.code) : Object(error).code;
  const text = typeof code === 'number' ? String(code) : code;
  return typeof text === 'string' && /^[\w.-]{1,64}$/.test(text) ? text : undefined;
}

/** Whether the status message of a failed span with these attributes is free of content. */
export function hasOwnWords(attributes: Readonly<Record<string, unknown>>): boolean {
  return ATTR.kind in attributes && OWN_WORDS.has(attributes[ATTR.errorType]);
}

/** What stands for a message that is content: the error's type and code. */
export function failureLabel(attributes: Readonly<Record<string, unknown>>): string | undefined {
  const { [ATTR.errorType]: type, [ATTR.errorCode]: code } = attributes;
  if (type === undefined) return undefined;
  return code === undefined || code === type ? String(type) : `${type} (${code})`;
}
