// What a recording keeps of the request that its run began with.
import { trace } from '@opentelemetry/api';
import { keptGoal } from '../scope/masks.js';
import type { Scope } from '../scope/scope.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import type { OpenSpan } from '../telemetry/span.js';
import { canonical } from '../values/json.js';
import type { RunStart } from './format.js';
import type { Player } from './player.js';
import { settingsAround } from './run-settings.js';
import { plainCopy } from './values.js';

export type Given = Pick<RunStart, 'input' | 'spread' | 'mayBeOthers'>;

/** Whole, since a resume goes on with it. */
const keptHistory = (history: Scope['history']): RunStart['history'] =>
  withoutCredentials(plainCopy(history, Number.POSITIVE_INFINITY) as RunStart['history']);

/** A resume goes on with the history that its run began with, whatever the chat has said since. A replay may be given another. */
export function historyFor({ history: given }: Scope, player: Player | undefined): Scope['history'] {
  if (player?.mode !== 'resume') return given ?? player?.recording.history;
  const { history, lacksHistory, origin } = player.recording;
  if (!history) return lacksHistory || origin === 1 ? given : undefined;
  // The caller's own turns have the credentials that the recording's lack.
  const same = given?.slice(0, history.length);
  return same && canonical(keptHistory(same) ?? null) === canonical(history) ? same : history;
}

/** `first` is what the run's first member was given, and `player` has the recording that it replays or resumes. */
export function startOf(runId: string, root: OpenSpan, first: Given | undefined, player: Player | undefined): RunStart {
  const { scope } = root.spec;
  const { run, tenant, goal, holder } = scope;
  const earlier = player?.recording;
  const history = historyFor(scope, player);
  const kept = keptHistory(history);
  return {
    runId,
    traceId: run?.traceId,
    spanId: root.traceId && root.enter(() => trace.getActiveSpan()?.spanContext().spanId),
    tenant,
    conversationId: (earlier ?? scope).conversationId,
    // A line cannot be taken back, and the input may hold more that a guard has yet to see.
    input: holder?.masks ? undefined : first?.input,
    spread: first?.spread,
    mayBeOthers: first?.mayBeOthers,
    goal: withoutCredentials(keptGoal(goal, scope)) ?? earlier?.goal,
    asked: earlier?.asked,
    history: kept,
    lacksHistory: (history && !kept) || undefined,
    ...settingsAround(root),
    origin: earlier?.origin,
  };
}
