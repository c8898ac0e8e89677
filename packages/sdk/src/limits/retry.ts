import { ModelError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import { forgetRequest } from '../model/call.js';
import type { Feature } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { sleep, throwIfAborted } from '../scope/signals.js';
import { Attempts } from './attempts.js';
import { rerunning } from './rerun.js';

/** Sends a failed request again under the nearest policy, unless the caller has been given part of its reply. */
function retried(call: ModelCall, next: NextModel, attempts: Attempts): Promise<Reply> {
  const { scope, progress } = call;
  throwIfAborted(scope.signal);
  forgetRequest(progress);
  return next(call).catch(async (error) => {
    if (!(error instanceof ModelError)) throw error;
    if (progress.delivered && call.takeBack) {
      call.takeBack();
      progress.delivered = false;
    }
    const delayMs = attempts.failed(error, error.retryable && !progress.delivered);
    if (delayMs === undefined) throw error;
    await sleep(delayMs, scope.signal);
    return retried(call, next, attempts);
  });
}

export const retries: Feature = {
  model: (call, next) => retried(call, next, new Attempts(call.scope, call.span, call.progress)),
  rerun: rerunning,
};
