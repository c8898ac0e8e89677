// The values of a text: what could be wrong in it, and can be looked for in another.
import { numbersIn, spelledNumbersIn, stem, termsIn, wordsIn } from '../../../../../sdk/src/internal.js';
import { groupBy } from '../../lists.js';
import { isData, wordsOf } from '../../retention.js';

export interface Value {
  /** As it is written. */
  readonly text: string;
  /** The same for every way of writing it. */
  readonly key: string;
  /** A number or an id, which no paraphrase changes. */
  readonly isExact: boolean;
}

/** With more terms than this, a text is a sentence and no name. */
const MAX_SHORT_TERMS = 4;
const LIST_MARKER = /^[\s#*]{0,8}(?:step )?\d{1,2}[.):](?!\d)|(?<=\s)\(\d\)/gim;
/** Headings, labels, code and addresses, whose words name no fact. */
const FRAME = /^#.*|\*\*[^*\n]{1,60}(?::\*\*|\*\*:)|```\w*\n[^`]*(?:```)?|https?:\S+/gm;
/** A short quotation, capitalised words inside a sentence, a run of katakana, or an id. */
const NAME =
  /["“「《]([^"”」》\n]{0,200})["”」》]:?|(?<=[\p{Ll},] [*']{0,3})\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)*(?![\p{L}_])|\p{scx=Kana}{3,}|\b(?:[A-Z]{1,20}\d|[a-z]{1,20}\d\d)\w*/gu;

const DATA_KEY = /(?<=")[^"\\]{1,200}(?=":)/g;

const plain = (text: string): string => wordsOf(text).normalize('NFKC').replace(LIST_MARKER, ' ');

const numbersOf = (text: string): Value[] =>
  numbersIn(text).numbers.map(({ text, value }) => ({ text, key: value, isExact: true }));

/** One value for each word, all under `name` if they are its parts. */
const termsOf = (text: string, name?: string): Value[] =>
  termsIn(numbersIn(text).rest).map((term) => ({ text: name ?? term, key: stem(term), isExact: /\d/.test(term) }));

export const distinct = (values: readonly Value[]): Value[] =>
  [...groupBy(values, ({ key }) => key).values()].map(([first]) => first as Value);

/** The numbers, ids and names of a text. */
export function valuesIn(text: string): Value[] {
  const words = plain(text);
  const names = [...words.replace(FRAME, ' ').matchAll(NAME)].flatMap(([match, quoted]) => {
    const parts = termsOf(match, quoted ?? match);
    return parts.length > MAX_SHORT_TERMS || match.endsWith('":') ? [] : parts;
  });
  return distinct([...numbersOf(words), ...names]);
}

/** Its numbers and all the words that carry its content. */
export const contentIn = (text: string): Value[] => distinct([...numbersOf(plain(text)), ...termsOf(plain(text))]);

/** What an answer states. Of one as short as "Paris" or "red, white", that is every word. */
export function statedIn(answer: string): Value[] {
  const fields = isData(answer) ? wordsOf(answer).split('\n') : [answer];
  const isShort = (words: readonly Value[]): boolean =>
    words.length <= MAX_SHORT_TERMS && !words.some(({ isExact }) => isExact);
  return distinct(fields.flatMap((field) => (isShort(contentIn(field)) ? contentIn(field) : valuesIn(field))));
}

/** All of a text, with the keys of data. To say that no step has a value, each must be read to its end. */
const whole = (text: string): string =>
  [wordsOf(text, [], text.length), ...(isData(text) ? (text.match(DATA_KEY) ?? []) : [])].join('\n').normalize('NFKC');

/** The key of every value that a text would support. */
export function keysIn(text: string): Set<string> {
  const { numbers, rest } = numbersIn(whole(text).replace(LIST_MARKER, ' '));
  const values = numbers.flatMap(({ value }) => [value, value.replace(/^-/, '')]);
  return new Set([...values, ...spelledNumbersIn(rest), ...wordsIn(rest).map(stem)]);
}

/** The words around a place, within its line. */
export function around(text: string, at: number): string {
  const start = Math.max(text.lastIndexOf('\n', at) + 1, at - 60);
  const [line = ''] = text.slice(start, at + 80).split('\n');
  return start === at - 60 ? line.replace(/^\S*\s/, '… ') : line;
}

/** The words around the first place at which `text` has the value. */
export function passageWith(text: string, { key }: Value): string {
  const lines = whole(text).replace(LIST_MARKER, ' ').split('\n');
  const line = lines.find((one) => keysIn(one).has(key)) ?? '';
  const written = contentIn(line).find((value) => value.key === key)?.text ?? '';
  return around(line, Math.max(0, line.indexOf(written)));
}
