// Finds and marks words as the store's search does: whatever their case, accents or width.
import type { VNode } from 'preact';
import { folded, printable } from '../wording.js';

/** More would slow the page, and tell nothing new. */
const MAX_MARKS = 500;

export const wordsIn = (query = ''): string[] => folded(query).split(/\s+/).filter(Boolean);

/** Folding may change a text's length, so each of its characters is followed back to the letter that it came from. */
function rangesOf(text: string, words: readonly string[]): [number, number][] {
  const whole = words.length > 0 ? folded(text) : '';
  if (!words.some((word) => whole.includes(word))) return [];
  const [starts, ends]: [number[], number[]] = [[], []];
  let plain = '';
  for (const { 0: letter, index } of text.matchAll(/\P{M}\p{M}*/gu)) {
    plain += letter < '\x80' && letter.length === 1 ? letter.toUpperCase() : folded(letter);
    while (starts.length < plain.length) {
      starts.push(index);
      ends.push(index + letter.length);
    }
  }
  const ranges: [number, number][] = [];
  for (const word of words) {
    for (let at = plain.indexOf(word); at >= 0; at = plain.indexOf(word, at + word.length)) {
      ranges.push([starts[at] as number, ends[at + word.length - 1] as number]);
    }
  }
  return ranges.sort(([a], [b]) => a - b).slice(0, MAX_MARKS);
}

export function Marked({ text: given, words }: { text: string; words: readonly string[] }): VNode {
  const text = printable(given);
  const parts: (string | VNode)[] = [];
  let done = 0;
  for (const [start, end] of rangesOf(text, words)) {
    if (end <= done) continue;
    parts.push(text.slice(done, start), <mark>{text.slice(Math.max(start, done), end)}</mark>);
    done = end;
  }
  return <>{[...parts, text.slice(done)]}</>;
}
