// Measures drift with no model. It imports nothing heavy: the command line uses it too.
import { invalid } from '../errors/expect.js';
import { toText } from '../values/text.js';
import { numbersIn, spelledNumbersIn } from './numbers.js';
import { isFoundBySubstring, stem, termsIn, wordsIn } from './terms.js';

export interface Retention {
  /** The share of the goal's terms and numbers that the text holds, from 0 to 1. A goal that has none gives 1. */
  readonly score: number;
  /** All four lists are as they stand in the goal, and in its order. */
  readonly lostTerms: readonly string[];
  readonly lostNumbers: readonly string[];
  readonly keptTerms: readonly string[];
  readonly keptNumbers: readonly string[];
}

/** Compatibility forms become plain ones, and invisible marks go. */
function plain(text: string): string {
  return text.normalize('NFKC').replace(/[\u00ad\u200b\u2060\ufeff]/g, '');
}

/** Data as its strings and numbers, one a line. In JSON, `\n` would run into the next word, and `[1,200]` be one number. */
function flatten(value: unknown): string {
  if (typeof value === 'string') return value;
  const lines: string[] = [];
  JSON.parse(toText(value), (key, item: unknown) => {
    if (!/^\d*$/.test(key)) lines.push(key.replace(/(?<=\p{Ll})(?=\p{Lu})|_/gu, ' '));
    if (typeof item === 'string' || typeof item === 'number') lines.push(String(item));
    return item;
  });
  return lines.join('\n');
}

/**
 * How much of a request survives in an output, which may be text or data. It calls no model.
 *
 * It matches words, not meaning: a synonym or a translation counts as lost, and "not waterproof" as kept. Numbers match
 * by value (`3,000`, `3k`, `三千`), with a point as the decimal mark. It knows the function words of English, Chinese and
 * Japanese, and the regular endings of English. In other languages every word counts, in its exact form.
 */
export function retention(goal: string, text: unknown): Retention {
  if (typeof goal !== 'string') throw invalid('retention()', 'the goal', 'a string', goal);
  const wanted = numbersIn(plain(goal));
  const output = plain(flatten(text));
  const found = numbersIn(output);
  const values = new Set([...found.numbers.map(({ value }) => value), ...spelledNumbersIn(output)]);
  const stems = new Set(wordsIn(found.rest).map(stem));
  const lowered = output.toLowerCase();

  const numbers = unique(wanted.numbers, ({ value }) => value);
  const terms = unique(termsIn(wanted.rest), stem);
  const hasTerm = (term: string): boolean =>
    stems.has(stem(term)) || (isFoundBySubstring(term) && lowered.includes(stem(term)));
  const keptTerms = terms.filter(hasTerm);
  const keptNumbers = numbers.filter(({ value }) => values.has(value)).map(({ text }) => text);
  const total = numbers.length + terms.length;
  return {
    score: total === 0 ? 1 : (keptTerms.length + keptNumbers.length) / total,
    lostTerms: terms.filter((term) => !hasTerm(term)),
    lostNumbers: numbers.filter(({ value }) => !values.has(value)).map(({ text }) => text),
    keptTerms,
    keptNumbers,
  };
}

function unique<T>(list: readonly T[], keyOf: (item: T) => string): T[] {
  const seen = new Set<string>();
  return list.filter((item) => seen.size < seen.add(keyOf(item)).size);
}
