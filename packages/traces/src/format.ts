// Numbers and times as the terminal and the page both write them. It runs in a browser too.

import type { Totals } from './analysis/totals.js';

export const count = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ',');

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const scoreText = (value: number): string => String(Number(value.toFixed(2)));

export function duration(ms: number): string {
  if (ms < 0.95) return ms < 0.05 ? '0 ms' : `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(ms < 9995 ? 2 : 1)} s`;
  const seconds = Math.round(ms / 1000);
  const [large, small, units] = seconds < 3600 ? [seconds / 60, seconds, 'ms'] : [seconds / 3600, seconds / 60, 'hm'];
  return `${Math.floor(large)}${units[0]} ${String(Math.floor(small) % 60).padStart(2, '0')}${units[1]}`;
}

/** An unknown price is never shown as zero, and neither is a small one. */
export function dollars(usd: number | undefined): string {
  if (usd === undefined) return '?';
  if (usd === 0) return '$0';
  if (usd < 0.000_001) return '<$0.000001';
  return `$${usd.toFixed(usd >= 1 ? 2 : usd >= 0.001 ? 4 : 6)}`;
}

/** Local time. */
export function dateTime(ms: number): string {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? 'unknown' : local.toISOString().slice(0, 19).replace('T', ' ');
}

export function usage({ calls, inputTokens, outputTokens, usd }: Totals): string[] {
  return [
    plural(calls, 'model call'),
    `${plural(inputTokens + outputTokens, 'token')} (${count(inputTokens)} in, ${count(outputTokens)} out)`,
    usd === undefined ? 'price unknown' : dollars(usd),
  ];
}

export const bytes = (size: number): string =>
  size < 1e6 ? `${count(size / 1e3)} KB` : `${(size / 1e6).toFixed(1)} MB`;
