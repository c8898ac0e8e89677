// Measures of a text's words, for telling drift from other changes.
import { retention } from '../../../../sdk/src/internal.js';

const MIN_STEM = 5;
const UNSPACED = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/gu;
const SCRIPTS = [/\p{sc=Latin}/gu, /\p{sc=Cyrillic}/gu, UNSPACED, /\p{L}/gu];
const ENGLISH = /\b(?:the|and|of|is|are|for|with|that|your?|it|be|on|at|from)\b/i;

export const isTelling = (term: string): boolean => !/^(?:\p{Ll}{1,3}|\p{sc=Han})$/u.test(term);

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

function scriptOf(text: string): number {
  const counts = SCRIPTS.map((script) => text.match(script)?.length ?? 0);
  return counts.findIndex((letters) => letters * 2 >= (counts.at(-1) ?? 0));
}

/** Chinese and Japanese, which say as much in fewer terms. */
export const isUnspaced = (text: string): boolean => SCRIPTS[scriptOf(text)] === UNSPACED;

/** English, or else the main script. One that differs from its input's marks a translation. */
export const languageOf = (text: string): number | 'English' => (ENGLISH.test(text) ? 'English' : scriptOf(text));
