import { config } from '../scope/config.js';
import { mapStrings } from '../values/credentials.js';
import { shorten, toJson } from '../values/text.js';
import { keepSecret, scrub, withoutCredentials } from './secrets.js';

/** Characters in one content attribute. More is cut, and the span says so. */
export const MAX_CONTENT_LENGTH = 1_000_000;

/** The clients say here which keys a call would use if it named no client. */
export const defaultKeys = { get: (): readonly unknown[] => [] };

export interface Content {
  readonly text: string;
  /** Whether `redact` changed it. Taking out a key or a credential does not count. */
  readonly redacted: boolean;
  readonly cut: boolean;
}

/**
 * `value` as it may be recorded. `redact` sees each string apart, so that JSON stays valid.
 * What is `exact` keeps its credentials, since a replay needs it as it was.
 */
export function toContent(value: unknown, known: readonly string[] | undefined, exact = false): Content {
  const { redact } = config();
  // The run learns a key at its first model call, and an input is recorded before that.
  const secrets = [...(known ?? [])];
  for (const key of defaultKeys.get()) keepSecret(secrets, key);
  let redacted = false;
  const rewrite = (text: string): string => {
    const scrubbed = scrub(text, secrets);
    const clean = redact ? redact(scrubbed) : scrubbed;
    if (typeof clean !== 'string') throw new TypeError('redact must return a string. The content was left out.');
    if (clean !== scrubbed) redacted = true;
    return clean;
  };
  const json: unknown = typeof value === 'string' ? value : JSON.parse(toJson(value));
  const clean = mapStrings(exact ? json : withoutCredentials(json, known), rewrite);
  const text = typeof value === 'string' ? String(clean) : JSON.stringify(clean);
  return { text: shorten(text, MAX_CONTENT_LENGTH), redacted, cut: text.length > MAX_CONTENT_LENGTH };
}
