// Holds an amount in all the accounts of a call or in none, and ends that hold.

import { randomUUID } from 'node:crypto';
import { SpancastError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { shared } from '../scope/shared.js';
import type { OpenSpan } from '../telemetry/span.js';
import { entryOf, groupBy } from '../values/collections.js';
import { alertOnBalance, quietly } from './alerts.js';
import { BudgetStoreError } from './errors.js';
import type { BudgetUnit } from './options.js';
import {
  type BudgetAccount,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  type BudgetStore,
  NOTHING,
} from './store.js';
import { FIELD, type Line, UNITS } from './terms.js';
import { wakeFirst } from './waiting.js';

type Lines = readonly [Line, ...Line[]];

/** What one store holds for a call. */
export interface Hold {
  readonly store: BudgetStore;
  /** Of the first of its budgets. */
  readonly name: string;
  /** For each account of the reservation, the budgets that count in it: all those with its name. */
  readonly lines: readonly (readonly Line[])[];
  readonly reservation: BudgetReservation;
}

/** Where a budget stands against one of its limits. */
export interface Room {
  readonly line: Line;
  readonly balance: BudgetBalance;
  readonly unit: BudgetUnit;
  /** The limit less what is spent. */
  readonly unspent: number;
  /** The same, less what the calls in flight hold. */
  readonly free: number;
}

export function roomsOf(line: Line, balance: BudgetBalance): Room[] {
  return UNITS.flatMap((unit) => {
    const limit = line.account.limit[FIELD[unit]];
    if (limit === undefined) return [];
    const unspent = limit - balance.spent[FIELD[unit]];
    return { line, balance, unit, unspent, free: unspent - balance.reserved[FIELD[unit]] };
  });
}

const ranks = shared('budget store ranks', () => ({ next: 0, byStore: new WeakMap<BudgetStore, number>() }));

/** All calls ask the stores in one order. Otherwise two could each take the room that the other lacks, for ever. */
function rankOf({ terms: { store } }: Line): number {
  return entryOf(ranks.byStore, store, () => ranks.next++);
}

/** The account of budgets with one name, under the lowest of their limits less `keepFree`. */
function accountOf(lines: Lines, keepFree: BudgetAmount): BudgetAccount {
  const lowest = (field: keyof BudgetAmount): number | undefined => {
    const limit = Math.min(...lines.map(({ account }) => account.limit[field] ?? Infinity));
    return limit === Infinity ? undefined : Math.max(0, limit - keepFree[field]);
  };
  return { ...lines[0].account, limit: { tokens: lowest('tokens'), nanoUsd: lowest('nanoUsd') } };
}

/** Ends the holds at the real cost. With a span, it raises the alerts that this brings. It never fails. */
export async function settle(holds: readonly Hold[], cost: BudgetAmount, span?: OpenSpan): Promise<void> {
  const end = async ({ store, lines, reservation }: Hold): Promise<void> => {
    const balances = await store.settle(reservation, cost);
    for (const line of lines.flat()) wakeFirst(line);
    if (span) await Promise.all(lines.map((one, at) => alertOnBalance(one, balances[at] as BudgetBalance, span)));
  };
  await Promise.all(holds.map((one) => quietly(() => end(one))));
}

/** Nothing if the store grants the hold, and else the rooms that its refusal rests on, the least first. */
async function refusalOf({ store, lines, reservation }: Hold): Promise<Room[] | undefined> {
  const result = await store.reserve(reservation);
  if (result.granted) return undefined;
  const { accounts, amount } = reservation;
  const lacks = ({ spent, reserved }: BudgetBalance, at: number): boolean =>
    Object.values(FIELD).some((of) => spent[of] + reserved[of] + amount[of] > (accounts[at]?.limit[of] ?? Infinity));
  if (!result.balances.some(lacks)) throw new Error('It refused a reservation that fits the balances that it gave.');
  return lines
    .flatMap((ofAccount, at) => ofAccount.flatMap((line) => roomsOf(line, result.balances[at] as BudgetBalance)))
    .sort((a, b) => a.unit.localeCompare(b.unit) || a.unspent - b.unspent);
}

/** What each store is to hold, in the order in which they are asked. */
function holdsOf(all: readonly Line[], amount: BudgetAmount, accountFor: (lines: Lines) => BudgetAccount): Hold[] {
  const byStore = [...groupBy(all, ({ terms }) => terms.store).values()];
  return byStore
    .sort(([a], [b]) => rankOf(a) - rankOf(b))
    .map((ofStore) => {
      const lines = [...groupBy(ofStore, ({ account }) => account.key).values()];
      const reservation = { id: randomUUID(), accounts: lines.map(accountFor), amount };
      return { store: ofStore[0].terms.store, name: ofStore[0].terms.name, lines, reservation };
    });
}

/** Adds a cost that was not reserved to what the accounts have spent, even past their limits. It never fails. */
export async function spendUnreserved(all: readonly Line[], cost: BudgetAmount, span: OpenSpan): Promise<void> {
  for (const one of holdsOf(all, cost, ([{ account }]) => ({ ...account, limit: {} }))) {
    if (await quietly(() => one.store.reserve(one.reservation))) await settle([one], cost, span);
  }
}

/** Holds `amount` in every account, if that leaves `keepFree` in each. The caller must `settle` the holds. */
export async function hold(
  all: readonly Line[],
  amount: BudgetAmount,
  keepFree: BudgetAmount,
): Promise<{ holds: Hold[] } | { rooms: Room[] }> {
  const holds: Hold[] = [];
  for (const next of holdsOf(all, amount, (lines) => accountOf(lines, keepFree))) {
    const rooms = await refusalOf(next).catch(async (cause) => {
      await settle(holds, NOTHING);
      if (cause instanceof SpancastError) throw cause;
      const message = `The store of the budget "${next.name}" failed, so the call was not sent.`;
      throw new BudgetStoreError(message, { cause, detail: messageOf(cause) });
    });
    if (rooms) {
      await settle(holds, NOTHING);
      return { rooms };
    }
    holds.push(next);
  }
  return { holds };
}
