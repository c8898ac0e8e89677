// Turns whatever went wrong with a request into a ModelError that says the fix and holds no key.

import { inspect } from 'node:util';
import { ModelError } from '../../errors/errors.js';
import { messageOf } from '../../errors/message.js';
import { scrub } from '../../telemetry/secrets.js';
import { addressOf } from '../../values/address.js';
import { fieldsOf, parseJson, stringOf } from '../../values/json.js';
import { shorten } from '../../values/text.js';
import { notesOn } from './notes.js';
import { type Report, readReport, wordsOf } from './report.js';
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

type Code = keyof typeof FAILURES;

/** These differ from another code only in their words. */
const PUBLIC_CODES: Partial<Record<Code, Code>> = { BAD_GENERATION: 'INVALID_REPLY', PROMPT_CUT: 'CONTEXT_TOO_LONG' };

/** Such text may be a model's paid reply, however it goes on. A web page is none. */
const isJsonText = (body: unknown): boolean => typeof body === 'string' && /^\s*[{[]/.test(body);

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

  /** For a whole body that could not be read. */
  static ofBody(text: string): ReplyFault {
    return isJsonText(text) && parseJson(text) === undefined ? ReplyFault.cut() : ReplyFault.unreadable(text);
  }
}

/** Failures of a connection that had been made. The server may have started work. */
const DROPPED =
  /ECONNRESET|EPIPE|read ETIMEDOUT|UND_ERR_(SOCKET|BODY_TIMEOUT)|terminated|socket hang up|connection closed before/;

/** The codes and messages of an error and its causes. */
function causesOf(error: unknown): string {
  const parts = new Set<string>();
  for (let link = error, depth = 0; link && depth < 5; link = fieldsOf(link).cause, depth++) {
    parts.add(messageOf(link)).add(stringOf(fieldsOf(link).code));
  }
  return [...parts].filter(Boolean).join(' ');
}

interface Finding extends Omit<Report, 'code'> {
  readonly code: Code;
  /** Whether the server cannot have done work. */
  readonly free: boolean;
}

// By shape, not by class: the user's client may come from any copy of the library.
function examine(error: unknown): Finding {
  if (error instanceof ReplyFault) {
    if (!error.kind) return { ...readReport(error.body), free: true };
    return {
      code: error.kind,
      words: error.body ? wordsOf(error.body).trim() : '',
      free: error.kind === 'INVALID_REPLY' && !isJsonText(error.body),
    };
  }
  const { unsent, body: whole } = notesOn(error);
  if (unsent) return { code: unsent, words: causesOf(error), free: true };
  const { status, headers, error: report } = fieldsOf(error);
  if (typeof status === 'number' || report) {
    const body = whole ?? report ?? messageOf(error);
    return { ...readReport(body, typeof status === 'number' ? status : undefined, headers as Headers), free: true };
  }
  const words = causesOf(error);
  if (fieldsOf(error).name === 'SyntaxError') return { code: 'INVALID_REPLY', words, free: false };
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
  const keys = [...settings.server.keys(), ...secrets];
  const { address, port } = addressOf(settings.server.baseURL) ?? {};
  const [retryable, did, fix] = FAILURES[code];
  const about = `model "${settings.model}"${status ? `, HTTP ${status}` : ''}`;
  const told = (fieldsOf(error).headers as Headers | undefined)?.get?.('x-should-retry');
  return new ModelError(PUBLIC_CODES[code] ?? code, `The server at ${address}:${port} ${did} (${about}). ${fix}`, {
    // Keys go before the cut, which could leave half of one. Control characters could drive a terminal.
    detail: words && `Details: ${shorten(scrub(words, keys), MAX_DETAIL_LENGTH).replace(/\p{Cc}+/gu, ' ')}`,
    cause: withoutKeys(error, keys),
    status,
    providerCode: providerCode && scrub(providerCode, keys),
    retryable: retryable && (told !== 'false' || code === 'BAD_GENERATION'),
    retryAfterMs,
  });
}
