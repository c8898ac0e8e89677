// OTLP JSON, with the spellings of protobuf's own JSON, of Tempo and of OTLP before 1.0.
import { SPAN_KINDS, STATUS_CODES, type TraceAttributes, type TraceLink, type TraceSpan } from './model.js';
import {
  idOf,
  isObject,
  type Json,
  numberOf,
  objectOf,
  objectsOf,
  serviceOf,
  setAttribute,
  textOf,
  toValue,
} from './values.js';

function anyValue(value: unknown): unknown {
  if (!isObject(value)) return value;
  if ('stringValue' in value) return value.stringValue;
  if ('intValue' in value) return numberOf(value.intValue);
  if ('doubleValue' in value) return numberOf(value.doubleValue);
  if ('boolValue' in value) return value.boolValue;
  if ('arrayValue' in value) return objectsOf(objectOf(value.arrayValue).values).map(anyValue);
  if ('kvlistValue' in value) {
    const entries = objectsOf(objectOf(value.kvlistValue).values);
    return Object.fromEntries(entries.map((entry) => [textOf(entry.key), anyValue(entry.value)]));
  }
  return value.bytesValue;
}

function attributesOf(owner: Json): TraceAttributes {
  const attributes: TraceAttributes = {};
  for (const { key, value } of objectsOf(owner.attributes)) setAttribute(attributes, key, toValue(anyValue(value)));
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

function linkOf(link: Json): TraceLink[] {
  const traceId = idOf(link.traceId, 32);
  const spanId = idOf(link.spanId, 16);
  return traceId && spanId ? [{ traceId, spanId, attributes: attributesOf(link) }] : [];
}

function spanOf(span: Json, resource: TraceAttributes, scope: TraceSpan['scope']): TraceSpan | undefined {
  const traceId = idOf(span.traceId, 32);
  const spanId = idOf(span.spanId, 16);
  if (!traceId || !spanId) return undefined;
  const status = objectOf(span.status);
  const code = enumOf(STATUS_CODES, status.code, 0);
  const startMs = msOf(span.startTimeUnixNano);
  return {
    traceId,
    spanId,
    parentId: idOf(span.parentSpanId, 16),
    name: textOf(span.name),
    spanKind: enumOf(SPAN_KINDS, span.kind, 1),
    startMs,
    endMs: Math.max(startMs, msOf(span.endTimeUnixNano)),
    attributes: attributesOf(span),
    events: objectsOf(span.events).map((event) => ({
      name: textOf(event.name),
      timeMs: msOf(event.timeUnixNano),
      attributes: attributesOf(event),
    })),
    links: objectsOf(span.links).flatMap(linkOf),
    status: textOf(status.message) ? { code, message: textOf(status.message) } : { code },
    service: serviceOf(resource),
    resource,
    scope,
  };
}

/** Gives `undefined` in the place of each span that has no ids. */
export function fromOtlp(resourceSpans: unknown): (TraceSpan | undefined)[] {
  return objectsOf(resourceSpans).flatMap((group) => {
    const resource = attributesOf(objectOf(group.resource));
    return objectsOf(group.scopeSpans ?? group.instrumentationLibrarySpans).flatMap((scoped) => {
      const { name, version } = objectOf(scoped.scope ?? scoped.instrumentationLibrary);
      const scope = textOf(version) ? { name: textOf(name), version: textOf(version) } : { name: textOf(name) };
      return objectsOf(scoped.spans).map((span) => spanOf(span, resource, scope));
    });
  });
}
