// How long a server's headers ask a refused caller to wait.

type HeaderSource = Pick<Headers, 'get'> | undefined;

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION = /(?<!\d)(\d+(?:\.\d+)?)(ms|s|m|h)/g;

/** The names of each limit's headers, with `*` for `remaining` or `reset`. */
const LIMITS = [
  ...['-requests', '-tokens', ''].map((unit) => `x-ratelimit-*${unit}`),
  ...['requests', 'tokens', 'input-tokens', 'output-tokens'].map((unit) => `anthropic-ratelimit-${unit}-*`),
];

/** The time until `text`: seconds, a duration such as `6m0s`, a date, or the epoch's seconds or milliseconds. */
function msUntil(text: string): number {
  if (text === '') return Number.NaN;
  const number = Number(text);
  if (number >= 1e9) return (number >= 1e12 ? number : number * 1000) - Date.now();
  if (!Number.isNaN(number)) return number * 1000;
  if (text.replace(DURATION, '') !== '') return Date.parse(text) - Date.now();
  return [...text.matchAll(DURATION)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0),
    0,
  );
}

/** `Retry-After` or else, for a 429, the time until the last of the limits that are used up is reset. */
export function retryAfterOf(headers: HeaderSource, status: number | undefined): number | undefined {
  const read = (name: string): string => headers?.get?.(name)?.trim() ?? '';
  const told = [Number.parseFloat(read('retry-after-ms')), msUntil(read('retry-after'))].find(Number.isFinite);
  if (told !== undefined) return Math.max(0, told);
  if (status !== 429) return undefined;
  const resets = LIMITS.filter((name) => Number(read(name.replace('*', 'remaining'))) <= 0)
    .map((name) => msUntil(read(name.replace('*', 'reset'))))
    .filter((ms) => ms > 0);
  return resets.length > 0 ? Math.max(...resets) : undefined;
}
