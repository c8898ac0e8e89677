// How alike two texts are, in any script: the share of three-character runs that they have in common.

const MAX_COMPARED_LENGTH = 10_000;

/** Without regard to case, spacing or punctuation. */
export const normalize = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{P}]+/gu, ' ')
    .trim();

export function trigrams(text: string): Set<string> {
  const plain = ` ${normalize(text.slice(0, MAX_COMPARED_LENGTH))} `;
  const found = new Set<string>();
  for (let index = 3; index <= plain.length; index++) found.add(plain.slice(index - 3, index));
  return found;
}

export function overlap(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  let shared = 0;
  for (const trigram of a) if (b.has(trigram)) shared++;
  return a.size + b.size === 0 ? 1 : shared / (a.size + b.size - shared);
}

const digitsOf = (text: string): string => text.match(/\p{Nd}+/gu)?.join(' ') ?? '';

/** Whether two texts say the same: an overlap of at least `least`, and exactly the same numbers. */
export const saysTheSame = (a: string, b: string, least: number): boolean =>
  a === b || (digitsOf(a) === digitsOf(b) && overlap(trigrams(a), trigrams(b)) >= least);
