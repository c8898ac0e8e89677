// The one place that opens and ends spans.
import {
  type Attributes,
  type Context,
  context,
  INVALID_TRACEID,
  type Link,
  type ProxyTracerProvider,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { errorType, SpancastError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { config } from '../scope/config.js';
import type { Outcome } from '../scope/events.js';
import { reportFault } from '../scope/faults.js';
import { type Follower, follow } from '../scope/follow.js';
import { type Mask, masked } from '../scope/masks.js';
import { afterStreams } from '../scope/run-state.js';
import { inScope, type Scope } from '../scope/scope.js';
import { isCancellation } from '../scope/signals.js';
import { entryOf } from '../values/collections.js';
import { shorten } from '../values/text.js';
import { aliasesOf, contentAliases, isStep, requestText } from './aliases.js';
import { clockOrigin, toHrTime } from './clock.js';
import { blobsOfSpans, toContent } from './content.js';
import { errorCode, failureLabel, hasOwnWords } from './failure-text.js';
import { measure } from './metrics.js';
import { ALIAS, ATTR, CONTENT, INSTRUMENTATION_NAME, type Kind, SPAN_FORMAT_VERSION } from './names.js';
import { keepUnsampled, UnsampledSpan } from './unsampled.js';
import { afterGuards, guards, modelAsked } from './waiting.js';

type ContentKey = (typeof CONTENT)[keyof typeof CONTENT];

const MAX_STATUS_LENGTH = 1000;

const tracers = new WeakMap<object, Tracer | undefined>();

/** The tracer of whichever provider is registered now, or nothing: with no provider, no span is built. */
export function activeTracer(): Tracer | undefined {
  const proxy = trace.getTracerProvider() as ProxyTracerProvider;
  return entryOf(tracers, proxy.getDelegate(), () =>
    proxy.getDelegateTracer(INSTRUMENTATION_NAME, SPAN_FORMAT_VERSION),
  );
}

declare module '../scope/scope.js' {
  interface StepState {
    span?: OpenSpan;
  }
}

export const OPEN = Symbol.for('spancast.open');

/** Stands in a context for a span that is opened when the first child needs it. */
export interface LazySpan extends Span {
  [OPEN]?(): Span | undefined;
}

export interface SpanSpec {
  readonly kind: Kind;
  readonly name: string;
  /** The span keeps this object and adds to it. */
  readonly attributes: Attributes;
  /** The scope that the body runs in. */
  readonly scope: Scope;
  readonly spanKind?: SpanKind;
  readonly links?: Link[];
  /** As `performance.now()` gives it. Default: now. */
  readonly startedAt?: number;
  /** Called just before the span ends, with the body's result or error. */
  readonly onEnd?: (span: OpenSpan, outcome: Outcome, value: unknown) => void;
}

/** A span while its body runs. None of its methods throws, and all work with no tracer provider. */
export class OpenSpan implements Follower {
  /** All attributes but content. Metrics take their labels from here. */
  readonly attributes: Attributes;
  readonly startedAt: number;
  readonly #origin: number = clockOrigin();
  readonly #span: Span | UnsampledSpan | undefined;
  readonly #context: Context;
  /** The span of the HTTP request, where that was opened as this one's parent. */
  readonly #request: Span | undefined;
  #input: string | undefined;
  #output: string | undefined;
  /** The content as it was given, where a later guard may take something out of it. */
  readonly #given: Map<ContentKey, unknown> | undefined;

  constructor(readonly spec: SpanSpec) {
    const { kind, name, scope, links, spanKind = SpanKind.INTERNAL } = spec;
    const attributes = scope.attributes ? { ...scope.attributes, ...spec.attributes } : spec.attributes;
    attributes[ATTR.kind] = kind;
    if (scope.run) attributes[ATTR.runId] = scope.run.runId;
    if (scope.tenant !== undefined) attributes[ATTR.tenant] = scope.tenant;
    if (scope.conversationId !== undefined) attributes[ATTR.conversationId] = scope.conversationId;
    this.attributes = attributes;
    this.startedAt = spec.startedAt ?? performance.now();
    const parent = context.active();
    this.#request = (trace.getSpan(parent) as LazySpan | undefined)?.[OPEN]?.();
    const start = { kind: spanKind, attributes, links, startTime: toHrTime(this.#origin + this.startedAt) };
    let span: Span | undefined;
    try {
      span = this.#span = activeTracer()?.startSpan(name, start, parent);
      if (span) this.#span = keepUnsampled(span, name, start, parent, this.#request) ?? span;
    } catch (error) {
      reportFault(error, 'tracer provider');
    }
    const own = span ? trace.setSpan(parent, span) : parent;
    this.#context = this.#span instanceof UnsampledSpan ? this.#span.asParentIn(own) : own;
    if (!guards.exist || !scope.holder) return;
    if (kind === 'llm') modelAsked(scope.holder);
    else if (this.wantsContent) {
      scope.holder.owner ??= this;
      this.#given = new Map();
    }
  }

  get traceId(): string | undefined {
    const id = trace.getSpanContext(this.#context)?.traceId;
    return id === INVALID_TRACEID ? undefined : id;
  }

  get isRecording(): boolean {
    return this.#span?.isRecording() === true;
  }

  /** Whether `content` would record anything. Ask first where building the value has a cost. */
  get wantsContent(): boolean {
    const isSampled = this.isRecording && !(this.#span instanceof UnsampledSpan);
    return config().content === true && isSampled && !this.spec.scope.inGuard;
  }

  set(attributes: Attributes): void {
    Object.assign(this.attributes, attributes);
    this.#span?.setAttributes(attributes);
  }

  event(name: string, attributes: Attributes): void {
    this.#span?.addEvent(name, attributes, toHrTime(this.#origin + performance.now()));
  }

  /** Gives the text that was recorded, if any was. */
  content(key: ContentKey, value: unknown): string | undefined {
    if (value === undefined || !this.wantsContent) return undefined;
    try {
      const { text, redacted, cut, blobs } = toContent(value, this.spec.scope.run?.secrets, key === CONTENT.recording);
      this.#span?.setAttribute(key, text);
      if (key !== CONTENT.recording) this.#given?.set(key, value);
      if (key === CONTENT.input) this.#input = text;
      if (key === CONTENT.output) this.#output = text;
      if (blobs.size > 0) blobsOfSpans.set(this.#span as Span, blobs);
      else if (key === CONTENT.recording) blobsOfSpans.delete(this.#span as Span);
      if (redacted) this.#span?.setAttribute(ATTR.redacted, true);
      if (cut) this.#span?.setAttribute(ATTR.contentCut, true);
      return text;
    } catch (error) {
      this.#span?.setAttribute(ATTR.contentCut, true);
      reportFault(error, 'recording content');
      return undefined;
    }
  }

  enter<T>(fn: () => T): T {
    return context.with(this.#context, () => inScope(this.spec.scope, fn));
  }

  end(failed: boolean, value: unknown): void {
    // An agent that has handed a conversation over has done its part, and has no output.
    const hasHandedOver = failed && errorType(value) === 'HANDED_OVER';
    const end = (): void => (hasHandedOver ? this.#end(false, undefined) : this.#end(failed, value));
    const { kind, scope } = this.spec;
    if (isStep(kind)) afterStreams(scope.step, end);
    else end();
  }

  #end(failed: boolean, value: unknown): void {
    try {
      const outcome = failed ? this.#fail(value) : 'ok';
      this.spec.onEnd?.(this, outcome, value);
      measure(this);
    } catch (error) {
      reportFault(error, 'ending a span');
    }
    const [{ holder }, endedAt] = [this.spec.scope, performance.now()];
    if (!this.#given || !holder) this.#export(endedAt);
    else afterGuards(this, holder, this.attributes[ATTR.runRoot] === true, (masks) => this.#export(endedAt, masks));
  }

  #export(endedAt: number, masks?: readonly Mask[]): void {
    try {
      if (masks) for (const [key, value] of this.#given ?? []) this.content(key, masked(value, masks));
      if (this.isRecording) this.#addAliases();
    } catch (error) {
      reportFault(error, 'ending a span');
    }
    try {
      this.#span?.end(toHrTime(this.#origin + endedAt));
    } catch (error) {
      reportFault(error, 'span processor');
    }
  }

  #addAliases(): void {
    // The SDK's span also has what the application's span processors have set, such as a user.
    const all = (this.#span as { attributes?: Attributes }).attributes ?? this.attributes;
    this.#span?.setAttributes(aliasesOf(all));
    if (!isStep(this.spec.kind) || !this.wantsContent) return;
    const isRun = this.attributes[ATTR.runRoot] === true;
    // Backends show the outermost span's input as the whole trace's, and `run()` is given none.
    const input = this.#input ?? (isRun ? requestText(this.spec.scope) : undefined);
    this.#span?.setAttributes(contentAliases(input, this.#output, isRun));
    if (this.#request?.isRecording())
      this.#request.setAttributes({ [ALIAS.input]: input, [ALIAS.output]: this.#output });
  }

  #fail(error: unknown): Outcome {
    const { scope } = this.spec;
    const own = error instanceof SpancastError ? error : undefined;
    if (own) own.traceId ??= scope.run?.traceId ?? this.traceId;
    if (isCancellation(error, scope.signal)) {
      this.set({ [ATTR.outcome]: 'cancelled' });
      return 'cancelled';
    }
    const [type, code] = [errorType(error), errorCode(error)];
    this.set({ [ATTR.errorType]: type, [ATTR.errorCode]: code === type ? undefined : code });
    // The label comes first, since a user's `redact` may throw.
    this.#span?.setStatus({ code: SpanStatusCode.ERROR, message: failureLabel(this.attributes) });
    if (this.#span?.isRecording() && (this.wantsContent || hasOwnWords(this.attributes))) {
      const { text } = toContent(own?.summary ?? messageOf(error), scope.run?.secrets);
      this.#span.setStatus({ code: SpanStatusCode.ERROR, message: shorten(text, MAX_STATUS_LENGTH) });
    }
    if (own && own.summary !== own.message) this.content(CONTENT.errorDetail, own.message);
    return 'failed';
  }
}

/** Runs `body` in a span and in its scope. The span ends when the body's result does: see `follow`. */
export function observe<T>(spec: SpanSpec, body: (span: OpenSpan) => T): T {
  const span = new OpenSpan(spec);
  return follow(() => body(span), span);
}
