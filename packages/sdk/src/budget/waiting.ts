// Calls that wait for room in an account, first come first served. Only the first of a queue asks the store again.
import { shared } from '../scope/shared.js';
import { abortError, onAbort } from '../scope/signals.js';
import { entryOf } from '../values/collections.js';
import type { BudgetStore } from './store.js';
import type { Line } from './terms.js';

/** How often the first call asks, for room that another process or a new period has made. */
const POLL_MS = 50;

const queues = shared('budget queues', () => new WeakMap<BudgetStore, Map<string, Set<Place>>>());

function queueOf({ terms, account }: Line): Set<Place> | undefined {
  return queues.get(terms.store)?.get(account.key);
}

export function hasQueue(line: Line): boolean {
  return queueOf(line) !== undefined;
}

/** Lets the first call that waits on this account try again. */
export function wakeFirst(line: Line): void {
  queueOf(line)?.values().next().value?.wake();
}

/** One call's place in one queue. It holds no reservation, so waiting calls cannot block one another in a circle. */
export class Place {
  readonly #queue: Set<Place>;
  #resume: (() => void) | undefined;
  #woken = false;

  constructor(readonly line: Line) {
    const { terms, account } = line;
    const ofStore = entryOf(queues, terms.store, () => new Map());
    this.#queue = entryOf(ofStore, account.key, () => new Set()).add(this);
    // Room may have come between the store's refusal and now.
    this.#woken = this.#isFirst;
  }

  get #isFirst(): boolean {
    return this.#queue.values().next().value === this;
  }

  isFor({ terms, account }: Line): boolean {
    return terms.store === this.line.terms.store && account.key === this.line.account.key;
  }

  wake(): void {
    if (this.#resume) this.#resume();
    else this.#woken = true;
  }

  /** Resolves when it is worth asking the store again. */
  async turn(signal: AbortSignal | undefined): Promise<void> {
    if (!this.#woken) {
      let timer: NodeJS.Timeout | undefined;
      let stop: (() => void) | undefined;
      await new Promise<void>((resolve) => {
        this.#resume = resolve;
        if (this.#isFirst) timer = setTimeout(resolve, POLL_MS);
        stop = signal && onAbort(signal, resolve);
      });
      this.#resume = undefined;
      clearTimeout(timer);
      stop?.();
    }
    this.#woken = false;
    if (signal?.aborted) throw abortError(signal);
  }

  leave(): void {
    const wasFirst = this.#isFirst;
    this.#queue.delete(this);
    if (this.#queue.size === 0) queues.get(this.line.terms.store)?.delete(this.line.account.key);
    else if (wasFirst) wakeFirst(this.line);
  }
}
