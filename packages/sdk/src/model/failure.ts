// Turns whatever went wrong with a request, of any model, into a ModelError that says the fix and holds no key.

import { inspect } from 'node:util';
import { ModelError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { scrub } from '../telemetry/secrets.js';
import { fieldsOf, parseJson, stringOf } from '../values/json.js';
import { shorten } from '../values/text.js';
import type { Progress } from './call.js';
import { type Report, readReport } from './report.js';

const MAX_DETAIL_LENGTH = 1000;

/** Each code: whether another attempt can help, what happened with the server, and the fix. */
const FAILURES = {
  AUTHENTICATION: [
    false,
    'did not accept the API key',
    'Check that the key is set, is for this server and may use this model.',
  ],
  QUOTA_EXCEEDED: [false, 'says that the account has no credit or quota left', 'Top it up, or set a fallback.'],
  MODEL_NOT_FOUND: [
    false,
    'has no such model or path',
    "Check the model's name, and the base URL, which mostly ends in /v1.",
  ],
  CONTEXT_TOO_LONG: [
    false,
    'found the request too long',
    'Shorten the prompt or the tool results, or lower maxTokens.',
  ],
  PROMPT_CUT: [
    false,
    'dropped a part of the prompt to fit its context, so its reply is not used',
    "Raise OLLAMA_CONTEXT_LENGTH or the model's num_ctx, or shorten the prompt.",
  ],
  FILTERED: [false, 'blocked the request with its content filter', 'Reword the prompt.'],
  BAD_REQUEST: [false, 'refused the request', 'Check the settings and params against what it takes.'],
  RATE_LIMITED: [true, 'is limiting the rate of requests', 'Set rateLimit, allow more attempts, or set a fallback.'],
  SERVER_ERROR: [true, 'failed', 'Try again later, or set a fallback.'],
  CONNECTION_FAILED: [true, 'could not be reached', 'Check that it is running, and that the base URL is right.'],
  IDLE_TIMEOUT: [true, 'stayed silent for too long', 'Raise idleTimeoutMs if the model is just slow.'],
  REPLY_CUT: [true, 'broke off before the reply was whole', 'Try again, or set a fallback.'],
  INVALID_REPLY: [true, 'sent something that is not a reply', 'Check the base URL, which mostly ends in /v1.'],
  BAD_GENERATION: [
    true,
    'could not read the tool call or the JSON that the model wrote',
    'Allow more attempts, make the schema simpler, or use a stronger model.',
  ],
  REPLY_TOO_LARGE: [false, 'sent a reply past the size limit', 'Set maxTokens.'],
  KEY_UNAVAILABLE: [
    true,
    'was sent nothing, since the client could not get its key',
    "Check the client's apiKey function, token provider or workload identity.",
  ],
  REQUEST_NOT_SENT: [
    false,
    'was sent nothing, since the client could not make the request',
    'Check that the client has credentials, that its key and headers are plain ASCII on one line, and that params are JSON.',
  ],
} as const satisfies Record<string, readonly [boolean, string, string]>;

export type Code = keyof typeof FAILURES;

/** These differ from another code only in their words. */
const PUBLIC_CODES: Partial<Record<Code, Code>> = { BAD_GENERATION: 'INVALID_REPLY', PROMPT_CUT: 'CONTEXT_TOO_LONG' };

/** Failures of a connection that had been made. The server may have started work. */
const DROPPED =
  /ECONNRESET|EPIPE|read ETIMEDOUT|UND_ERR_(SOCKET|BODY_TIMEOUT)|terminated|socket hang up|connection closed before/;

/** Failures before there was a connection. The server cannot have done work. */
const UNREACHED = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|connect E[A-Z]+|UND_ERR_CONNECT_TIMEOUT|CERT_|_CERT\b/;

/** The codes and messages of an error and its causes. */
export function causesOf(error: unknown): string {
  const parts = new Set<string>();
  for (let link = error, depth = 0; link && depth < 5; link = fieldsOf(link).cause, depth++) {
    parts.add(messageOf(link)).add(stringOf(fieldsOf(link).code));
  }
  return [...parts].filter(Boolean).join(' ');
}

export interface Finding extends Omit<Report, 'code'> {
  readonly code: Code;
  /** Whether the server cannot have done work. */
  readonly free: boolean;
}

/** What an error tells by its shape, if anything. Not by its class: a client may come from any copy of its library. */
export function examine(error: unknown, body: unknown = fieldsOf(error).error): Finding | undefined {
  const { statusCode, status = statusCode, headers, name, code, type } = fieldsOf(error);
  if (typeof status === 'number' && status >= 300) {
    const message = messageOf(error);
    return {
      ...readReport(body ?? parseJson(message) ?? { message, code, type }, status, headers as Headers),
      free: true,
    };
  }
  const words = causesOf(error);
  if (name === 'SyntaxError') return { code: 'INVALID_REPLY', words, free: false };
  if (DROPPED.test(words)) return { code: 'REPLY_CUT', words, free: false };
  if (/^Request timed out/.test(words)) return { code: 'IDLE_TIMEOUT', words, free: false };
  return UNREACHED.test(words) ? { code: 'CONNECTION_FAILED', words, free: true } : undefined;
}

function withoutKeys(error: unknown, keys: readonly string[]): unknown {
  const shown = inspect(error, { depth: 8, maxStringLength: null, maxArrayLength: null, breakLength: Infinity });
  return keys.some((key) => shown.includes(key)) ? new Error(scrub(messageOf(error), keys)) : error;
}

interface Site {
  /** Who has failed, as the subject of a sentence. */
  readonly who: string;
  readonly model: string;
  readonly keys: readonly string[];
  readonly progress: Progress;
}

/** Words a finding, and marks `progress` as not billable if the server did no work. */
export function failureOf(finding: Finding, cause: unknown, { who, model, keys, progress }: Site): ModelError {
  const { code, words, free, status, providerCode, retryAfterMs } = finding;
  if (free && progress.received === 0 && !progress.usage) progress.billable = false;
  const [retryable, did, fix] = FAILURES[code];
  const about = `model "${model}"${status ? `, HTTP ${status}` : ''}`;
  const { headers, retryAfterMs: askedMs } = fieldsOf(cause);
  const told = (headers as Headers | undefined)?.get?.('x-should-retry');
  return new ModelError(PUBLIC_CODES[code] ?? code, `${who} ${did} (${about}). ${fix}`, {
    // Keys go before the cut, which could leave half of one. Control characters could drive a terminal.
    detail: words && `Details: ${shorten(scrub(words, keys), MAX_DETAIL_LENGTH).replace(/\p{Cc}+/gu, ' ')}`,
    cause: withoutKeys(cause, keys),
    status,
    providerCode: providerCode && scrub(providerCode, keys),
    retryable: retryable && (told !== 'false' || code === 'BAD_GENERATION'),
    retryAfterMs: Number(askedMs) || retryAfterMs,
  });
}
