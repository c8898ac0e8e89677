import { abortError, onAbort } from '../scope/signals.js';

export interface Slots {
  /** Gives nothing when a slot was free, else a promise of one. */
  take(signal: AbortSignal | undefined): Promise<void> | undefined;
  give(): void;
}

interface Waiter {
  wake: (() => void) | undefined;
  next?: Waiter;
}

/** A semaphore that serves in order. An aborted waiter leaves at once, which the usual limiter libraries lack. */
export function slots(limit: () => number): Slots {
  let taken = 0;
  let first: Waiter | undefined;
  let last: Waiter | undefined;

  return {
    take(signal) {
      if (taken < limit() && !first) {
        taken += 1;
        return undefined;
      }
      return new Promise((resolve, reject) => {
        const waiter: Waiter = {
          wake: () => {
            stop?.();
            resolve();
          },
        };
        if (first && last) last.next = waiter;
        else first = waiter;
        last = waiter;
        const stop =
          signal &&
          onAbort(signal, () => {
            waiter.wake = undefined;
            reject(abortError(signal));
          });
      });
    },
    give() {
      taken -= 1;
      while (first && taken < limit()) {
        const { wake, next } = first;
        first = next;
        if (!wake) continue;
        taken += 1;
        wake();
      }
      if (!first) last = undefined;
    },
  };
}
