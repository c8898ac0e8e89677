// A recording on spans. Each call's span has its part in one content attribute, and the run's span has the rest.
import { config } from '../../core/config.js';
import { toContent } from '../../core/content.js';
import { reportFault } from '../../core/faults.js';
import { ATTR, CONTENT } from '../../core/names.js';
import type { OpenSpan } from '../../core/span.js';
import { joinRaw } from './deltas.js';
import { type Ending, keyOf, type RecordedCall, type RunEnd, type RunStart, VERSION } from './format.js';

/** The parts of a model's request that its span holds anyway. The recording has `true` in their place. */
export const REQUEST_ON_SPAN = {
  instructions: CONTENT.systemInstructions,
  messages: CONTENT.inputMessages,
  tools: CONTENT.toolDefinitions,
} as const;

export interface SpanPart {
  readonly version: number;
  /** A call under its key. `redact` rewrites values only, so it cannot damage the key. */
  readonly call?: Record<string, Ending & { readonly request: unknown }>;
  /** How many calls finished before this one or, on the run's span, before its end. */
  readonly order: number;
  readonly run?: Pick<RunStart, 'input' | 'spread' | 'goal' | 'history'> & RunEnd;
}

function note(span: OpenSpan, runId: string, part: Omit<SpanPart, 'version'>): void {
  span.set({ [ATTR.recordingId]: runId });
  span.content(CONTENT.recording, { version: VERSION, ...part });
}

function withoutRepeats(request: Record<string, unknown>): object {
  const repeated = Object.keys(REQUEST_ON_SPAN).filter((key) => request[key] !== undefined);
  return { ...request, ...Object.fromEntries(repeated.map((key) => [key, true])) };
}

export function noteCall(span: OpenSpan, runId: string, call: RecordedCall, order: number): void {
  if (!span.wantsContent) return;
  const isSensitive = (text: string): boolean => toContent(text, undefined).redacted;
  let safe = call;
  try {
    if (config().redact) safe = joinRaw(call, isSensitive);
  } catch (error) {
    span.set({ [ATTR.recordingId]: runId });
    reportFault(error, 'recording content');
    return;
  }
  const { kind, result, error, aborted, stream } = safe;
  const request = kind === 'model' ? withoutRepeats(call.request as Record<string, unknown>) : call.request;
  note(span, runId, { order, call: { [keyOf(call)]: { request, result, error, aborted, stream } } });
}

export function noteRun(span: OpenSpan, start: RunStart, end: RunEnd, order: number): void {
  const { runId, input, spread, goal, history } = start;
  if (span.wantsContent) note(span, runId, { order, run: { input, spread, goal, history, ...end } });
}
