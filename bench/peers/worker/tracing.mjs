/** Spans that have ended, by whichever tracer a contestant uses. */
export const spans = { ended: 0 };

const done = async () => {};

export const counter = { onStart() {}, onEnd: () => spans.ended++, forceFlush: done, shutdown: done };

/** OpenTelemetry's SDK with its batch processor, and an exporter that discards. Gives a tracer. */
export async function startOpenTelemetry() {
  const { context, trace } = await import('@opentelemetry/api');
  const { AsyncLocalStorageContextManager } = await import('@opentelemetry/context-async-hooks');
  const { BasicTracerProvider, BatchSpanProcessor } = await import('@opentelemetry/sdk-trace-base');
  const discard = new BatchSpanProcessor({ export: (_batch, report) => report({ code: 0 }), shutdown: done });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [discard, counter] }));
  return trace.getTracer('bench');
}
