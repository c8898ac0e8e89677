// Counts tokens with gpt-tokenizer. A vocabulary takes a quarter of a second to load, so none is loaded until needed.
import type { Traits } from '../model/model.js';
import { reportFault } from '../scope/faults.js';
import { entryOf } from '../values/collections.js';

/** For a model whose own tokenizer is not at hand. */
const MARGIN = 1.5;
/** The time to count a run of letters grows faster than its length, so a text is counted in pieces. */
const PIECES = /.{1,2000}/gsu;
/** In a prompt, `<|endoftext|>` is text like any other. */
const AS_TEXT = { disallowedSpecial: new Set<string>() };

/** The vocabularies here have a token for up to three digits, and many others one for each. */
function furtherDigits(text: string): number {
  return (text.match(/\d{2,3}/g) ?? []).reduce((sum, digits) => sum + digits.length - 1, 0);
}

/** A small vocabulary spells other scripts nearly byte by byte, which the margin alone does not cover. */
const beyondAscii = (text: string): number => Math.ceil(text.replace(/\p{ASCII}+/gu, '').length * 1.25);

/** Nothing if the package cannot be loaded. */
export async function tokenizerFor({
  encoding,
  multilingual,
}: Traits): Promise<((text: string) => number) | undefined> {
  // Other models are counted with the smaller vocabulary, which gives more tokens outside English.
  const loading =
    encoding === 'o200k' ? import('gpt-tokenizer/encoding/o200k_base') : import('gpt-tokenizer/encoding/cl100k_base');
  const library = await loading.catch((error) => reportFault(error, 'loading the tokenizer'));
  if (!library) return undefined;
  // Its cache would keep prompts in memory, and emptying it doubles the vocabulary's table in time.
  library.setMergeCacheSize(0);
  const count = (text: string): number => {
    const known = new Map<string, number>();
    const tokensIn = (piece: string): number => entryOf(known, piece, () => library.countTokens(piece, AS_TEXT));
    return (text.match(PIECES) ?? []).reduce((sum, piece) => sum + tokensIn(piece), 0);
  };
  if (encoding) return count;
  return (text) => {
    const normal = text.normalize('NFKC');
    const tokens = Math.ceil(Math.max(count(text), normal === text ? 0 : count(normal)) * MARGIN);
    return tokens + furtherDigits(text) + (multilingual ? 0 : beyondAscii(text));
  };
}
