// A scope and a trace context as JSON, and back.
import { randomBytes } from 'node:crypto';
import { context, createTraceState, type SpanContext, TraceFlags, trace } from '@opentelemetry/api';
import type { ModelSettings, RetryOptions } from '../../../sdk/src/internal.js';
import {
  briefForCallee,
  ConfigError,
  config,
  decode,
  EMPTY_SCOPE,
  encode,
  type RetryState,
  recorderOf,
  revealed,
  type Scope,
  withoutCredentials,
  worded,
} from '../../../sdk/src/internal.js';
import type { CarriedBudget, CarriedInput, CarriedScope, LinkKind, TraceParent } from './format.js';

/** Some gateways take a provider's key in the request's body. These are dropped wherever they stand in a name. */
const CREDENTIAL = /api.?key|access.?(key|token)|authorization|secret|password|credential/i;

/** A dash is no credential by its shape, so only its name can have it masked. */
const namesCredential = (key: string): boolean =>
  CREDENTIAL.test(key) || withoutCredentials({ [key]: '-' })[key] !== '-';

function withoutKeyFields<T>(params: T): T {
  // An object under such a name is part of a schema.
  const keep = (key: string, value: unknown): unknown =>
    typeof value === 'string' && namesCredential(key) ? undefined : value;
  return params && JSON.parse(JSON.stringify(params, keep));
}

const configuredLinks = (): LinkKind[] =>
  (['model', 'tool'] as const).filter((kind) => config().use?.some((link) => link[kind]));

const notShared = (message: string): ConfigError => new ConfigError('SETTING_NOT_SHARED', message);

/** Code cannot cross, and a link may be a mask or an allow-list. What `configure()` has is left to the worker's. */
export function checkPortable({ settings: { use = [], model, context }, inGuard }: Scope, name: string): void {
  if (inGuard) {
    throw notShared(
      `A guard calls the remote member "${name}", whose queue and worker would keep what the guard is to mask. Run it in ` +
        'this process.',
    );
  }
  const refuse = (what: string): ConfigError =>
    notShared(
      `A run or topology around the remote member "${name}" has ${what}, which cannot cross to a worker. Put that in ` +
        'configure() on both sides, or set it on the members themselves.',
    );
  if (use.some((link) => !config().use?.includes(link))) throw refuse('links in `use`');
  if (typeof model === 'object' && model !== config().model) throw refuse('a Model object as its `model`');
  if (typeof (context?.summarize ?? false) !== 'boolean') throw refuse('a member as its `context.summarize`');
}

/** On the worker. It cannot tell whether its links are the caller's, only that it has none. */
export function checkLinks({ links = [] }: CarriedScope, name: string): void {
  const missing = links.find((kind) => !configuredLinks().includes(kind));
  if (!missing) return;
  throw notShared(
    `The caller of "${name}" has a ${missing} link in configure({ use }), and the worker has none, so the job would run ` +
      'without it. Give the worker the same links in its own configure().',
  );
}

function carrySettings({ client, model, api, params, fallback, use: _use, ...others }: ModelSettings): ModelSettings {
  // A client or a Model cannot cross, and what was meant for its server means nothing to the worker's.
  if (client || typeof model === 'object') return others;
  const portable = fallback?.filter((one) => !one.client && typeof one.model !== 'object');
  return {
    ...others,
    model,
    api,
    ...withoutKeyFields({ params, fallback: portable?.length ? portable : undefined }),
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
  // A comment that quotes an input is shown only to a server that has that input.
  const judged = [brief?.input, worded(brief?.feedback ?? '').quotes].filter((text) => text !== undefined);
  return inputs.map(({ text, isGoal, held, sentTo }) => {
    const infers = isGoal && goal === undefined;
    const needed = infers || judged.some((one) => one === text());
    return { text: needed ? text() : undefined, isGoal: infers, held, sentTo };
  });
}

/** A member that is live in a replay has no recorded tool results on its worker, and must have no effect instead. */
function trialIn(scope: Scope): Scope['trial'] {
  const player = recorderOf(scope)?.player;
  return scope.trial ?? (player?.mode === 'replay' ? { live: player.live } : undefined);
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
    trial: trialIn(scope),
    links: configuredLinks(),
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
  const { inputs = [], awaits = [], voice = '', trial } = carried;
  return {
    ...EMPTY_SCOPE,
    ...{ tenant, conversationId, attributes, settings, purpose, path, depth, final, awaits, voice, trial },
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
