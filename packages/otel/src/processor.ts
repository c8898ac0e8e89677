// The parts of OpenTelemetry's span interfaces that SDK 2 and SDK 3 share, so that our processors fit either.
import type { HrTime, SpanContext } from '@opentelemetry/api';

type Values = Readonly<Record<string, unknown>>;

export interface SdkSpan {
  readonly name: string;
  readonly kind: number;
  spanContext(): SpanContext;
  readonly parentSpanContext?: SpanContext;
  readonly startTime: HrTime;
  readonly endTime: HrTime;
  readonly duration: HrTime;
  readonly ended: boolean;
  readonly status: { code: number; message?: string };
  readonly attributes: Values;
  readonly events: readonly { name: string; time: HrTime; attributes?: Values }[];
  readonly links: readonly { context: SpanContext; attributes?: Values }[];
  readonly resource: { readonly attributes: Values };
  readonly instrumentationScope: { readonly name: string; readonly version?: string };
  readonly droppedAttributesCount: number;
  readonly droppedEventsCount: number;
  readonly droppedLinksCount: number;
}

export interface SpanProcessor {
  onStart(span: SdkSpan, parentContext: unknown): void;
  onEnding?(span: SdkSpan): void;
  onEnd(span: SdkSpan): void;
  forceFlush(): Promise<void>;
  shutdown(): Promise<void>;
}
