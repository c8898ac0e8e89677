// Budgets on disk, in {dir}/budgets-v1: steps in batches, and the leases of this process.
import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { SpancastError } from '../errors/errors.js';
import { expectText } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import { shared } from '../scope/shared.js';
import { entryOf } from '../values/collections.js';
import { BudgetStoreError } from './errors.js';
import { type Hold, type Holder, Ledger, type Step } from './folder-ledger.js';
import { FolderLog } from './folder-log.js';
import {
  type BudgetAccount,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  type BudgetStore,
  type ReserveResult,
  storable,
} from './store.js';

const FOLDER = 'budgets-v1';
/** How long a reservation outlives a process whose end cannot be seen, as in another container. */
const LEASE_MS = 30_000;

/** Steps that wait for the write before them, and then share one. */
interface Batch {
  readonly steps: Step[];
  readonly done: Promise<{ results: unknown[]; ledger: Ledger }>;
}

function thisProcess(): Holder {
  try {
    // Containers can share a host name and a folder, and still number their processes apart.
    return { host: `${hostname()} ${readlinkSync('/proc/self/ns/pid')}`, pid: process.pid };
  } catch {
    return { host: hostname(), pid: process.pid };
  }
}

function hasEnded(pid: number): boolean {
  try {
    // Signal 0 only asks.
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

class FolderStore implements BudgetStore {
  /** A worker may be on another machine. */
  readonly isLocal = true;
  readonly #log: FolderLog<Step, Ledger>;
  readonly #self = thisProcess();
  /** The reservations of this process, until their settlement is on the disk. */
  readonly #open = new Set<string>();
  /** Settlements that could not be written. They go with the next batch. */
  #owed: Step[] = [];
  #next: Batch | undefined;
  #idle: Promise<unknown> = Promise.resolve();
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(private readonly folder: string) {
    this.#log = new FolderLog(folder, (snapshot) => new Ledger(snapshot));
  }

  async reserve({ id, accounts, amount }: BudgetReservation): Promise<ReserveResult> {
    const step: Step = { op: 'reserve', id, accounts, amount: storable(amount), by: this.#self, at: Date.now() };
    const result = await this.#write<ReserveResult>(step);
    if (result.granted) {
      this.#open.add(id);
      this.#heartbeat ??= setInterval(() => this.#renew(), LEASE_MS / 4).unref();
    }
    return result;
  }

  settle({ id, accounts }: BudgetReservation, cost: BudgetAmount): Promise<BudgetBalance[]> {
    return this.#write({ op: 'settle', id, keys: accounts.map(({ key }) => key), cost: storable(cost) });
  }

  async read({ key }: BudgetAccount): Promise<BudgetBalance> {
    return (await this.#batch().done).ledger.balanceOf(key);
  }

  mark(account: BudgetAccount, label: string): Promise<boolean> {
    return this.#write({ op: 'mark', account, label });
  }

  #renew(): void {
    if (this.#open.size === 0) {
      clearInterval(this.#heartbeat);
      this.#heartbeat = undefined;
    }
    // A failure is for the calls to report: they meet it too.
    for (const id of this.#open) this.#write({ op: 'renew', id, at: Date.now() }).catch(() => {});
  }

  async #write<T>(step: Step): Promise<T> {
    const { steps, done } = this.#batch();
    const index = steps.push(step) - 1;
    return (await done).results[index] as T;
  }

  #batch(): Batch {
    if (!this.#next) {
      const steps: Step[] = [];
      this.#next = { steps, done: this.#idle.then(() => this.#commit(steps)) };
      this.#idle = this.#next.done.catch(() => {});
    }
    return this.#next;
  }

  async #commit(steps: readonly Step[]): Batch['done'] {
    this.#next = undefined;
    const settlements = [...this.#owed, ...steps.filter(({ op }) => op === 'settle')];
    try {
      const ledger = await this.#log.read();
      const lapses = ledger.openHolds.filter((hold) => this.#isAbandoned(hold));
      const before = [...this.#owed, ...lapses.map(({ id }): Step => ({ op: 'lapse', id }))];
      if (before.length + steps.length === 0) return { results: [], ledger };
      const { results, state } = await this.#log.append([...before, ...steps]);
      this.#owed = [];
      for (const step of settlements) if (step.op === 'settle') this.#open.delete(step.id);
      return { results: results.slice(before.length), ledger: state };
    } catch (cause) {
      this.#owed = settlements;
      await this.#log.close();
      if (cause instanceof SpancastError) throw cause;
      throw new BudgetStoreError(
        `The budgets in ${this.folder} could not be read or written. ` +
          'Give folderBudgets() a folder on a local disk that this process may write to, with some free space.',
        { cause, detail: messageOf(cause) },
      );
    }
  }

  #isAbandoned({ id, by, at }: Hold): boolean {
    if (this.#open.has(id)) return false;
    // Either way round, so that a clock that was set back keeps no reservation for ever.
    return Math.abs(Date.now() - at) > LEASE_MS || (by.host === this.#self.host && hasEnded(by.pid));
  }
}

const stores = shared('folder budget stores', () => new Map<string, BudgetStore>());

/**
 * Keeps budgets in files under `{dir}/budgets-v1`, so that spending outlives a restart. `dir` defaults to
 * `SPANCAST_DIR`, else `.spancast`. Every call with one folder gives the same store.
 *
 * - All processes of one machine that name the folder share its budgets. It must be on a local disk, which a deploy
 *   keeps. Several machines, and remote calls, need `redisBudgets`.
 * - A reservation is on the disk before its request is sent. There is no lock, so a process may be killed at any time.
 *   What it had reserved then counts as spent in full, since the provider may have billed it: at once, or after 30
 *   seconds where its end cannot be seen, as from another container. If it was only paused, its true cost stands.
 * - Periods that are over are removed. To start every budget from 0, remove `budgets-v1`.
 */
export function folderBudgets(dir?: string): BudgetStore {
  expectText('folderBudgets()', 'the folder', dir);
  const folder = resolve(dir ?? (process.env.SPANCAST_DIR || '.spancast'), FOLDER);
  return entryOf(stores, folder, () => new FolderStore(folder));
}
