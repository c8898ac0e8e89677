// Amounts and times, as people write them.

export const MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

export const TIME_FORMS = 'Give an age such as 2h or 7d, or a date such as 2026-03-01 or "2026-03-01 14:30".';

export function quantity(text: string, units: Readonly<Record<string, number>>): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  return Object.hasOwn(units, unit) ? Number(amount) * (units[unit] as number) : undefined;
}

/** A time in the past (`2h`), or a date with an optional time. With no zone it is local, as printed times are. */
export function timeOf(text: string): number | undefined {
  const ago = quantity(text, MS);
  if (ago !== undefined) return Date.now() - ago;
  const [, date, time = '00:00'] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d\S*))?$/.exec(text.trim()) ?? [];
  const ms = Date.parse(`${date}T${time}`);
  // Date.parse rolls 30 February over into March.
  return date && !Number.isNaN(ms) && new Date(date).toISOString().startsWith(date) ? ms : undefined;
}
