import type { HrTime } from '@opentelemetry/api';
import { shared } from '../scope/shared.js';

/** The two clocks part when the machine sleeps or its time is set. */
const MAX_DRIFT_MS = 10;
const CHECK_EVERY_MS = 5;

const clock = shared('clock', () => ({ originMs: performance.timeOrigin, checkedAtMs: Number.NEGATIVE_INFINITY }));

/**
 * What to add to `performance.now()` for epoch milliseconds. OpenTelemetry's own start times are whole milliseconds,
 * which leaves quick steps without an order and lets children end after their parents.
 */
export function clockOrigin(elapsedMs: number): number {
  if (elapsedMs >= clock.checkedAtMs && elapsedMs < clock.checkedAtMs + CHECK_EVERY_MS) return clock.originMs;
  clock.checkedAtMs = elapsedMs;
  const now = Date.now();
  if (Math.abs(clock.originMs + elapsedMs - now) > MAX_DRIFT_MS) clock.originMs = now - performance.now();
  return clock.originMs;
}

/** In whole microseconds: Zipkin's exporter sends a start time as it is, and Jaeger refuses a batch with a fraction. */
export function toHrTime(epochMs: number): HrTime {
  const micros = Math.round(epochMs * 1000);
  return [Math.floor(micros / 1e6), (micros % 1e6) * 1000];
}
