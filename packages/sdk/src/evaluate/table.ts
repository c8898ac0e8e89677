// Reports as text.
import { formatAmount } from '../values/amounts.js';

/** An error may quote a model, whose words must not steer the terminal. */
export const printable = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]+/gu, ' ');
export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const price = (usd: number | undefined): string => (usd === undefined ? 'unknown' : formatAmount(usd, 'usd'));

/** The columns in `texts` stand to the left, and the others to the right. */
export function table(rows: readonly (readonly string[])[], texts: readonly number[]): string[] {
  const widthOf = (column: number): number => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
  const widths = rows[0]?.map((_, column) => widthOf(column)) ?? [];
  const pad = (cell: string, column: number): string =>
    cell[texts.includes(column) ? 'padEnd' : 'padStart'](widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
