// When to try again, and how long to wait. Requests and method bodies share this one policy.
import { noteFailedAttempt } from '../core/attempts.js';
import { config } from '../core/config.js';
import { ModelError } from '../core/errors.js';
import type { RetryState, Scope } from '../core/scope.js';
import type { RetryOptions } from '../core/settings.js';
import type { OpenSpan } from '../core/span.js';

const DEFAULTS = { attempts: 3, baseDelayMs: 500, deadlineMs: 90_000 } as const;
const MAX_BACKOFF_MS = 30_000;
/** How far down an error's `cause` chain a spent error is looked for. */
const MAX_CAUSES = 10;

function nearest<Key extends keyof RetryOptions>(scope: Scope, key: Key): RetryOptions[Key] {
  for (let state = scope.retry; state; state = state.parent) {
    if (state.options[key] !== undefined) return state.options[key];
  }
  return config().retry?.[key];
}

export function attemptsIn(scope: Scope): number {
  return nearest(scope, 'attempts') ?? DEFAULTS.attempts;
}

export function withRetry(scope: Scope, options: RetryOptions): Scope & { readonly retry: RetryState } {
  return { ...scope, retry: { options, parent: scope.retry } };
}

/** Tells every policy around that `error` has had its attempts, so that retries never multiply. */
export function markSpent(scope: Scope, error: unknown): void {
  for (let state = scope.retry; state; state = state.parent) {
    state.spent ??= new Set();
    state.spent.add(error);
  }
}

/** Whether `error`, or an error that it wraps, passes `test`. */
export function hasCause(error: unknown, test: (cause: unknown) => boolean): boolean {
  let cause = error;
  for (let depth = 0; depth < MAX_CAUSES; depth++) {
    if (test(cause)) return true;
    cause = (cause as { cause?: unknown } | null | undefined)?.cause;
    if (cause === undefined) break;
  }
  return false;
}

/** Tells every policy around that running its body again would repeat a side effect. */
export function markSideEffect(scope: Scope): void {
  for (let state = scope.retry; state; state = state.parent) state.hadSideEffect = true;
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
