// When to try again, and how long to wait.

import { errorType, ModelError } from '../errors/errors.js';
import type { ModelCall, Progress } from '../model/call.js';
import { config } from '../scope/config.js';
import { attemptsIn, nearest } from '../scope/retry.js';
import type { Scope } from '../scope/scope.js';
import { measureRetry } from '../telemetry/metrics.js';
import { ATTR, EVENT } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { Patience } from './pace.js';

declare module '../model/call.js' {
  interface Progress {
    /** Spent waiting for a limit, which is no part of the time that retries may take. */
    queuedMs?: number;
    /** The latest 429 that came only because other calls had used the limit up. It uses no attempt. */
    crowdedOut?: unknown;
  }
}

const DEFAULTS = { baseDelayMs: 500, deadlineMs: 90_000 } as const;
const MAX_BACKOFF_MS = 30_000;

export const patienceIn = (scope: Scope): Patience => ({
  baseDelayMs: nearest(scope, 'baseDelayMs') ?? DEFAULTS.baseDelayMs,
  deadlineMs: nearest(scope, 'deadlineMs') ?? DEFAULTS.deadlineMs,
});

/** Adds the time until `wait` ends, well or not, to the call's time in queues. */
export async function noteQueued({ progress, span }: ModelCall, wait: Promise<void>): Promise<void> {
  const since = Date.now();
  try {
    await wait;
  } finally {
    const waitedMs = Math.max(0, Date.now() - since);
    progress.queuedMs = (progress.queuedMs ?? 0) + waitedMs;
    span.set({ [ATTR.queuedMs]: Number(span.attributes[ATTR.queuedMs] ?? 0) + waitedMs });
  }
}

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
  #used = 0;
  readonly #startedAt: number;

  constructor(
    private readonly scope: Scope,
    private readonly span: OpenSpan | undefined,
    private readonly progress?: Progress,
  ) {
    this.#startedAt = Date.now() - (progress?.queuedMs ?? 0);
  }

  /** Records a failed attempt. Gives the wait before the next, or undefined when there is to be none. */
  failed(error: unknown, retryable: boolean): number | undefined {
    this.#made += 1;
    const isFree = error !== undefined && error === this.progress?.crowdedOut;
    if (!isFree) this.#used += 1;
    const delayMs = retryable ? this.#delayAfter(error) : undefined;
    noteFailedAttempt(this.span, error, this.#made, delayMs);
    return delayMs;
  }

  #delayAfter(error: unknown): number | undefined {
    const { scope } = this;
    // Unlike the numbers, `when` is not inherited: it was written for the errors of its own call.
    const { when } = scope.retry?.options ?? config().retry ?? {};
    if (this.#used >= attemptsIn(scope) || when?.(error) === false) return undefined;
    const { baseDelayMs, deadlineMs } = patienceIn(scope);
    const ceiling = Math.max(baseDelayMs, Math.min(MAX_BACKOFF_MS, baseDelayMs * 2 ** Math.min(this.#made - 1, 30)));
    const jitter = (Math.random() * ceiling) / 2;
    // The jitter is added to a server's hint too, or all who were told the same would return at once.
    const hint = error instanceof ModelError ? error.retryAfterMs : undefined;
    const delayMs = Math.ceil((hint ?? ceiling / 2) + jitter);
    const ownDeadline = this.#startedAt + deadlineMs + (this.progress?.queuedMs ?? 0);
    return Date.now() + delayMs < Math.min(ownDeadline, scope.deadline?.at ?? ownDeadline) ? delayMs : undefined;
  }
}
