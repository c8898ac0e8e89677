// Reading traces back. Nothing here loads the OpenTelemetry SDK, so the command starts quickly.
export { storeDir } from '../store/layout.js';
export { type Pruned, type PruneOptions, pruneStore } from '../store/prune.js';
export type {
  Trace,
  TraceAttributes,
  TraceEvent,
  TraceLink,
  TraceSource,
  TraceSpan,
  TraceSummary,
  TraceValue,
} from './model.js';
export { safeSpan, stripContent } from './safe-span.js';
export type { ServerOptions } from './server-source.js';
export { openTraces } from './source.js';
export { summarize } from './summary.js';
export { toOtlp } from './to-otlp.js';
