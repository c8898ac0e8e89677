// Finds the JSON in a reply: alone, in a fence, or among prose. It takes time linear in the reply's size: the
// slowest of eleven hostile 4 MB replies takes 0.5 s of CPU (`npx tsx bench/reader.ts`, Node 20, AMD EPYC).

import { EMPTY, invalidJson, NO_JSON, SEVERAL, tooDeep, tooLong, UNCLOSED } from '../prompts/problems.js';
import { isTooDeep, parseAtAnyDepth } from '../values/json.js';
import { LooseJson, MAX_DEPTH, MAX_REPLY_LENGTH, type Reading } from '../values/loose-json.js';

/** A reply with more values than this is not an answer with an aside. */
const MAX_VALUES = 16;
/** How far around a value its place is judged. */
const NEARBY = 64;

export interface Values {
  readonly values: readonly unknown[];
  /** Those that may be mere prose. One of them is never the answer, but it may put another in doubt. */
  readonly asides?: ReadonlySet<unknown>;
}

export type Found = Values | { readonly problem: string };

const REASONING_TAG = /<(\/?)(?:think|thinking|thought|reasoning)>/y;
const LINE_START = new RegExp(`^$|${REASONING_TAG.source}$`);

enum Place {
  InSentence,
  OwnLines,
  Fenced,
}

function placeOf(text: string, start: number, end: number | undefined): Place {
  const before = text.slice(Math.max(0, start - NEARBY), start);
  const lastLine = before.trimEnd().split('\n').at(-1) ?? '';
  if (/(```|~~~) ?json\w?$/i.test(lastLine)) return Place.Fenced;
  const after = end === undefined ? '' : text.slice(end, end + NEARBY);
  if (/(```|~~~)\w*$/.test(lastLine) && /^\s*(```|~~~)/.test(after)) return Place.Fenced;
  const startsLine = LINE_START.test(before.slice(before.lastIndexOf('\n') + 1).trim());
  return startsLine && /^[ \t,;.]*([\r\n]|$)/.test(after) ? Place.OwnLines : Place.InSentence;
}

/** Prose has brackets of its own: `[1]`, `[0, 1]`, `- [ ]`, `{}`, `row["id"]` and `["Title"](url)`. */
const mayBeProse = (value: unknown, before = '', after = ''): boolean =>
  !/"|true|false/.test(JSON.stringify(value)) || (Array.isArray(value) && (/[\w\])]/.test(before) || after === '('));

/** Where broken JSON ends, so that no part of it is taken for the answer. */
function endOfBroken(text: string, from: number, open: number): number {
  let depth = open;
  let inString = false;
  for (let at = from; at < text.length; at++) {
    const character = text[at];
    if (character === '\n') {
      if (text.startsWith('```', at + 1)) return at;
      inString = false;
    } else if (character === '\\') at++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth <= 0) return at + 1;
  }
  return text.length;
}

const describe = (text: string, { expected, end }: Reading & { ok: false }): string =>
  end >= text.length ? UNCLOSED : invalidJson(expected, text.slice(Math.max(0, end - 20), end + 20));

/** The lists and objects in the most prominent place that has any. A broken one there spoils those before it. */
function scan(text: string, wanted: (value: unknown) => boolean): Found {
  const reader = new LooseJson(text);
  const starts = /[{[<]/g;
  let best = Place.InSentence;
  let values: unknown[] = [];
  const asides = new Set<unknown>();
  let broken: (Reading & { ok: false }) | undefined;
  let beforeReasoning: [Place, unknown[], typeof broken] | undefined;
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    const start = match.index;
    if (match[0] === '<') {
      REASONING_TAG.lastIndex = start;
      const tag = REASONING_TAG.exec(text);
      if (!tag) continue;
      // What was found while the model was thinking is forgotten, whether or not it opened the tag.
      if (tag[1]) [best, values, broken] = beforeReasoning ?? [Place.InSentence, [], undefined];
      beforeReasoning = tag[1] ? undefined : (beforeReasoning ?? [best, [...values], broken]);
      continue;
    }
    const reading = reader.read(start);
    const skipped = !reading.ok && reading.meant;
    starts.lastIndex = skipped ? endOfBroken(text, reading.end, reading.depth) : Math.max(reading.end, start + 1);
    if (reading.ok ? !wanted(reading.value) : !reading.meant) continue;
    const place = placeOf(text, start, starts.lastIndex);
    if (place < best && (reading.ok || starts.lastIndex < text.length)) continue;
    if (place > best) [best, values] = [place, []];
    broken = reading.ok ? undefined : reading;
    if (!reading.ok) values = [];
    else if (values.length <= MAX_VALUES) {
      const { value, end } = reading;
      values.push(value);
      if (place === Place.InSentence && mayBeProse(value, text[start - 1], text[end])) asides.add(value);
    }
  }
  if (beforeReasoning) [, values, broken] = beforeReasoning;
  if (values.length > MAX_VALUES) return { problem: SEVERAL };
  if (values.some((value) => !asides.has(value))) return { values, asides };
  return { problem: broken ? describe(text, broken) : NO_JSON };
}

/** The reply without blanks and without a fence that holds all of it. */
export function unfenced(text: string): string {
  const trimmed = text.trim();
  const opening = /^```(?:\w{0,20}\r?\n|json)?/.exec(trimmed);
  return opening && trimmed.endsWith('```') ? trimmed.slice(opening[0].length, -3).trim() : trimmed;
}

/** The values that may be the answer. Among prose, only those count that are `wanted`: `[1]` may be a footnote. */
export function findJson(text: string, wanted: (value: unknown) => boolean): Found {
  if (text.length > MAX_REPLY_LENGTH) return { problem: tooLong(MAX_REPLY_LENGTH) };
  const bare = unfenced(text);
  if (bare === '') return { problem: EMPTY };
  const value = parseAtAnyDepth(bare);
  if (value === undefined) return scan(text, wanted);
  return bare.length > 2 * MAX_DEPTH && isTooDeep(value, MAX_DEPTH)
    ? { problem: tooDeep(MAX_DEPTH) }
    : { values: [value] };
}
