// Measures of a text's words, for telling drift from other changes.
import { retention } from '../../../../sdk/src/internal.js';

const MIN_STEM = 5;
const SCRIPTS = [/\p{sc=Latin}/gu, /\p{sc=Cyrillic}/gu, /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/gu, /\p{L}/gu];

export const isTelling = (term: string): boolean => !/^\p{Ll}{1,3}$/u.test(term);

export function termsIn(text: string): number {
  const { lostNumbers, lostTerms } = retention(text, '');
  return lostNumbers.length + lostTerms.length;
}

/**
 * The share of one text's terms that another holds, more leniently than `retention`, which knows only English grammar:
 * short words are left out, and a word with another ending counts.
 */
export function shareOf(text: string, other: string): number {
  const { keptTerms, lostTerms, keptNumbers, lostNumbers } = retention(text, other);
  const lowered = other.toLowerCase();
  const inflected = lostTerms.filter(
    (term) =>
      term.length > MIN_STEM && lowered.includes(term.toLowerCase().slice(0, Math.max(MIN_STEM, term.length - 2))),
  );
  const kept = keptTerms.filter(isTelling).length + inflected.length + keptNumbers.length;
  const all = [...keptTerms, ...lostTerms].filter(isTelling).length + keptNumbers.length + lostNumbers.length;
  return all === 0 ? 0 : kept / all;
}

/** The main script of a text. One that differs from its input's marks a translation. */
export function scriptOf(text: string): number {
  const counts = SCRIPTS.map((script) => text.match(script)?.length ?? 0);
  return counts.findIndex((letters) => letters * 2 >= (counts.at(-1) ?? 0));
}
