// The retry policy in force. Requests, checks and method bodies share it, so that attempts never multiply.
import { expectFunction, expectKnown, expectNumber, invalid, MAX_DELAY_MS } from '../errors/expect.js';
import { config } from './config.js';
import type { Rejection, RetryOptions, RetryState, Scope } from './scope.js';

const DEFAULT_ATTEMPTS = 3;
/** A body may ask for days. */
const REPLIES_KEPT = 64;

export function nearest<Key extends keyof RetryOptions>(scope: Scope, key: Key): RetryOptions[Key] {
  for (let state = scope.retry; state; state = state.parent) {
    if (state.options[key] !== undefined) return state.options[key];
  }
  return config().retry?.[key];
}

export function attemptsIn(scope: Scope): number {
  return nearest(scope, 'attempts') ?? DEFAULT_ATTEMPTS;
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

/** Tells every policy around that running its body again would repeat a side effect. */
export function markSideEffect(scope: Scope): void {
  for (let state = scope.retry; state; state = state.parent) state.hadSideEffect = true;
}

/** Tells every policy around of replies that its body has taken, and may yet fail on. */
export function markTaken(scope: Scope, replies: readonly Rejection[]): void {
  for (let state = scope.retry; state; state = state.parent) {
    state.onRejected &&= [...state.onRejected, ...replies].slice(-REPLIES_KEPT);
  }
}

export function checkRetry(retry: RetryOptions, owner: string): void {
  if (typeof retry !== 'object' || retry === null) throw invalid(owner, 'retry', '{ attempts: 3 } or the like', retry);
  expectKnown(owner, retry, ['attempts', 'baseDelayMs', 'deadlineMs', 'when']);
  expectNumber(owner, 'attempts', retry.attempts, { min: 1, whole: true });
  expectNumber(owner, 'baseDelayMs', retry.baseDelayMs, { min: 0, max: MAX_DELAY_MS });
  expectNumber(owner, 'deadlineMs', retry.deadlineMs, { min: 0, max: MAX_DELAY_MS });
  expectFunction(owner, 'when', retry.when);
}
