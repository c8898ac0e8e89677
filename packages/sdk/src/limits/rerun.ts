// Runs a method's body again, for `@Retry`.

import { mayPass, SpancastError, TimeoutError } from '../errors/errors.js';
import { hasCause } from '../errors/message.js';
import { isGenerator, isNativePromise, keepingScope } from '../scope/follow.js';
import { markSpent, withRetry } from '../scope/retry.js';
import type { RetryOptions } from '../scope/scope.js';
import { currentScope, type RetryState, type Scope } from '../scope/scope.js';
import { LinkedController, sleep } from '../scope/signals.js';
import type { OpenSpan } from '../telemetry/span.js';
import { Attempts } from './attempts.js';
import { type Again, resubscribing } from './resubscribe.js';

// The body may have called a model or a service itself: an HTTP refusal would only be repeated.
function isRefusal(error: unknown): boolean {
  const { status, code, type } = (error ?? {}) as { status?: unknown; code?: unknown; type?: unknown };
  if (code === 'insufficient_quota' || type === 'insufficient_quota') return true;
  return typeof status === 'number' && !mayPass(status);
}

function mayRerun(scope: Scope, state: RetryState, error: unknown): boolean {
  if (scope.signal?.aborted || state.hadSideEffect) return false;
  // Spancast's own errors have had their attempts, or cannot be helped by more. An inner timeout has had none.
  return !hasCause(
    error,
    (cause) =>
      state.spent?.has(cause) === true ||
      (cause instanceof SpancastError && !(cause instanceof TimeoutError)) ||
      (cause === error && (isRefusal(cause) || (cause as Error | undefined)?.name === 'AbortError')),
  );
}

type Steps = Record<'next' | 'return' | 'throw', (value?: unknown) => unknown>;

/**
 * Gives what `body` gives, in the same form. A synchronous throw is retried at once, since waiting would make the
 * method asynchronous. A generator or an Observable is retried only before its first value.
 */
export function rerunning<T>(options: RetryOptions, span: OpenSpan | undefined, body: () => T): T {
  const outer = currentScope();
  const scope = withRetry(outer, options);
  scope.retry.onRejected = [];
  const again: Scope = { ...scope, purpose: scope.purpose === 'work' ? 'retry' : scope.purpose };
  let current: Scope = scope;

  const call = (): T => keepingScope(current, body);

  function delayAfter(attempts: Attempts, error: unknown): number {
    const isOfBody = mayRerun(scope, scope.retry, error);
    const delayMs = isOfBody ? attempts.failed(error, true) : undefined;
    const taken = isOfBody ? scope.retry.onRejected?.splice(0) : undefined;
    for (const forget of taken ?? []) forget(delayMs === undefined ? error : undefined);
    if (delayMs === undefined) {
      markSpent(outer, error);
      throw error;
    }
    current = again;
    return delayMs;
  }

  function retrier(): Again {
    const attempts = new Attempts(scope, span);
    return async function retry(error, left): Promise<unknown> {
      const delayMs = delayAfter(attempts, error);
      const controller = new LinkedController([scope.signal, left]);
      await sleep(delayMs, controller.signal).finally(() => controller.unlink());
      return (async () => call())().catch((thrown) => retry(thrown, left));
    };
  }
  const observed = (result: unknown): unknown => resubscribing(result, retrier);
  const ofCall = new Attempts(scope, span);

  function attempt(action: () => unknown, redo: () => unknown): unknown {
    for (let next = action; ; next = redo) {
      try {
        const result = next();
        if (!isNativePromise(result)) return observed(result);
        return result.then(observed, (error) =>
          sleep(delayAfter(ofCall, error), scope.signal).then(() => attempt(redo, redo)),
        );
      } catch (error) {
        delayAfter(ofCall, error);
      }
    }
  }

  const result = attempt(call, call);
  if (!isGenerator(result)) return result as T;

  let generator: Steps = result;
  let started = false;
  const restart = (): unknown => {
    generator = call() as Steps;
    return generator.next();
  };
  const retried: Steps = Object.create(result);
  retried.return = (value) => generator.return(value);
  retried.throw = (error) => generator.throw(error);
  retried.next = (value) => {
    if (started) return generator.next(value);
    started = true;
    return attempt(() => generator.next(), restart);
  };
  return retried as T;
}
