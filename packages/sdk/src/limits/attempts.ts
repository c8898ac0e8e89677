// When to try again, and how long to wait.

import { errorType, ModelError } from '../errors/errors.js';
import { config } from '../scope/config.js';
import { attemptsIn, nearest } from '../scope/retry.js';
import type { Scope } from '../scope/scope.js';
import { measureRetry } from '../telemetry/metrics.js';
import { ATTR, EVENT } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';

const DEFAULTS = { baseDelayMs: 500, deadlineMs: 90_000 } as const;
const MAX_BACKOFF_MS = 30_000;

/** Marks a failed attempt on the span that the retries run in. `delayMs` is undefined when none follows. */
function noteFailedAttempt(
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

/** The attempts of one request or one method call. */
export class Attempts {
  #made = 0;
  readonly #startedAt = Date.now();

  constructor(
    private readonly scope: Scope,
    private readonly span: OpenSpan | undefined,
  ) {}

  /** Records a failed attempt. Gives the wait before the next, or undefined when there is to be none. */
  failed(error: unknown, retryable: boolean): number | undefined {
    this.#made += 1;
    const delayMs = retryable ? this.#delayAfter(error) : undefined;
    noteFailedAttempt(this.span, error, this.#made, delayMs);
    return delayMs;
  }

  #delayAfter(error: unknown): number | undefined {
    const { scope } = this;
    // Unlike the numbers, `when` is not inherited: it was written for the errors of its own call.
    const { when } = scope.retry?.options ?? config().retry ?? {};
    if (this.#made >= attemptsIn(scope) || when?.(error) === false) return undefined;
    const baseDelayMs = nearest(scope, 'baseDelayMs') ?? DEFAULTS.baseDelayMs;
    const ceiling = Math.max(baseDelayMs, Math.min(MAX_BACKOFF_MS, baseDelayMs * 2 ** Math.min(this.#made - 1, 30)));
    const jitter = (Math.random() * ceiling) / 2;
    // The jitter is added to a server's hint too, or all who were told the same would return at once.
    const hint = error instanceof ModelError ? error.retryAfterMs : undefined;
    const delayMs = Math.ceil((hint ?? ceiling / 2) + jitter);
    const ownDeadline = this.#startedAt + (nearest(scope, 'deadlineMs') ?? DEFAULTS.deadlineMs);
    return Date.now() + delayMs < Math.min(ownDeadline, scope.deadline?.at ?? ownDeadline) ? delayMs : undefined;
  }
}
