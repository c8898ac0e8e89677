// The figures of `stats` as lines over time.
import { groupBy, MS, type Query, type StatsGroup, statsOf, type TraceSource } from '../../../traces/src/internal.js';
import type { Series, Trends } from '../shapes.js';

export const TREND_GROUPS = ['agent', 'role', 'version', 'model', 'tenant'] as const;

/** As many as can be told apart by colour. */
const MAX_SERIES = 8;
const MOST_FAILING = 3;
/** A shorter time is shown by the hour. */
const DAYS_FROM_MS = 3 * MS.d;
/** One run with a wrong clock must not make a chart of fifty years. */
const MAX_PERIODS = 1000;

/** The periods up to that of `lastMs`, in local time, as `stats` has them. */
function periodsOf(firstMs: number, lastMs: number, period: Trends['period']): [number, number][] {
  const startOf = (ms: number): number =>
    period === 'day' ? new Date(ms).setHours(0, 0, 0, 0) : new Date(ms).setMinutes(0, 0, 0);
  const periods: [number, number][] = [];
  // A day with a change of the clock has 23 or 25 hours.
  let until = startOf(startOf(lastMs) + 1.5 * (period === 'day' ? MS.d : MS.h));
  while (until > firstMs && periods.length < MAX_PERIODS) {
    const since = startOf(until - 1);
    periods.unshift([since, until]);
    until = since;
  }
  return periods;
}

export async function trendsOf(
  source: TraceSource,
  group: (typeof TREND_GROUPS)[number] | undefined,
  query: Query,
): Promise<Trends> {
  const { by, unit, groups, total, caveats } = await statsOf(source, group ? [group] : [], query);
  const { firstMs, lastMs } = total;
  if (firstMs === undefined || lastMs === undefined)
    return { unit, period: 'day', times: [], sinceMs: query.since, series: [], others: 0, total, caveats };
  const period = lastMs - firstMs < DAYS_FROM_MS ? 'hour' : 'day';
  const times = periodsOf(firstMs, lastMs, period);
  const { groups: points } = await statsOf(source, [...by, period], query);

  function seriesOf({ key, changes, ...figures }: StatsGroup): Series {
    const own = points.filter((point) => key.every((value, at) => point.key[at] === value));
    const filters = by.map((name, at) => [name === 'version' ? 'promptVersion' : name, key[at] ?? '']);
    return {
      name: key.map((value, at) => value ?? `(no ${by[at]})`).join(' ') || 'all runs',
      filter: key.includes(undefined) && group !== 'tenant' ? undefined : Object.fromEntries(filters),
      total: figures,
      points: times.map(([since, until]) => own.find(({ firstMs = 0 }) => firstMs >= since && firstMs < until) ?? null),
    };
  }
  const all = group ? groups : [{ ...total, key: [], changes: [] }];
  // What fails costs little, and must not drop out for that.
  const failing = all.filter(({ failed }) => failed > 0).sort((a, b) => b.failed - a.failed);
  const dearest = all.toSorted((a, b) => b.pricedUsd - a.pricedUsd || b.count - a.count);
  // Versions are looked at to be compared.
  const revised = group === 'version' ? [...groupBy(all, ({ key }) => key[0]).values()] : [];
  const lastTwo = revised.flatMap((versions) => (versions.length > 1 ? versions.slice(-2) : []));
  const largest = [...new Set([...failing.slice(0, MOST_FAILING), ...lastTwo, ...dearest])].slice(0, MAX_SERIES);
  const series = all.filter((one) => largest.includes(one)).map(seriesOf);
  return { unit, period, times, sinceMs: query.since, series, others: all.length - series.length, total, caveats };
}
