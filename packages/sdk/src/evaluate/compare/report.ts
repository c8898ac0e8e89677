// A comparison as text.

import { messageOf } from '../../errors/message.js';
import { formatAmount, shorten } from '../../values/text.js';
import type { Comparison, Difference, Trial, VariantSummary } from './summary.js';

const HEADINGS = [
  'variant',
  'quality (95% CI)',
  'tokens',
  'cost',
  'median',
  'p95',
  'coordination',
  'failed',
  'degraded',
];
const MAX_ERROR_LENGTH = 200;

/** An error may quote a model, whose words must not steer the terminal. */
const printable = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]+/gu, ' ');
const percent = (share: number): string => `${Math.round(share * 100)}%`;
const points = (share: number): string => `${share > 0 ? '+' : ''}${Number((share * 100).toFixed(1))}`;
const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

function cellsOf({
  name,
  quality,
  tokens,
  usd,
  latencyMs,
  coordinationShare,
  failed,
  degraded,
}: VariantSummary): string[] {
  return [
    name,
    `${percent(quality.mean)} (${Math.round(quality.low * 100)}–${Math.round(quality.high * 100)})`,
    Math.round(tokens).toLocaleString('en-US'),
    usd === undefined ? 'unknown' : formatAmount(usd, 'usd'),
    duration(latencyMs.median),
    duration(latencyMs.p95),
    percent(coordinationShare),
    String(failed),
    String(degraded),
  ];
}

function table(rows: readonly string[][]): string[] {
  const widths = HEADINGS.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join('  '));
}

function sentenceFor({ variant, baseline, quality, verdict }: Difference, variants: readonly VariantSummary[]): string {
  const [own = 0, base = 0] = [variant, baseline].map((name) => variants.find((one) => one.name === name)?.tokens);
  const cost = base > 0 ? `, for ${(own / base).toFixed(1)} times the tokens` : '';
  const figures = `${points(quality.mean)} points (${points(quality.low)} to ${points(quality.high)})${cost}`;
  return verdict === 'noise'
    ? `${variant} against ${baseline}: ${figures}. The difference is noise: these cases cannot tell them apart.`
    : `${variant} is ${verdict} than ${baseline}: ${figures}.`;
}

function worstOf(name: string, trials: readonly Trial[]): string {
  const rank = ({ outcome, score }: Trial): number => (outcome === 'failed' ? -1 : score);
  const worst = trials.filter(({ variant }) => variant === name).reduce((a, b) => (rank(b) < rank(a) ? b : a));
  const ending =
    worst.outcome === 'failed'
      ? `failed: ${shorten(messageOf(worst.error), MAX_ERROR_LENGTH)}`
      : `scored ${percent(worst.score)}`;
  return `  ${name}: trace ${worst.traceId}, cases[${worst.case}] ${ending}`;
}

export function reportOf({ variants, differences, trials }: Omit<Comparison, 'report'>): string {
  const cases = new Set(trials.map((trial) => trial.case)).size;
  const runs = trials.length / variants.length;
  return [
    `${cases} case${cases === 1 ? '' : 's'}, ${runs} run${runs === 1 ? '' : 's'} of each variant. Tokens, cost and time are for one run.`,
    ...table([HEADINGS, ...variants.map(cellsOf)]),
    '',
    ...differences.map((difference) => sentenceFor(difference, variants)),
    'Worst runs:',
    ...variants.map(({ name }) => worstOf(name, trials)),
  ]
    .map(printable)
    .join('\n');
}
