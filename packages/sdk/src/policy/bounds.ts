// Puts a call under its budget, timeout, signal, retry policy and concurrency limit.
import { TimeoutError } from '../core/errors.js';
import { expectSignal } from '../core/expect.js';
import { follow, isNativePromise } from '../core/follow.js';
import { afterStreams, type RunState } from '../core/run-state.js';
import { currentScope, type Deadline, inScope, type Layer, type Scope } from '../core/scope.js';
import type { Limits } from '../core/settings.js';
import { abortError, linkedController, onAbort, sleep } from '../core/signals.js';
import { holdBudgets } from './budget/hold.js';
import { notebookFor } from './recording/spending.js';
import { withRetry } from './retry.js';
import { slots } from './slots.js';

/** How long aborted work has to unwind by itself, so that inner spans end first and their usage is booked. */
const GRACE_MS = 50;
/** How long a cancelled or failed run waits for a tool with a side effect. */
const MAX_WAIT_MS = 30_000;
const POLL_MS = 5;

export interface Bounds extends Limits {
  signal?: AbortSignal;
  /** Model requests in flight at once. */
  concurrency?: number;
}

/**
 * Gives the way to put a scope under all of `bounds` that needs no clean-up. The signal is left out, and the deadline
 * is not yet armed.
 */
export function limitsOf(bounds: Bounds, owner: string): Layer {
  const { budget, retry, timeoutMs, concurrency, signal } = bounds;
  expectSignal(owner, signal);
  const budgets =
    budget === undefined ? undefined : holdBudgets([], budget, owner, () => notebookFor(currentScope(), owner));
  const limit = concurrency === undefined ? undefined : slots(() => concurrency);
  const deadline = timeoutMs === undefined ? undefined : { at: Date.now() + timeoutMs, timeoutMs, owner, armed: false };
  return (outer) => {
    let scope = retry === undefined ? outer : withRetry(outer, retry);
    if (budgets) scope = { ...scope, budgets: holdBudgets(scope.budgets, budgets, owner) };
    if (limit) scope = { ...scope, slots: [limit, ...scope.slots] };
    return deadline && !(outer.deadline && outer.deadline.at <= deadline.at) ? { ...scope, deadline } : scope;
  };
}

export function narrow(outer: Scope, bounds: Bounds, owner: string): Scope {
  return limitsOf(bounds, owner)(outer);
}

/** Resolves once the run's model calls and effects in flight are over, or have had their time. */
export async function untilIdle(run: RunState): Promise<void> {
  for (let waitedMs = 0; run.busy > 0 && waitedMs < MAX_WAIT_MS; waitedMs += POLL_MS) await sleep(POLL_MS);
}

/** Rejects once the signal has aborted and `work` has had time to notice. A cancelled run's started tools finish. */
export function giveUpOnAbort<T>(work: Promise<T>, signal: AbortSignal, { run, deadline }: Scope): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    let waitedMs = 0;
    const check = (): void => {
      waitedMs += GRACE_MS;
      const late = signal.reason instanceof TimeoutError || (deadline !== undefined && Date.now() >= deadline.at);
      if (run?.busy && !late && waitedMs < MAX_WAIT_MS) timer = setTimeout(check, GRACE_MS);
      else reject(abortError(signal));
    };
    const stop = onAbort(signal, () => {
      timer = setTimeout(check, GRACE_MS);
    });
    work.then(resolve, reject).then(() => {
      stop();
      clearTimeout(timer);
    });
  });
}

function arm(deadline: Deadline, controller: AbortController): [Deadline, NodeJS.Timeout] {
  const expire = (): void => controller.abort(new TimeoutError(deadline.owner, deadline.timeoutMs));
  return [{ ...deadline, armed: true, expire }, setTimeout(expire, Math.max(0, deadline.at - Date.now()))];
}

/** Runs `body` under `bounds`. `owner` names what they are set on, in errors. */
export function bounded<T>(bounds: Bounds, owner: string, body: () => T): T {
  const outer = currentScope();
  const narrowed = narrow(outer, bounds, owner);
  const unarmed = narrowed.deadline?.armed === false ? narrowed.deadline : undefined;
  if (!unarmed && !bounds.signal) {
    return narrowed === outer ? body() : follow(body, { enter: (fn) => inScope(narrowed, fn), end: () => {} });
  }

  const { controller, unlink } = linkedController(outer.signal, bounds.signal, ...outer.lastingSignals);
  const { signal } = controller;
  const [deadline, timer] = unarmed ? arm(unarmed, controller) : [narrowed.deadline];
  const scope = { ...narrowed, signal, deadline };
  const raced = (): T => {
    const result = body();
    return isNativePromise(result) ? (giveUpOnAbort(result, signal, scope) as T) : result;
  };
  return follow(raced, {
    enter: (fn) => inScope(scope, fn),
    end: () =>
      afterStreams(outer.step, () => {
        clearTimeout(timer);
        unlink();
        if (timer && deadline && !signal.aborted) deadline.at = Number.POSITIVE_INFINITY;
      }),
  });
}
