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

interface Home {
  readonly store: BudgetStore;
  readonly expiresAt: number | undefined;
}

/** The books of one literal budget. They are in memory until a remote call needs them in a shared store. */
export class LiteralStore implements BudgetStore {
  readonly #memory = new MemoryStore();
  #moved: Promise<Home> | undefined;

  reserve(reservation: BudgetReservation): Answer<ReserveResult> {
    return this.#atHome(({ store, expiresAt }) => store.reserve(expiring(reservation, expiresAt)));
  }

  settle(reservation: BudgetReservation, cost: BudgetAmount): Answer<readonly BudgetBalance[]> {
    return this.#atHome(({ store, expiresAt }) => store.settle(expiring(reservation, expiresAt), cost));
  }

  read(account: BudgetAccount): Answer<BudgetBalance> {
    return this.#atHome(({ store, expiresAt }) => store.read({ ...account, expiresAt }));
  }

  mark(account: BudgetAccount, label: string): Answer<boolean> {
    return this.#atHome(({ store, expiresAt }) => store.mark({ ...account, expiresAt }, label));
  }

  /** Takes spending, open reservations and alerts along, once. Gives the time from which the account may go. */
  async moveTo(store: BudgetStore, key: string, expiresAt: number): Promise<number | undefined> {
    this.#moved ??= this.#copy(store, key, expiresAt).then(
      () => ({ store, expiresAt }),
      (error) => {
        // The books stay here, so that the run's own calls go on. What was copied can only count twice, never less.
        this.#moved = undefined;
        throw error;
      },
    );
    return (await this.#moved).expiresAt;
  }

  #atHome<T>(step: (home: Home) => Answer<T>): Answer<T> {
    return this.#moved?.then(step, () => this.#atHome(step)) ?? step({ store: this.#memory, expiresAt: undefined });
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

function expiring(reservation: BudgetReservation, expiresAt: number | undefined): BudgetReservation {
  if (expiresAt === undefined) return reservation;
  return { ...reservation, accounts: reservation.accounts.map((account) => ({ ...account, expiresAt })) };
}
