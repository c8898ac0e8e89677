import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

const UNITS = { '': 1, ms: 1, s: 1000, min: 60_000, days: 86_400_000, MB: 1e6, MiB: 2 ** 20 };

/** The rows of docs/limits.md that have a value: the name without its markup, and the value in ms, bytes or items. */
export const ROWS: [string, number][] = readFileSync('docs/limits.md', 'utf8')
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()))
  .filter((cells) => cells.length === 6 && !['Limit', '---'].includes(cells[1]))
  .map(([, name, value]) => {
    const [digits, unit = ''] = value.split(' ');
    return [
      name.replace(/\[([^\]]+)\]\([^)]*\)/g, '$1').replaceAll('`', ''),
      Number(digits.replaceAll(',', '')) * UNITS[unit],
    ];
  });

/** The value that the page gives, so that a test at the edge checks the page too. */
export function limit(name: string): number {
  return ROWS.find(([row]) => row === name)?.[1] ?? assert.fail(`docs/limits.md has no row "${name}".`);
}
