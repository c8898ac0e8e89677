// The values of options.
import { InvalidArgumentError } from 'commander';

const MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const BYTES = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

function quantity(text: string, units: Readonly<Record<string, number>>): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  return Object.hasOwn(units, unit) ? Number(amount) * (units[unit] as number) : undefined;
}

function refuse(fix: string): never {
  throw new InvalidArgumentError(fix);
}

export function parseCount(text: string): number {
  return /^0*[1-9]\d{0,14}$/.test(text) ? Number(text) : refuse('Give a whole number, 1 or more.');
}

export function parseDuration(text: string): number {
  return quantity(text, MS) ?? refuse('Give a number and one of s, m, h, d, w, such as 7d.');
}

export function parseSize(text: string): number {
  return quantity(text, BYTES) ?? refuse('Give a number and one of KB, MB, GB, such as 100MB.');
}

/** A time in the past (`2h`), or a date with an optional time. With no zone it is local, as printed times are. */
export function parseTime(text: string): number {
  const ago = quantity(text, MS);
  if (ago !== undefined) return Date.now() - ago;
  const [, date, time = '00:00'] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d\S*))?$/.exec(text.trim()) ?? [];
  const ms = Date.parse(`${date}T${time}`);
  // Date.parse rolls 30 February over into March.
  if (date && !Number.isNaN(ms) && new Date(date).toISOString().startsWith(date)) return ms;
  return refuse('Give an age such as 2h or 7d, or a date such as 2026-03-01 or "2026-03-01 14:30".');
}

/** Reads some of `choices`, set apart by commas or given in several options. */
export function listOf<Choice extends string>(
  choices: readonly Choice[],
): (text: string, earlier?: Choice[]) => Choice[] {
  const choose = (item: string): Choice =>
    choices.find((choice) => choice === item.trim()) ?? refuse(`Choose from ${choices.join(', ')}.`);
  return (text, earlier = []) => [...new Set([...earlier, ...text.split(',').map(choose)])];
}
