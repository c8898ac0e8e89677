// The kinds of personal data that a fixture loses by default. Each stand-in is of its own kind, so that schemas pass.
export interface DataKind {
  readonly name: string;
  readonly pattern: RegExp;
  readonly accepts?: (match: string) => boolean;
  readonly standIn: (count: number) => string;
}

const digitsOf = (text: string): number[] => [...text.replace(/\D/g, '')].map(Number);
const padded = (count: number, length: number): string => String(count).padStart(length, '0');

function luhnSum(text: string): number {
  const weighted = digitsOf(text).reverse();
  return weighted.reduce((sum, digit, at) => sum + (at % 2 ? digit * 2 - (digit > 4 ? 9 : 0) : digit), 0) % 10;
}

export const PERSONAL_DATA: readonly DataKind[] = [
  {
    name: 'key',
    pattern:
      /\b(?:[sr]k[-_][\w-]{16,}|gh[pousr]_\w{20,}|xox[a-z]-[\w-]{10,}|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]+)/g,
    standIn: (count) => `sk-redacted-${padded(count, 8)}`,
  },
  {
    name: 'email address',
    pattern: /(?<![\p{L}\d._%+-])[\p{L}\d._%+-]{1,64}@(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}/gu,
    standIn: (count) => `person${count}@example.com`,
  },
  {
    name: 'IBAN',
    pattern: /\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?\b/g,
    accepts: (match) => digitsOf(match).length >= 12,
    standIn: (count) => `DE00${padded(count, 18)}`,
  },
  {
    name: 'card number',
    pattern: /(?<![\w.-])[3-6]\d{3}(?:[ -]?\d){10,12}(?![\w-])/g,
    accepts: (match) => luhnSum(match) === 0,
    standIn: (count) => `4${padded(count, 14)}${(10 - luhnSum(`4${padded(count, 14)}0`)) % 10}`,
  },
  {
    name: 'phone number',
    pattern:
      /(?<![\w+])\+[1-9](?:[ .-]?\(?\d\)?){7,14}(?!\d)|(?<![\w.-])(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}(?![\w-])/g,
    standIn: (count) => `+1555${padded(count, 7)}`,
  },
];

const isDigit = (code: number): boolean => /\p{Nd}/u.test(String.fromCharCode(code));

/** Unicode has each script's digits in a row, from zero. */
function asciiOf(character: string): string {
  const code = character.charCodeAt(0);
  if (!isDigit(code)) return character.normalize('NFKC');
  let zero = code;
  while (isDigit(zero - 1)) zero--;
  return String((code - zero) % 10);
}

/** `text` with the digits of any script, wide characters and wide spaces as ASCII, each in its place. */
const inAscii = (text: string): string =>
  text.replace(/(?![0-9\u{10000}-\u{10ffff}])[\p{Nd}\uff0b-\uff5a\u00a0\u202f\u3000\uff08\uff09]/gu, asciiOf);

/** `replacement` gets a match of Spancast's own kinds in ASCII. */
function replaceKind(text: string, kind: DataKind, replacement: (match: string) => string): string {
  const read = PERSONAL_DATA.includes(kind) ? inAscii(text) : text;
  let result = '';
  let end = 0;
  for (const { 0: match, index } of read.matchAll(kind.pattern)) {
    if (match === '' || kind.accepts?.(match) === false) continue;
    result += text.slice(end, index) + replacement(match);
    end = index + match.length;
  }
  return result + text.slice(end);
}

export function replaceData(
  text: string,
  kinds: readonly DataKind[],
  replacement: (kind: DataKind, match: string) => string,
): string {
  const replace = (part: string, kind: DataKind): string =>
    replaceKind(part, kind, (match) => replacement(kind, match));
  // A text may hold JSON, in which the `n` of an escaped line break is no part of the address after it.
  const parts = text.split(/((?<!\\)\\+[nrt])/);
  return parts.map((part, index) => (index % 2 === 0 ? kinds.reduce(replace, part) : part)).join('');
}

/** The personal data in a text, kind by kind. */
export function dataIn(text: string): string[] {
  const found: string[] = [];
  replaceData(text, PERSONAL_DATA, ({ name }, match) => {
    found.push(match);
    return `[${name}]`;
  });
  return found;
}

/** The same for a text and for its redacted form, so that an address in a role's instructions still matches. */
export const maskPersonalData = (text: string): string => replaceData(text, PERSONAL_DATA, ({ name }) => `[${name}]`);
