// What a search takes to be the same letter. It runs in a browser too.

/** Accents, the optional vowels of Hebrew and Arabic, and marks that do not show. Other scripts' marks are letters. */
const OPTIONAL = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u065f]|\u0640|\u00ad|[\u200b-\u200f]|\ufe0f/g;

/** Without case, accents or width. Composed again, so that a Korean syllable or a kana is not found inside another. */
export const folded = (text: string): string =>
  text.normalize('NFKD').replace(OPTIONAL, '').toUpperCase().replace(/[‘’]/g, "'").normalize('NFC');
