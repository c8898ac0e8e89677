import { ConfigError } from '../errors/errors.js';
import { type Attachment, asAttachment, filesInJson, isAttachment, isParts, nameOf } from './attachments.js';
import type { Part } from './message.js';

/** Levels in a value that is written as JSON. Far more would overflow the stack. */
const MAX_VALUE_DEPTH = 200;
/** References back to a parent in one value. Objects that all refer to each other have more paths than can be walked. */
export const MAX_CYCLES = 100_000;
/** Characters in a tenant's or a conversation's id, and in a server's ids as spans hold them. */
export const MAX_ID_LENGTH = 256;

/** A number, or a run of letters. */
export const WORD = /\p{N}+|[\p{L}\p{M}]+/gu;

export const tooDeep = (levels: number): ConfigError =>
  new ConfigError('TOO_DEEP', `A value is nested more than ${levels} levels deep. Flatten it.`);

export const tooTangled = (): ConfigError =>
  new ConfigError('TOO_DEEP', 'The objects of a value refer to each other in too many ways. Flatten it.');

const REQUEST_FIELDS = ['method', 'url', 'headers', 'body'];

type Replacer = (this: unknown, key: string, value: unknown) => unknown;

type Rewrite = (text: string) => string;

type StandIn = (item: unknown) => string | undefined;

function replacer(rewrite?: Rewrite, standIn?: StandIn): Replacer {
  const ancestors: unknown[] = [];
  let cycles = 0;
  return function replace(_key, given) {
    const item = standIn?.(given) ?? given;
    if (typeof item === 'string') return rewrite ? rewrite(item) : item;
    if (typeof item === 'bigint') return item.toString();
    if (typeof item !== 'object' || item === null) return item;
    // Each entry is pushed as the original and as what is written for it, which is `this` for its children.
    while (ancestors.length > 0 && ancestors.at(-1) !== this) ancestors.length -= 2;
    if (ancestors.includes(item)) {
      if (++cycles > MAX_CYCLES) throw tooTangled();
      return '[circular]';
    }
    if (ancestors.length >= 2 * MAX_VALUE_DEPTH) throw tooDeep(MAX_VALUE_DEPTH);
    // A client holds its key in several places.
    if ('baseURL' in item && typeof Reflect.get(item, 'post') === 'function') return '[client]';
    // A request or a response leads to its socket, and from there to the server's other requests.
    const isRequest = 'rawHeaders' in item && 'socket' in item;
    if (!isRequest && typeof Reflect.get(item, 'pipe') === 'function' && 'destroy' in item) return '[stream]';
    let written = item;
    if (isRequest) written = Object.fromEntries(REQUEST_FIELDS.map((key) => [key, Reflect.get(item, key)]));
    else if (item instanceof Map) written = Object.fromEntries(item);
    else if (item instanceof Set) written = [...item];
    else if (item instanceof Error) written = { name: item.name, message: item.message };
    ancestors.push(item, written);
    return written;
  };
}

/**
 * JSON for any value: cycles, bigints, errors, maps and sets included.
 * `rewrite` sees every string in it. `standIn` sees every value, and may give a text to write in its place.
 */
export const toJson = (value: unknown, rewrite?: Rewrite, standIn?: StandIn): string =>
  JSON.stringify(value, replacer(rewrite, standIn)) ?? 'null';

type Visit = (item: unknown) => void;

/** `value` as text, and the attachments that the text names, under those names. `visit` sees every value in it. */
function written(value: unknown, visit?: Visit): { text: string; attachments: Map<string, Attachment> } {
  const attachments = new Map<string, Attachment>();
  const standIn = (item: unknown): string | undefined => {
    visit?.(item);
    const name = nameOf(item);
    const part = name && asAttachment(item);
    if (part) attachments.set(name, part);
    else if (name && typeof item === 'string')
      for (const file of filesInJson(item)?.files ?? []) attachments.set(...file);
    return name;
  };
  const write = (item: unknown): string =>
    standIn(item) ?? (typeof item === 'string' ? item : toJson(item, undefined, standIn));
  const lines = isParts(value) ? value.map((part) => (part.type === 'text' ? part.text : part)) : [value];
  return { text: lines.map(write).join('\n'), attachments };
}

/**
 * The form in which values enter prompts: a string as it is, content parts line by line, and anything else as JSON.
 * Attachments and bytes are named.
 */
export const toText = (value: unknown): string =>
  typeof value === 'string' ? (nameOf(value) ?? value) : written(value).text;

export const attachmentsIn = (value: unknown): Map<string, Attachment> => written(value).attachments;

/** `value` as the content of a user's turn: text, or parts if it holds attachments. */
export function toParts(value: unknown, visit?: Visit): string | Part[] {
  if (typeof value === 'string' && nameOf(value) === undefined) return value;
  const { text, attachments } = written(value, visit);
  if (attachments.size === 0) return text;
  if (isParts(value) && value.some(isAttachment)) return [...value];
  return [...(attachments.has(text) ? [] : [{ type: 'text' as const, text }]), ...attachments.values()];
}

/** At most `length` UTF-16 units, never half a character. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}
