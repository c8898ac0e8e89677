// What a recording keeps of the request that its run began with.
import { trace } from '@opentelemetry/api';
import { keptGoal } from '../scope/masks.js';
import type { Scope } from '../scope/scope.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { RunStart } from './format.js';
import type { Player } from './player.js';
import { historyFor } from './receipts.js';
import { plainCopy } from './values.js';

export type Given = Pick<RunStart, 'input' | 'spread'>;

/** A member that writes the summaries is code, which a recording cannot hold. */
function contextOf({ context }: Scope['settings']): RunStart['context'] {
  if (!context) return undefined;
  const { maxTokens, summarize = false } = context;
  return typeof summarize === 'boolean' ? { maxTokens, summarize } : undefined;
}

/** `first` is what the run's first member was given, and `player` has the recording that it replays or resumes. */
export function startOf(runId: string, root: OpenSpan, first: Given | undefined, player: Player | undefined): RunStart {
  const { scope } = root.spec;
  const { run, tenant, goal, holder } = scope;
  const [earlier, history] = [player?.recording, historyFor(player, scope.history)];
  return {
    runId,
    traceId: run?.traceId,
    spanId: root.traceId && root.enter(() => trace.getActiveSpan()?.spanContext().spanId),
    tenant,
    conversationId: (earlier ?? scope).conversationId,
    // A line cannot be taken back, and the input may hold more that a guard has yet to see.
    input: holder?.masks ? undefined : first?.input,
    spread: first?.spread,
    goal: withoutCredentials(keptGoal(goal, scope)) ?? earlier?.goal,
    asked: earlier?.asked,
    // Whole, since a resume goes on with it.
    history:
      withoutCredentials(plainCopy(history, Number.POSITIVE_INFINITY) as RunStart['history']) ?? earlier?.history,
    context: contextOf(scope.settings),
    origin: earlier?.origin,
  };
}
