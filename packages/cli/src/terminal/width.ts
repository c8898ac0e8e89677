// Measuring, cutting and wrapping text by the columns that it takes in a terminal.

import { createRequire } from 'node:module';
import type stringWidth from 'string-width';
import { printable } from '../../../sdk/src/internal.js';

/** Characters that take one column, which spares most lines the cost of measuring. */
const NARROW = /^[\x20-\x7e─-╿·…“”→✓✗↻]*$/;
let segmenter: Intl.Segmenter | undefined;
let measure: typeof stringWidth | undefined;

export function widthOf(text: string): number {
  if (NARROW.test(text)) return text.length;
  // Its tables of emoji take a quarter of the command's time to start.
  measure ??= createRequire(import.meta.url)('string-width').default as typeof stringWidth;
  return measure(text);
}

/** The longest start of `text` that fits in `columns`, never ending inside a character. */
function fitting(text: string, columns: number): string {
  if (NARROW.test(text.slice(0, columns + 1))) return text.slice(0, columns);
  segmenter ??= new Intl.Segmenter();
  let used = 0;
  // The segmenter is slow on long strings, and no character of ordinary text has more code units than this.
  const head = text.slice(0, (columns + 1) * 16);
  for (const { segment, index } of segmenter.segment(head)) {
    used += widthOf(segment);
    if (used > columns) return head.slice(0, index);
  }
  return head;
}

export function clip(text: string, columns: number): string {
  if (columns === Number.POSITIVE_INFINITY || fitting(text, Math.max(0, columns)) === text) return text;
  return columns < 1 ? '' : `${fitting(text, columns - 1)}…`;
}

/** Printable lines of at most `columns`, broken at spaces where there are any. */
export function wrap(text: string, columns: number): string[] {
  const lines = printable(text).replaceAll('\t', '  ').split('\n');
  if (columns === Number.POSITIVE_INFINITY) return lines;
  return lines.flatMap((line) => {
    const parts: string[] = [];
    let rest = line;
    do {
      const head = fitting(rest, Math.max(columns, 20));
      const space = head === rest || rest[head.length] === ' ' ? -1 : head.lastIndexOf(' ');
      const part = space > head.length / 2 ? head.slice(0, space) : head;
      parts.push(part);
      rest = rest.slice(part.length).trimStart();
    } while (rest);
    return parts;
  });
}
