import { ConfigError } from '../errors/errors.js';

/** Levels in a value that is written as JSON. Far more would overflow the stack. */
const MAX_VALUE_DEPTH = 200;
/** Characters in a tenant's or a conversation's id, and in a server's ids as spans hold them. */
export const MAX_ID_LENGTH = 256;

const REQUEST_FIELDS = ['method', 'url', 'headers', 'body'];

type Rewrite = (text: string) => string;

/**
 * JSON for any value: cycles, bigints, errors, maps and sets included.
 * `rewrite` sees every string in it, and `visit` every object.
 */
export function toJson(value: unknown, rewrite?: Rewrite, visit?: (item: object) => void): string {
  const ancestors: unknown[] = [];
  function replace(this: unknown, _key: string, item: unknown): unknown {
    if (typeof item === 'string') return rewrite ? rewrite(item) : item;
    if (typeof item === 'bigint') return item.toString();
    if (typeof item !== 'object' || item === null) return item;
    visit?.(item);
    // Each entry is pushed as the original and as what is written for it, which is `this` for its children.
    while (ancestors.length > 0 && ancestors.at(-1) !== this) ancestors.length -= 2;
    if (ancestors.includes(item)) return '[circular]';
    if (ancestors.length >= 2 * MAX_VALUE_DEPTH) {
      throw new ConfigError('TOO_DEEP', `A value is nested more than ${MAX_VALUE_DEPTH} levels deep. Flatten it.`);
    }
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
  }
  return JSON.stringify(value, replace) ?? 'null';
}

/** A string as it is, and anything else as JSON: the form in which values enter prompts. */
export function toText(value: unknown): string {
  return typeof value === 'string' ? value : toJson(value);
}

/** At most `length` UTF-16 units, never half a character. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

export function formatAmount(value: number, unit: 'tokens' | 'usd'): string {
  if (unit === 'tokens') return `${value.toLocaleString('en-US')} tokens`;
  const digits = value >= 1 || value === 0 ? 2 : Math.min(9, 2 - Math.floor(Math.log10(value)));
  return `$${value.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}
