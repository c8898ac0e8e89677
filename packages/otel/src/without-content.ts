import { invalid } from '../../sdk/src/internal.js';
import { safeAttributes, safeStatus, stripContent } from '../../traces/src/internal.js';
import type { SdkSpan, SpanProcessor } from './processor.js';

/** The GenAI conventions' events are messages, under names as plain as `content`. */
function strippedEvent(event: SdkSpan['events'][number]): SdkSpan['events'][number] {
  const strip = event.name.startsWith('gen_ai.') ? safeAttributes : stripContent;
  return { ...event, attributes: strip(event.attributes ?? {}) };
}

/** A copy, since the other processors get the same span. It holds no reference to the content. */
function stripped(span: SdkSpan): SdkSpan {
  const ids = span.spanContext();
  return {
    name: span.name,
    kind: span.kind,
    spanContext: () => ids,
    parentSpanContext: span.parentSpanContext,
    startTime: span.startTime,
    endTime: span.endTime,
    duration: span.duration,
    ended: span.ended,
    status: safeStatus(span.status, span.attributes),
    attributes: stripContent(span.attributes),
    events: span.events.map(strippedEvent),
    links: span.links,
    resource: span.resource,
    instrumentationScope: span.instrumentationScope,
    droppedAttributesCount: span.droppedAttributesCount,
    droppedEventsCount: span.droppedEventsCount,
    droppedLinksCount: span.droppedLinksCount,
  };
}

export function expectProcessor(owner: string, option: string, value: SpanProcessor): void {
  if (typeof value?.onEnd === 'function') return;
  throw invalid(owner, option, 'a span processor (wrap an exporter in a BatchSpanProcessor)', value);
}

/**
 * Wraps a span processor, so that the spans that it exports have no prompts, replies, tool data or errors' messages.
 * Wrap every processor that exports.
 *
 * A failed span then gives the error's type and code, such as `CardError (card_declined)`. Spancast's own account of a
 * failed request, a check or a limit stays, without the words of the server or the model. Other libraries' spans lose
 * their status messages, their exceptions' messages and stacks, and the content attributes of the GenAI conventions,
 * the AI SDK, OpenInference, OpenLLMetry, Langfuse and MLflow.
 *
 * With a provider of your own, of SDK 2 or 3, this keeps content in the local store alone:
 *
 * ```ts
 * import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
 * import { NodeSDK } from '@opentelemetry/sdk-node';
 * import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
 * import { configure } from 'spancast';
 * import { storeProcessor, withoutContent } from 'spancast/otel';
 *
 * const exporting = new BatchSpanProcessor(new OTLPTraceExporter()); // SDK 3: ({ exporter })
 * new NodeSDK({ spanProcessors: [storeProcessor(), withoutContent(exporting)], metricReaders: [] }).start();
 * configure({ content: true });
 * ```
 */
export function withoutContent(processor: SpanProcessor): SpanProcessor {
  expectProcessor('withoutContent()', 'its argument', processor);
  return {
    onStart: (span, parentContext) => processor.onStart(span, parentContext),
    onEnding: (span) => processor.onEnding?.(span),
    onEnd: (span) => processor.onEnd(stripped(span)),
    forceFlush: () => processor.forceFlush(),
    shutdown: () => processor.shutdown(),
  };
}
