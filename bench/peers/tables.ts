// The results as Markdown.
import type { Figure } from './heat.js';
import { CONTESTANTS } from './install.js';
import { type Row, TARGETS, type Target } from './plan.js';

/** By row and contestant. Figures at one index of a heat's lists were taken side by side. */
export type Samples = Map<string, Figure[]>;

export function shown(value: Figure | undefined): string {
  return value?.toLocaleString('en', { maximumSignificantDigits: 3 }) ?? '';
}

function median<T extends Figure>(list: readonly T[] = []): T | undefined {
  return list.toSorted((a, b) => Number(a) - Number(b))[Math.floor(list.length / 2)];
}

/** For each round, `key`'s figure over the lowest of `others`. Empty unless all of them were measured, as numbers. */
function ratios(samples: Samples, key: string, others: readonly string[]): number[] {
  const lowest = (round: number): number => Math.min(...others.map((other) => Number(samples.get(other)?.[round])));
  return (samples.get(key) ?? []).map((value, round) => Number(value) / lowest(round)).filter((ratio) => ratio > 0);
}

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return '';
  const lines = [head, head.map((_, index) => (index === 0 ? '---' : '--:')), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Each figure with its ratio to the floor, and last Spancast's to that of the best other contestant. */
export function figuresTable(rows: readonly Row[], samples: Samples): string {
  const has = (id: string, name: string): boolean => samples.has(`${id} ${name}`);
  const names = Object.keys(CONTESTANTS).filter((name) => rows.some(({ id }) => has(id, name)));
  const cellsOf = ({ id, label, floor = id }: Row): string[] => {
    const cell = (name: string): string => {
      const figure = shown(median(samples.get(`${id} ${name}`)));
      const ratio = name !== 'floor' && median(ratios(samples, `${id} ${name}`, [`${floor} floor`]));
      return ratio ? `${figure} (${shown(ratio)})` : figure;
    };
    const others = names.filter((name) => name !== 'floor' && name !== 'spancast' && has(id, name));
    const keys = others.map((name) => `${id} ${name}`);
    return [label, ...names.map(cell), shown(median(ratios(samples, `${id} spancast`, keys)))];
  };
  return table(
    ['', ...names.map((name) => `${CONTESTANTS[name]?.label}`), 'Spancast ÷ best other'],
    rows.filter(({ id }) => names.some((name) => has(id, name))).map(cellsOf),
  );
}

function ratiosOf({ row, against }: Target, samples: Samples): number[] {
  const key = `${row} spancast`;
  if (typeof against === 'number') return (samples.get(key) ?? []).map((value) => Number(value) / against);
  const others = against.who.map((name) => `${against.row ?? row} ${name}`);
  return ratios(samples, key, others);
}

export function targetsTable(samples: Samples): string {
  const rows = TARGETS.flatMap((target) => {
    const { label, atMost } = target;
    const all = ratiosOf(target, samples);
    const middle = median(all);
    if (middle === undefined) return [];
    const range = all.length > 1 ? `${shown(Math.min(...all))} to ${shown(Math.max(...all))}` : '';
    return [[label, shown(atMost), shown(middle), range, middle <= atMost ? 'met' : 'missed']];
  });
  return table(['', 'at most', 'median', 'range', ''], rows);
}
