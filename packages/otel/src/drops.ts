// Every span that does not reach a destination is counted here.
import { type Counter, metrics } from '@opentelemetry/api';
import {
  config,
  INSTRUMENTATION_NAME,
  LABEL,
  METRIC,
  messageOf,
  reportFault,
  SPAN_FORMAT_VERSION,
} from '../../sdk/src/internal.js';

const REASONS = {
  queue_full: 'the export queue is full. Check the collector, or raise OTEL_BSP_MAX_QUEUE_SIZE',
  rejected: 'the collector refused them. Check the endpoint, OTEL_EXPORTER_OTLP_HEADERS and _PROTOCOL',
  unreachable: 'the collector had not taken them when telemetry stopped. Check that it is running',
  after_shutdown: 'they ended after shutdown(). Wait for the runs first',
  store_failed: 'the local store cannot be written to. Free some space, or set SPANCAST_DIR',
} as const;

export type DropReason = keyof typeof REASONS;

/** A failing disk or collector drops spans one by one, and `onFault` need not hear of each. */
const REPORT_EVERY_MS = 10_000;

// Not kept, since a meter that was made before its provider was registered never starts to work.
function counter(): Counter {
  const { name, unit, description } = METRIC.spansDropped;
  return metrics.getMeter(INSTRUMENTATION_NAME, SPAN_FORMAT_VERSION).createCounter(name, { unit, description });
}

export class Drops {
  total = 0;
  #exiting = false;
  readonly #unreported = new Map<DropReason, { count: number; cause: unknown }>();
  readonly #reportedAt = new Map<DropReason, number>();

  /** Starts each series at zero, or Prometheus would see no increase at the first drop. */
  announce(): void {
    for (const reason of Object.keys(REASONS)) counter().add(0, { [LABEL.reason]: reason });
  }

  add(reason: DropReason, count: number, cause?: unknown): void {
    if (count === 0) return;
    this.total += count;
    counter().add(count, { [LABEL.reason]: reason });
    this.#unreported.set(reason, { count: count + (this.#unreported.get(reason)?.count ?? 0), cause });
    const last = this.#reportedAt.get(reason);
    if (this.#exiting || last === undefined || performance.now() - last > REPORT_EVERY_MS) this.report();
  }

  /** Tells `onFault` of the drops that it has not yet heard of. */
  report(): void {
    const unreported = [...this.#unreported];
    this.#unreported.clear();
    for (const [reason, { count, cause }] of unreported) {
      this.#reportedAt.set(reason, performance.now());
      const detail = cause === undefined ? '' : ` (${messageOf(cause) || (cause as { code?: string }).code})`;
      const message = `${count} ${count === 1 ? 'span was' : 'spans were'} lost: ${REASONS[reason]}${detail}.`;
      const error = Object.assign(new Error(message, { cause }), { name: 'SpancastWarning', reason, count });
      // The default handler's warning is printed on a later tick, and an exiting process has none.
      if (this.#exiting && !config().onFault) process.emit('warning', error);
      else reportFault(error, `dropped spans (${reason})`);
    }
  }

  /** From now on, reports are made at once. */
  exiting(): void {
    this.#exiting = true;
    this.report();
  }
}
