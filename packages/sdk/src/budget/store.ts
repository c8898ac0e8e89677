// Where budgets keep their books. Each method is one atomic step on whole numbers, so one Redis script can do it.

/** A store may answer at once or later. */
export type Answer<T> = T | Promise<T>;

/** Whole numbers, so that sums are exact. */
export interface BudgetAmount {
  readonly tokens: number;
  /** Billionths of a US dollar. */
  readonly nanoUsd: number;
}

/** The books of one budget for one tenant and period. An account that was never used holds zeros. */
export interface BudgetAccount {
  /** Any text, of any length: it holds a tenant's name. Its form stays the same across releases. */
  readonly key: string;
  /** A unit that is left out has no limit. The store keeps no limits, since they may change between calls. */
  readonly limit: Partial<BudgetAmount>;
  /** Epoch milliseconds from which the account may be forgotten. Without it, it is kept. */
  readonly expiresAt?: number | undefined;
}

export interface BudgetBalance {
  readonly spent: BudgetAmount;
  /** The sum of the open reservations, in all processes. */
  readonly reserved: BudgetAmount;
  /** The labels that `mark` has set, in any order. */
  readonly marks: readonly string[];
}

/** The most that one request can cost, held in several accounts while it is in flight. */
export interface BudgetReservation {
  /** Unique across processes. */
  readonly id: string;
  /** No key comes twice. */
  readonly accounts: readonly BudgetAccount[];
  readonly amount: BudgetAmount;
}

export type ReserveResult =
  | { readonly granted: true }
  /** The balances are those that the refusal was based on, in the order of the accounts. */
  | { readonly granted: false; readonly balances: readonly BudgetBalance[] };

/**
 * Where budgets keep their books. Each method is one atomic step.
 *
 * A store that outlives a process must end the reservations of one that died, such as by a lease that it renews while
 * the process lives. It counts those as spent in full, since the request may have been billed. If the process was only
 * cut off, its `settle` should still put the true cost in their place. A store need not announce changes: of the calls
 * in a process that wait on an account, the first asks again from time to time.
 *
 * A method that fails must do so in bounded time. When `reserve` fails, the call is refused. When `settle` fails, the
 * caller still gets the reply, and `onFault` is told.
 */
export interface BudgetStore {
  /** Holds the amount in every account if `spent + reserved + amount <= limit` in each, and else in none. */
  reserve(reservation: BudgetReservation): Answer<ReserveResult>;
  /**
   * Ends a reservation, and adds `cost` to what its accounts have spent, even past their limits. For one that is
   * already settled it changes nothing. Gives the new balances, in the order of the accounts.
   */
  settle(reservation: BudgetReservation, cost: BudgetAmount): Answer<readonly BudgetBalance[]>;
  read(account: BudgetAccount): Answer<BudgetBalance>;
  /** Sets a label on an account, and says whether it is new. That makes an alert fire once across processes. */
  mark(account: BudgetAccount, label: string): Answer<boolean>;
}

export const NOTHING: BudgetAmount = { tokens: 0, nanoUsd: 0 };
export const NANO_PER_USD = 1e9;
/** How long a reservation whose lease ran out can still be settled at its true cost. */
export const LAPSED_LIFE_MS: number = 7 * 86_400_000;

/** Whole and finite, so that it is written as plain digits. */
export function storable({ tokens, nanoUsd }: BudgetAmount): BudgetAmount {
  const whole = (amount: number): number => Math.min(Math.ceil(amount), Number.MAX_SAFE_INTEGER);
  return { tokens: whole(tokens), nanoUsd: whole(nanoUsd) };
}

/** Rounds up, but for the hair by which a sum of fractions can pass a whole number. */
export function toNanoUsd(usd: number): number {
  return Math.max(0, Math.ceil(usd * NANO_PER_USD - 1e-4));
}
