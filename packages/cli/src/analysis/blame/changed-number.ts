// A number that stands where one of the goal's stood: "under $1,200" has become "under $2,100".

/** A number, a word, a symbol, or one character of a script that is written without spaces. */
const TOKEN =
  /\p{Nd}+(?:[.,]\p{Nd}+)*|[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])[\p{L}\p{M}])+|[\p{Sc}%]/gu;
/** Neighbours that must match. One is not enough: any price stands beside a currency. */
const MIN_NEIGHBOURS = 2;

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

/** A number of `output` that took the place of one of `lost`, and that neither `source` nor `facts` holds. */
export function changedNumber(
  lost: readonly string[],
  source: string,
  output: string,
  facts: string,
): { from: string; to: string; context: string } | undefined {
  if (lost.length === 0) return undefined;
  const originals = new Map(lost.map((number) => [tokensOf(number).find(isNumber)?.text, number]));
  const before = tokensOf(source);
  const places = new Map<string, string>();
  for (const [index, { text }] of before.entries()) {
    const original = originals.get(text);
    if (original) for (const frame of frames(before, index)) places.set(frame, original);
  }
  const known = new Set([...before, ...tokensOf(facts)].map(({ text }) => text.replaceAll(',', '')));
  const after = tokensOf(output);
  for (const [index, token] of after.entries()) {
    if (!isNumber(token) || known.has(token.text.replaceAll(',', ''))) continue;
    const from = frames(after, index).flatMap((frame) => places.get(frame) ?? [])[0];
    if (from)
      return { from, to: token.text, context: output.slice(after[Math.max(0, index - 4)]?.at, after[index + 4]?.at) };
  }
  return undefined;
}
