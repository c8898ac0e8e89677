// Names the items of a list by their content, so that a resume finds each one wherever it now stands.

import type { Scope } from '../scope/scope.js';
import { countIn } from '../values/collections.js';
import { digest, isFields } from '../values/json.js';
import { recorderOf } from './recorder.js';
import { noteListed } from './reworks.js';
import { isPlain } from './values.js';

/** JSON that is equal for equal data. An instance stands once, so that one with a whole application behind it ends. */
function contentOf(item: unknown): string {
  const seen = new Set<unknown>();
  const written = (_key: string, value: unknown): unknown => {
    if (typeof value === 'bigint') return `${value}n`;
    if (typeof value !== 'object' || value === null) return value;
    if (seen.has(value)) return '(again)';
    if (!Array.isArray(value) && !isPlain(value)) seen.add(value);
    if (value instanceof Map || value instanceof Set) return [...value];
    return isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  };
  try {
    return JSON.stringify(item, written) ?? '';
  } catch {
    // It cannot be read, so it is one of several equal items.
    return '';
  }
}

export const itemKey = (content: string, count = 0): string => `~${digest(content).slice(0, 16)}-${count}`;

/** A key for each item. Equal items are counted. There are none in a run that began when items went by their place. */
export function itemKeys(scope: Scope, items: readonly unknown[]): string[] {
  const player = recorderOf(scope)?.player;
  if (player?.recording.origin === 1) return [];
  const counts = new Map<string, number>();
  const keys = items.map(contentOf).map((content) => itemKey(content, countIn(counts, content)));
  for (const key of keys) player?.listed.add(key);
  noteListed(scope, keys);
  return keys;
}
