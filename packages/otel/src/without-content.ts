import { invalid } from '../../sdk/src/core/expect.js';
import { isContent } from '../../sdk/src/core/names.js';
import type { SdkSpan, SpanProcessor } from './processor.js';
import { stripContent } from './read/summary.js';

const hasContent = ({ attributes = {} }: { attributes?: object }): boolean => Object.keys(attributes).some(isContent);

/** A copy, since the other processors get the same span. It holds no reference to the content. */
function stripped(span: SdkSpan): SdkSpan {
  if (!hasContent(span) && !span.events.some(hasContent)) return span;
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
    status: span.status,
    attributes: stripContent(span.attributes),
    events: span.events.map((event) => ({ ...event, attributes: stripContent(event.attributes ?? {}) })),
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

/** Wraps a span processor, so that the spans that it exports have no prompts, replies, goals, tool data or comments. */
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
