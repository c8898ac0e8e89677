// The times of spans.
import type { HrTime } from '@opentelemetry/api';
import { shared } from '../scope/shared.js';

/** The two clocks part when the machine sleeps or its time is set. */
const MAX_DRIFT_MS = 10;

const clock = shared('clock', () => ({ originMs: performance.timeOrigin }));

/**
 * What to add to `performance.now()` for epoch milliseconds. OpenTelemetry's own start times are whole milliseconds,
 * which leaves quick steps without an order and lets children end after their parents.
 */
export function clockOrigin(): number {
  const originNow = (): number => Date.now() - performance.now();
  // Read again, since a pause between the two clocks' readings looks like drift too.
  if (Math.abs(clock.originMs - originNow()) > MAX_DRIFT_MS) clock.originMs = originNow();
  return clock.originMs;
}

/** In whole microseconds: Zipkin's exporter sends a start time as it is, and Jaeger refuses a batch with a fraction. */
export function toHrTime(epochMs: number): HrTime {
  const micros = Math.round(epochMs * 1000);
  return [Math.floor(micros / 1e6), (micros % 1e6) * 1000];
}
