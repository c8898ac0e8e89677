// Lets recorded calls finish in their recorded order, so that whatever raced in the run ends as it did.
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';

/** How long a replay waits for the program's own code to reach a call that is due. It does so once. */
export const PATIENCE_MS = 1000;

interface Waiter {
  /** Infinity for a call that is not recorded: it comes after all that are. */
  readonly order: number;
  readonly patient: boolean;
  readonly go: () => void;
}

export class Turns {
  /** The places of the calls that the program has yet to make, in rising order. */
  readonly #due: Set<number>;
  /** The next one last. */
  readonly #waiting: Waiter[] = [];
  #scheduled = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(due: Iterable<number>) {
    this.#due = new Set(due);
  }

  /** Stops waiting for calls that have not been made, since the run has left its recording. */
  giveUp(): void {
    this.#due.clear();
    this.#schedule();
  }

  /** Resolves after the waiting calls of a lower order and, if `patient`, after those that are still to come. */
  wait(order: number, patient: boolean): Promise<void> {
    this.#due.delete(order);
    return new Promise((go) => {
      const at = this.#waiting.findLastIndex((other) => other.order > order);
      this.#waiting.splice(at + 1, 0, { order, patient, go });
      this.#schedule();
    });
  }

  // One call for each turn of the event loop, so that all that follows from it happens before the next.
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#release();
    });
  }

  #release(): void {
    clearTimeout(this.#timer);
    const next = this.#waiting.at(-1);
    if (!next) return;
    const [earliest = Number.POSITIVE_INFINITY] = this.#due;
    if (next.patient && earliest < next.order) {
      this.#timer = setTimeout(() => this.giveUp(), PATIENCE_MS);
      return;
    }
    this.#waiting.pop();
    next.go();
    this.#schedule();
  }
}
