// Keeps the store within its size, however briefly each of the processes that write to it lives.
import { statSync, writeFileSync } from 'node:fs';
import { reportFault } from '../../../sdk/src/internal.js';
import {
  append,
  folderOf,
  inBackground,
  isMissing,
  pruneSteps,
  type Seen,
  type Steps,
  tallyFile,
} from '../../../traces/src/internal.js';

/** The store is pruned to 90% of its limit each time that another 10% has been written. */
const PRUNE_SHARE = 0.1;
/** A process adds to the tally each time that it has written this much of the limit. */
const TALLY_SHARE = 0.001;
/** What one byte of the tally stands for. Appending needs no lock. */
const TALLY_UNIT = 1024;

export class SizeKeeper {
  /** Resolves once no pruning is under way. */
  pruning: Promise<void> | undefined;
  readonly #file: string;
  readonly #seen: Seen = new Map();
  #steps: Steps<void> | undefined;
  #untallied = 0;
  #isFirst = true;

  constructor(
    readonly dir: string,
    readonly maxBytes: number,
    readonly beforePruning: () => void,
  ) {
    this.#file = tallyFile(folderOf(dir));
  }

  wrote(bytes: number): void {
    this.#untallied += bytes;
    // The first write counts at once, since the process may be killed before it has written much.
    if (this.#isFirst || this.#untallied >= this.maxBytes * TALLY_SHARE) this.tally();
    this.#isFirst = false;
  }

  tally(): void {
    if (this.#untallied === 0) return;
    const units = Math.ceil(this.#untallied / TALLY_UNIT);
    this.#untallied = 0;
    this.#attempt(() => {
      // A store with no tally may be of any size.
      const unknown = this.#tallied() === undefined ? this.#due() : 0;
      append(this.#file, Buffer.alloc(unknown + units));
      if (this.#steps || (this.#tallied() ?? 0) < this.#due()) return;
      this.#steps = this.#prune();
      this.pruning = inBackground(this.#steps).catch((error) => this.#report(error));
    });
  }

  /** For a process that is exiting, and so has no background any more. */
  finish(): void {
    this.tally();
    this.#attempt(() => Array.from(this.#steps ?? []));
  }

  #due(): number {
    return Math.floor((this.maxBytes * PRUNE_SHARE) / TALLY_UNIT);
  }

  #tallied(): number | undefined {
    return statSync(this.#file, { throwIfNoEntry: false })?.size;
  }

  *#prune(): Steps<void> {
    try {
      // The caller of the write does not wait for any of this.
      yield;
      for (let before = this.#tallied() ?? 0; before >= this.#due(); before = this.#tallied() ?? 0) {
        this.beforePruning();
        yield* pruneSteps({ dir: this.dir, maxBytes: this.maxBytes * (1 - PRUNE_SHARE) }, this.#seen);
        // Only now, so that the next process takes over from one that was killed half way.
        writeFileSync(this.#file, Buffer.alloc(Math.max(0, (this.#tallied() ?? 0) - before)), { mode: 0o600 });
      }
    } finally {
      this.#steps = undefined;
    }
  }

  #attempt(work: () => unknown): void {
    try {
      work();
    } catch (error) {
      this.#report(error);
    }
  }

  #report(error: unknown): void {
    // A store that has been deleted needs no pruning.
    if (!isMissing(error)) reportFault(error, 'pruning the store');
  }
}
