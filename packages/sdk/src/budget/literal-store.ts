import { randomUUID } from 'node:crypto';
import type { Notebook, Spending } from '../model/feature.js';
import { MemoryStore } from './memory-store.js';
import {
  type Answer,
  type BudgetAccount,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  type BudgetStore,
  NOTHING,
  type ReserveResult,
} from './store.js';

interface Home {
  readonly store: BudgetStore;
  readonly expiresAt: number;
}

const accountOf = ({ accounts }: BudgetReservation): BudgetAccount => accounts[0] as BudgetAccount;

/** The books of one literal budget. They are in memory until a remote call needs them in a shared store. */
export class LiteralStore implements BudgetStore {
  readonly #memory = new MemoryStore();
  #moved: Promise<Home> | undefined;
  #isOpen = false;
  /** Where an earlier attempt of the run had moved it. */
  #former: Spending['moved'];

  constructor(private readonly notebook?: Notebook) {}

  async reserve(reservation: BudgetReservation): Promise<ReserveResult> {
    const account = accountOf(reservation);
    const result = await this.#atHome(account, (store, own) => store.reserve({ ...reservation, accounts: [own] }));
    // Before the request leaves, so that a crash cannot make it free.
    if (result.granted) await this.note(account);
    return result;
  }

  async settle(reservation: BudgetReservation, cost: BudgetAmount): Promise<readonly BudgetBalance[]> {
    const account = accountOf(reservation);
    const balances = await this.#atHome(account, (store, own) =>
      store.settle({ ...reservation, accounts: [own] }, cost),
    );
    await this.note(account);
    return balances;
  }

  read(account: BudgetAccount): Promise<BudgetBalance> {
    return this.#atHome(account, (store, own) => store.read(own));
  }

  async mark(account: BudgetAccount, label: string): Promise<boolean> {
    const isNew = await this.#atHome(account, (store, own) => store.mark(own, label));
    if (isNew) await this.note(account);
    return isNew;
  }

  /** Notes where the budget stands now. Workers spend from one that has moved, without this process hearing of it. */
  async note(account: BudgetAccount): Promise<void> {
    if (!this.notebook) return;
    const spending = await this.#atHome(account, async (store, own): Promise<Spending> => {
      const balance = await store.read(own);
      const total = totalOf(balance);
      const moved = store === this.#memory ? this.#former : { key: account.key, ...total };
      return { ...total, marks: balance.marks, ...(moved && { moved }) };
    });
    await this.notebook.note(spending);
  }

  /** Takes spending, open reservations and alerts along, once. Gives the time from which the account may go. */
  async moveTo(store: BudgetStore, key: string, expiresAt: number): Promise<number> {
    const isFirst = !this.#moved;
    this.#moved ??= this.#copy(store, key, expiresAt).then(
      () => ({ store, expiresAt }),
      (error) => {
        // The books stay here, so that the run's own calls go on. What was copied can only count twice, never less.
        this.#moved = undefined;
        throw error;
      },
    );
    const home = await this.#moved;
    // Before a worker spends from it, so that a resume knows where to look if this process dies.
    if (isFirst) await this.note({ key, limit: {} });
    return home.expiresAt;
  }

  /** At first use, since a run's own budget is made before its recording is read. */
  #open(key: string): void {
    const earlier = this.#isOpen ? undefined : this.notebook?.earlier();
    this.#isOpen = true;
    if (!earlier) return;
    this.#former = earlier.moved;
    const account = { key, limit: {} };
    const amount = { tokens: earlier.tokens, nanoUsd: earlier.nanoUsd };
    const past = { id: randomUUID(), accounts: [account], amount };
    this.#memory.reserve(past);
    this.#memory.settle(past, amount);
    for (const label of earlier.marks) this.#memory.mark(account, label);
  }

  async #atHome<T>(
    account: BudgetAccount,
    step: (store: BudgetStore, account: BudgetAccount) => Answer<T>,
  ): Promise<T> {
    this.#open(account.key);
    const there = ({ store, expiresAt }: Home): Answer<T> => step(store, { ...account, expiresAt });
    return this.#moved?.then(there, () => this.#atHome(account, step)) ?? step(this.#memory, account);
  }

  /** What workers went on to spend after an earlier attempt's last note. */
  async #unheard(store: BudgetStore): Promise<BudgetAmount> {
    const noted = this.#former;
    if (!noted) return NOTHING;
    const { tokens, nanoUsd } = totalOf(await store.read({ key: noted.key, limit: {} }));
    return { tokens: Math.max(0, tokens - noted.tokens), nanoUsd: Math.max(0, nanoUsd - noted.nanoUsd) };
  }

  async #copy(store: BudgetStore, key: string, expiresAt: number): Promise<void> {
    this.#open(key);
    const { spent: known, marks } = this.#memory.read({ key, limit: {} });
    const open = this.#memory.openReservations;
    const unheard = await this.#unheard(store);
    const spent = { tokens: known.tokens + unheard.tokens, nanoUsd: known.nanoUsd + unheard.nanoUsd };
    const account = { key, limit: {}, expiresAt };
    const past = { id: randomUUID(), accounts: [account], amount: spent };
    await store.reserve(past);
    await store.settle(past, spent);
    await Promise.all([
      ...open.map((reservation) => store.reserve({ ...reservation, accounts: [account] })),
      ...marks.map((label) => store.mark(account, label)),
    ]);
  }
}

function totalOf({ spent, reserved }: BudgetBalance): BudgetAmount {
  return { tokens: spent.tokens + reserved.tokens, nanoUsd: spent.nanoUsd + reserved.nanoUsd };
}
