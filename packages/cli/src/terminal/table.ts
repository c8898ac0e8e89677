import { oneLine } from '../../../sdk/src/internal.js';
import type { Screen, Style } from './screen.js';
import { clip, widthOf } from './width.js';

interface Column {
  readonly title: string;
  /** Numbers stand to the right, and are never cut. */
  readonly numeric?: boolean;
  /** Gives up columns where the table is too wide for the terminal. */
  readonly flexible?: boolean;
}

export type Cell = string | { readonly text: string; readonly style: Style };

export const numeric = (...titles: string[]): Column[] => titles.map((title) => ({ title, numeric: true }));
export const flexible = (...titles: string[]): Column[] => titles.map((title) => ({ title, flexible: true }));

const GAP = '  ';
const MIN_FLEXIBLE = 10;
const MAX_FLEXIBLE = 60;

function fit(columns: readonly Column[], natural: readonly number[], available: number): number[] {
  for (let limit = MAX_FLEXIBLE; ; limit--) {
    const widths = natural.map((width, index) => (columns[index]?.flexible ? Math.min(width, limit) : width));
    const needed = widths.reduce((total, width) => total + width + GAP.length, -GAP.length);
    if (needed <= available || limit === MIN_FLEXIBLE) return widths;
  }
}

export function renderTable(columns: readonly Column[], rows: readonly (readonly Cell[])[], screen: Screen): string[] {
  const header = columns.map(({ title }): Cell => ({ text: title, style: 'quiet' }));
  const table = [header, ...rows].map((row) =>
    row.map((cell) => {
      const text = oneLine(typeof cell === 'string' ? cell : cell.text);
      return { text, width: widthOf(text), style: typeof cell === 'string' ? 'plain' : cell.style };
    }),
  );
  const natural = columns.map((_, index) => table.reduce((most, row) => Math.max(most, row[index]?.width ?? 0), 0));
  const widths = fit(columns, natural, screen.columns);
  return table.map((row) =>
    row
      .map(({ text, width, style }, index) => {
        const room = widths[index] ?? 0;
        const shown = width > room ? clip(text, room) : text;
        const padding = ' '.repeat(room - (shown === text ? width : widthOf(shown)));
        return columns[index]?.numeric ? padding + screen.paint(style, shown) : screen.paint(style, shown) + padding;
      })
      .join(GAP)
      .trimEnd(),
  );
}
