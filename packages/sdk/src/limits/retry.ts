import { ModelError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import { forgetRequest } from '../model/call.js';
import type { Feature } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { sleep, throwIfAborted } from '../scope/signals.js';
import { Attempts } from './attempts.js';
import { rerunning } from './rerun.js';

/** Sends a failed request again under the nearest policy, unless the caller has been given part of its reply. */
async function retried(call: ModelCall, next: NextModel): Promise<Reply> {
  const { scope, progress } = call;
  const attempts = new Attempts(scope, call.span, progress);
  for (;;) {
    throwIfAborted(scope.signal);
    forgetRequest(progress);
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
}

export const retries: Feature = { model: retried, rerun: rerunning };
