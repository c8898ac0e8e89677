// Batches spans for a collector. OpenTelemetry's own processor drops a burst, forgets a batch that failed and
// counts neither; this one holds spans through an outage, within a limit, and counts what it gives up.

import { messageOf, reportFault } from '../../../sdk/src/internal.js';
import type { DropReason, Drops } from '../drops.js';
import { envNumber } from '../env.js';
import type { SdkSpan, SpanProcessor } from '../processor.js';
import { refusalStatus } from './encoding.js';
import type { Transport } from './transport.js';

const MAX_QUEUE_SIZE = 128_000_000;
const MAX_BATCH_SIZE = 2_000_000;
const MAX_IN_FLIGHT = 4;
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [500, 10_000];
const JUST_FAILED_MS = 1000;

interface Batch {
  readonly spans: SdkSpan[];
  size: number;
  state: 'open' | 'ready' | 'sending';
}

/** Roughly the characters that a span holds. */
function sizeOf({ attributes }: SdkSpan): number {
  let size = 500;
  for (const key in attributes) {
    const value = attributes[key];
    if (typeof value === 'string') size += value.length;
  }
  return size;
}

export class ExportQueue implements SpanProcessor {
  readonly #transport: Transport;
  readonly #drops: Drops;
  readonly #maxSpans = envNumber('OTEL_BSP_MAX_QUEUE_SIZE') ?? 100_000;
  readonly #batchSpans = envNumber('OTEL_BSP_MAX_EXPORT_BATCH_SIZE') ?? 512;
  /** Short, since a signal that ends the process takes the spans that are waiting with it. */
  readonly #delayMs = envNumber('OTEL_BSP_SCHEDULE_DELAY', 0) ?? 200;
  /** Every batch that is neither delivered nor dropped, in the order of sending. */
  readonly #batches = new Set<Batch>();
  readonly #flushes = new Set<{ awaited: Set<Batch>; resolve: () => void }>();
  #open: Batch | undefined;
  #spans = 0;
  #size = 0;
  #inFlight = 0;
  #timer: NodeJS.Timeout | undefined;
  #soon: NodeJS.Immediate | undefined;
  #outage: { failedAt: number; retryMs: number; error: unknown } | undefined;
  #stopped = false;

  constructor(transport: Transport, drops: Drops) {
    this.#transport = transport;
    this.#drops = drops;
  }

  onStart(): void {}

  onEnd(span: SdkSpan): void {
    if ((span.spanContext().traceFlags & 1) === 0) return;
    const size = sizeOf(span);
    if (this.#stopped || this.#spans >= this.#maxSpans || this.#size + size > MAX_QUEUE_SIZE) {
      this.#drops.add(this.#stopped ? 'after_shutdown' : 'queue_full', 1);
      return;
    }
    if (!this.#open) {
      this.#open = { spans: [], size: 0, state: 'open' };
      this.#batches.add(this.#open);
    }
    const batch = this.#open;
    batch.spans.push(span);
    batch.size += size;
    this.#spans++;
    this.#size += size;
    if (batch.spans.length >= this.#batchSpans || batch.size >= MAX_BATCH_SIZE) {
      this.#seal();
      // Encoding a batch takes time that the caller of `end` should not wait for.
      if (!this.#outage) this.#soon ??= setImmediate(() => this.#pump());
    }
    this.#timer ??= setTimeout(() => this.#sendAll(), this.#delayMs).unref();
  }

  /** Resolves when the spans that have ended so far are delivered, or when an export fails. */
  forceFlush(): Promise<void> {
    if (this.#batches.size === 0) return Promise.resolve();
    return new Promise((resolve) => {
      this.#flushes.add({ awaited: new Set(this.#batches), resolve });
      this.#sendAll();
    });
  }

  /** Whether an export failed so recently that an ending process should not wait for the collector again. */
  get justFailed(): boolean {
    return this.#outage !== undefined && performance.now() - this.#outage.failedAt < JUST_FAILED_MS;
  }

  /** Gives up what is left: flush first. */
  async shutdown(): Promise<void> {
    this.#stopped = true;
    this.#giveUp(this.#outage?.error);
  }

  /** The last chance of a process that is exiting. A batch in flight is sent again, since it may not have left. */
  exit(): void {
    let cause = this.#outage?.error;
    try {
      if (this.#batches.size > 0 && !this.justFailed) {
        // About what can be encoded and sent in the time that an exit may take.
        const batches = [...this.#batches].slice(0, 40);
        const sent = this.#transport.sendBlocking(batches.map(({ spans }) => spans));
        for (const batch of batches.slice(0, sent)) this.#remove(batch);
      }
    } catch (error) {
      cause = error;
    }
    this.#stopped = true;
    this.#giveUp(cause);
  }

  #giveUp(cause: unknown): void {
    const lost = this.#spans;
    clearTimeout(this.#timer);
    for (const batch of this.#batches) this.#remove(batch);
    this.#drops.add('unreachable', lost, cause);
  }

  #seal(): void {
    if (this.#open) this.#open.state = 'ready';
    this.#open = undefined;
  }

  #sendAll(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#seal();
    this.#pump();
  }

  #pump(): void {
    clearImmediate(this.#soon);
    this.#soon = undefined;
    for (const batch of this.#batches) {
      if (this.#inFlight >= (this.#outage ? 1 : MAX_IN_FLIGHT)) return;
      if (batch.state === 'ready') void this.#send(batch);
    }
  }

  async #send(batch: Batch): Promise<void> {
    batch.state = 'sending';
    this.#inFlight++;
    const failure = await this.#transport.send(batch.spans).then(
      (refused) => void this.#drops.add('rejected', refused, 'a partial success'),
      (error: unknown) => ({ error }),
    );
    this.#inFlight--;
    if (!this.#batches.has(batch)) return;
    const status = refusalStatus(failure?.error);
    if (failure && status === undefined) {
      batch.state = 'ready';
      // To the back, so that a batch that can never be sent does not hold up the others.
      this.#batches.delete(batch);
      this.#batches.add(batch);
      this.#backOff(failure.error);
      return;
    }
    const recovered = this.#outage !== undefined;
    this.#outage = undefined;
    if (status === 413 && batch.spans.length > 1) this.#split(batch);
    else this.#remove(batch, status === undefined ? undefined : 'rejected', `HTTP ${status}`);
    if (recovered) this.#sendAll();
    else this.#pump();
  }

  #split(batch: Batch): void {
    const spans = batch.spans.splice(batch.spans.length >> 1);
    const half: Batch = { spans, size: spans.reduce((sum, span) => sum + sizeOf(span), 0), state: 'ready' };
    batch.size -= half.size;
    batch.state = 'ready';
    this.#batches.add(half);
    for (const { awaited } of this.#flushes) if (awaited.has(batch)) awaited.add(half);
  }

  #remove(batch: Batch, dropped?: DropReason, cause?: unknown): void {
    this.#batches.delete(batch);
    this.#spans -= batch.spans.length;
    this.#size -= batch.size;
    if (dropped) this.#drops.add(dropped, batch.spans.length, cause);
    for (const flush of this.#flushes) {
      flush.awaited.delete(batch);
      if (flush.awaited.size === 0 && this.#flushes.delete(flush)) flush.resolve();
    }
  }

  #backOff(error: unknown): void {
    const last = this.#outage;
    const retryMs = last ? Math.min(last.retryMs * 2, LAST_RETRY_MS) : FIRST_RETRY_MS;
    this.#outage = { failedAt: performance.now(), retryMs, error };
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sendAll(), retryMs).unref();
    for (const { resolve } of this.#flushes) resolve();
    this.#flushes.clear();
    if (last) return;
    const reason = messageOf(error) || (error as { code?: string }).code;
    const message = `The collector does not take spans (${reason}). They are kept, and will be sent again.`;
    reportFault(new Error(message, { cause: error }), 'span export');
  }
}
