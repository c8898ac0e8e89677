import { oneLine } from '../../../sdk/src/internal.js';
import type { Figures, Stats, StatsGroup, VersionChange } from '../../../traces/src/internal.js';
import { count, dollars, duration, plural, scoreText } from '../../../traces/src/internal.js';
import { costOf } from './cost.js';
import type { Screen } from './screen.js';
import { type Cell, numeric, renderTable } from './table.js';

/** The commonest have a column. JSON has them all. */
const MAX_SCORES = 6;

/** A rare failure must not round to none. */
const rate = (share: number): string => (share > 0 && share < 0.001 ? '<0.1%' : `${Number((share * 100).toFixed(1))}%`);
const time = (ms: number | undefined): string => (ms === undefined ? '' : duration(ms));

const MEASURES: Record<VersionChange['measure'], [name: string, word: (value: number) => string]> = {
  failed: ['failures', rate],
  durationMs: ['mean time', duration],
  usd: ['cost of a run', dollars],
  score: ['score', scoreText],
};

function changeLine({ key }: StatsGroup, change: VersionChange, { paint }: Screen): string {
  const { measure, score, fromVersion, from, to, better } = change;
  const [name, word] = MEASURES[measure];
  const [was, now] = [word(from), word(to)];
  const by = was === now && from > 0 ? `by ${rate(Math.abs(to / from - 1))}, at about ${now}` : `from ${was} to ${now}`;
  const text = `${key.join(' ')} against ${fromVersion}: ${score ?? name} ${by}`;
  return `${paint(better ? 'good' : 'bad', better ? '* better' : '* worse ')}  ${oneLine(text)}`;
}

export function renderStats({ by, unit, groups, total }: Stats, screen: Screen): string[] {
  const commonestFirst = total.scores.toSorted((a, b) => b.runs - a.runs).map(({ name }) => name);
  const names = commonestFirst.slice(0, MAX_SCORES).sort();
  const hasCost = !by.includes('tool');
  function cells(row: Figures, changes: readonly VersionChange[], counted: string): Cell[] {
    const marked = (text: string, measure: VersionChange['measure'], score?: string): Cell => {
      const change = changes.find((one) => one.measure === measure && one.score === score);
      return change ? { text: `*${text}`, style: change.better ? 'good' : 'bad' } : text;
    };
    const scoreCell = (name: string): Cell => {
      const score = row.scores.find((one) => one.name === name);
      return score ? marked(`${scoreText(score.mean)} (${count(score.runs)})`, 'score', name) : '';
    };
    return [
      count(row.runs),
      ...(unit === 'run' ? [] : [counted]),
      marked(row.count > 0 ? rate(row.failed / row.count) : '', 'failed'),
      count(row.retries),
      marked(time(row.p50Ms), 'durationMs'),
      time(row.p95Ms),
      ...(hasCost ? [marked(costOf(row), 'usd')] : []),
      ...names.map(scoreCell),
    ];
  }
  const titles = [
    'runs',
    ...(unit === 'run' ? [] : [`${unit}s`]),
    'failed',
    'retries',
    'p50',
    'p95',
    ...(hasCost ? ['cost'] : []),
    ...names,
  ];
  const columns = [...by.map((title) => ({ title, flexible: title !== 'hour' })), ...numeric(...titles)];
  const totals = [...by.map((_, index) => (index === 0 ? 'whole runs' : '')), ...cells(total, [], '')] as string[];
  const rows = [
    ...groups.map((group) => [
      ...group.key.map((value) => value ?? '(none)'),
      ...cells(group, group.changes, count(group.count)),
    ]),
    totals.map((text): Cell => ({ text, style: 'strong' })),
  ];
  const changes = groups.flatMap((group) => group.changes.map((change) => changeLine(group, change, screen)));
  const hidden = commonestFirst.length - names.length;
  const notes = [
    ...(changes.length > 0 ? ['* Beyond chance.'] : []),
    ...(hasCost && total.usd === undefined
      ? ['? No price is known for some calls: configure({ prices }) sets one.']
      : []),
    ...(hidden > 0 ? [`--json has ${plural(hidden, 'more score')}.`] : []),
  ];
  const below = [...changes, ...notes.map((note) => screen.paint('quiet', note))];
  return [...renderTable(columns, rows, screen), ...(below.length > 0 ? ['', ...below] : [])];
}
