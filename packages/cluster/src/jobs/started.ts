// Runs that are started, left, and collected later by their id, from any process.

import { randomUUID } from 'node:crypto';
import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import {
  AbortError,
  type Approval,
  type ApprovalRequest,
  ApprovalRequiredError,
  ATTR,
  applyScopeOptions,
  areApart,
  assemble,
  bounded,
  ConfigError,
  checkAnswers,
  checkScopeOptions,
  configuredLimits,
  currentScope,
  decode,
  digest,
  type EffectAnswer,
  EMPTY_SCOPE,
  encode,
  expectKnown,
  expectNumber,
  expectText,
  inheritedByRun,
  limitsOf,
  MAX_DELAY_MS,
  newMessages,
  newRun,
  observe,
  type Recording,
  type RunResult,
  reworded,
  type Scope,
  type ScopeOptions,
  type SpanSpec,
  standsApart,
  summarize,
} from '../../../sdk/src/internal.js';
import { hearAlerts } from './alerts.js';
import type { CallState } from './board.js';
import { carryScope, carryTrace, restoreTrace } from './carry-scope.js';
import { carryError, RemoteError, rebuildError } from './errors.js';
import { CALL_VERSION, type Call, parseCall, type Result } from './format.js';
import type { Route } from './route.js';
import { messagingSpan } from './spans.js';

export interface StartOptions extends Omit<ScopeOptions, 'client' | 'signal' | 'concurrency'> {
  /**
   * An id of your own. Starting it again for the same tenant and conversation starts nothing, for as long as the run is
   * kept. Default: a random one.
   */
  runId?: string;
}

export interface StartedRun {
  readonly runId: string;
  readonly traceId: string;
}

export interface CollectOptions {
  /** These end the wait, and leave the run alone. */
  signal?: AbortSignal;
  timeoutMs?: number;
}

export interface ResumeOptions {
  /** Answers to the requests in an `ApprovalRequiredError`'s `pending`, by their ids. */
  approvals?: Readonly<Record<string, Approval>>;
  /** Settles the `effects` of an `UnsettledEffectError`, by their ids: with the result that each had, or `'run'`. */
  effects?: Readonly<Record<string, EffectAnswer>>;
}

/** `waiting` is for an approval. A run with an unsettled effect has `failed`. */
export type RunStatus = 'queued' | 'running' | 'waiting' | 'ok' | 'degraded' | 'failed' | 'cancelled';

const NOT_FOR_START = ['client', 'signal', 'concurrency'];

/**
 * The first to use an id has the `first` key, where code with no tenant finds it. The first of another tenant has one
 * `apart`, and a tenant's other conversations each have their `own`.
 */
function keysOf({ settings }: Route, runId: string, scope: Scope): Record<'first' | 'apart' | 'own', string> {
  expectText(`The remote member "${settings.name}"`, 'the run id', runId ?? '');
  const { tenant = null, conversationId = null } = scope;
  const key = (...party: unknown[]): string => digest(JSON.stringify([settings.name, runId, ...party]));
  return { first: key(), apart: key(tenant), own: key(tenant, conversationId) };
}

function notFound({ settings }: Route, runId: string): RemoteError {
  const message = `"${settings.name}" has no such run. It was never started, is another tenant's or conversation's, or is older than keepMs.`;
  return new RemoteError('RUN_NOT_FOUND', message, { detail: `Its id: ${JSON.stringify(runId)}.` });
}

/** A caller that acts for a tenant sees only that tenant's runs, and one in a conversation sees no other conversation's. */
async function find(route: Route, runId: string): Promise<{ key: string; state: CallState; job: string }> {
  const scope = currentScope();
  const { tenant, conversationId } = scope;
  const keys = keysOf(route, runId, scope);
  const [own, apart, first] = await Promise.all([route.look(keys.own), route.look(keys.apart), route.look(keys.first)]);
  if (own.job) return { key: keys.own, state: own, job: own.job };
  const [key, state] = apart.job ? [keys.apart, apart] : [keys.first, first];
  if (!state.job || (tenant !== undefined && tenant !== state.tenant)) throw notFound(route, runId);
  const several = (whose: string, option: string): string =>
    `Several ${whose} have a run of "${route.settings.name}" with this id. Say whose is meant: withScope({ ${option} }, fn).`;
  if (tenant !== state.tenant && state.isShared) throw new ConfigError('TENANT_REQUIRED', several('tenants', 'tenant'));
  if (conversationId !== undefined || state.isSharedWithin) {
    const begun = (await callOf(route, runId, key)).scope;
    if (areApart(begun, scope)) throw notFound(route, runId);
    if (state.isSharedWithin && begun.conversationId !== conversationId) {
      throw conversationId === undefined
        ? new RemoteError('RUN_NOT_FOUND', several('conversations', 'tenant, conversationId'))
        : notFound(route, runId);
    }
  }
  return { key, state, job: state.job };
}

async function callOf(route: Route, runId: string, key: string): Promise<Call> {
  const json = await route.ask((board) => board.call(key));
  if (json === null) throw notFound(route, runId);
  return parseCall(json, `The run of "${route.settings.name}"`);
}

/** A run that waits has no worker to end it, so its cancellation stands beside its result. */
function resultOf({ result, isCancelled }: CallState): Result | undefined {
  return result?.pending && isCancelled ? { version: result.version, error: carryError(new AbortError()) } : result;
}

function statusOf(state: CallState): RunStatus {
  const result = resultOf(state);
  if (!result) return state.begun ? 'running' : 'queued';
  if (result.error) return result.error.type === AbortError.prototype.name ? 'cancelled' : 'failed';
  if (result.pending) return 'waiting';
  return result.degraded ? 'degraded' : 'ok';
}

/** The run outlives its starter, so it has the starter's budgets but neither its signal nor its deadline. */
function scopeFor(options: StartOptions, owner: string): Scope {
  checkScopeOptions(options, owner, ['runId']);
  const misplaced = NOT_FOR_START.find((key) => key in options);
  if (misplaced) throw new ConfigError('UNKNOWN_OPTION', `${owner} has no option "${misplaced}", which cannot cross.`);
  const around = inheritedByRun(options, currentScope());
  const unbound = { ...around, signal: undefined, lastingSignals: [], deadline: undefined };
  const outer = applyScopeOptions(unbound, options);
  const name = 'The started run';
  return limitsOf(options, name)(around.run ? outer : configuredLimits(name)(outer));
}

/** Queues the run, unless its tenant and conversation have one of this id. Gives that one. */
async function postOnce(route: Route, call: Call, scope: Scope, job: string): Promise<Call | undefined> {
  const { first, apart, own } = keysOf(route, call.runId, scope);
  const post = async (key: string): Promise<Call | undefined> => {
    const { earlier } = await route.send(call, scope, { key, job, how: 'once' });
    if (!earlier) return undefined;
    const isOfTenant = earlier.tenant === scope.tenant;
    const found = isOfTenant ? parseCall(earlier.call, `The run of "${route.settings.name}"`) : undefined;
    if (key === own || (found && found.scope.conversationId === scope.conversationId)) return found;
    await route.ask((board) => board.markShared(key, isOfTenant ? 'sharedWithin' : 'shared'));
    return post(isOfTenant || key === apart ? own : apart);
  };
  const [hasOwn, hasApart] = await Promise.all([route.look(own), route.look(apart)]);
  return post(hasOwn.job ? own : hasApart.job ? apart : first);
}

export async function start(route: Route, input: unknown, options: StartOptions): Promise<StartedRun> {
  const { name, maxBytes, outageMs } = route.settings;
  const scope = scopeFor(options, 'start()');
  const { runId = randomUUID() } = options;
  expectText('start()', 'runId', runId);
  const job = randomUUID();
  const send = async (): Promise<StartedRun> => {
    const parent = carryTrace(scope.run?.traceId ?? randomUUID().replaceAll('-', ''));
    const carried = carryScope(scope, await hearAlerts(route, scope, await route.prepare(scope)));
    const call = {
      version: CALL_VERSION,
      input,
      runId,
      workId: runId,
      parent,
      scope: carried,
      maxBytes,
      outageMs,
      detached: true,
    };
    route.checkSize(call);
    const first = await postOnce(route, call, scope, job);
    if (!first) return { runId, traceId: parent.traceId };
    if (JSON.stringify(first.input) !== JSON.stringify(input)) {
      throw new RemoteError('RUN_ID_TAKEN', `"${name}" has a run of this id with another input. Use a new id.`);
    }
    return { runId, traceId: first.parent.traceId };
  };
  const active = standsApart(options, currentScope(), scope) ? ROOT_CONTEXT : context.active();
  return context.with(active, () => observe(messagingSpan('send', name, scope, { [ATTR.messagingId]: job }), send));
}

export async function status(route: Route, runId: string): Promise<RunStatus> {
  return statusOf((await find(route, runId)).state);
}

/** A run that waits has no worker to end it, so nothing else would tell its trace. */
async function noteCancelled(route: Route, runId: string, key: string): Promise<void> {
  const { parent, scope } = await callOf(route, runId, key);
  const spec: SpanSpec = {
    kind: 'function',
    name: `cancel ${route.settings.name}`,
    scope: { ...EMPTY_SCOPE, tenant: scope.tenant },
    attributes: { [ATTR.runId]: runId, [ATTR.outcome]: 'cancelled', [ATTR.decisionChoice]: 'withdrawn' },
  };
  context.with(trace.setSpanContext(ROOT_CONTEXT, restoreTrace(parent)), () => observe(spec, () => {}));
}

export async function cancel(route: Route, runId: string): Promise<void> {
  const { key, job, state } = await find(route, runId);
  const stop = async (one: string): Promise<void> => {
    // A resume may have come in between.
    const successor = await route.ask(() => route.cancel(key, one));
    if (successor) await stop(successor);
  };
  await stop(job);
  if (['queued', 'running', 'waiting'].includes(statusOf(state))) await route.tidy(noteCancelled(route, runId, key));
}

/** An approval that comes late must not bring a cancelled run back. */
function checkNotCancelled(state: CallState): void {
  // A resume that could not be queued has stopped its own job, and may be tried again.
  if (!state.isCancelled || (!state.begun && statusOf(state) === 'failed')) return;
  const message = 'The run was cancelled, so it takes no approvals. To go on with it, first resume it without them.';
  throw new RemoteError('RUN_CANCELLED', message);
}

export async function resume(route: Route, runId: string, options: ResumeOptions): Promise<void> {
  expectKnown('resume()', options, ['approvals', 'effects']);
  checkAnswers(options, 'resume()');
  const { approvals = {}, effects = {} } = options;
  const { key, state } = await find(route, runId);
  if (['ok', 'degraded'].includes(statusOf(state))) return;
  const isAnswer = Object.keys(approvals).length > 0;
  if (isAnswer) checkNotCancelled(state);
  const old = await callOf(route, runId, key);
  const { deadline } = old.scope;
  const scope = { ...old.scope, deadline: deadline && { ...deadline, at: Date.now() + deadline.timeoutMs } };
  // The first answer to an approval stands. Those about effects are for this attempt alone.
  const answers = { approvals: { ...approvals, ...old.approvals }, effects: encode(effects).value };
  const call = { ...old, version: CALL_VERSION, scope, ...answers };
  const how = isAnswer && !state.isCancelled ? 'answer' : 'again';
  const { earlier } = await route.send(call, currentScope(), { key, job: randomUUID(), how });
  if (!earlier) return;
  if (isAnswer) checkNotCancelled(await route.look(key));
  const going = parseCall(earlier.call, `The run of "${route.settings.name}"`);
  const given = { ...going.approvals, ...(going.effects as object) };
  if (Object.keys({ ...approvals, ...effects }).some((id) => !Object.hasOwn(given, id))) {
    throw new RemoteError('RUN_IN_PROGRESS', 'The run is going on, so it cannot take answers now. Collect it first.');
  }
}

async function stoppedFor(route: Route, key: string, pending: unknown): Promise<ApprovalRequiredError> {
  const recording = assemble(await route.lines(key), `The recording of "${route.settings.name}"`);
  const error = new ApprovalRequiredError(decode(pending) as ApprovalRequest[], () => recording as Recording);
  const message = error.message.replace(/run\(fn.*?\)/, "the remote member's resume(runId, { approvals })");
  return reworded(error, message);
}

async function ended(route: Route, runId: string): Promise<{ key: string; state: CallState }> {
  const { key } = await find(route, runId);
  const watch = route.watch(key, () => {});
  try {
    await watch.ready;
    // Again, since it may have ended before the watch began.
    const state = await route.look(key);
    return { key, state: state.result ? state : await watch.ended({ key, signal: currentScope().signal }) };
  } finally {
    watch.stop();
  }
}

export async function collect(route: Route, runId: string, options: CollectOptions): Promise<RunResult<unknown>> {
  expectKnown('collect()', options, ['signal', 'timeoutMs']);
  expectNumber('collect()', 'timeoutMs', options.timeoutMs, { min: 1, max: MAX_DELAY_MS });
  const { key, state } = await bounded(options, `The wait for "${route.settings.name}"`, () => ended(route, runId));
  const { parent, scope, input } = await callOf(route, runId, key);
  const { traceId } = parent;
  const { output, error, pending, turn, degraded = false } = resultOf(state) as Result;
  if (error) throw rebuildError(error, route.settings.classes, traceId);
  if (pending) throw Object.assign(await stoppedFor(route, key, pending), { traceId });
  const usage = summarize(state.notes.flatMap(({ charge }) => charge ?? []));
  const said = turn ?? { messages: newMessages(newRun(undefined, runId), { goal: scope.goal, input }, output) };
  return { output, traceId, runId, degraded, usage, ...said };
}
