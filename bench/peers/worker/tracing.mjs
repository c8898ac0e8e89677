// Where a contestant's spans go. In the mode `stored` they are written to disk, with their content.
import { appendFileSync, readdirSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';

const MAX_FILE_BYTES = 250_000_000;

/** Spans that have ended, by whichever tracer a contestant uses. */
export const spans = { ended: 0 };

/** The worker's own empty folder, which is also where Spancast's default store is. */
const FOLDER = process.env.SPANCAST_DIR;

export function isStored(text) {
  const entries = readdirSync(FOLDER, { recursive: true, withFileTypes: true });
  return entries.some((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text));
}

/** Gives what takes ended spans. It stores them in the cheapest way: as lines of JSON, a batch a write, in one file. */
export function sinkFor(mode, toJson) {
  let written = 0;
  return (batch) => {
    spans.ended += batch.length;
    if (mode !== 'stored') return;
    const file = join(FOLDER, 'spans.jsonl');
    const lines = batch.map((span) => `${JSON.stringify(toJson(span))}\n`).join('');
    if (written > MAX_FILE_BYTES) {
      truncateSync(file);
      written = 0;
    }
    appendFileSync(file, lines);
    written += lines.length;
  };
}

/** For a tracer that hands over its spans one by one. */
export function batched(sink) {
  const waiting = [];
  const flush = () => sink(waiting.splice(0));
  setInterval(flush, 1000).unref();
  return (span) => waiting.push(span) >= 512 && flush();
}

/** OpenTelemetry's SDK with its batch processor. Gives a tracer. */
export async function startOpenTelemetry(mode) {
  const { context, trace } = await import('@opentelemetry/api');
  const { AsyncLocalStorageContextManager } = await import('@opentelemetry/context-async-hooks');
  const { BasicTracerProvider, BatchSpanProcessor } = await import('@opentelemetry/sdk-trace-base');
  const sink = sinkFor(mode, (span) => {
    const { name, startTime, endTime, attributes, events, status } = span;
    const ids = { ...span.spanContext(), parentId: span.parentSpanContext?.spanId };
    return { ...ids, name, startTime, endTime, attributes, events, status };
  });
  const exporter = {
    export(batch, report) {
      sink(batch);
      report({ code: 0 });
    },
    async shutdown() {},
  };
  const spanProcessors = [new BatchSpanProcessor(exporter, { scheduledDelayMillis: 1000 })];
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
  return trace.getTracer('bench');
}
