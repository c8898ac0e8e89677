import { METRIC, type MetricSpec } from '../../sdk/src/internal.js';
import { L, select, sum } from './promql.js';

export interface Rule {
  alert: string;
  expr: string;
  for?: string;
  labels: { severity: 'warning' | 'critical' };
  annotations: { summary: string };
}

const BURN_HORIZON_SECONDS = 6 * 3600;

// Each process reports the balance that it saw last, so the highest is the newest.
const perBudget = (inner: string): string => `max by (${L.budget}) (${inner})`;
const used = perBudget(select(METRIC.budgetUsed));
const burn = perBudget(`deriv(${select(METRIC.budgetUsed)}[30m])`);
const horizon =
  `(clamp_max(${perBudget(select(METRIC.budgetResets))}, ${BURN_HORIZON_SECONDS}) ` +
  `or ${used} * 0 + ${BURN_HORIZON_SECONDS})`;

function increase(by: string[], range: string, spec: MetricSpec, ...matchers: string[]): string {
  return sum(['job', ...by], `increase(${select(spec, ...matchers)}[${range}])`);
}

const retries = increase([], '5m', METRIC.retries);
const redone = increase([], '5m', METRIC.calls, `${L.purpose}="retry"`);
const calls = increase([], '5m', METRIC.calls, `${L.source}="live"`);
const again = `((${retries} or ${calls} * 0) + (${redone} or ${calls} * 0))`;
const hourlyCost = increase([], '1h', METRIC.cost);
const usualCost = `${sum(['job'], `increase(${select(METRIC.cost)}[1d] offset 1h)`)} / 24`;

function runsThat(outcome: string, share: number): string {
  const some = increase([L.agent], '10m', METRIC.runs, `${L.outcome}="${outcome}"`);
  const all = increase([L.agent], '10m', METRIC.runs, `${L.outcome}!="cancelled"`);
  return `${some} / ${all} > ${share} and ${some} >= 3`;
}

const budget = `{{ $labels.${L.budget} }}`;
const agent = `{{ $labels.${L.agent} }}`;
const percent = '{{ $value | humanizePercentage }}';

function rule(alert: string, severity: Rule['labels']['severity'], wait: string, expr: string, summary: string): Rule {
  return { alert, expr, ...(wait ? { for: wait } : {}), labels: { severity }, annotations: { summary } };
}

export const RULES: readonly Rule[] = [
  rule('SpancastBudgetNear', 'warning', '', `${used} >= 0.8`, `The budget ${budget} is ${percent} spent.`),
  rule(
    'SpancastBudgetSpent',
    'critical',
    '',
    `${perBudget(select(METRIC.budgetExhausted))} == 1`,
    `The budget ${budget} is exhausted, and refuses calls.`,
  ),
  rule(
    'SpancastBudgetBurn',
    'warning',
    '10m',
    `${used} + ${burn} * ${horizon} > 1`,
    `At its present rate, the budget ${budget} runs out within six hours and before its period ends.`,
  ),
  rule(
    'SpancastCostSpike',
    'warning',
    '10m',
    `${hourlyCost} > 3 * ${usualCost} and ${hourlyCost} > 1`,
    '{{ $labels.job }} spent {{ $value | printf "%.2f" }} dollars in an hour, over three times its hourly mean.',
  ),
  rule(
    'SpancastRetryStorm',
    'warning',
    '5m',
    `${again} / ${calls} > 0.5 and ${again} >= 10`,
    '{{ $labels.job }} retries or redoes {{ $value | printf "%.1f" }} times for each model call.',
  ),
  rule('SpancastRunsFailing', 'critical', '5m', runsThat('failed', 0.1), `${percent} of the runs of ${agent} fail.`),
  rule(
    'SpancastRunsDegraded',
    'warning',
    '5m',
    runsThat('degraded', 0.25),
    `${percent} of the runs of ${agent} end in a fallback result.`,
  ),
  rule(
    'SpancastSpansDropped',
    'warning',
    '',
    `${increase([L.reason], '10m', METRIC.spansDropped)} > 0`,
    `{{ $labels.job }} loses spans: {{ $labels.${L.reason} }}.`,
  ),
];
