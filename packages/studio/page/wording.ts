// The page words things as the terminal does. These modules need nothing of Node's, which their package's entry does.
import { dollars } from '../../traces/src/format.js';

export { oneLine, printable } from '../../sdk/src/values/printable.js';
export { count, dateTime, dollars, duration, percent, plural, scoreText } from '../../traces/src/format.js';
export { folded } from '../../traces/src/query/fold.js';

export const price = (usd: number | undefined): string => (usd === undefined ? 'unknown' : dollars(usd));

export const day = (ms: number): string => new Date(ms).toLocaleDateString('en', { month: 'short', day: 'numeric' });

export const clock = (ms: number): string => new Date(ms).toTimeString().slice(0, 5);

export function when(ms: number): string {
  const minutes = Math.floor((Date.now() - ms) / 60_000);
  if (minutes >= 0 && minutes < 60) return minutes === 0 ? 'just now' : `${minutes} min ago`;
  const year = new Date(ms).getFullYear();
  return `${day(ms)}, ${year === new Date().getFullYear() ? clock(ms) : year}`;
}
