// Sends spans that were read back through the exporter that live spans take, so that OTEL_* variables hold for both.
import { type SpanContext, TraceFlags } from '@opentelemetry/api';
import { otlpTransport, refusalStatus, type SdkSpan, toPlan } from '../../otel/src/internal.js';
import { entryOf, messageOf, SpancastError, toHrTime } from '../../sdk/src/internal.js';
import { count, SPAN_KINDS, STATUS_CODES, type TraceSpan } from '../../traces/src/internal.js';

const BATCH_SPANS = 512;
/** Receivers commonly refuse a request of more than 4 MB. */
const BATCH_CHARACTERS = 1_000_000;

const contextOf = (traceId: string, spanId: string): SpanContext => ({
  traceId,
  spanId,
  traceFlags: TraceFlags.SAMPLED,
});

function toSdkSpan(span: TraceSpan, resource: SdkSpan['resource']): SdkSpan {
  const { traceId, spanId, parentId, startMs, endMs, status } = span;
  return {
    name: span.name,
    kind: SPAN_KINDS.indexOf(span.spanKind),
    spanContext: () => contextOf(traceId, spanId),
    parentSpanContext:
      parentId === undefined ? undefined : { ...contextOf(traceId, parentId), isRemote: span.parentIsRemote },
    startTime: toHrTime(startMs),
    endTime: toHrTime(endMs),
    duration: toHrTime(endMs - startMs),
    ended: true,
    status: { code: STATUS_CODES.indexOf(status.code), message: status.message },
    attributes: span.attributes,
    events: span.events.map(({ name, timeMs, attributes }) => ({ name, time: toHrTime(timeMs), attributes })),
    links: span.links.map((link) => ({ context: contextOf(link.traceId, link.spanId), attributes: link.attributes })),
    resource,
    instrumentationScope: span.scope,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

function* batchesOf(spans: readonly TraceSpan[]): Generator<SdkSpan[]> {
  // The exporter groups spans by the identity of their resource.
  const resources = new Map<string, SdkSpan['resource']>();
  let batch: SdkSpan[] = [];
  let characters = 0;
  for (const span of spans) {
    const size = JSON.stringify(span.attributes).length;
    if (batch.length === BATCH_SPANS || (batch.length > 0 && characters + size > BATCH_CHARACTERS)) {
      yield batch;
      [batch, characters] = [[], 0];
    }
    const resource = entryOf(resources, JSON.stringify(span.resource), () => ({ attributes: span.resource }));
    batch.push(toSdkSpan(span, resource));
    characters += size;
  }
  yield batch;
}

/** Gives the URL that took the spans, without its login or query, or nothing where no endpoint is set. */
export async function sendSpans(
  spans: readonly TraceSpan[],
  endpoint: string | undefined,
): Promise<string | undefined> {
  const destination = toPlan({ endpoint }).traces;
  if (!destination) return undefined;
  const { origin, pathname } = new URL(destination.url);
  const transport = otlpTransport(destination);
  let sent = 0;
  for (const batch of batchesOf(spans)) {
    try {
      const refused = await transport.send(batch);
      sent += batch.length - refused;
      if (refused > 0) throw new Error(`it refused ${count(refused)}`);
    } catch (cause) {
      const status = refusalStatus(cause);
      const reason = status ? `it answered ${status}` : messageOf(cause) || 'it cannot be reached';
      throw new SpancastError(
        'EXPORT_FAILED',
        `${origin}${pathname} took ${count(sent)} of ${count(spans.length)} spans: ${reason}. Check the URL, ` +
          'OTEL_EXPORTER_OTLP_HEADERS, and whether it needs OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf.',
        { cause },
      );
    }
  }
  return origin + pathname;
}
