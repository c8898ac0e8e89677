export type {
  ListOptions,
  ScoreMean,
  ServerOptions,
  Trace,
  TraceAttributes,
  TraceEvent,
  TraceLink,
  TraceSource,
  TraceSpan,
  TraceSummary,
  TraceValue,
  Work,
} from '../../traces/src/internal.js';
export { type LoadRecordingOptions, loadRecording, openTraces } from '../../traces/src/internal.js';
export { type FlushOptions, flush, type Telemetry } from './flush.js';
export type { ContentMode, TelemetryOptions } from './options.js';
export type { SdkSpan, SpanProcessor } from './processor.js';
export { startTelemetry } from './start.js';
export { type StoreOptions, storeProcessor } from './store/writer.js';
export { withoutContent } from './without-content.js';
