import { AbortError, isPause, reworded, SpancastError, TimeoutError } from '../errors/errors.js';
import { currentScope } from './scope.js';

// One listener for each signal: an EventTarget warns past ten, and adding to it takes time linear in their number.
const LISTENERS = Symbol('listeners');

type Watched = AbortSignal & { [LISTENERS]?: Set<() => void> };

/** Calls `listener` when `signal` aborts, or at once if it has. Gives the function that stops listening. */
export function onAbort(signal: Watched, listener: () => void): () => void {
  if (signal.aborted) {
    listener();
    return () => {};
  }
  let listeners = signal[LISTENERS];
  if (!listeners) {
    const created = new Set<() => void>();
    signal[LISTENERS] = created;
    signal.addEventListener(
      'abort',
      () => {
        for (const waiting of created) waiting();
        created.clear();
      },
      { once: true },
    );
    listeners = created;
  }
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** A controller that also aborts when one of `parents` does, unless it `ignores` the reason. */
export class LinkedController extends AbortController {
  /** It tells `onAbort`'s listeners itself, which spares each run and each request an event listener. */
  readonly #listeners = new Set<() => void>();
  readonly #stops: readonly (() => void)[];

  constructor(parents: readonly (AbortSignal | undefined)[], ignores?: (reason: unknown) => boolean) {
    super();
    (this.signal as Watched)[LISTENERS] = this.#listeners;
    this.#stops = parents
      .filter((parent): parent is AbortSignal => Boolean(parent))
      .map((parent) => onAbort(parent, () => ignores?.(parent.reason) || this.abort(parent.reason)));
  }

  override abort(reason?: unknown): void {
    if (this.signal.aborted) return;
    super.abort(reason);
    for (const listener of this.#listeners) listener();
    this.#listeners.clear();
  }

  /** Lets go of the parents, which may live much longer. */
  unlink(): void {
    for (const stop of this.#stops) stop();
  }
}

/** The error for an aborted signal: the `TimeoutError` that aborted it, or else an `AbortError`. */
export function abortError({ reason }: AbortSignal): AbortError | TimeoutError {
  return reason instanceof TimeoutError || reason instanceof AbortError ? reason : new AbortError(reason);
}

const RUN_FAILED = Symbol.for('spancast.runFailed');

/** What a run that failed with `cause` aborts the rest of its work with. */
export function runFailure(cause: unknown): AbortError {
  const message =
    "The run that this work was started in has ended with an error, which is this one's cause. " +
    'Start work that must go on regardless inside detached().';
  return Object.assign(reworded(new AbortError(cause), message), { [RUN_FAILED]: true });
}

export function isRunFailure(error: unknown): error is AbortError {
  return error instanceof AbortError && RUN_FAILED in error;
}

/** A rejection needs no handler if the run's failure caused it: whoever would have awaited it is gone. */
export function excuseOrphan(work: Promise<unknown>, error: unknown): void {
  if (isRunFailure(error)) work.catch(() => {});
}

export function mayBeOrphaned<T>(work: Promise<T>): Promise<T> {
  const watched: Promise<T> = work.catch((error) => {
    excuseOrphan(watched, error);
    throw error;
  });
  return watched;
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortError(signal);
}

/** Whether `error` ends work without a failure: the caller's abort, in Spancast's form or in that of `fetch`. */
export function isCancellation(error: unknown, signal: AbortSignal | undefined): boolean {
  // A run that stops to wait for a person has not failed, and must not set off alerts.
  if (isPause(error) || (error instanceof SpancastError && error.code === 'ABORTED')) return true;
  if (!signal?.aborted || signal.reason instanceof TimeoutError) return false;
  if (isRunFailure(signal.reason) && signal.reason.cause === error) return false;
  const { name, cause } = (error ?? {}) as Partial<Error>;
  // The `openai` client's abort has no name of its own, and its helpers wrap the error that stopped them.
  const byClient = error?.constructor?.name === 'APIUserAbortError' || cause instanceof AbortError;
  return error === signal.reason || name === 'AbortError' || byClient;
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      stop?.();
      resolve();
    }, ms);
    const stop =
      signal &&
      onAbort(signal, () => {
        clearTimeout(timer);
        reject(abortError(signal));
      });
  });
}

/** Stops waiting for `work` at an abort. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const stop = onAbort(signal, () => reject(abortError(signal)));
    work.then(resolve, reject).then(stop);
  });
}

/**
 * Whether code that catches a member's error must throw it again. A spent budget, an abort, a mistake in the set-up and
 * a wait for approval are fatal: `minSuccess`, a planner or a supervisor never works around one.
 */
export function isFatal(error: unknown): boolean {
  return currentScope().signal?.aborted === true || (error instanceof SpancastError && error.fatal);
}
