// The JSON of Jaeger's query API, which its "Download JSON" also gives.
import { type Fields, fieldsOf, listOf, stringOf } from '../../../sdk/src/internal.js';
import { SPAN_KINDS, type TraceAttributes, type TraceEvent, type TraceSpan, type TraceValue } from './model.js';
import { idOf, numberOf, serviceOf, setAttribute, toValue } from './values.js';

function tagsOf(tags: unknown): TraceAttributes {
  const attributes: TraceAttributes = {};
  for (const { key, type, value } of listOf(tags)) {
    setAttribute(attributes, key, type === 'int64' || type === 'float64' ? numberOf(value) : toValue(value));
  }
  return attributes;
}

/** Removes the tags that stand for one of a span's own fields, and gives the first. */
function take(tags: TraceAttributes, ...keys: string[]): TraceValue | undefined {
  const value = keys.map((key) => tags[key]).find((found) => found !== undefined);
  for (const key of keys) delete tags[key];
  return value;
}

function takeStatus(tags: TraceAttributes): TraceSpan['status'] {
  const code = take(tags, 'otel.status_code');
  // From Zipkin, `error` is the message itself.
  const error = take(tags, 'error') ?? false;
  if (code !== 'ERROR' && (error === false || error === 'false')) return { code: code === 'OK' ? 'ok' : 'unset' };
  const message = stringOf(take(tags, 'otel.status_description', 'error.message') ?? (error === 'true' ? '' : error));
  return message ? { code: 'error', message } : { code: 'error' };
}

/** Zipkin has no resource, so its exporter copies the resource to each span's tags. */
function takeResource(tags: TraceAttributes, process: Fields): TraceAttributes {
  const resource = tagsOf(process.tags);
  for (const [key, value] of Object.entries(tags)) {
    if (!/^(?:service|telemetry\.sdk)\./.test(key)) continue;
    resource[key] = value;
    delete tags[key];
  }
  setAttribute(resource, 'service.name', toValue(process.serviceName));
  return resource;
}

const microsOf = (value: unknown): number => (Number.isFinite(numberOf(value)) ? Math.max(0, numberOf(value)) : 0);

function eventOf(log: Fields): TraceEvent {
  const attributes = tagsOf(log.fields);
  return { name: String(take(attributes, 'event') ?? 'log'), timeMs: microsOf(log.timestamp) / 1000, attributes };
}

function spanOf(span: Fields, processes: Fields): TraceSpan | undefined {
  const traceId = idOf(span.traceID, 32);
  const spanId = idOf(span.spanID, 16);
  if (!traceId || !spanId) return undefined;
  const references = listOf(span.references).flatMap((reference) => {
    const [traceId, spanId] = [idOf(reference.traceID, 32), idOf(reference.spanID, 16)];
    return traceId && spanId ? [{ traceId, spanId, type: reference.refType }] : [];
  });
  const parent = references.find((reference) => reference.type === 'CHILD_OF' && reference.traceId === traceId);
  const tags = tagsOf(span.tags);
  take(tags, 'internal.span.format');
  const kind = take(tags, 'span.kind');
  const name = stringOf(take(tags, 'otel.scope.name', 'otel.library.name'));
  const version = stringOf(take(tags, 'otel.scope.version', 'otel.library.version'));
  const resource = takeResource(tags, fieldsOf(span.process ?? processes[stringOf(span.processID)]));
  return {
    traceId,
    spanId,
    parentId: parent?.spanId ?? idOf(span.parentSpanID, 16),
    name: stringOf(span.operationName),
    spanKind: SPAN_KINDS.find((known) => known === kind) ?? 'internal',
    startMs: microsOf(span.startTime) / 1000,
    endMs: (microsOf(span.startTime) + microsOf(span.duration)) / 1000,
    status: takeStatus(tags),
    attributes: tags,
    events: listOf(span.logs).map(eventOf),
    links: references
      .filter((reference) => reference !== parent)
      .map((link) => ({ traceId: link.traceId, spanId: link.spanId, attributes: {} })),
    service: serviceOf(resource),
    resource,
    scope: version ? { name, version } : { name },
  };
}

/** Gives `undefined` in the place of each span that has no ids. */
export function fromJaeger(trace: Fields): (TraceSpan | undefined)[] {
  return listOf(trace.spans).map((span) => spanOf(span, fieldsOf(trace.processes)));
}
