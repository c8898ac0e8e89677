// Runs that are started, left, and collected later by their id, from any process.

import { randomUUID } from 'node:crypto';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import type { Approval, ApprovalRequest, Recording, RunResult } from '../../../sdk/src/internal.js';
import {
  AbortError,
  ApprovalRequiredError,
  ATTR,
  applyScopeOptions,
  bounded,
  ConfigError,
  checkScopeOptions,
  configuredLimits,
  currentScope,
  decode,
  digest,
  expectKnown,
  expectNumber,
  expectText,
  inheritedByRun,
  invalid,
  isFields,
  limitsOf,
  MAX_DELAY_MS,
  newMessages,
  observe,
  readRecording,
  type Scope,
  type ScopeOptions,
  standsApart,
  summarize,
  toAnswer,
} from '../../../sdk/src/internal.js';
import type { CallState } from './board.js';
import { carryScope, carryTrace } from './carry-scope.js';
import { RemoteError, rebuildError } from './errors.js';
import { type Call, parse, type Result, VERSION } from './format.js';
import type { Route } from './route.js';
import { messagingSpan } from './spans.js';

export interface StartOptions extends Omit<ScopeOptions, 'client' | 'signal' | 'concurrency'> {
  /** An id of your own. Starting it again starts nothing, for as long as the run is kept. Default: a random one. */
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
}

/** `waiting` is for an approval. */
export type RunStatus = 'queued' | 'running' | 'waiting' | 'ok' | 'degraded' | 'failed' | 'cancelled';

const NOT_FOR_START = ['client', 'signal', 'concurrency'];

function keyOf({ settings }: Route, runId: string): string {
  expectText(`The remote member "${settings.name}"`, 'the run id', runId ?? '');
  return digest(JSON.stringify([settings.name, runId]));
}

/** A caller that acts for a tenant sees only that tenant's runs. */
function isVisible(tenant: string | undefined): boolean {
  const own = currentScope().tenant;
  return own === undefined || own === tenant;
}

function notFound({ settings }: Route, runId: string): RemoteError {
  const message = `"${settings.name}" has no such run. It was never started, is another tenant's, or is older than keepMs.`;
  return new RemoteError('RUN_NOT_FOUND', message, { detail: `Its id: ${JSON.stringify(runId)}.` });
}

async function find(route: Route, runId: string): Promise<{ key: string; state: CallState; job: string }> {
  const key = keyOf(route, runId);
  const state = await route.look(key);
  if (!state.job || !isVisible(state.tenant)) throw notFound(route, runId);
  return { key, state, job: state.job };
}

async function callOf(route: Route, runId: string): Promise<Call> {
  const json = await route.ask((board) => board.call(keyOf(route, runId)));
  if (json === null) throw notFound(route, runId);
  return parse<Call>(json, `The run of "${route.settings.name}"`);
}

function statusOf({ result, begun }: CallState): RunStatus {
  if (!result) return begun ? 'running' : 'queued';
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

export async function start(route: Route, input: unknown, options: StartOptions): Promise<StartedRun> {
  const { name, maxBytes } = route.settings;
  const scope = scopeFor(options, 'start()');
  const { runId = randomUUID() } = options;
  const key = keyOf(route, runId);
  const job = randomUUID();
  const send = async (): Promise<StartedRun> => {
    const parent = carryTrace(scope.run?.traceId ?? randomUUID().replaceAll('-', ''));
    const carried = carryScope(scope, await route.prepare(scope));
    const call = { version: VERSION, input, runId, workId: runId, parent, scope: carried, maxBytes, detached: true };
    const { earlier } = await route.send(call, scope, { key, job, how: 'once' });
    if (!earlier) return { runId, traceId: parent.traceId };
    const first = parse<Call>(earlier.call, `The run of "${name}"`);
    if (earlier.tenant !== scope.tenant || JSON.stringify(first.input) !== JSON.stringify(input)) {
      throw new RemoteError(
        'RUN_ID_TAKEN',
        `"${name}" has a run of this id with another input or tenant. Use a new id.`,
      );
    }
    return { runId, traceId: first.parent.traceId };
  };
  const active = standsApart(options, currentScope(), scope) ? ROOT_CONTEXT : context.active();
  return context.with(active, () => observe(messagingSpan('send', name, scope, { [ATTR.messagingId]: job }), send));
}

export async function status(route: Route, runId: string): Promise<RunStatus> {
  return statusOf((await find(route, runId)).state);
}

export async function cancel(route: Route, runId: string): Promise<void> {
  const { key, job } = await find(route, runId);
  await route.ask(() => route.cancel(key, job));
}

export async function resume(route: Route, runId: string, options: ResumeOptions): Promise<void> {
  const owner = 'resume()';
  expectKnown(owner, options, ['approvals']);
  const { approvals = {} } = options;
  if (!isFields(approvals)) throw invalid(owner, 'approvals', '{ [id]: answer }', approvals);
  for (const answer of Object.values(approvals)) toAnswer(answer, owner, 'each of the approvals');
  const { key, state } = await find(route, runId);
  if (['ok', 'degraded'].includes(statusOf(state))) return;
  const old = await callOf(route, runId);
  const { deadline } = old.scope;
  const scope = { ...old.scope, deadline: deadline && { ...deadline, at: Date.now() + deadline.timeoutMs } };
  const call = { ...old, scope, approvals: { ...old.approvals, ...approvals } };
  const { earlier } = await route.send(call, currentScope(), { key, job: randomUUID(), how: 'again' });
  const given = earlier && parse<Call>(earlier.call, `The run of "${route.settings.name}"`).approvals;
  if (earlier && Object.keys(approvals).some((id) => !Object.hasOwn(given ?? {}, id))) {
    throw new RemoteError('RUN_IN_PROGRESS', 'The run is going on, so it cannot take answers now. Collect it first.');
  }
}

async function stoppedFor(route: Route, runId: string, pending: unknown): Promise<ApprovalRequiredError> {
  const lines = await route.ask((board) => board.lines(keyOf(route, runId)));
  const unused = async (): Promise<void> => {};
  const recording = await readRecording({ read: async () => lines, append: unused, delete: unused }, runId);
  const error = new ApprovalRequiredError(decode(pending) as ApprovalRequest[], () => recording as Recording);
  const message = error.message.replace(/run\(fn.*?\)/, "the remote member's resume(runId, { approvals })");
  return Object.assign(error, { message, summary: message });
}

async function ended(route: Route, runId: string): Promise<CallState> {
  const key = keyOf(route, runId);
  const watch = route.watch(key, () => {});
  try {
    await watch.ready;
    const { state } = await find(route, runId);
    return state.result ? state : await watch.ended({ key, signal: currentScope().signal });
  } finally {
    watch.stop();
  }
}

export async function collect(route: Route, runId: string, options: CollectOptions): Promise<RunResult<unknown>> {
  expectKnown('collect()', options, ['signal', 'timeoutMs']);
  expectNumber('collect()', 'timeoutMs', options.timeoutMs, { min: 1, max: MAX_DELAY_MS });
  const state = await bounded(options, `The wait for "${route.settings.name}"`, () => ended(route, runId));
  const { parent, scope, input } = await callOf(route, runId);
  const { traceId } = parent;
  const { output, error, pending, degraded = false } = state.result as Result;
  if (error) throw rebuildError(error, route.settings.classes, traceId);
  if (pending) throw Object.assign(await stoppedFor(route, runId, pending), { traceId });
  const usage = summarize(state.notes.flatMap(({ charge }) => charge ?? []));
  return { output, traceId, runId, degraded, usage, messages: newMessages(scope.goal || input, output) };
}
