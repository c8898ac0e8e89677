export const PERIODS = ['hour', 'day', 'month'] as const;
export type BudgetPeriod = (typeof PERIODS)[number];

export interface Window {
  /** Such as `2026-12`, `2026-12-25` or `2026-12-25T08`. It is part of an account's key. */
  readonly label: string;
  readonly start: number;
  readonly end: number;
}

const LENGTH_MS = { hour: 3_600_000, day: 86_400_000 };
const LABEL_LENGTH = { hour: 13, day: 10, month: 7 };
const latest: Partial<Record<BudgetPeriod, Window>> = {};

function bounds(period: BudgetPeriod, now: number): [start: number, end: number] {
  if (period === 'month') {
    const date = new Date(now);
    const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
    return [Date.UTC(year, month), Date.UTC(year, month + 1)];
  }
  const start = now - (now % LENGTH_MS[period]);
  return [start, start + LENGTH_MS[period]];
}

/** The calendar period that `now` is in. It is in UTC, so that every machine agrees. */
export function windowOf(period: BudgetPeriod, now: number): Window {
  const known = latest[period];
  if (known && known.start <= now && now < known.end) return known;
  const [start, end] = bounds(period, now);
  latest[period] = { label: new Date(start).toISOString().slice(0, LABEL_LENGTH[period]), start, end };
  return latest[period];
}
