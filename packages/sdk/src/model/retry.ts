import { ModelError } from '../core/errors.js';
import { sleep, throwIfAborted } from '../core/signals.js';
import { Attempts } from '../policy/retry.js';
import type { Link } from './call.js';

/** Sends a failed request again under the nearest policy, unless the caller has been given part of its reply. */
export const retried: Link = async (call, next) => {
  const { scope, progress } = call;
  const attempts = new Attempts(scope, call.span);
  for (;;) {
    throwIfAborted(scope.signal);
    progress.billable = false;
    progress.received = 0;
    progress.usage = undefined;
    try {
      return await next(call);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (progress.delivered && call.takeBack) {
        call.takeBack();
        progress.delivered = false;
      }
      const delayMs = attempts.failed(error, error.retryable && !progress.delivered);
      if (delayMs === undefined) throw error;
      await sleep(delayMs, scope.signal);
    }
  }
};
