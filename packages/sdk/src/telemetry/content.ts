import { config } from '../scope/config.js';
import { shared } from '../scope/shared.js';
import { nameOf } from '../values/attachments.js';
import { type Blobs, withoutBlobs } from '../values/blobs.js';
import { mapStrings } from '../values/credentials.js';
import { shorten, toJson, toText } from '../values/text.js';
import { keepSecret, scrub, withoutCredentials } from './secrets.js';

/** Characters in one content attribute. More is cut, and the span says so. */
const MAX_CONTENT_LENGTH = 1_000_000;

/** The clients say here which keys a call would use if it named no client. */
export const defaultKeys = { get: (): readonly unknown[] => [] };

/** The files that a span's recording refers to. They are no part of the span: only the local store keeps them. */
export const blobsOfSpans = shared('blobs', () => new WeakMap<object, Blobs>());

export interface Content {
  readonly text: string;
  /** Whether `redact` changed it. Taking out a key or a credential does not count. */
  readonly redacted: boolean;
  readonly cut: boolean;
  /** The files that an `exact` text refers to. */
  readonly blobs: Blobs;
}

/**
 * `value` as it may be recorded. `redact` sees each string apart, so that JSON stays valid.
 * What is `exact` keeps its credentials, since a replay needs it as it was. Its files are taken out, and all others named.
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
  const json =
    typeof value === 'string' ? toText(value) : JSON.parse(toJson(value, undefined, exact ? undefined : nameOf));
  const clean = mapStrings(exact ? json : withoutCredentials(json, known), rewrite);
  const blobs: Blobs = new Map();
  const text = typeof value === 'string' ? String(clean) : exact ? withoutBlobs(clean, blobs) : JSON.stringify(clean);
  return { text: shorten(text, MAX_CONTENT_LENGTH), redacted, cut: text.length > MAX_CONTENT_LENGTH, blobs };
}
