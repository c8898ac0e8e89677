import { errorType, ModelError } from './errors.js';
import { measureRetry } from './metrics.js';
import { ATTR, EVENT } from './names.js';
import type { OpenSpan } from './span.js';

/** Marks a failed attempt on the span that the retries run in. `delayMs` is undefined when none follows. */
export function noteFailedAttempt(
  span: OpenSpan | undefined,
  error: unknown,
  attempt: number,
  delayMs: number | undefined,
): void {
  const status = error instanceof ModelError ? error.status : undefined;
  if (delayMs !== undefined) measureRetry(errorType(error));
  span?.event(EVENT.attemptFailed, {
    [ATTR.attempt]: attempt,
    [ATTR.errorType]: errorType(error),
    ...(status === undefined ? {} : { [ATTR.httpStatus]: status }),
    ...(delayMs === undefined ? {} : { [ATTR.retryDelayMs]: delayMs }),
  });
}
