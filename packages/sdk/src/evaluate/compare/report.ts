// A comparison as text.

import { messageOf } from '../../errors/message.js';
import { counted, formatAmount, whole } from '../../values/amounts.js';
import { shorten } from '../../values/text.js';
import { percent, price, printable, table } from '../table.js';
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
    whole(tokens),
    price(usd),
    duration(latencyMs.median),
    duration(latencyMs.p95),
    percent(coordinationShare),
    String(failed),
    String(degraded),
  ];
}

function qualityOf({ variant, baseline, quality, verdict }: Difference): string {
  const figures = `${points(quality.mean)} points (${points(quality.low)} to ${points(quality.high)})`;
  return verdict === 'noise'
    ? `${variant} against ${baseline}: ${figures}. The difference is noise: these cases cannot tell them apart.`
    : `${variant} is ${verdict} than ${baseline}: ${figures}.`;
}

function costOf(
  { variant, baseline, cost, costUnit, costVerdict }: Difference,
  variants: readonly VariantSummary[],
): string {
  const [own = 0, base = 0] = [variant, baseline].map((name) => variants.find((one) => one.name === name)?.[costUnit]);
  const times = (more: number): string => Math.max(0, 1 + more / base).toFixed(2);
  const range = Number.isFinite(cost.high) ? ` (${times(cost.low)} to ${times(cost.high)})` : '';
  const figures =
    base > 0
      ? `${times(cost.mean)} times the ${costUnit === 'usd' ? 'cost' : 'tokens'}${range}`
      : `${formatAmount(costUnit === 'usd' ? own : Math.round(own), costUnit)} a run, against none`;
  if (costVerdict !== 'noise') return `  It is ${costVerdict}: ${figures}.`;
  return `  ${range || base === 0 ? 'In cost the difference is noise' : 'The cases are too few for a verdict on cost'}: ${figures}.`;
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
    `${counted(cases, 'case')}, ${counted(runs, 'run')} of each variant. Tokens, cost and time are for one run.`,
    ...table([HEADINGS, ...variants.map(cellsOf)], [0]),
    '',
    ...differences.flatMap((difference) => [qualityOf(difference), costOf(difference, variants)]),
    'Worst runs:',
    ...variants.map(({ name }) => worstOf(name, trials)),
  ]
    .map(printable)
    .join('\n');
}
