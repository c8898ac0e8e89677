// An answer goes into a model's context, so each is small, and says how to get the rest.
import { z } from 'zod';
import { count } from '../../../traces/src/internal.js';

export const PAGE_CHARACTERS = 8000;

export const offset = z.int().min(0).optional().describe('Where to go on, as the answer before said');

/** The part of `lines` that starts at the character `from`. It ends with a whole line, unless one is longer than half. */
export function pageOf(lines: readonly string[], from = 0): string {
  const text = lines.join('\n');
  if (from > 0 && from >= text.length) throw new Error(`The answer ends at offset ${text.length}.`);
  const limit = from + PAGE_CHARACTERS;
  if (text.length <= limit) return text.slice(from);
  const lineEnd = text.lastIndexOf('\n', limit - 1) + 1;
  const splitsPair = (text.codePointAt(limit - 1) as number) > 0xffff;
  const end = lineEnd > limit - PAGE_CHARACTERS / 2 ? lineEnd : limit - Number(splitsPair);
  return `${text.slice(from, end)}\n[${count(text.length - end)} more characters: ask again with offset ${end}]`;
}
