// Shows how two requests differ, for a person to read.
import { canonical } from '../values/json.js';
import { escapeJson } from '../values/printable.js';

const CONTEXT = 60;
const MAX_CHANGE = 400;
const MAX_PLACES = 3;

/** Every scalar in `json`, by where it stands. */
function leaves(json: unknown, at: string, found: Map<string, string>): Map<string, string> {
  if (typeof json !== 'object' || json === null) return found.set(at || 'value', JSON.stringify(json));
  const { role } = json as { role?: unknown };
  const here = typeof role === 'string' && at.startsWith('messages') ? `${at} (${role})` : at;
  for (const [key, item] of Object.entries(json)) {
    leaves(item, Array.isArray(json) ? `${at}[${key}]` : here ? `${here}.${key}` : key, found);
  }
  return found;
}

/** The lengths of what two texts share at their start and at their end. */
export function sharedEnds(a: string, b: string): [number, number] {
  const most = Math.min(a.length, b.length);
  let start = 0;
  while (start < most && a[start] === b[start]) start++;
  let end = 0;
  while (end < most - start && a[a.length - 1 - end] === b[b.length - 1 - end]) end++;
  return [start, end];
}

function excerpt(text: string | undefined, [start, end]: [number, number]): string {
  if (text === undefined) return '(nothing)';
  const from = Math.max(0, start - CONTEXT);
  const to = Math.min(text.length, text.length - end + CONTEXT, start + MAX_CHANGE);
  return escapeJson(`${from > 0 ? '…' : ''}${text.slice(from, to)}${to < text.length ? '…' : ''}`);
}

export function difference(recorded: unknown, now: unknown, normalize?: (text: string) => string): string {
  const read = (json: unknown): Map<string, string> => leaves(JSON.parse(canonical(json, normalize)), '', new Map());
  const [before, after] = [read(recorded), read(now)];
  const places = [...new Set([...before.keys(), ...after.keys()])].filter((at) => before.get(at) !== after.get(at));
  const shown = places.slice(0, MAX_PLACES).map((at) => {
    const [a, b] = [before.get(at), after.get(at)];
    const ends = sharedEnds(a ?? '', b ?? '');
    const label = escapeJson(JSON.stringify(at).slice(1, -1)).replace(/(\.parts\[0\])?\.content$/, '');
    return `  ${label}\n  - ${excerpt(a, ends)}\n  + ${excerpt(b, ends)}`;
  });
  if (places.length > MAX_PLACES) shown.push(`  and ${places.length - MAX_PLACES} more`);
  return shown.join('\n');
}
