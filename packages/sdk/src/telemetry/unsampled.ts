// Sampling saves on export, but totals, scores and approvals need every run. So the local store gets Spancast's spans
// that a sampler has dropped. They have no content, since none of the application's processors can look them over.
import {
  type Attributes,
  type Context,
  createContextKey,
  type HrTime,
  type Link,
  type Span,
  type SpanContext,
  type SpanKind,
  type SpanStatus,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { shared } from '../scope/shared.js';
import { ATTR } from './names.js';

export interface UnsampledKeeper {
  onStart(span: UnsampledSpan): void;
  onUnsampledEnd(span: UnsampledSpan): void;
}

export const sampling = shared('sampling', () => ({ hasDropped: false, keepers: new Set<UnsampledKeeper>() }));

/** The nearest span that is kept. The application's own spans between two of these are not. */
const KEPT_PARENT = createContextKey('spancast.kept_parent');

interface Start {
  readonly kind: SpanKind;
  readonly attributes: Attributes;
  readonly links: Link[] | undefined;
  readonly startTime: HrTime;
}

/** Takes what `OpenSpan` would give to the SDK's span. */
export class UnsampledSpan {
  readonly kind: SpanKind;
  readonly attributes: Attributes = { [ATTR.sampled]: false };
  readonly links: Link[];
  readonly events: { name: string; attributes: Attributes; time: HrTime }[] = [];
  readonly startTime: HrTime;
  endTime: HrTime;
  status: SpanStatus = { code: SpanStatusCode.UNSET };
  readonly #keepers = [...sampling.keepers];
  #isOpen = true;

  constructor(
    readonly name: string,
    private readonly ids: SpanContext,
    readonly parentSpanContext: SpanContext | undefined,
    { kind, attributes, links = [], startTime }: Start,
  ) {
    this.kind = kind;
    this.links = links;
    this.startTime = this.endTime = startTime;
    this.setAttributes(attributes);
    for (const keeper of this.#keepers) keeper.onStart(this);
  }

  /** `context`, in which this is the parent of what is kept. */
  asParentIn(context: Context): Context {
    return context.setValue(KEPT_PARENT, this.ids);
  }

  spanContext(): SpanContext {
    return this.ids;
  }

  isRecording(): boolean {
    return this.#isOpen;
  }

  setAttribute(key: string, value: Attributes[string]): void {
    if (this.#isOpen && value !== undefined && value !== null) this.attributes[key] = value;
  }

  setAttributes(attributes: Attributes): void {
    for (const key of Object.keys(attributes)) this.setAttribute(key, attributes[key]);
  }

  addEvent(name: string, attributes: Attributes, time: HrTime): void {
    if (this.#isOpen) this.events.push({ name, attributes, time });
  }

  setStatus(status: SpanStatus): void {
    this.status = status;
  }

  end(time: HrTime): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.endTime = time;
    for (const keeper of this.#keepers) if (sampling.keepers.has(keeper)) keeper.onUnsampledEnd(this);
  }
}

/** To the store, a parent that it will never get is as good as remote. */
function keptParent(context: Context, opened: Span | undefined, traceId: string): SpanContext | undefined {
  const active = trace.getSpan(context);
  const ids = active?.spanContext();
  if (ids?.traceId !== traceId) return undefined;
  if (opened || ids.isRemote || active?.isRecording()) return ids;
  const kept = context.getValue(KEPT_PARENT) as SpanContext | undefined;
  return kept?.traceId === traceId ? kept : { ...ids, isRemote: true };
}

/**
 * What stands in for `span`, where a sampler has dropped it and a store wants it. `opened` is the parent, if Spancast
 * has just opened that. A span that is exported says that others were not.
 */
export function keepUnsampled(
  span: Span,
  name: string,
  start: Start,
  parent: Context,
  opened: Span | undefined,
): UnsampledSpan | undefined {
  if (span.isRecording()) {
    if (sampling.hasDropped) span.setAttribute(ATTR.sampled, true);
    return undefined;
  }
  const ids = span.spanContext();
  // Where tracing is suppressed or off, a span has no ids of its own.
  if (!trace.isSpanContextValid(ids) || ids.spanId === trace.getSpanContext(parent)?.spanId) return undefined;
  sampling.hasDropped = true;
  if (sampling.keepers.size === 0) return undefined;
  return new UnsampledSpan(name, ids, keptParent(parent, opened, ids.traceId), start);
}
