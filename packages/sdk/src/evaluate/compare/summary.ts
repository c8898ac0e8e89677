// From trials to figures.
import type { Purpose } from '../../scope/usage.js';
import type { Attempt } from '../trial.js';
import { type Interval, intervalOf, mean, openIntervalOf } from './interval.js';

const ERROR_RATE = 0.05;

/** One run of one variant on one case. */
export interface Trial<Output = unknown> extends Attempt<Output> {
  readonly variant: string;
  /** The case's index in `cases`. */
  readonly case: number;
  /** From 1. */
  readonly repeat: number;
  /** A run that failed scores 0. */
  readonly score: number;
}

export interface VariantSummary {
  readonly name: string;
  /** The mean score, with its 95% confidence interval. */
  readonly quality: Interval;
  /** For one run, on average, failed runs included. */
  readonly tokens: number;
  /** For one run, on average. Undefined when a price is unknown. */
  readonly usd: number | undefined;
  readonly latencyMs: { readonly median: number; readonly p95: number };
  /** The share of its tokens that went to planning, routing, reviews and handoffs. */
  readonly coordinationShare: number;
  /** The share of its tokens that went to doing work again. */
  readonly retryShare: number;
  readonly failed: number;
  readonly degraded: number;
}

/** One variant against the first. */
export interface Difference {
  readonly variant: string;
  readonly baseline: string;
  /** Its score less the baseline's, case by case. All differences together hold with 95% confidence (Bonferroni). */
  readonly quality: Interval;
  /** `noise` when the interval holds 0: these cases cannot tell the two apart. */
  readonly verdict: 'better' | 'worse' | 'noise';
  /** What one of its runs costs more than the baseline's, case by case. It has no bounds with fewer than three cases. */
  readonly cost: Interval;
  /** Dollars where both have a price, and either costs anything. */
  readonly costUnit: 'usd' | 'tokens';
  readonly costVerdict: 'cheaper' | 'dearer' | 'noise';
}

export interface Comparison<Output = unknown> {
  readonly variants: readonly VariantSummary[];
  readonly differences: readonly Difference[];
  readonly trials: readonly Trial<Output>[];
  /** The figures as text, with the trace id of each variant's worst run. */
  readonly report: string;
}

/** Repeats of one case are alike, so they make one observation. */
function byCase(trials: readonly Trial[], figure: (trial: Trial) => number): number[] {
  const scores: number[][] = [];
  for (const trial of trials) {
    scores[trial.case] ??= [];
    scores[trial.case]?.push(figure(trial));
  }
  return scores.map(mean);
}

function summarizeVariant(name: string, trials: readonly Trial[]): VariantSummary {
  const tokens = mean(trials.map(({ usage }) => usage.totalTokens));
  const share = (purpose: Purpose): number =>
    tokens && mean(trials.map(({ usage }) => usage.byPurpose[purpose]?.totalTokens ?? 0)) / tokens;
  const costs = trials.map(({ usage }) => usage.usd).filter((usd) => usd !== undefined);
  const times = trials.map(({ latencyMs }) => latencyMs).sort((a, b) => a - b);
  const percentile = (rank: number): number => times[Math.ceil(rank * times.length) - 1] ?? 0;
  return {
    name,
    quality: intervalOf(
      byCase(trials, ({ score }) => score),
      0,
      1 - ERROR_RATE,
    ),
    tokens,
    usd: costs.length === trials.length ? mean(costs) : undefined,
    latencyMs: { median: percentile(0.5), p95: percentile(0.95) },
    coordinationShare: share('coordination'),
    retryShare: share('retry'),
    failed: trials.filter(({ outcome }) => outcome === 'failed').length,
    degraded: trials.filter(({ outcome }) => outcome === 'degraded').length,
  };
}

/** Every variant must have run the same cases. */
export function summarize(
  names: readonly string[],
  trials: readonly Trial[],
): Pick<Comparison, 'variants' | 'differences'> {
  const of = (name: string): Trial[] => trials.filter(({ variant }) => variant === name);
  const [baseline = '', ...others] = names;
  // Among many variants one would win by luck, so they share the error rate.
  const confidence = 1 - ERROR_RATE / others.length;
  const differences = others.map((variant): Difference => {
    const gains = (figure: (trial: Trial) => number): number[] => {
      const base = byCase(of(baseline), figure);
      return byCase(of(variant), figure).map((value, index) => value - (base[index] ?? 0));
    };
    const prices = [...of(baseline), ...of(variant)].map(({ usage }) => usage.usd);
    const costUnit = prices.some(Boolean) && !prices.includes(undefined) ? 'usd' : 'tokens';
    const quality = intervalOf(
      gains(({ score }) => score),
      -1,
      confidence,
    );
    const cost = openIntervalOf(
      gains(({ usage }) => (costUnit === 'usd' ? (usage.usd as number) : usage.totalTokens)),
      confidence,
    );
    const verdict = quality.low > 0 ? 'better' : quality.high < 0 ? 'worse' : 'noise';
    const costVerdict = cost.low > 0 ? 'dearer' : cost.high < 0 ? 'cheaper' : 'noise';
    return { variant, baseline, quality, verdict, cost, costUnit, costVerdict };
  });
  return { variants: names.map((name) => summarizeVariant(name, of(name))), differences };
}
