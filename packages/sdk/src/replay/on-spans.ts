// A recording on spans. Each call's span has its part in one content attribute, and the run's span has the rest.
import { isDeepStrictEqual } from 'node:util';
import { config } from '../scope/config.js';
import { reportFault } from '../scope/faults.js';
import { toContent } from '../telemetry/content.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import { joinRaw } from './deltas.js';
import { type Ending, keyOf, type RecordedCall, type RunEnd, type RunStart, VERSION } from './format.js';

/** The lists in a model's request that its span holds too. The recording has `true` for each item that is the same. */
export const REQUEST_ON_SPAN = { instructions: CONTENT.systemInstructions, messages: CONTENT.inputMessages } as const;

export type OnSpan = Record<keyof typeof REQUEST_ON_SPAN, readonly unknown[]>;

export interface SpanPart {
  readonly version: number;
  readonly origin?: number;
  /** Whether the run began in the conversation that its spans name. The id is not here, where `redact` may change it. */
  readonly hasConversation?: boolean;
  /** A call under its key. `redact` rewrites values only, so it cannot damage the key. */
  readonly call?: Record<string, Ending & Pick<RecordedCall, 'request'>>;
  /** Of an effect: whether it is idempotent, under its id, for the same reason. */
  readonly effect?: Record<string, boolean | null>;
  /** How many calls finished before this one or, on the run's span, before its end. */
  readonly order: number;
  readonly run?: Pick<
    RunStart,
    'input' | 'spread' | 'goal' | 'history' | 'lacksHistory' | 'settings' | 'lacksSettings'
  > &
    RunEnd;
}

function note(span: OpenSpan, { runId, origin, conversationId }: RunStart, part: Omit<SpanPart, 'version'>): void {
  span.set({ [ATTR.recordingId]: runId });
  const hasConversation = conversationId !== undefined || undefined;
  span.content(CONTENT.recording, { version: VERSION, origin, hasConversation, ...part });
}

/** The shapes of the tools follow from their definitions, which the span has. */
function withoutRepeats(request: Record<string, unknown>, onSpan: OnSpan): object {
  const shortened = (key: keyof OnSpan): unknown[] | undefined =>
    (request[key] as unknown[] | undefined)?.map((item, index) => isDeepStrictEqual(item, onSpan[key][index]) || item);
  return {
    ...request,
    instructions: shortened('instructions'),
    messages: shortened('messages'),
    tools: request.tools && true,
  };
}

export function noteCall(
  span: OpenSpan,
  start: RunStart,
  call: RecordedCall,
  order: number,
  onSpan?: () => OnSpan,
): void {
  if (!span.wantsContent) return;
  const isSensitive = (text: string): boolean => toContent(text, undefined).redacted;
  let safe = call;
  try {
    if (config().redact) safe = joinRaw(call, isSensitive);
  } catch (error) {
    span.set({ [ATTR.recordingId]: start.runId });
    reportFault(error, 'recording content');
    return;
  }
  const { result, error, aborted, stream } = safe;
  const effect = call.effect && { [call.effect.id ?? '']: call.effect.idempotent ?? null };
  const request = onSpan ? withoutRepeats(call.request as Record<string, unknown>, onSpan()) : call.request;
  note(span, start, { order, call: { [keyOf(call)]: { request, result, error, aborted, stream } }, effect });
}

export function noteRun(span: OpenSpan, start: RunStart, end: RunEnd, order: number): void {
  const { input, spread, goal, history, lacksHistory, settings, lacksSettings } = start;
  if (span.wantsContent)
    note(span, start, { order, run: { input, spread, goal, history, lacksHistory, settings, lacksSettings, ...end } });
}
