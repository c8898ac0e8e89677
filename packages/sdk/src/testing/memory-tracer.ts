// Just enough of a tracer to keep spans in memory, on the OpenTelemetry API alone, so that it suits any SDK version.
import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import {
  type Attributes,
  type Context,
  type ContextManager,
  context,
  type Link,
  ROOT_CONTEXT,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  TraceFlags,
  type Tracer,
  trace,
} from '@opentelemetry/api';

export interface RecordedSpan {
  name: string;
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId: string | undefined;
  readonly attributes: Attributes;
  readonly events: { readonly name: string; readonly attributes: Attributes }[];
  readonly links: Link[];
  /** The status message of a span that failed. */
  error: string | undefined;
  /** Undefined until the span ends. */
  durationMs: number | undefined;
}

const defined = (attributes: Attributes = {}): Attributes =>
  Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));

function startSpan(name: string, options: SpanOptions, parent: Context, started: RecordedSpan[]): Span {
  const given = options.root ? undefined : trace.getSpanContext(parent);
  const above = given && trace.isSpanContextValid(given) ? given : undefined;
  const ids = { traceId: above?.traceId ?? randomBytes(16).toString('hex'), spanId: randomBytes(8).toString('hex') };
  const startedAt = performance.now();
  const record: RecordedSpan = {
    name,
    ...ids,
    parentSpanId: above?.spanId,
    attributes: defined(options.attributes),
    events: [],
    links: [...(options.links ?? [])],
    error: undefined,
    durationMs: undefined,
  };
  started.push(record);
  const isRecording = (): boolean => record.durationMs === undefined;
  const change = (apply: () => unknown): Span => {
    if (isRecording()) apply();
    return span;
  };
  const span: Span = {
    isRecording,
    spanContext: () => ({ ...ids, traceFlags: TraceFlags.SAMPLED }),
    setAttribute: (key, value) => span.setAttributes({ [key]: value }),
    setAttributes: (attributes) => change(() => Object.assign(record.attributes, defined(attributes))),
    addEvent: (event, attributes) =>
      change(() => record.events.push({ name: event, attributes: defined(attributes as Attributes) })),
    addLink: (link) => span.addLinks([link]),
    addLinks: (links) => change(() => record.links.push(...links)),
    setStatus: ({ code, message = '' }) =>
      change(() => Object.assign(record, { error: code === SpanStatusCode.ERROR ? message : undefined })),
    updateName: (next) => change(() => Object.assign(record, { name: next })),
    recordException: (error) => void span.addEvent('exception', { 'exception.message': String(error) }),
    end: () => void change(() => Object.assign(record, { durationMs: performance.now() - startedAt })),
  };
  // As on the SDK's spans, the attributes can be read.
  return Object.assign(span, { attributes: record.attributes });
}

/** A tracer that adds each span to `started`. */
export function memoryTracer(started: RecordedSpan[]): Tracer {
  return {
    startSpan: (name, options = {}, parent = context.active()) => startSpan(name, options, parent, started),
    startActiveSpan(name: string, ...rest: unknown[]) {
      const fn = rest.pop() as (span: Span) => never;
      const [options = {}, parent = context.active()] = rest as [SpanOptions?, Context?];
      const span = startSpan(name, options, parent, started);
      return context.with(trace.setSpan(parent, span), fn, undefined, span);
    },
  };
}

const storage = new AsyncLocalStorage<Context>();

export const contextManager: ContextManager = {
  active: () => storage.getStore() ?? ROOT_CONTEXT,
  with: (active, fn, self, ...args) => storage.run(active, () => fn.apply(self, args)),
  bind<T>(active: Context, target: T): T {
    if (typeof target !== 'function') return target;
    return function (this: unknown, ...args: unknown[]) {
      return storage.run(active, () => target.apply(this, args));
    } as T;
  },
  enable: () => contextManager,
  disable: () => contextManager,
};
