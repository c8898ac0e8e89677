import { type ProxyTracerProvider, type Tracer, type TracerProvider, trace } from '@opentelemetry/api';
import { INSTRUMENTATION_NAME, SPAN_FORMAT_VERSION } from './names.js';

let provider: TracerProvider | undefined;
let tracer: Tracer | undefined;

/** The tracer of whichever provider is registered now, or nothing: with no provider, no span is built. */
export function activeTracer(): Tracer | undefined {
  const proxy = trace.getTracerProvider() as ProxyTracerProvider;
  const delegate = proxy.getDelegate();
  if (delegate !== provider) {
    provider = delegate;
    tracer = proxy.getDelegateTracer(INSTRUMENTATION_NAME, SPAN_FORMAT_VERSION);
  }
  return tracer;
}
