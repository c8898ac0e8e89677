// OTLP JSON, with the spellings of protobuf's own JSON, of Tempo and of OTLP before 1.0.
import { type Fields, fieldsOf, isFields, listOf, stringOf } from '../../../sdk/src/internal.js';
import { SPAN_KINDS, STATUS_CODES, type TraceAttributes, type TraceLink, type TraceSpan } from './model.js';
import { REMOTE_PARENT } from './to-otlp.js';
import { idOf, numberOf, serviceOf, setAttribute, toValue } from './values.js';

function anyValue(value: unknown): unknown {
  if (!isFields(value)) return value;
  if ('stringValue' in value) return value.stringValue;
  if ('intValue' in value) return numberOf(value.intValue);
  if ('doubleValue' in value) return numberOf(value.doubleValue);
  if ('boolValue' in value) return value.boolValue;
  if ('arrayValue' in value) return listOf(fieldsOf(value.arrayValue).values).map(anyValue);
  if ('kvlistValue' in value) {
    const entries = listOf(fieldsOf(value.kvlistValue).values);
    return Object.fromEntries(entries.map((entry) => [stringOf(entry.key), anyValue(entry.value)]));
  }
  return value.bytesValue;
}

function attributesOf(owner: Fields): TraceAttributes {
  const attributes: TraceAttributes = {};
  for (const { key, value } of listOf(owner.attributes)) setAttribute(attributes, key, toValue(anyValue(value)));
  return attributes;
}

function msOf(nanos: unknown): number {
  // As text, nanoseconds have more digits than a number holds.
  const micros = typeof nanos === 'string' && /^\d+$/.test(nanos) ? Number(nanos.slice(0, -3)) : numberOf(nanos) / 1000;
  return Number.isFinite(micros) ? Math.round(micros) / 1000 : 0;
}

/** An enum is a number, counted from `first`, or a name such as `SPAN_KIND_CLIENT`. */
function enumOf<Name extends string>(names: readonly [Name, ...Name[]], value: unknown, first: number): Name {
  const name = typeof value === 'string' ? names.find((known) => value.toLowerCase().endsWith(known)) : undefined;
  return name ?? names[numberOf(value) - first] ?? names[0];
}

function linkOf(link: Fields): TraceLink[] {
  const traceId = idOf(link.traceId, 32);
  const spanId = idOf(link.spanId, 16);
  return traceId && spanId ? [{ traceId, spanId, attributes: attributesOf(link) }] : [];
}

function spanOf(span: Fields, resource: TraceAttributes, scope: TraceSpan['scope']): TraceSpan | undefined {
  const traceId = idOf(span.traceId, 32);
  const spanId = idOf(span.spanId, 16);
  if (!traceId || !spanId) return undefined;
  const status = fieldsOf(span.status);
  const code = enumOf(STATUS_CODES, status.code, 0);
  const startMs = msOf(span.startTimeUnixNano);
  return {
    traceId,
    spanId,
    parentId: idOf(span.parentSpanId, 16),
    ...((numberOf(span.flags) & REMOTE_PARENT) === REMOTE_PARENT && { parentIsRemote: true }),
    name: stringOf(span.name),
    spanKind: enumOf(SPAN_KINDS, span.kind, 1),
    startMs,
    endMs: Math.max(startMs, msOf(span.endTimeUnixNano)),
    attributes: attributesOf(span),
    events: listOf(span.events).map((event) => ({
      name: stringOf(event.name),
      timeMs: msOf(event.timeUnixNano),
      attributes: attributesOf(event),
    })),
    links: listOf(span.links).flatMap(linkOf),
    status: stringOf(status.message) ? { code, message: stringOf(status.message) } : { code },
    service: serviceOf(resource),
    resource,
    scope,
  };
}

/** Gives `undefined` in the place of each span that has no ids. */
export function fromOtlp(resourceSpans: unknown): (TraceSpan | undefined)[] {
  return listOf(resourceSpans).flatMap((group) => {
    const resource = attributesOf(fieldsOf(group.resource));
    return listOf(group.scopeSpans ?? group.instrumentationLibrarySpans).flatMap((scoped) => {
      const { name, version } = fieldsOf(scoped.scope ?? scoped.instrumentationLibrary);
      const scope = stringOf(version) ? { name: stringOf(name), version: stringOf(version) } : { name: stringOf(name) };
      return listOf(scoped.spans).map((span) => spanOf(span, resource, scope));
    });
  });
}
