import { oneLine } from '../../../sdk/src/internal.js';
import type { Row, Run, Step, StepKind } from '../../../traces/src/internal.js';
import { count, dollars, duration, notesOf, titleOf, tokensOf } from '../../../traces/src/internal.js';
import { renderHeading } from './heading.js';
import type { Screen, Style } from './screen.js';
import { clip, widthOf } from './width.js';

/** Deeper rows are not indented further, so that the output grows in step with the run. */
const MAX_INDENT = 40;
const MAX_NOTE_COLUMNS = 200;
/** A narrow terminal wraps a line rather than lose all of its words. */
const MIN_ROOM = 32;
const TITLE_STYLES: Partial<Record<StepKind, Style>> = { workflow: 'strong', agent: 'accent' };

/** A step's title and notes on one line, in `columns` where that is finite. */
function renderStep(step: Step, message: Step | undefined, { paint }: Screen, columns: number): string {
  const title = { text: titleOf(step), tone: TITLE_STYLES[step.kind] ?? 'plain' };
  const parts: string[] = [];
  let room = columns;
  for (const { text, tone } of [title, ...notesOf(step, message)]) {
    if (room < 4) break;
    const shown = clip(oneLine(text.slice(0, room * 20)), room);
    parts.push(paint(tone, shown));
    room -= widthOf(shown) + 2;
  }
  return parts.join('  ');
}

export function renderTree(run: Run, rows: readonly Row[], screen: Screen, full: boolean): string[] {
  const { paint } = screen;
  const priced = rows.some(({ step }) => step.totals.usd);
  const tokensWidth = Math.max('tokens'.length, count(tokensOf(run.summary)).length);
  const figures = (time: string, tokens: string, cost: string): string =>
    `${time.padStart(7)}  ${tokens.padStart(tokensWidth)}  ${priced ? `${cost.padStart(9)}  ` : ''}`;

  const indents = [''];
  const lines = rows.map(({ step, message, depth, last }) => {
    const indent = indents[depth] ?? '';
    indents[depth + 1] = depth === 0 || depth > MAX_INDENT ? indent : indent + (last ? '   ' : '│  ');
    const branch = depth === 0 ? '' : indent + (last ? '└─ ' : '├─ ');
    const { totals } = step;
    const used = tokensOf(totals) > 0;
    const left = figures(
      duration((message ?? step).durationMs),
      used ? count(tokensOf(totals)) : '',
      used || totals.usd ? dollars(totals.usd) : '',
    );
    const room = Math.min(MAX_NOTE_COLUMNS, Math.max(MIN_ROOM, screen.columns - left.length - branch.length));
    return left + paint('quiet', branch) + renderStep(step, message, screen, full ? Number.POSITIVE_INFINITY : room);
  });
  return [...renderHeading(run, screen), '', paint('quiet', `${figures('time', 'tokens', 'cost')}step`), ...lines];
}
