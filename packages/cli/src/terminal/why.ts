import { oneLine } from '../../../sdk/src/internal.js';
import type { Run, Suspect } from '../../../traces/src/internal.js';
import { type Diagnosis, percent, plural, type StepRetention, UNSEEN } from '../../../traces/src/internal.js';
import { renderHeading } from './heading.js';
import type { Screen } from './screen.js';
import { flexible, numeric, renderTable } from './table.js';
import { clip, wrap } from './width.js';

const SUSPECTS_SHOWN = 10;
const STEPS_SHOWN = 20;
const BAR_COLUMNS = 10;
const MAX_LINE_COLUMNS = 110;
const VERDICT_STYLES = { confirmed: 'bad', cleared: 'good', untested: 'quiet' } as const;
const LEGEND = "The share of the goal's words and numbers in each output. A right answer in other words scores low.";

/** Wrapped under its first word, after `lead`. */
export function paragraph(lead: string, text: string, { columns }: Screen): string[] {
  const width = columns === Number.POSITIVE_INFINITY ? columns : Math.min(columns, MAX_LINE_COLUMNS) - lead.length;
  return wrap(oneLine(text), width).map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line);
}

function renderSuspect(
  { label, kind, spanId, evidence, fix, trial }: Suspect,
  index: number,
  screen: Screen,
): string[] {
  const { paint } = screen;
  const what = paint(kind === 'healed' ? 'warn' : 'bad', kind.replaceAll('_', ' '));
  const verdict = trial ? `  ${paint(VERDICT_STYLES[trial.verdict], trial.verdict)}` : '';
  const fork = trial?.traceId ? ` (trace ${trial.traceId.slice(0, 8)})` : '';
  return [
    `${index + 1}. ${paint('accent', clip(oneLine(label), 60))}  ${what}${verdict}  ${paint('quiet', `span ${spanId}`)}`,
    ...paragraph('   ', evidence, screen),
    ...(trial ? paragraph('   Fork: ', trial.reason + fork, screen) : []),
    ...(trial?.verdict === 'cleared' ? [] : paragraph('   Try: ', fix, screen)),
    '',
  ];
}

function renderRetention(steps: readonly StepRetention[], suspects: readonly Suspect[], screen: Screen): string[] {
  const drifted = new Set(suspects.flatMap(({ kind, spanId }) => (kind === 'drift' ? [spanId] : [])));
  const first = Math.max(0, steps.findIndex(({ spanId }) => drifted.has(spanId)) - STEPS_SHOWN / 2);
  const turns = new Map<string, number>();
  const numbered = steps.map((step) => {
    const turn = (turns.get(step.label) ?? 0) + 1;
    turns.set(step.label, turn);
    return turn === 1 ? step : { ...step, label: `${step.label} #${turn}` };
  });
  const shown = steps.length > STEPS_SHOWN ? numbered.slice(first, first + STEPS_SHOWN) : numbered;
  const rows = shown.map(({ label, spanId, score, lostNumbers, lostTerms }) => {
    const filled = Math.round(score * BAR_COLUMNS);
    const bar = '█'.repeat(filled) + '░'.repeat(BAR_COLUMNS - filled);
    const style = drifted.has(spanId) ? ('bad' as const) : ('plain' as const);
    return [
      { text: label, style },
      { text: bar, style },
      percent(score),
      [...lostNumbers, ...lostTerms].slice(0, 30).join(', '),
    ];
  });
  const columns = [...flexible('step'), { title: '' }, ...numeric('kept'), ...flexible('not in its output')];
  const more = steps.length - shown.length;
  return [
    screen.paint('strong', 'Retention of the goal'),
    ...paragraph('', LEGEND, screen).map((line) => screen.paint('quiet', line)),
    ...renderTable(columns, rows, screen),
    ...(more > 0 ? [screen.paint('quiet', `… and ${plural(more, 'more step')}: see --json.`)] : []),
    '',
  ];
}

export function renderWhy(
  run: Run,
  { wrong, suspects, advice, retention, hasContent }: Diagnosis,
  screen: Screen,
): string[] {
  const { paint } = screen;
  const mayBeWrong = wrong === undefined && hasContent && run.summary.outcome === 'ok';
  const hint = mayBeWrong ? paint('quiet', ' If the answer is wrong, add --wrong "what is wrong".') : '';
  const hidden = suspects.length - SUSPECTS_SHOWN;
  return [
    ...renderHeading(run, screen),
    '',
    ...(wrong === undefined
      ? []
      : [...paragraph('', `The answer is taken as wrong${wrong ? `: ${wrong}` : '.'}`, screen), '']),
    ...(suspects.length > 0 ? [paint('strong', 'Suspects')] : [paint('good', 'No suspect.') + hint, '']),
    ...suspects.slice(0, SUSPECTS_SHOWN).flatMap((suspect, index) => renderSuspect(suspect, index, screen)),
    ...(hidden > 0 ? [paint('quiet', `… and ${plural(hidden, 'more suspect')}: see --json.`), ''] : []),
    ...(hasContent ? [] : [paint('quiet', UNSEEN), '']),
    ...(retention.length > 0 ? renderRetention(retention, suspects, screen) : []),
    ...(advice.length > 0
      ? [paint('strong', 'Advice'), ...advice.flatMap(({ message }) => paragraph('- ', message, screen)), '']
      : []),
  ].slice(0, -1);
}
