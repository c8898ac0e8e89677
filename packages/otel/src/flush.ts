import { metrics, type ProxyTracerProvider, trace } from '@opentelemetry/api';
import { endRequestSpan, MAX_DELAY_MS, reportFault, shared } from '../../sdk/src/internal.js';
import type { TelemetryOptions } from './options.js';

export interface FlushOptions {
  /** The longest wait, in milliseconds, after which `onFault` is told. Default 10,000. */
  timeoutMs?: number;
}

interface Flushable {
  forceFlush?(): Promise<unknown>;
}

export interface Telemetry {
  /**
   * Spans that did not reach a destination. One that missed both the store and the collector counts twice. They are
   * also counted in `spancast.spans.dropped`, and reported to `onFault` at most every 10 seconds. The reasons are
   * `queue_full`, `rejected` (an error status that is not retried, or a partial success), `unreachable` (not taken by
   * shutdown or exit), `after_shutdown` and `store_failed`.
   */
  readonly dropped: number;
  /** The local store's folder, if the store is on. */
  readonly store: string | undefined;
  /** Where Prometheus can scrape, once the server listens. */
  readonly metricsUrl: Promise<string | undefined>;
  /** Delivers what is waiting. It never rejects. */
  flush(options?: FlushOptions): Promise<void>;
  /** Flushes and stops. It never rejects, and telemetry can be started again after it. */
  shutdown(options?: FlushOptions): Promise<void>;
}

interface Running {
  telemetry?: Telemetry;
  /** Takes on the functions and processors of a set-up that is otherwise the same. Says whether it is. */
  reload?: (options: TelemetryOptions) => boolean;
}

export const running = shared('telemetry', (): Running => ({}));

/** Runs `tasks` together until they end or the time is up. A failure is reported, never thrown. */
export async function settle(tasks: (() => unknown)[], source: string, options?: FlushOptions): Promise<void> {
  const timeoutMs = options?.timeoutMs ?? 10_000;
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<void>((resolve) => {
    const late = (): void => {
      reportFault(new Error(`It had not finished after ${timeoutMs} ms.`), source);
      resolve();
    };
    timer = setTimeout(late, Math.min(timeoutMs, MAX_DELAY_MS));
  });
  const attempts = tasks.map(async (task) => {
    try {
      await task();
    } catch (error) {
      reportFault(error, source);
    }
  });
  await Promise.race([Promise.all(attempts), timeUp]);
  clearTimeout(timer);
}

/**
 * Delivers the spans and metrics that are waiting, with `startTelemetry` or the application's own providers. Await it
 * before a serverless handler returns. It never rejects. For a streamed response, give the runtime's `waitUntil` the
 * promise `stream.result.then(() => flush(), () => flush())`.
 */
export function flush(options?: FlushOptions): Promise<void> {
  if (running.telemetry) return running.telemetry.flush(options);
  endRequestSpan();
  const tracers = trace.getTracerProvider() as Partial<ProxyTracerProvider>;
  const providers = [tracers.getDelegate?.() ?? tracers, metrics.getMeterProvider()] as Flushable[];
  const tasks = providers.map((provider) => () => provider.forceFlush?.());
  return settle(tasks, 'flush', options);
}
