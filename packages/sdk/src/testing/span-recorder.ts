import { context, trace } from '@opentelemetry/api';
import { ConfigError } from '../errors/errors.js';
import { ATTR, type Kind } from '../telemetry/names.js';
import { groupBy } from '../values/collections.js';
import { contextManager, memoryTracer, type RecordedSpan } from './memory-tracer.js';

export interface SpanRecorder {
  /** The spans that have ended, in the order in which they started. */
  readonly spans: readonly RecordedSpan[];
  /** The spans that have started and not ended. */
  readonly open: readonly RecordedSpan[];
  ofKind(kind: Kind): RecordedSpan[];
  /** The names of the ended spans, one a line, each indented under its parent. */
  tree(): string;
  clear(): void;
  /** Unregisters the recorder. */
  stop(): void;
}

function outline(spans: readonly RecordedSpan[]): string {
  const ids = new Set(spans.map(({ spanId }) => spanId));
  const children = groupBy(spans, ({ parentSpanId = '' }) => (ids.has(parentSpanId) ? parentSpanId : undefined));
  const lines = (parent: string | undefined, indent: string): string[] =>
    (children.get(parent) ?? []).flatMap(({ name, spanId }) => [indent + name, ...lines(spanId, `${indent}  `)]);
  return lines(undefined, '').join('\n');
}

/**
 * Registers a tracer provider that keeps every span in memory, until `stop()`. It cannot run beside another provider.
 * Spans hold prompts only after `configure({ content: true })`.
 */
export function recordSpans(): SpanRecorder {
  const started: RecordedSpan[] = [];
  const tracer = memoryTracer(started);
  if (!trace.setGlobalTracerProvider({ getTracer: () => tracer })) {
    throw new ConfigError(
      'PROVIDER_EXISTS',
      'recordSpans() cannot start, since a tracer provider is registered. Call stop() on the earlier recorder, or ' +
        'do not start telemetry in this test.',
    );
  }
  const ownsContext = context.setGlobalContextManager(contextManager);
  const ended = (): RecordedSpan[] => started.filter((span) => span.durationMs !== undefined);
  return {
    get spans() {
      return ended();
    },
    get open() {
      return started.filter((span) => span.durationMs === undefined);
    },
    ofKind: (kind) => ended().filter((span) => span.attributes[ATTR.kind] === kind),
    tree: () => outline(ended()),
    clear: () => void started.splice(0),
    stop: () => {
      trace.disable();
      if (ownsContext) context.disable();
    },
  };
}
