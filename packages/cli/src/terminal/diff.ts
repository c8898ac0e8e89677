import { oneLine, shorten } from '../../../sdk/src/internal.js';
import type { Run, Step } from '../../../traces/src/internal.js';
import {
  type Change,
  count,
  type Difference,
  dollars,
  duration,
  pathOf,
  plural,
  tokensOf,
  withoutEchoes,
  workByAgent,
} from '../../../traces/src/internal.js';
import type { Screen } from './screen.js';
import { numeric, renderTable } from './table.js';
import { clip, wrap } from './width.js';

const CONTEXT_LENGTH = 60;
const MAX_EXCERPT_LENGTH = 600;
const CHANGES_SHOWN = 6;

/** Each text around where it differs from the other. */
function excerpts(a: string, b: string): [string, string] {
  const [charsA, charsB] = [[...a], [...b]];
  const shorter = Math.min(charsA.length, charsB.length);
  let head = 0;
  while (head < shorter && charsA[head] === charsB[head]) head++;
  let tail = 0;
  while (tail < shorter - head && charsA.at(-1 - tail) === charsB.at(-1 - tail)) tail++;
  const [start, dropped] = [Math.max(0, head - CONTEXT_LENGTH), Math.max(0, tail - CONTEXT_LENGTH)];
  const excerpt = (chars: string[]): string =>
    shorten(
      `${start ? '…' : ''}${chars.slice(start, chars.length - dropped).join('')}${dropped ? '…' : ''}`,
      MAX_EXCERPT_LENGTH,
    );
  return [excerpt(charsA), excerpt(charsB)];
}

function renderChange({ field, a, b, stepA, stepB }: Change, { paint, columns }: Screen, full: boolean): string[] {
  const where = clip(oneLine(pathOf((stepA ?? stepB) as Step)), 200);
  if (field === 'step') return [`${where}: ${paint('strong', `only in ${stepA ? 'a' : 'b'}`)}`];
  const [before, after] = full || a === undefined || b === undefined ? [a, b] : excerpts(a, b);
  const side = (name: string, text = '(none)'): string[] =>
    wrap(full ? text : shorten(text, MAX_EXCERPT_LENGTH), columns - 6).map((line) =>
      paint(name === 'a' ? 'bad' : 'good', `  ${name} │ ${line}`.trimEnd()),
    );
  return [`${where}: ${paint('strong', field)}`, ...side('a', before), ...side('b', after)];
}

function figures(write: (value: number) => string, a: number | undefined, b: number | undefined): string[] {
  const change = a === undefined || b === undefined || a === b ? '' : `${b > a ? '+' : '-'}${write(Math.abs(b - a))}`;
  return [a === undefined ? '?' : write(a), b === undefined ? '?' : write(b), change];
}

function renderTotals({ summary: a }: Run, { summary: b }: Run, screen: Screen): string[] {
  const rows = [
    ['trace', a.traceId.slice(0, 8), b.traceId.slice(0, 8), ''],
    ['outcome', a.outcome, b.outcome, ''],
    ['time', ...figures(duration, a.durationMs, b.durationMs)],
    ['model calls', ...figures(count, a.calls, b.calls)],
    ['tokens in', ...figures(count, a.inputTokens, b.inputTokens)],
    ['tokens out', ...figures(count, a.outputTokens, b.outputTokens)],
    ['cost', ...figures(dollars, a.usd, b.usd)],
  ];
  return renderTable([{ title: '' }, ...numeric('a', 'b', 'change')], rows, screen);
}

function renderAgents(a: Run, b: Run, screen: Screen): string[] {
  const [workA, workB] = [workByAgent(a), workByAgent(b)];
  const rows = [...new Set([...workA.keys(), ...workB.keys()])].map((agent) => {
    const [inA, inB] = [workA.get(agent), workB.get(agent)];
    return [
      agent,
      ...figures(count, inA ? tokensOf(inA) : 0, inB ? tokensOf(inB) : 0),
      ...figures(duration, inA?.busyMs ?? 0, inB?.busyMs ?? 0),
    ];
  });
  const steps = [...a.steps, ...b.steps];
  const hasRoles = steps.some(({ actor }) => actor?.label !== actor?.agent);
  const columns = [
    { title: hasRoles ? 'role' : 'agent', flexible: true },
    ...numeric('tokens a', 'b', 'change', 'time a', 'b', 'change'),
  ];
  return rows.length > 0 && steps.some(({ kind }) => kind === 'agent')
    ? ['', ...renderTable(columns, rows, screen)]
    : [];
}

export function renderDiff(a: Run, b: Run, difference: Difference, screen: Screen, full: boolean): string[] {
  const { paint } = screen;
  const [first, ...later] = withoutEchoes(difference.changes);
  const shown = full ? later : later.slice(0, CHANGES_SHOWN);
  const hidden = later.length - shown.length;
  const render = (change: Change): string[] => renderChange(change, screen, full);
  return [
    ...(first
      ? [paint('accent', 'The runs part at'), ...render(first)]
      : [paint('good', `The runs took the same steps${difference.comparedContent ? ', with the same words' : ''}.`)]),
    ...(shown.length > 0 ? ['', paint('accent', 'After that'), ...shown.flatMap(render)] : []),
    ...(hidden > 0 ? [paint('quiet', `… and ${plural(hidden, 'more change')}: see --full.`)] : []),
    ...(difference.comparedContent ? [] : [paint('quiet', 'A run has no prompts or replies, so none were compared.')]),
    '',
    ...renderTotals(a, b, screen),
    ...renderAgents(a, b, screen),
  ];
}
