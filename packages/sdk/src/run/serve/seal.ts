// A turn's state as a browser carries it. With a secret the browser can neither read nor change it.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { ConfigError, SpancastError } from '../../errors/errors.js';
import type { SealedPlace } from '../../scope/browser.js';
import { type Attachment, isAttachment, nameOf } from '../../values/attachments.js';
import type { Message } from '../../values/message.js';
import type { LateEnd, Wait } from './late.js';

const VERSION = '1.';
const CIPHER = 'aes-256-gcm';
const [IV_BYTES, TAG_BYTES] = [12, 16];
const MIN_SECRET_LENGTH = 16;

/** One, or a list while it is being changed: the first seals, and each opens. */
export type Secret = string | readonly string[];

/** The user's own files in a turn, by name. The browser has them already, so a seal only names them. */
export type Files = ReadonlyMap<string, Attachment>;

export interface Sealed extends SealedPlace {
  readonly messages: readonly Message[];
  /** Set where the browser may answer the run's approvals. */
  readonly runId?: string | undefined;
  /** Set where the turn has stopped for an approval, whoever is to give it. */
  readonly wait?: Wait | undefined;
  /** The earlier turns that this one has found finished. */
  readonly late?: readonly LateEnd[] | undefined;
}

/** `metadata.spancast` of an answer. The client merges what it is sent, so what does not hold is null. */
export interface Carried {
  readonly seal: string | null;
  /** With no secret. */
  readonly runId: string | null;
  /** The user's message as a guard has left it. */
  readonly said: { readonly text: string; readonly files: readonly string[] } | null;
}

export function secretsOf(secret: Secret | undefined, owner: string): readonly string[] {
  const secrets = secret === undefined ? [] : [secret].flat();
  const isLong = (one: unknown): boolean => typeof one === 'string' && one.length >= MIN_SECRET_LENGTH;
  if (secret === undefined || (secrets.length > 0 && secrets.every(isLong))) return secrets;
  const message = `${owner}: secret must be a random text of at least ${MIN_SECRET_LENGTH} characters, or a list of those.`;
  throw new ConfigError('INVALID_OPTION', `${message} Make one with: openssl rand -base64 32`);
}

export const invalidSeal = (why: string): SpancastError =>
  new SpancastError('INVALID_SEAL', `The browser's messages cannot be believed: ${why}. Start a new conversation.`);

const keyOf = (secret: string): Buffer => createHmac('sha256', secret).update('spancast.seal').digest();

function withParts(messages: readonly Message[], change: (part: object) => object): Message[] {
  return messages.map((message) =>
    message.role === 'user' && Array.isArray(message.content)
      ? ({ ...message, content: message.content.map(change) } as Message)
      : message,
  );
}

export function seal(sealed: Sealed, secret: string, files: Files): string {
  const messages = withParts(sealed.messages, (part) => {
    const name = isAttachment(part) && nameOf(part);
    return name && files.has(name) ? { sent: name } : part;
  });
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, keyOf(secret), iv);
  const body = [cipher.update(JSON.stringify({ ...sealed, messages })), cipher.final()];
  return VERSION + Buffer.concat([iv, cipher.getAuthTag(), ...body]).toString('base64url');
}

function decrypted(bytes: Buffer, secret: string): string | undefined {
  try {
    const cipher = createDecipheriv(CIPHER, keyOf(secret), bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
    cipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return Buffer.concat([cipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), cipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** A file that the browser no longer has stays as its name. */
export function unseal(text: string, secrets: readonly string[], files: () => Files): Sealed {
  const bytes = Buffer.from(text.startsWith(VERSION) ? text.slice(VERSION.length) : '', 'base64url');
  const json = secrets.reduce<string | undefined>((found, secret) => found ?? decrypted(bytes, secret), undefined);
  if (json === undefined) throw invalidSeal('a seal was changed, or was made with another secret');
  const sealed: Sealed = JSON.parse(json);
  let own: Files | undefined;
  const messages = withParts(sealed.messages, (part) => {
    if (!('sent' in part)) return part;
    own ??= files();
    return own.get(String(part.sent)) ?? { type: 'text', text: part.sent };
  });
  return { ...sealed, messages };
}
