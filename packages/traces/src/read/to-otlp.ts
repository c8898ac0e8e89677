// Spans as OTLP JSON. The store writes with this as spans end, so it builds text directly.
import { SPAN_KINDS, STATUS_CODES, type TraceAttributes, type TraceSpan } from './model.js';

const MAX_CACHED_KEYS = 1000;
/** In a span's `flags`: that its parent is remote, and that this is known. */
export const REMOTE_PARENT = 0x300;
const quote = JSON.stringify;
const keyPrefixes = new Map<string, string>();
const resources = new WeakMap<object, string>();

function encodeValue(value: unknown): string {
  if (typeof value === 'string') return `{"stringValue":${quote(value)}}`;
  if (typeof value === 'boolean') return `{"boolValue":${value}}`;
  if (typeof value === 'number') {
    if (Number.isSafeInteger(value)) return `{"intValue":"${value}"}`;
    return Number.isFinite(value) ? `{"doubleValue":${value}}` : `{"doubleValue":"${value}"}`;
  }
  if (Array.isArray(value)) return `{"arrayValue":{"values":[${value.map(encodeValue).join(',')}]}}`;
  if (value instanceof Uint8Array) return `{"bytesValue":"${Buffer.from(value).toString('base64')}"}`;
  if (typeof value !== 'object' || value === null) return '{}';
  return `{"kvlistValue":{"values":${encodeAttributes(value as TraceAttributes)}}}`;
}

function encodeAttributes(attributes: Readonly<TraceAttributes>): string {
  let text = '';
  for (const key of Object.keys(attributes)) {
    let prefix = keyPrefixes.get(key);
    if (prefix === undefined) {
      prefix = `{"key":${quote(key)},"value":`;
      if (keyPrefixes.size < MAX_CACHED_KEYS) keyPrefixes.set(key, prefix);
    }
    text += `${text ? ',' : ''}${prefix}${encodeValue(attributes[key])}}`;
  }
  return `[${text}]`;
}

const nanos = (ms: number): string => (ms > 0 ? `"${Math.round(ms * 1000)}000"` : '"0"');

function encodeSpan(span: TraceSpan): string {
  const { status } = span;
  let text = `{"traceId":${quote(span.traceId)},"spanId":${quote(span.spanId)}`;
  if (span.parentId) text += `,"parentSpanId":${quote(span.parentId)}`;
  if (span.parentIsRemote) text += `,"flags":${REMOTE_PARENT}`;
  text += `,"name":${quote(span.name)},"kind":${SPAN_KINDS.indexOf(span.spanKind) + 1}`;
  text += `,"startTimeUnixNano":${nanos(span.startMs)},"endTimeUnixNano":${nanos(span.endMs)}`;
  text += `,"attributes":${encodeAttributes(span.attributes)}`;
  if (span.events.length > 0) {
    const events = span.events.map(
      ({ timeMs, name, attributes }) =>
        `{"timeUnixNano":${nanos(timeMs)},"name":${quote(name)},"attributes":${encodeAttributes(attributes)}}`,
    );
    text += `,"events":[${events.join(',')}]`;
  }
  if (span.links.length > 0) {
    const links = span.links.map(
      ({ traceId, spanId, attributes }) =>
        `{"traceId":${quote(traceId)},"spanId":${quote(spanId)},"attributes":${encodeAttributes(attributes)}}`,
    );
    text += `,"links":[${links.join(',')}]`;
  }
  if (status.code !== 'unset') {
    text += `,"status":${quote({ code: STATUS_CODES.indexOf(status.code), message: status.message })}`;
  }
  return `${text}}`;
}

function encodeResource(resource: TraceSpan['resource']): string {
  let text = resources.get(resource);
  if (text === undefined) {
    text = `{"attributes":${encodeAttributes(resource)}}`;
    resources.set(resource, text);
  }
  return text;
}

/** One OTLP export request, as one line of JSON. The spans keep their order. */
export function toOtlp(spans: readonly TraceSpan[]): string {
  let text = '';
  let last: TraceSpan | undefined;
  for (const span of spans) {
    const resource = encodeResource(span.resource);
    const sameScope = last?.scope.name === span.scope.name && last.scope.version === span.scope.version;
    if (last && sameScope && encodeResource(last.resource) === resource) text += ',';
    else {
      const scope = quote({ name: span.scope.name, version: span.scope.version });
      text += `${last ? ']}]},' : ''}{"resource":${resource},"scopeSpans":[{"scope":${scope},"spans":[`;
    }
    text += encodeSpan(span);
    last = span;
  }
  return `{"resourceSpans":[${text}${last ? ']}]}' : ''}]}`;
}
