// A scope and a trace context as JSON, and back.
import { randomBytes } from 'node:crypto';
import { context, createTraceState, type SpanContext, TraceFlags, trace } from '@opentelemetry/api';
import type { ModelSettings, RetryOptions } from '../../../sdk/src/internal.js';
import {
  briefForCallee,
  decode,
  EMPTY_SCOPE,
  encode,
  type RetryState,
  revealed,
  type Scope,
} from '../../../sdk/src/internal.js';
import type { CarriedBudget, CarriedInput, CarriedScope, TraceParent } from './format.js';

/** Some gateways take a provider's key in the request's body. */
const CREDENTIAL = /api.?key|access.?(key|token)|authorization|secret|password|credential/i;

function withoutCredentials<T>(params: T): T {
  // An object under such a name is part of a schema.
  const keep = (key: string, value: unknown): unknown =>
    typeof value === 'string' && CREDENTIAL.test(key) ? undefined : value;
  return params && JSON.parse(JSON.stringify(params, keep));
}

function carrySettings({ client, model, api, params, fallback, ...others }: ModelSettings): ModelSettings {
  // A client cannot cross, and what was meant for its server means nothing to the worker's.
  if (client) return others;
  const portable = fallback?.filter((one) => !one.client);
  return {
    ...others,
    model,
    api,
    ...withoutCredentials({ params, fallback: portable?.length ? portable : undefined }),
  };
}

function carryRetry(state: RetryState | undefined): RetryOptions {
  if (!state) return {};
  const outer = carryRetry(state.parent);
  const { attempts = outer.attempts, baseDelayMs = outer.baseDelayMs, deadlineMs = outer.deadlineMs } = state.options;
  return { attempts, baseDelayMs, deadlineMs };
}

function encodeBriefing(scope: Scope): Pick<CarriedScope, 'goal' | 'history' | 'brief'> {
  const brief = briefForCallee(scope);
  return {
    // `false` keeps the worker from taking its own input for the goal.
    goal: scope.goal ?? (scope.inputs.length > 0 ? false : undefined),
    history: scope.history && encode(scope.history).value,
    brief: brief && encode(brief).value,
  };
}

/** What a member that is called in `scope` may be told. A recording finds the call by it. */
export function carryBriefing(scope: Scope): Pick<CarriedScope, 'goal' | 'history' | 'brief'> {
  return encodeBriefing(revealed(scope, () => true));
}

/** Only the texts that a prompt may gain cross. The others keep their places. */
function carryInputs({ inputs, goal, brief }: Scope): CarriedInput[] {
  return inputs.map(({ text, isGoal, held, sentTo }) => {
    const infers = isGoal && goal === undefined;
    const needed = infers || (brief?.input !== undefined && brief.input === text());
    return { text: needed ? text() : undefined, isGoal: infers, held, sentTo };
  });
}

export function carryScope(scope: Scope, budgets: readonly CarriedBudget[]): CarriedScope {
  const { tenant, conversationId, attributes, deadline, purpose, path, depth } = scope;
  return {
    tenant,
    conversationId,
    attributes,
    ...encodeBriefing(scope),
    inputs: carryInputs(scope),
    awaits: scope.awaits,
    voice: scope.voice,
    settings: carrySettings(scope.settings),
    retry: carryRetry(scope.retry),
    budgets,
    deadline: deadline && { at: deadline.at, timeoutMs: deadline.timeoutMs, owner: deadline.owner },
    purpose,
    path,
    depth,
    final: scope.final && !scope.role,
  };
}

/** All but the books and the budgets. */
export function restoreScope(carried: CarriedScope): Scope {
  const { tenant, conversationId, attributes, goal, settings, deadline, purpose, path, depth, final } = carried;
  const { inputs = [], awaits = [], voice = '' } = carried;
  return {
    ...EMPTY_SCOPE,
    ...{ tenant, conversationId, attributes, settings, purpose, path, depth, final, awaits, voice },
    goal: inputs.some(({ isGoal }) => isGoal) ? undefined : goal,
    inputs: inputs.map((input) => ({ ...input, text: () => input.text })),
    history: decode(carried.history) as Scope['history'],
    brief: decode(carried.brief) as Scope['brief'],
    retry: { options: carried.retry, parent: undefined },
    deadline: deadline && { ...deadline, armed: false },
  };
}

/** The active span. It goes by no propagator, since an application need not have registered one. */
export function carryTrace(traceId: string): TraceParent {
  const active = trace.getSpanContext(context.active());
  if (!active || !trace.isSpanContextValid(active)) {
    // This process makes no spans, but those of the workers still belong together.
    return { traceId, spanId: randomBytes(8).toString('hex'), traceFlags: TraceFlags.SAMPLED };
  }
  const { spanId, traceFlags, traceState } = active;
  return { traceId: active.traceId, spanId, traceFlags, traceState: traceState?.serialize() || undefined };
}

export function restoreTrace({ traceId, spanId, traceFlags, traceState }: TraceParent): SpanContext {
  return {
    traceId,
    spanId,
    traceFlags,
    isRemote: true,
    ...(traceState && { traceState: createTraceState(traceState) }),
  };
}
