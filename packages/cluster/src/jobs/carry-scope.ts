// A scope and a trace context as JSON, and back.
import { randomBytes } from 'node:crypto';
import { context, createTraceState, type SpanContext, TraceFlags, trace } from '@opentelemetry/api';
import { briefForCallee, EMPTY_SCOPE, type RetryState, type Scope } from '../../../sdk/src/core/scope.js';
import type { ModelSettings, RetryOptions } from '../../../sdk/src/core/settings.js';
import { decode, encode } from '../../../sdk/src/policy/recording/values.js';
import type { CarriedBudget, CarriedScope, TraceParent } from './format.js';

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

/** What a member that is called in `scope` would be told. */
export function carryBriefing(scope: Scope): Pick<CarriedScope, 'goal' | 'history' | 'brief'> {
  const brief = briefForCallee(scope);
  return {
    goal: scope.goal,
    history: scope.history && encode(scope.history).value,
    brief: brief && encode(brief).value,
  };
}

export function carryScope(scope: Scope, budgets: readonly CarriedBudget[]): CarriedScope {
  const { tenant, conversationId, attributes, deadline, purpose, path, depth } = scope;
  return {
    tenant,
    conversationId,
    attributes,
    ...carryBriefing(scope),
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
  return {
    ...EMPTY_SCOPE,
    ...{ tenant, conversationId, attributes, goal, settings, purpose, path, depth, final },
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
