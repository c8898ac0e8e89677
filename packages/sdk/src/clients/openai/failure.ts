// Turns whatever went wrong with a request into a ModelError that says the fix and holds no key.

import { inspect } from 'node:util';
import { ModelError } from '../../errors/errors.js';
import { messageOf } from '../../errors/message.js';
import { scrub } from '../../telemetry/secrets.js';
import { addressOf } from '../../values/address.js';
import { type Fields, fieldsOf, stringOf } from '../../values/json.js';
import { shorten, toText } from '../../values/text.js';
import { keysOf } from './client.js';
import { notesOn } from './send.js';
import type { WireCall } from './wire-call.js';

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
  FILTERED: [false, 'blocked the request with its content filter', 'Reword the prompt.'],
  BAD_REQUEST: [false, 'refused the request', 'Check the settings and params against what it takes.'],
  RATE_LIMITED: [
    true,
    'is limiting the rate of requests',
    'Lower concurrency, allow more attempts, or set a fallback.',
  ],
  SERVER_ERROR: [true, 'failed', 'Try again later, or set a fallback.'],
  CONNECTION_FAILED: [true, 'could not be reached', 'Check that it is running, and that the base URL is right.'],
  IDLE_TIMEOUT: [true, 'stayed silent for too long', 'Raise idleTimeoutMs if the model is just slow.'],
  REPLY_CUT: [true, 'broke off before the reply was whole', 'Try again, or set a fallback.'],
  INVALID_REPLY: [true, 'sent something that is not a reply', 'Check the base URL, which mostly ends in /v1.'],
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

type Code = keyof typeof FAILURES;

/** What a reader throws: a failure that came with HTTP 200. With no code, the server's words decide. */
export class ReplyFault extends Error {
  constructor(
    readonly kind: Code | undefined,
    readonly body?: unknown,
  ) {
    super(kind ?? 'The server reported an error.');
  }

  static reported(body: unknown): ReplyFault {
    return new ReplyFault(undefined, body);
  }

  static unreadable(body: unknown): ReplyFault {
    return new ReplyFault('INVALID_REPLY', body);
  }

  static cut(): ReplyFault {
    return new ReplyFault('REPLY_CUT');
  }
}

const SPENT = /insufficient_quota|credit_balance|(spend|usage)_limit_exceeded|billing_(hard_limit|not_active)/;
const TOO_LONG = /context.(length|size|window)|prompt is too long|maximum number of tokens|too many (input )?tokens/;
const BLOCKED = /content_filter|content_policy|responsibleai|content exists risk|was flagged/;
const BAD_KEY = /invalid_api_key|api.key.(not valid|invalid|expired)|valid api key|authentication_error/;
/** Failures of a connection that had been made. The server may have started work. */
const DROPPED = /ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_BODY_TIMEOUT|terminated|socket hang up/;

function codeOf(status: number | undefined, words: string, toldToWait: boolean): Code {
  if (SPENT.test(words)) return 'QUOTA_EXCEEDED';
  // OpenRouter's 402 passes by itself when it comes with Retry-After.
  if (status === 402) return toldToWait ? 'RATE_LIMITED' : 'QUOTA_EXCEEDED';
  if (status === 429 || (status === undefined && /rate.limit/.test(words))) return 'RATE_LIMITED';
  if (status === 413 || TOO_LONG.test(words)) return 'CONTEXT_TOO_LONG';
  if (BLOCKED.test(words)) return 'FILTERED';
  if (status === 401 || status === 403 || BAD_KEY.test(words)) return 'AUTHENTICATION';
  if (status === 404 || status === 405 || words.includes('model_not_found')) return 'MODEL_NOT_FOUND';
  if (status === undefined) return words.includes('invalid_request') ? 'BAD_REQUEST' : 'SERVER_ERROR';
  return status === 408 || status === 409 || (status >= 500 && status !== 501) ? 'SERVER_ERROR' : 'BAD_REQUEST';
}

function retryAfterOf(headers: Headers | undefined): number | undefined {
  const exact = Number.parseFloat(headers?.get?.('retry-after-ms') ?? '');
  const given = headers?.get?.('retry-after')?.trim() || 'none';
  const ms = [exact, Number(given) * 1000, Date.parse(given) - Date.now()].find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, ms);
}

/** The server's own account of an error, out of any of the usual envelopes. */
function reportIn(body: unknown): Fields & { words: string } {
  const outer = Array.isArray(body) ? body[0] : body;
  const inner = fieldsOf(outer).error ?? outer;
  const { message, detail, metadata, param } = fieldsOf(inner);
  const said = [message ?? detail ?? inner, fieldsOf(metadata).raw].filter(Boolean).map(toText).join(' ');
  const named = typeof param === 'string' && !said.includes(param) ? ` (parameter ${param})` : '';
  return { ...fieldsOf(inner), words: said + named };
}

/** The codes and messages of an error and its causes. */
function causesOf(error: unknown): string {
  const parts = new Set<string>();
  for (let link = error, depth = 0; link && depth < 5; link = fieldsOf(link).cause, depth++) {
    parts.add(messageOf(link)).add(stringOf(fieldsOf(link).code));
  }
  return [...parts].filter(Boolean).join(' ');
}

interface Finding {
  readonly code: Code;
  readonly words: string;
  /** Whether the server cannot have done work. */
  readonly free: boolean;
  readonly status?: number;
  readonly providerCode?: string;
  readonly retryAfterMs?: number;
}

function examineReport(body: unknown, httpStatus: number | undefined, headers?: Headers): Finding {
  const { words, code, type, status: label } = reportIn(body);
  const status = httpStatus ?? (Number(code) >= 400 && Number(code) < 600 ? Number(code) : undefined);
  const providerCode = [code, type, label].map(stringOf).find((name) => /^[a-z][\w.-]{0,63}$/i.test(name));
  const retryAfterMs = retryAfterOf(headers);
  const clues = `${stringOf(code)} ${stringOf(type)} ${words}`.toLowerCase();
  return {
    code: codeOf(status, clues, retryAfterMs !== undefined),
    words,
    free: true,
    status,
    providerCode,
    retryAfterMs,
  };
}

// By shape, not by class: the user's client may come from any copy of the library.
function examine(error: unknown): Finding {
  if (error instanceof ReplyFault) {
    if (!error.kind) return examineReport(error.body, undefined);
    return {
      code: error.kind,
      words: error.body ? toText(error.body).trim() : '',
      free: error.kind === 'INVALID_REPLY',
    };
  }
  const { unsent, body: whole } = notesOn(error);
  if (unsent) return { code: unsent, words: causesOf(error), free: true };
  const { status, headers, error: report } = fieldsOf(error);
  if (typeof status === 'number' || report) {
    const body = whole ?? report ?? messageOf(error);
    return examineReport(body, typeof status === 'number' ? status : undefined, headers as Headers | undefined);
  }
  const words = causesOf(error);
  if (fieldsOf(error).name === 'SyntaxError') return { code: 'INVALID_REPLY', words, free: true };
  if (DROPPED.test(words)) return { code: 'REPLY_CUT', words, free: false };
  if (/^Request timed out/.test(words)) return { code: 'IDLE_TIMEOUT', words, free: false };
  // The client names a failed connection as such. Any other error came while the reply was read.
  if ('status' in fieldsOf(error)) return { code: 'CONNECTION_FAILED', words, free: true };
  return { code: 'REPLY_CUT', words, free: false };
}

function withoutKeys(error: unknown, keys: readonly string[]): unknown {
  if (error instanceof ReplyFault) return undefined;
  const shown = inspect(error, { depth: 8, maxStringLength: null, maxArrayLength: null, breakLength: Infinity });
  return keys.some((key) => shown.includes(key)) ? new Error(scrub(messageOf(error), keys)) : error;
}

/** Classifies what a client or a reader threw, and marks `progress` as not billable if the server did no work. */
export function toModelError(error: unknown, call: Pick<WireCall, 'settings' | 'progress' | 'secrets'>): ModelError {
  const { settings, progress, secrets = [] } = call;
  const { code, words, free, status, providerCode, retryAfterMs } = examine(error);
  if (free && progress.received === 0 && !progress.usage) progress.billable = false;
  const keys = [...keysOf(settings.client), ...secrets];
  const { address, port } = addressOf(settings.client.baseURL) ?? {};
  const [retryable, did, fix] = FAILURES[code];
  const about = `model "${settings.model}"${status ? `, HTTP ${status}` : ''}`;
  const told = (fieldsOf(error).headers as Headers | undefined)?.get?.('x-should-retry');
  return new ModelError(code, `The server at ${address}:${port} ${did} (${about}). ${fix}`, {
    // Keys go before the cut, which could leave half of one. Control characters could drive a terminal.
    detail: words && `Details: ${shorten(scrub(words, keys), MAX_DETAIL_LENGTH).replace(/\p{Cc}+/gu, ' ')}`,
    cause: withoutKeys(error, keys),
    status,
    providerCode: providerCode && scrub(providerCode, keys),
    retryable: retryable && told !== 'false',
    retryAfterMs,
  });
}
