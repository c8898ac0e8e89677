import { expectKnown, expectNumber } from '../errors/expect.js';
import { shared } from '../scope/shared.js';
import { entryOf } from '../values/collections.js';
import { addHeld, addMark, addSpent, type Books, EMPTY, fits, toBalance } from './books.js';
import { BudgetStoreError } from './errors.js';
import type {
  BudgetAccount,
  BudgetAmount,
  BudgetBalance,
  BudgetReservation,
  BudgetStore,
  ReserveResult,
} from './store.js';

export interface MemoryBudgetsOptions {
  /**
   * Accounts kept at once: one for each budget, tenant and period. Default 1,000,000, and at most 16,000,000. Past it a
   * new one is refused with `BudgetStoreError`, since evicting one would hand its tenant a fresh budget. An account is
   * dropped 15 minutes after its period.
   */
  maxAccounts?: number;
}

const MAX_ACCOUNTS = 1_000_000;

export class MemoryStore implements BudgetStore {
  /** A worker cannot reach it. This is read across the two builds, where `instanceof` would fail. */
  readonly isLocal = true;
  // Grouped by expiry, so that a period that is over goes in one step, with no timer.
  readonly #periods = new Map<number, Map<string, Books>>();
  readonly #open = new Map<string, { reservation: BudgetReservation; books: Books[] }>();
  readonly #maxAccounts: number;

  constructor(maxAccounts: number = MAX_ACCOUNTS) {
    this.#maxAccounts = maxAccounts;
  }

  get openReservations(): BudgetReservation[] {
    return [...this.#open.values()].map(({ reservation }) => reservation);
  }

  reserve(reservation: BudgetReservation): ReserveResult {
    const { id, accounts, amount } = reservation;
    if (!accounts.every((account) => fits(this.#find(account) ?? EMPTY, account, amount))) {
      return { granted: false, balances: accounts.map((account) => this.read(account)) };
    }
    const books = accounts.map((account) => this.#find(account) ?? this.#create(account));
    for (const one of books) addHeld(one, amount);
    this.#open.set(id, { reservation, books });
    return { granted: true };
  }

  settle({ id, accounts, amount }: BudgetReservation, cost: BudgetAmount): BudgetBalance[] {
    const open = this.#open.get(id);
    if (!open) return accounts.map((account) => this.read(account));
    this.#open.delete(id);
    return open.books.map((books) => {
      addHeld(books, amount, -1);
      addSpent(books, cost);
      return toBalance(books);
    });
  }

  read(account: BudgetAccount): BudgetBalance {
    return toBalance(this.#find(account) ?? EMPTY);
  }

  mark(account: BudgetAccount, label: string): boolean {
    return addMark(this.#find(account) ?? this.#create(account), label);
  }

  clear(): void {
    this.#periods.clear();
    this.#open.clear();
  }

  #find({ key, expiresAt = Infinity }: BudgetAccount): Books | undefined {
    return this.#periods.get(expiresAt)?.get(key);
  }

  #create({ key, expiresAt = Infinity }: BudgetAccount): Books {
    const now = Date.now();
    let size = 0;
    for (const [end, accounts] of this.#periods) {
      if (end <= now) this.#periods.delete(end);
      else size += accounts.size;
    }
    // Evicting an account would hand its tenant a fresh budget.
    if (size >= this.#maxAccounts) {
      throw new BudgetStoreError(
        `The in-memory budget store is full, with ${size} accounts, so a call of a new tenant or budget was refused. ` +
          'Give the budgets that fill it a period, a store of memoryBudgets({ maxAccounts }), or redisBudgets().',
      );
    }
    const books = { ...EMPTY };
    entryOf(this.#periods, expiresAt, () => new Map()).set(key, books);
    return books;
  }
}

/** The store of every `Budget` that is given none, so that one made for each request still limits them all. */
export const defaultStore: MemoryStore = shared('budget store', () => new MemoryStore());

/**
 * A new store in this process. Each call gives another, apart from the default one too, so make it once. A restart
 * forgets what was spent.
 */
export function memoryBudgets(options: MemoryBudgetsOptions = {}): BudgetStore {
  const owner = 'memoryBudgets()';
  expectKnown(owner, options, ['maxAccounts']);
  expectNumber(owner, 'maxAccounts', options.maxAccounts, { min: 1, max: 16_000_000, whole: true });
  return new MemoryStore(options.maxAccounts);
}
