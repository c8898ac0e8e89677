import { expectKnown, expectNumber } from '../../core/expect.js';
import { shared } from '../../core/shared.js';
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
  /** Accounts kept at once: one for each budget, tenant and current period. Default 1,000,000. */
  maxAccounts?: number;
}

interface Books {
  tokens: number;
  nanoUsd: number;
  heldTokens: number;
  heldNanoUsd: number;
  marks: readonly string[];
}

const EMPTY: Readonly<Books> = { tokens: 0, nanoUsd: 0, heldTokens: 0, heldNanoUsd: 0, marks: [] };
const GRANTED: ReserveResult = { granted: true };

function toBalance({ tokens, nanoUsd, heldTokens, heldNanoUsd, marks }: Readonly<Books>): BudgetBalance {
  return { spent: { tokens, nanoUsd }, reserved: { tokens: heldTokens, nanoUsd: heldNanoUsd }, marks };
}

function fits(books: Readonly<Books>, { limit }: BudgetAccount, amount: BudgetAmount): boolean {
  return (
    books.tokens + books.heldTokens + amount.tokens <= (limit.tokens ?? Infinity) &&
    books.nanoUsd + books.heldNanoUsd + amount.nanoUsd <= (limit.nanoUsd ?? Infinity)
  );
}

export class MemoryStore implements BudgetStore {
  /** Read across the two builds, where `instanceof` would fail. */
  readonly inMemory = true;
  // Grouped by expiry, so that a period that is over goes in one step, with no timer.
  readonly #periods = new Map<number, Map<string, Books>>();
  readonly #open = new Map<string, { reservation: BudgetReservation; books: Books[] }>();
  readonly #maxAccounts: number;

  constructor(maxAccounts = 1_000_000) {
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
    for (const one of books) {
      one.heldTokens += amount.tokens;
      one.heldNanoUsd += amount.nanoUsd;
    }
    this.#open.set(id, { reservation, books });
    return GRANTED;
  }

  settle({ id, accounts, amount }: BudgetReservation, cost: BudgetAmount): BudgetBalance[] {
    const open = this.#open.get(id);
    if (!open) return accounts.map((account) => this.read(account));
    this.#open.delete(id);
    return open.books.map((books) => {
      books.heldTokens -= amount.tokens;
      books.heldNanoUsd -= amount.nanoUsd;
      books.tokens += cost.tokens;
      books.nanoUsd += cost.nanoUsd;
      return toBalance(books);
    });
  }

  read(account: BudgetAccount): BudgetBalance {
    return toBalance(this.#find(account) ?? EMPTY);
  }

  mark(account: BudgetAccount, label: string): boolean {
    const books = this.#find(account) ?? this.#create(account);
    if (books.marks.includes(label)) return false;
    books.marks = [...books.marks, label];
    return true;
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
    const period = this.#periods.get(expiresAt) ?? new Map<string, Books>();
    this.#periods.set(expiresAt, period.set(key, books));
    return books;
  }
}

/** The store of every `Budget` that is given none, so that one made for each request still limits them all. */
export const defaultStore: MemoryStore = shared('budget store', () => new MemoryStore());

/** A store for one process, apart from the default one. It forgets a period once that is over, and nothing before. */
export function memoryBudgets(options: MemoryBudgetsOptions = {}): BudgetStore {
  const owner = 'memoryBudgets()';
  expectKnown(owner, options, ['maxAccounts']);
  expectNumber(owner, 'maxAccounts', options.maxAccounts, { min: 1, max: 16_000_000, whole: true });
  return new MemoryStore(options.maxAccounts);
}
