// Reads a server's account of an error, whichever provider's envelope and words it has.

import { fieldsOf, isTooDeep, stringOf } from '../values/json.js';
import { MAX_DEPTH } from '../values/loose-json.js';
import { retryAfterOf } from '../values/retry-after.js';
import { toText } from '../values/text.js';

/** Words that mean the same under any status. The first row that matches counts. */
const WORDS_FIRST = [
  // DashScope words its limit for each minute as a spent quota. Only the link in it tells them apart.
  ['RATE_LIMITED', /#token-limit/],
  ['QUOTA_EXCEEDED', /insufficient_quota|credit_balance|(spend|usage)_limit_exceeded|billing_(hard_limit|not_active)/],
  ['QUOTA_EXCEEDED', /credit balance is too low|insufficient.balance|\barrearage/],
  ['BAD_GENERATION', /tool_use_failed|json_validate_failed|output_parse_failed/],
] as const;

/** How servers say that a request does not fit into the model's window. */
const TOO_LONG =
  /context.(length|size|window|limit)|(prompt|input) is too long|maximum number of tokens|too many (input )?tokens|`inputs` (tokens|must have less)/i;
const BLOCKED = /content_filter|content_policy|responsibleai|content exists risk|was flagged/;
const BAD_KEY = /invalid_api_key|api.key.(not valid|invalid|expired)|valid api key|authentication_error/;

// These are looked for in all of a body, since a gateway may quote Google's `details` inside its own message.
const DAILY_QUOTA = /quotaId\W{1,9}\w{0,80}PerDay/;
const DELAY = /(?:retryDelay\W{1,9}|(?:retry|try again) (?:in|after) )((?:\d{1,9}(?:\.\d{1,12})? ?(?:ms|s|m|h)){1,3})/i;

function codeOf(status: number | undefined, words: string, toldToWait: boolean) {
  const plain = WORDS_FIRST.find(([, pattern]) => pattern.test(words));
  if (plain) return plain[0];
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

function delayIn(body: string): number | undefined {
  const delay = DELAY.exec(body)?.[1]?.replaceAll(' ', '').toLowerCase();
  return delay ? retryAfterOf(new Headers({ 'retry-after': delay }), undefined) : undefined;
}

/** What a server has sent, as text. It never throws, since an error is being worded. */
export const wordsOf = (sent: unknown): string => (isTooDeep(sent, MAX_DEPTH) ? '[nested too deep]' : toText(sent));

export interface Report {
  readonly code: ReturnType<typeof codeOf>;
  /** The server's own. They may hold a key. */
  readonly words: string;
  readonly status?: number;
  readonly providerCode?: string;
  readonly retryAfterMs?: number;
}

/** `body` is parsed JSON or text. There is no `httpStatus` for an error that came inside a reply. */
export function readReport(body: unknown, httpStatus?: number, headers?: Headers): Report {
  const outer = Array.isArray(body) ? body[0] : body;
  const inner = fieldsOf(outer).error ?? outer;
  const { message, detail, metadata, param, code, type, status: label, failed_generation } = fieldsOf(inner);
  const said = [message ?? detail ?? inner, fieldsOf(metadata).raw].filter(Boolean).map(wordsOf).join(' ');
  const words = typeof param === 'string' && !said.includes(param) ? `${said} (parameter ${param})` : said;
  const status = httpStatus ?? (/^[45]\d\d$/.test(wordsOf(code)) ? Number(wordsOf(code)) : undefined);
  const providerCode = [code, type, label].map(stringOf).find((name) => /^[a-z][\w.-]{0,63}$/i.test(name));
  const whole = status === 429 || status === 503 ? wordsOf(body) : '';
  const retryAfterMs = retryAfterOf(headers, status) ?? delayIn(whole);
  const facts = { words, status, providerCode, retryAfterMs };
  if (DAILY_QUOTA.test(whole)) return { ...facts, code: 'QUOTA_EXCEEDED' };
  if (typeof failed_generation === 'string') return { ...facts, code: 'BAD_GENERATION' };
  const clues = `${stringOf(code)} ${stringOf(type)} ${words}`.toLowerCase();
  return { ...facts, code: codeOf(status, clues, retryAfterMs !== undefined) };
}
