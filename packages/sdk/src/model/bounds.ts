// Puts a call under its limits and its signal.

import { TimeoutError } from '../errors/errors.js';
import { expectSignal } from '../errors/expect.js';
import { config } from '../scope/config.js';
import { follow, isNativePromise, keepingScope } from '../scope/follow.js';
import { withRetry } from '../scope/retry.js';
import { afterStreams } from '../scope/run-state.js';
import { currentScope, type Deadline, inScope, type Layer, type RunState, type Scope } from '../scope/scope.js';
import { abortError, LinkedController, onAbort, sleep } from '../scope/signals.js';
import { HOOKS } from './feature.js';
import { optionsIn } from './options.js';
import type { ScopeLimits } from './settings.js';

/** How long aborted work has to unwind by itself, so that inner spans end first and their usage is booked. */
const GRACE_MS = 50;
/** How long a cancelled or failed run waits for a tool with a side effect. */
export const MAX_WAIT_MS = 30_000;
const POLL_MS = 5;

export interface Bounds extends ScopeLimits {
  signal?: AbortSignal;
}

const unchanged: Layer = (outer) => outer;

/**
 * Gives the way to put a scope under all of `bounds` that needs no clean-up. The signal is left out, and the deadline
 * is not yet armed.
 */
export function limitsOf(bounds: Bounds, owner: string, areConfigured = false): Layer {
  const { retry, signal } = bounds;
  expectSignal(owner, signal);
  let all: Layer = retry ? (outer) => withRetry(outer, retry) : unchanged;
  for (const layerFor of HOOKS.layer) {
    const before = all;
    const layer = layerFor(bounds, owner, areConfigured);
    if (layer) all = (outer) => layer(before(outer));
  }
  return all;
}

/** The limits that `configure()` gives each run. */
export const configuredLimits = (owner: string): Layer =>
  limitsOf(Object.assign(optionsIn(config(), 'limit'), { retry: undefined }), owner, true);

export function underConfiguredLimits<T>(owner: string, body: () => T): T {
  return within(configuredLimits(owner), undefined, body);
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
  return within(limitsOf(bounds, owner), bounds.signal, body);
}

function within<T>(layer: Layer, own: AbortSignal | undefined, body: () => T): T {
  const outer = currentScope();
  const narrowed = layer(outer);
  const unarmed = narrowed.deadline?.armed === false ? narrowed.deadline : undefined;
  if (!unarmed && !own) {
    return narrowed === outer ? body() : keepingScope(narrowed, body);
  }

  const controller = new LinkedController([outer.signal, own, ...outer.lastingSignals]);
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
        controller.unlink();
        if (timer && deadline && !signal.aborted) deadline.at = Number.POSITIVE_INFINITY;
      }),
  });
}
