// What a scope inherits. Node's async context follows whoever wakes a job, not whoever queued it, so one request can
// start inside another's scope. Limits are inherited; data and rights are handed over.

import { partOfRun } from './run-state.js';
import type { Inheritance } from './scope.js';
import { currentScope, EMPTY_SCOPE, INHERITANCE, type Scope, type StepState } from './scope.js';
import { isRunFailure } from './signals.js';

/** A scope with each kind of field from the scope that is named for it. A kind that is left out starts empty. */
function compose(sources: Partial<Record<Inheritance, Scope>>): Scope {
  const fields = Array.from(INHERITANCE, ([key, kind]) => [key, (sources[kind] ?? EMPTY_SCOPE)[key]]);
  return Object.fromEntries(fields) as Scope;
}

/** `scope` for another request: with no goal, history, event stream or approver, but in the same books. */
function withoutRequest(scope: Scope): Scope {
  const kept = compose({ setting: scope, budget: scope, guard: scope, limit: scope, place: scope });
  return { ...kept, run: scope.run && partOfRun(scope.run) };
}

/** What `detached` keeps: nothing, except that no work leaves a trial or its budget. */
export const inheritedByDetached = (scope: Scope): Scope =>
  scope.trial ? compose({ budget: scope, guard: scope }) : EMPTY_SCOPE;

/** What stood around the innermost call, with what `withScope` has set since. */
function leaveCall({ step, layers }: Scope): Scope {
  return layers.reduce((scope, layer) => layer(scope), step?.around ?? EMPTY_SCOPE);
}

function runHasEnded(step: StepState | undefined): boolean {
  return step !== undefined && (step.isRun ? step.ended : runHasEnded(step.parent));
}

function abortReasons({ signal, lastingSignals }: Scope): unknown[] {
  return [signal, ...lastingSignals].flatMap((one) => (one?.aborted ? [one.reason] : []));
}

/** Work that a finished call left behind, such as a timer, is no longer part of it, but spends from its budgets. */
function afterCalls(scope: Scope): Scope {
  let around = scope;
  while (around.step?.ended) around = leaveCall(around);
  if (around === scope) return scope;
  const request = !runHasEnded(scope.step) ? scope : around.run && around;
  const left = compose({ setting: scope, budget: scope, guard: scope, limit: around, place: around, request });
  return { ...left, ...scope.handed, handed: scope.handed, brief: undefined, final: !around.run };
}

/** The scope that a role or a topology starts from. Work that was stopped stays so. */
export function callerScope(scope: Scope = currentScope()): Scope {
  if (!scope.step?.ended || abortReasons(scope).length === 0) return afterCalls(scope);
  const signal = [scope.signal, ...scope.lastingSignals].find((one) => one?.aborted);
  return { ...scope, signal };
}

/** A run takes nothing from one that has ended. */
function afterRuns(scope: Scope): Scope {
  let around = scope;
  while (runHasEnded(around.step)) around = leaveCall(around);
  return callerScope(around);
}

/** Work that says whom it is for was handed over, so it does not end with the failure of the run that woke it. */
function afterFailure(scope: Scope): Scope {
  return runHasEnded(scope.step) && abortReasons(scope).every(isRunFailure) ? afterCalls(scope) : scope;
}

/** Whom work is for. */
export interface Party {
  readonly tenant?: string | undefined;
  readonly conversationId?: string | undefined;
}

const isOther = (named: string | undefined, inForce: string | undefined): boolean =>
  named !== undefined && named !== inForce;

const changesTenant = (scope: Scope, { tenant }: Party): boolean =>
  scope.tenant !== undefined && isOther(tenant, scope.tenant);

/**
 * Work inside a run that names the tenant again may be a queue's next job. So a run that it starts is in no
 * conversation but one that it names: else two attempts at one job could be kept apart, and each have its effect.
 */
export function conversationFor({ tenant, conversationId }: Party, outer: Scope): Scope['handed'] {
  if (conversationId !== undefined) return { conversationId };
  const namesAgain = outer.run && tenant !== undefined && tenant === outer.tenant;
  return namesAgain ? { conversationId: outer.handed?.conversationId } : undefined;
}

function inheritedBy(party: Party, outer: Scope, settle: (scope: Scope) => Scope): Scope {
  const scope = settle(outer);
  if (changesTenant(scope, party)) {
    const before = settle(scope.beforeTenant ?? EMPTY_SCOPE);
    const place = scope.run?.spansTenants ? withoutRequest(scope) : undefined;
    const apart = compose({ setting: before, budget: before, guard: scope, limit: before, place });
    return { ...apart, conversationId: undefined };
  }
  // Once a run has had what `withScope` was given, work that names the tenant again is that tenant's next request.
  const isNext =
    party.tenant !== undefined && party.conversationId === undefined && !scope.run && scope.handover?.taken;
  const isNew = isNext || isOther(party.tenant, scope.tenant) || isOther(party.conversationId, scope.conversationId);
  return isNew ? withoutRequest(scope) : scope;
}

/** What `withScope` inherits from `outer`. */
export function inheritedByScope(party: Party, outer: Scope): Scope {
  return party.tenant === undefined && party.conversationId === undefined
    ? outer
    : inheritedBy(party, outer, afterFailure);
}

/** What `run` inherits from `outer`. Of a request it gets only what `withScope` has set for it. */
export function inheritedByRun(party: Party, outer: Scope): Scope {
  const scope = inheritedBy(party, outer, afterRuns);
  if (!outer.run) return scope;
  const sameParty = !isOther(party.tenant, outer.tenant) && !isOther(party.conversationId, outer.conversationId);
  // A conversation that the run names is its own, and no part of what stands around it.
  const conversation = conversationFor({ tenant: party.tenant }, outer);
  return { ...withoutRequest(scope), ...(sameParty && outer.handed), ...conversation };
}

/** Whether work that has `inherited` from `outer` stands apart from it, and so has a trace of its own. */
export function standsApart(party: Party, outer: Scope, inherited: Scope): boolean {
  return changesTenant(outer, party) || (outer.run !== undefined && inherited.run === undefined);
}
