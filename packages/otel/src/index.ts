export { type FlushOptions, flush } from './flush.js';
export type { ContentMode, TelemetryOptions } from './options.js';
export type { SdkSpan, SpanProcessor } from './processor.js';
export type {
  Trace,
  TraceAttributes,
  TraceEvent,
  TraceLink,
  TraceSource,
  TraceSpan,
  TraceSummary,
  TraceValue,
} from './read/model.js';
export { type LoadRecordingOptions, loadRecording } from './read/recording.js';
export type { ServerOptions } from './read/server-source.js';
export { openTraces } from './read/source.js';
export { startTelemetry, type Telemetry } from './start.js';
export { type StoreOptions, storeProcessor } from './store/writer.js';
export { withoutContent } from './without-content.js';
