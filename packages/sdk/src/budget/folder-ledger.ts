// What the steps in a folder's log add up to. The steps and the snapshot are a stored format, version 1.
import { addHeld, addMark, addSpent, type Books, EMPTY, fits, toBalance } from './books.js';
import type { LogState } from './folder-log.js';
import {
  type BudgetAccount,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  LAPSED_LIFE_MS,
  type ReserveResult,
} from './store.js';

/** A process. Its `pid` means something only to those on the same `host`. */
export interface Holder {
  readonly host: string;
  readonly pid: number;
}

/** `at` is the writer's clock, in epoch milliseconds. */
export type Step =
  | ({ readonly op: 'reserve'; readonly by: Holder; readonly at: number } & BudgetReservation)
  | { readonly op: 'settle'; readonly id: string; readonly keys: readonly string[]; readonly cost: BudgetAmount }
  | { readonly op: 'mark'; readonly account: BudgetAccount; readonly label: string }
  | { readonly op: 'renew'; readonly id: string; readonly at: number }
  | { readonly op: 'lapse'; readonly id: string };

interface Account extends Books {
  readonly key: string;
  readonly expiresAt: number | undefined;
}

export interface Hold {
  readonly id: string;
  readonly keys: readonly string[];
  readonly amount: BudgetAmount;
  readonly by: Holder;
  /** When its process last gave a sign of life. */
  readonly at: number;
}

interface Snapshot {
  readonly accounts: readonly Account[];
  readonly open: readonly Hold[];
  readonly lapsed: readonly Hold[];
}

export class Ledger implements LogState<Step> {
  readonly #accounts = new Map<string, Account>();
  readonly #open = new Map<string, Hold>();
  /** Counted as spent in full. They are kept in case the process was only silent, and comes back with the true cost. */
  readonly #lapsed = new Map<string, Hold>();
  #firstExpiry = Infinity;

  constructor(snapshot: unknown = { accounts: [], open: [], lapsed: [] }) {
    const { accounts, open, lapsed } = snapshot as Snapshot;
    for (const account of accounts) this.#add(account);
    for (const hold of open) this.#open.set(hold.id, hold);
    for (const hold of lapsed) this.#lapsed.set(hold.id, hold);
  }

  get hasExpired(): boolean {
    return this.#firstExpiry <= Date.now();
  }

  get openHolds(): Hold[] {
    return [...this.#open.values()];
  }

  balanceOf(key: string): BudgetBalance {
    return toBalance(this.#accounts.get(key) ?? EMPTY);
  }

  apply(step: Step): unknown {
    switch (step.op) {
      case 'reserve':
        return this.#reserve(step);
      case 'settle':
        for (const books of this.#booksOf(this.#take(step.id))) addSpent(books, step.cost);
        return step.keys.map((key) => this.balanceOf(key));
      case 'mark':
        return addMark(this.#accountFor(step.account), step.label);
      case 'renew': {
        const hold = this.#take(step.id);
        return hold && this.#hold({ ...hold, at: step.at });
      }
      case 'lapse': {
        const hold = this.#take(step.id);
        return hold && this.#lapse(hold);
      }
    }
  }

  snapshot(): Snapshot {
    const now = Date.now();
    const accounts = [...this.#accounts.values()].filter(({ expiresAt = Infinity }) => expiresAt > now);
    const kept = new Set(accounts.map(({ key }) => key));
    const inKept = (holds: Hold[]): Hold[] =>
      holds
        .map((hold) => ({ ...hold, keys: hold.keys.filter((key) => kept.has(key)) }))
        .filter(({ keys }) => keys.length > 0);
    const lapsed = [...this.#lapsed.values()].filter(({ at }) => at + LAPSED_LIFE_MS > now);
    return { accounts, open: inKept(this.openHolds), lapsed: inKept(lapsed) };
  }

  #reserve({ id, accounts, amount, by, at }: Step & { op: 'reserve' }): ReserveResult {
    if (this.#open.has(id) || this.#lapsed.has(id)) return { granted: true };
    if (!accounts.every((account) => fits(this.#accounts.get(account.key) ?? EMPTY, account, amount))) {
      return { granted: false, balances: accounts.map(({ key }) => this.balanceOf(key)) };
    }
    this.#hold({ id, keys: accounts.map((account) => this.#accountFor(account).key), amount, by, at });
    return { granted: true };
  }

  #hold(hold: Hold): void {
    this.#open.set(hold.id, hold);
    for (const books of this.#booksOf(hold)) addHeld(books, hold.amount);
  }

  #lapse(hold: Hold): void {
    this.#lapsed.set(hold.id, hold);
    for (const books of this.#booksOf(hold)) addSpent(books, hold.amount);
  }

  /** Takes a reservation out of the books, open or lapsed. One that is settled gives undefined. */
  #take(id: string): Hold | undefined {
    const hold = this.#open.get(id) ?? this.#lapsed.get(id);
    if (!hold) return undefined;
    const add = this.#open.delete(id) ? addHeld : addSpent;
    this.#lapsed.delete(id);
    for (const books of this.#booksOf(hold)) add(books, hold.amount, -1);
    return hold;
  }

  #booksOf(hold: Hold | undefined): Books[] {
    return hold?.keys.map((key) => this.#accounts.get(key) as Books) ?? [];
  }

  #accountFor({ key, expiresAt }: BudgetAccount): Account {
    return this.#accounts.get(key) ?? this.#add({ key, expiresAt, ...EMPTY });
  }

  #add(account: Account): Account {
    this.#accounts.set(account.key, account);
    this.#firstExpiry = Math.min(this.#firstExpiry, account.expiresAt ?? Infinity);
    return account;
  }
}
