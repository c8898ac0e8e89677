import { config } from './config.js';
import { keepSecret, scrub } from './secrets.js';
import { shorten, toJson } from './text.js';

/** Characters in one content attribute. More is cut, and the span says so. */
export const MAX_CONTENT_LENGTH = 1_000_000;

export interface Content {
  readonly text: string;
  readonly redacted: boolean;
  readonly cut: boolean;
}

/** `value` as it may be recorded. `redact` sees each string apart, so that JSON stays valid. */
export function toContent(value: unknown, known: readonly string[] | undefined): Content {
  const { redact, client } = config();
  // The run learns a key at its first model call, and an input is recorded before that.
  const secrets = [...(known ?? [])];
  for (const key of [client?.apiKey, process.env.OPENAI_API_KEY]) keepSecret(secrets, key);
  let redacted = false;
  const rewrite = (text: string): string => {
    const scrubbed = scrub(text, secrets);
    const clean = redact ? redact(scrubbed) : scrubbed;
    if (typeof clean !== 'string') throw new TypeError('redact must return a string. The content was left out.');
    if (clean !== text) redacted = true;
    return clean;
  };
  const text = typeof value === 'string' ? rewrite(value) : toJson(value, rewrite);
  return { text: shorten(text, MAX_CONTENT_LENGTH), redacted, cut: text.length > MAX_CONTENT_LENGTH };
}
