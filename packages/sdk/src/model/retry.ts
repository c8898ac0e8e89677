import { ModelError } from '../core/errors.js';
import { sleep, throwIfAborted } from '../core/signals.js';
import { Attempts } from '../policy/retry.js';
import type { Link, Reply, TracedCall } from './call.js';

function send(call: TracedCall, next: Parameters<Link>[1], attempts: Attempts): Promise<Reply> {
  const { scope, progress } = call;
  throwIfAborted(scope.signal);
  progress.billable = false;
  progress.received = 0;
  progress.usage = undefined;
  return next(call).catch(async (error) => {
    if (!(error instanceof ModelError)) throw error;
    if (progress.delivered && call.takeBack) {
      call.takeBack();
      progress.delivered = false;
    }
    const delayMs = attempts.failed(error, error.retryable && !progress.delivered);
    if (delayMs === undefined) throw error;
    await sleep(delayMs, scope.signal);
    return send(call, next, attempts);
  });
}

/** Sends a failed request again under the nearest policy, unless the caller has been given part of its reply. */
export const retried: Link = (call, next) => send(call, next, new Attempts(call.scope, call.span));
