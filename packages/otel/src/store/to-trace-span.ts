import type { HrTime } from '@opentelemetry/api';
import { withoutContentAliases } from '../../../sdk/src/internal.js';
import {
  SPAN_KINDS,
  STATUS_CODES,
  serviceOf,
  type TraceAttributes,
  type TraceSpan,
} from '../../../traces/src/internal.js';
import type { SdkSpan } from '../processor.js';

const msOf = ([seconds, nanos]: HrTime): number => (seconds * 1e6 + Math.round(nanos / 1000)) / 1000;

/** What a span of the SDK has in common with one that was not sampled. */
export type StoredSpan = Omit<SdkSpan, 'resource' | 'instrumentationScope' | 'duration' | 'ended' | `dropped${string}`>;
export type Origin = Pick<SdkSpan, 'resource' | 'instrumentationScope'>;

export function toTraceSpan(span: StoredSpan, traceId: string, origin: Origin): TraceSpan {
  const resource = origin.resource.attributes as TraceAttributes;
  return {
    traceId,
    spanId: span.spanContext().spanId,
    parentId: span.parentSpanContext?.spanId,
    ...(span.parentSpanContext?.isRemote && { parentIsRemote: true }),
    name: span.name,
    spanKind: SPAN_KINDS[span.kind] ?? 'internal',
    startMs: msOf(span.startTime),
    endMs: msOf(span.endTime),
    attributes: withoutContentAliases(span.attributes as TraceAttributes),
    events: span.events.map(({ name, time, attributes = {} }) => ({
      name,
      timeMs: msOf(time),
      attributes: attributes as TraceAttributes,
    })),
    links: span.links.map(({ context: { traceId, spanId }, attributes = {} }) => ({
      traceId,
      spanId,
      attributes: attributes as TraceAttributes,
    })),
    status: { code: STATUS_CODES[span.status.code] ?? 'unset', message: span.status.message },
    service: serviceOf(resource),
    resource,
    scope: origin.instrumentationScope,
  };
}
