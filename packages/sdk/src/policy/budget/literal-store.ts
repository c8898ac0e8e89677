import { nextId } from './ids.js';
import { MemoryStore } from './memory-store.js';
import type {
  Answer,
  BudgetAccount,
  BudgetAmount,
  BudgetBalance,
  BudgetReservation,
  BudgetStore,
  ReserveResult,
} from './store.js';

/** The books of one literal budget. They are in memory until a remote call needs them in a shared store. */
export class LiteralStore implements BudgetStore {
  readonly #memory = new MemoryStore();
  #moved: Promise<{ store: BudgetStore; expiresAt: number }> | undefined;

  reserve(reservation: BudgetReservation): Answer<ReserveResult> {
    if (!this.#moved) return this.#memory.reserve(reservation);
    return this.#moved.then(({ store, expiresAt }) => store.reserve(expiring(reservation, expiresAt)));
  }

  settle(reservation: BudgetReservation, cost: BudgetAmount): Answer<readonly BudgetBalance[]> {
    if (!this.#moved) return this.#memory.settle(reservation, cost);
    return this.#moved.then(({ store, expiresAt }) => store.settle(expiring(reservation, expiresAt), cost));
  }

  read(account: BudgetAccount): Answer<BudgetBalance> {
    if (!this.#moved) return this.#memory.read(account);
    return this.#moved.then(({ store, expiresAt }) => store.read({ ...account, expiresAt }));
  }

  mark(account: BudgetAccount, label: string): Answer<boolean> {
    if (!this.#moved) return this.#memory.mark(account, label);
    return this.#moved.then(({ store, expiresAt }) => store.mark({ ...account, expiresAt }, label));
  }

  /** Takes spending, open reservations and alerts along, once. Gives the time from which the account may go. */
  async moveTo(store: BudgetStore, key: string, expiresAt: number): Promise<number> {
    this.#moved ??= this.#copy(store, key, expiresAt).then(() => ({ store, expiresAt }));
    return (await this.#moved).expiresAt;
  }

  async #copy(store: BudgetStore, key: string, expiresAt: number): Promise<void> {
    const { spent, marks } = this.#memory.read({ key, limit: {} });
    const open = this.#memory.openReservations;
    const account = { key, limit: {}, expiresAt };
    const past = { id: nextId(), accounts: [account], amount: spent };
    await store.reserve(past);
    await store.settle(past, spent);
    await Promise.all([
      ...open.map((reservation) => store.reserve({ ...reservation, accounts: [account] })),
      ...marks.map((label) => store.mark(account, label)),
    ]);
  }
}

function expiring(reservation: BudgetReservation, expiresAt: number): BudgetReservation {
  return { ...reservation, accounts: reservation.accounts.map((account) => ({ ...account, expiresAt })) };
}
