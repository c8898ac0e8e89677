// A number that stands where one of the goal's stood: "under $1,200" has become "under $2,100".

/** A number, a word, a symbol, or one character of a script that is written without spaces. */
const TOKEN =
  /\p{Nd}+(?:[.,]\p{Nd}+)*|[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])[\p{L}\p{M}])+|[\p{Sc}%]/gu;
/** Neighbours that must match. One is not enough: any price stands beside a currency. */
const MIN_NEIGHBOURS = 2;
/** Shorter numbers are a slip apart by chance. */
const MIN_DIGITS = 3;
const MAX_DIGITS = 40;

interface Token {
  readonly text: string;
  readonly at: number;
}

const tokensOf = (text: string): Token[] =>
  Array.from(text.matchAll(TOKEN), (match) => ({ text: match[0].normalize('NFKC').toLowerCase(), at: match.index }));

const isNumber = ({ text }: Token): boolean => /^\p{Nd}/u.test(text);

/** The runs of neighbours around a place, with the place itself left open. */
function frames(tokens: readonly Token[], index: number): string[] {
  return Array.from({ length: MIN_NEIGHBOURS + 1 }, (_, before) => {
    const run = index < before ? [] : tokens.slice(index - before, index - before + MIN_NEIGHBOURS + 1);
    return run.length > MIN_NEIGHBOURS ? run.map(({ text }, at) => (at === before ? '#' : text)).join(' ') : '';
  }).filter(Boolean);
}

const digitsOf = (token: Token | undefined): string => token?.text.replace(/[.,]/g, '') ?? '';

/** Whether `b` is `a` with two digits swapped, or with one more or one fewer. */
function isSlipOf(a: string, b: string): boolean {
  const [short, long] = a.length <= b.length ? [a, b] : [b, a];
  if (short.length < MIN_DIGITS || long.length > MAX_DIGITS) return false;
  return [...long].some((digit, at) => {
    const [head, tail] = [long.slice(0, at), long.slice(at + 1)];
    return short === head + tail || short === head + tail.charAt(0) + digit + tail.slice(1);
  });
}

interface Texts {
  readonly source: string;
  readonly output: string;
  /** Numbers from here are no invention. */
  readonly facts: string;
}

export interface Change {
  readonly from: string;
  readonly to: string;
  readonly context: string;
  /** Whether the digits are nearly the same. */
  readonly isSlip: boolean;
}

/** A new number of the output that took the place of one of `lost`. In a retelling, a lone new number must have. */
export function changedNumber(
  lost: readonly string[],
  { source, output, facts }: Texts,
  isRetelling: boolean,
): Change | undefined {
  if (lost.length === 0) return undefined;
  const originals = new Map(lost.map((number) => [digitsOf(tokensOf(number).find(isNumber)), number]));
  const before = tokensOf(source);
  const places = new Map<string, string>();
  for (const [index, token] of before.entries()) {
    const original = isNumber(token) && originals.get(digitsOf(token));
    if (original) for (const frame of frames(before, index)) places.set(frame, original);
  }
  const known = new Set([...before, ...tokensOf(facts)].filter(isNumber).map(digitsOf));
  const after = tokensOf(output);
  const fresh = [...after.entries()].filter(([, token]) => isNumber(token) && !known.has(digitsOf(token)));
  const isLoneSwap = isRetelling && lost.length === 1 && new Set(fresh.map(([, { text }]) => text)).size === 1;
  for (const [index, token] of fresh) {
    const from =
      frames(after, index).flatMap((frame) => places.get(frame) ?? [])[0] ??
      [...originals].find(([digits]) => isLoneSwap || isSlipOf(digits, digitsOf(token)))?.[1];
    if (!from) continue;
    const context = output.slice(after[Math.max(0, index - 4)]?.at, after[index + 4]?.at);
    return {
      from,
      to: token.text,
      context,
      isSlip: isSlipOf(digitsOf(tokensOf(from).find(isNumber)), digitsOf(token)),
    };
  }
  return undefined;
}
