// A recording's settings have masks and stand-ins, which no server must be sent.

import { KEY_MASK } from '../telemetry/secrets.js';
import { MASK } from '../values/credentials.js';
import type { Fields } from '../values/json.js';
import type { Recording } from './format.js';
import { dataIn } from './personal-data.js';

const isNested = (json: unknown): json is Fields => typeof json === 'object' && json !== null;

/**
 * `json`, which is settings or a request, without what stands where the settings of `recording` are masked. What `own`
 * has there takes its place.
 */
export function withoutMasked(json: unknown, { settings, redacted }: Recording, own?: unknown): unknown {
  const isMasked = (kept: unknown): boolean => {
    if (isNested(kept)) return Object.entries(kept).flat().some(isMasked);
    const text = String(kept);
    if (text.includes(MASK) || text.includes(KEY_MASK)) return true;
    return redacted === true && (text.includes('[redacted]') || dataIn(text).length > 0);
  };
  const without = (value: unknown, kept: unknown, instead: unknown): unknown => {
    if (!isMasked(kept)) return value;
    // A list of texts goes whole, since their places may have a meaning, as in a header's name and value.
    if (!isNested(value) || !isNested(kept) || (Array.isArray(kept) && !kept.every(isNested))) return instead;
    const inner = (key: string): unknown =>
      without(value[key], kept[key], isNested(instead) ? instead[key] : undefined);
    if (Array.isArray(value)) return Object.keys(value).map((key) => inner(key) ?? {});
    const entries = Object.keys(value).map((key) => [key, isMasked(key) ? undefined : inner(key)]);
    const left = entries.filter(([, item]) => item !== undefined);
    return left.length > 0 ? Object.fromEntries(left) : undefined;
  };
  return without(json, settings, own);
}
