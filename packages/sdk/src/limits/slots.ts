import type { Scope } from '../scope/scope.js';
import { abortError, onAbort } from '../scope/signals.js';

/** Whose turn it is, and how much of their share it uses. */
export interface Share {
  readonly tenant: string | undefined;
  readonly cost: number;
}

export interface Slots {
  /** Gives nothing when a slot was free, else a promise of one. */
  take(signal: AbortSignal | undefined, share: Share): Promise<void> | undefined;
  give(): void;
  readonly waiting: number;
}

interface Waiter {
  wake: (() => void) | undefined;
  readonly cost: number;
  next?: Waiter;
}

/** One tenant's waiters. `due` is when the first has its turn, on a clock that counts cost. */
interface Line {
  first: Waiter;
  last: Waiter;
  due: number;
}

/**
 * A semaphore that gives tenants equal shares, and serves each one's waiters in order. An aborted waiter leaves at once,
 * which the usual limiter libraries lack.
 */
export function slots(limit: () => number): Slots {
  const lines = new Map<Share['tenant'], Line>();
  let [taken, waiting, clock] = [0, 0, 0];

  function join(tenant: Share['tenant'], waiter: Waiter): void {
    const line = lines.get(tenant);
    if (line) line.last = line.last.next = waiter;
    else lines.set(tenant, { first: waiter, last: waiter, due: clock + waiter.cost });
    waiting += 1;
  }

  function nextWaiter(): Waiter {
    let soonest: [Share['tenant'], Line] | undefined;
    for (const entry of lines) if (!soonest || entry[1].due < soonest[1].due) soonest = entry;
    const [tenant, line] = soonest as [Share['tenant'], Line];
    const { first } = line;
    if (first.wake) clock = line.due;
    if (first.next) Object.assign(line, { first: first.next, due: clock + first.next.cost });
    else lines.delete(tenant);
    return first;
  }

  return {
    get waiting() {
      return waiting;
    },
    take(signal, { tenant, cost }) {
      if (taken < limit() && lines.size === 0) {
        taken += 1;
        return undefined;
      }
      return new Promise((resolve, reject) => {
        const leave = (settle: () => void): void => {
          waiter.wake = undefined;
          waiting -= 1;
          settle();
        };
        const waiter: Waiter = {
          cost,
          wake: () => {
            stop?.();
            leave(resolve);
          },
        };
        join(tenant, waiter);
        const stop = signal && onAbort(signal, () => leave(() => reject(abortError(signal))));
      });
    },
    give() {
      taken -= 1;
      while (lines.size > 0 && taken < limit()) {
        const { wake } = nextWaiter();
        if (!wake) continue;
        taken += 1;
        wake();
      }
    },
  };
}

/** Does `work` while it holds a slot of each of `limits`. `watch` is given the wait for them. */
export async function withSlots<T>(
  limits: readonly Slots[],
  { signal, tenant }: Pick<Scope, 'signal' | 'tenant'>,
  work: () => Promise<T>,
  watch = (wait: Promise<void>): Promise<void> => wait,
): Promise<T> {
  let held = 0;
  async function takeAll(): Promise<void> {
    // Innermost first, always, so that two calls never wait for each other's slots.
    for (; held < limits.length; held++) await limits[held]?.take(signal, { tenant, cost: 1 });
  }
  try {
    await watch(takeAll());
    return await work();
  } finally {
    for (const limit of limits.slice(0, held)) limit.give();
  }
}
