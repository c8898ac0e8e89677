// Values as JSON and back. What JSON lacks is tagged: { $: 'Date', v: '2026-01-31T00:00:00.000Z' }.
import { types } from 'node:util';
import { withoutBlobs } from '../values/blobs.js';
import { mapValues } from '../values/collections.js';
import { isFields } from '../values/json.js';
import { MAX_CYCLES, tooTangled } from '../values/text.js';
import { damaged } from './errors.js';

const TAG = '$';
const tagged = (tag: string, v?: unknown): unknown => (v === undefined ? { [TAG]: tag } : { [TAG]: tag, v });

// Not `=== Object.prototype`, since a test sandbox has its own.
export function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export interface Encoded {
  readonly value: unknown;
  /** What will not come back as it was: names of classes, `function`, `symbol`, `cycle`. */
  readonly lost?: readonly string[];
}

export function encode(root: unknown, isLeftOut?: (value: object) => boolean): Encoded {
  const lost = new Set<string>();
  const ancestors = new Set<unknown>();
  let cycles = 0;

  function fields(value: object): unknown {
    const entries = Object.entries(value).map(([key, item]) => [key, any(item)]);
    return Object.hasOwn(value, TAG) ? tagged('Object', entries) : Object.fromEntries(entries);
  }

  function object(value: object): unknown {
    if (Array.isArray(value)) return Array.from(value, any);
    if (types.isDate(value)) return tagged('Date', value.toJSON());
    if (types.isMap(value)) return tagged('Map', any([...value]));
    if (types.isSet(value)) return tagged('Set', any([...value]));
    if (types.isRegExp(value)) return tagged('RegExp', [value.source, value.flags]);
    if (types.isUint8Array(value)) {
      return tagged(Buffer.isBuffer(value) ? 'Buffer' : 'Uint8Array', Buffer.from(value).toString('base64'));
    }
    if (value instanceof URL) return tagged('URL', value.href);
    const isOut = isLeftOut?.(value);
    if (isPlain(value) && !isOut) return fields(value);
    lost.add(value.constructor?.name || 'object');
    if (isOut) return tagged('undefined');
    if (types.isNativeError(value)) return fields({ ...value, name: value.name, message: value.message });
    const json: unknown = (value as { toJSON?: () => unknown }).toJSON?.() ?? value;
    return json === value ? fields(value) : any(json);
  }

  function any(value: unknown): unknown {
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'bigint') return tagged('bigint', String(value));
    if (typeof value === 'number') {
      if (Object.is(value, -0)) return tagged('number', '-0');
      return Number.isFinite(value) ? value : tagged('number', String(value));
    }
    if (typeof value !== 'object' || ancestors.has(value)) {
      if (typeof value === 'object' && ++cycles > MAX_CYCLES) throw tooTangled();
      if (value !== undefined) lost.add(typeof value === 'object' ? 'cycle' : typeof value);
      return tagged('undefined');
    }
    ancestors.add(value);
    const json = object(value);
    ancestors.delete(value);
    return json;
  }

  const value = any(root);
  return lost.size > 0 ? { value, lost: [...lost] } : { value };
}

const DECODERS = new Map<unknown, (v: never) => unknown>([
  ['undefined', () => undefined],
  ['number', Number],
  ['bigint', BigInt],
  ['Date', (v: string | null) => new Date(v ?? Number.NaN)],
  ['Map', (v) => new Map(decode(v) as [])],
  ['Set', (v) => new Set(decode(v) as [])],
  ['RegExp', ([source, flags]: [string, string]) => new RegExp(source, flags)],
  ['Buffer', (v: string) => Buffer.from(v, 'base64')],
  ['Uint8Array', (v: string) => new Uint8Array(Buffer.from(v, 'base64'))],
  ['URL', (v: string) => new URL(v)],
  ['Object', (v) => Object.fromEntries(decode(v) as [])],
]);

/** A fresh copy each time, so that no replay can change the recording. */
export function decode(json: unknown): unknown {
  if (Array.isArray(json)) return json.map(decode);
  if (!isFields(json)) return json;
  if (!Object.hasOwn(json, TAG)) return mapValues(json, decode);
  try {
    return (DECODERS.get(json[TAG]) as (v: unknown) => unknown)(json.v);
  } catch (cause) {
    throw damaged('The recording', 'a value in it cannot be read', { cause });
  }
}

const MAX_PLAIN_LENGTH = 200_000;
/** What attachments may add to that. */
const MAX_BLOBS_LENGTH = 50_000_000;

/** A copy of a run's input or output as JSON would give it, unless it holds live objects or is large. */
export function plainCopy(root: unknown, maxLength: number = MAX_PLAIN_LENGTH): unknown {
  const dataOnly = (_key: string, value: unknown): unknown => {
    if (isFields(value) && !isPlain(value)) throw new TypeError('not data');
    return value;
  };
  try {
    const text = JSON.stringify(root, dataOnly);
    if (text === undefined || text.length > maxLength + MAX_BLOBS_LENGTH) return undefined;
    const copy: unknown = JSON.parse(text);
    return text.length > maxLength && withoutBlobs(copy, new Map()).length > maxLength ? undefined : copy;
  } catch {
    return undefined;
  }
}
