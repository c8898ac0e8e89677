// Gets a request room in all its budgets or in none: at once, after a wait, or with less output.

import type { BudgetUnit } from '../../core/budget.js';
import { config } from '../../core/config.js';
import { ConfigError, SpancastError } from '../../core/errors.js';
import { throwIfAborted } from '../../core/signals.js';
import type { OpenSpan } from '../../core/span.js';
import { messageOf } from '../../core/text.js';
import { alertExhausted, alertOnBalance, quietly, standing } from './alerts.js';
import { BudgetExceededError, BudgetStoreError, formatAmount } from './errors.js';
import { measureRefusal } from './gauges.js';
import { nextId } from './ids.js';
import {
  type Answer,
  allOf,
  andThen,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  type BudgetStore,
  isPending,
  NOTHING,
  orElse,
} from './store.js';
import { FIELD, inUnit, type Line, limitOf, lineOf, type Terms, termsOf, titleOf, UNITS } from './terms.js';
import { hasQueue, Place, wakeFirst } from './waiting.js';

/** The most that a request can cost. */
export interface Need {
  readonly model: string;
  readonly priced: boolean;
  readonly maxTokens: number;
  /** The least output that the request may be cut to. */
  readonly minTokens: number;
  /** The cost with this output limit. It never falls as the limit rises. */
  readonly at: (maxTokens: number) => BudgetAmount;
}

/** The accounts of a call that one store keeps. */
interface Part {
  readonly store: BudgetStore;
  readonly lines: readonly Line[];
  readonly reservation: BudgetReservation;
}

/** The account, and the unit in it, that has too little room. */
interface Shortage {
  readonly line: Line;
  readonly balance: BudgetBalance;
  readonly unit: BudgetUnit;
}

export interface Grant<N extends Need = Need> {
  readonly need: N;
  readonly parts: readonly Part[];
  readonly maxTokens: number;
  /** What the output limit was cut for, if it was. */
  readonly cutBy: Shortage | undefined;
}

function least(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);
}

/** The lines of each store. Two `Budget`s with one name and store are one account, under the lower limit. */
function byStore(lines: readonly Line[]): (readonly Line[])[] {
  if (lines.length === 1) return [lines];
  const groups = new Map<BudgetStore, Line[]>();
  for (const line of lines) {
    const group = groups.get(line.terms.store) ?? [];
    groups.set(line.terms.store, group);
    const index = group.findIndex(({ account }) => account.key === line.account.key);
    const twin = group[index];
    if (!twin) group.push(line);
    else {
      const [a, b] = [twin.account.limit, line.account.limit];
      const limit = { tokens: least(a.tokens, b.tokens), nanoUsd: least(a.nanoUsd, b.nanoUsd) };
      group[index] = { ...(twin.terms.onAlert ? twin : line), account: { ...line.account, limit } };
    }
  }
  return [...groups.values()];
}

function shortages({ lines, reservation }: Part, balances: readonly BudgetBalance[]): Shortage[] {
  const found = lines.flatMap((line, index) => {
    const balance = balances[index] as BudgetBalance;
    return UNITS.map((unit) => ({ line, balance, unit })).filter(
      (one) => balance.reserved[FIELD[one.unit]] + reservation.amount[FIELD[one.unit]] > unspent(one),
    );
  });
  if (found.length === 0) throw new Error('It refused a reservation that fits the balances that it gave.');
  return found;
}

function unspent({ line, balance, unit }: Shortage): number {
  return (line.account.limit[FIELD[unit]] ?? Infinity) - balance.spent[FIELD[unit]];
}

function settlePart(part: Part, cost: BudgetAmount, span: OpenSpan | undefined): Answer<unknown> {
  const { store, lines, reservation } = part;
  return quietly(() =>
    andThen(store.settle(reservation, cost), (balances) => {
      for (const line of lines) wakeFirst(line);
      return span && allOf(lines.map((line, index) => alertOnBalance(line, balances[index] as BudgetBalance, span)));
    }),
  );
}

/** Ends the reservations at the real cost, and raises the alerts that it brings. It never fails. */
export function settle({ parts }: Grant, cost: BudgetAmount, span: OpenSpan): Answer<unknown> {
  return allOf(parts.map((part) => settlePart(part, cost, span)));
}

const release = (parts: readonly Part[]): Answer<unknown> =>
  allOf(parts.map((part) => settlePart(part, NOTHING, undefined)));

function storeError(cause: unknown, { name }: Terms): SpancastError {
  if (cause instanceof SpancastError) return cause;
  const message = `The store of the budget "${name}" failed, so the call was not sent.`;
  return new BudgetStoreError(message, { cause, detail: messageOf(cause) });
}

/** One try in each store after those of `granted`, which are given back if a later one refuses or fails. */
function tryStores(
  groups: readonly (readonly Line[])[],
  amount: BudgetAmount,
  granted: Part[] = [],
): Answer<Part[] | { short: Shortage[] }> {
  const lines = groups[granted.length];
  if (!lines) return granted;
  const { terms } = lines[0] as Line;
  const reservation = { id: nextId(), accounts: lines.map(({ account }) => account), amount };
  const part = { store: terms.store, lines, reservation };
  const lacking = orElse(
    () =>
      andThen(part.store.reserve(reservation), (result) =>
        result.granted ? undefined : shortages(part, result.balances),
      ),
    (cause) => andThen(release(granted), () => Promise.reject(storeError(cause, terms))),
  );
  return andThen(lacking, (short) =>
    short ? andThen(release(granted), () => ({ short })) : tryStores(groups, amount, [...granted, part]),
  );
}

/** The highest output limit below `from` that fits in what is unspent. `need.minTokens` is known to fit. */
function cutToFit(need: Need, from: number, shortage: Shortage): number {
  let [fits, tooMany] = [need.minTokens, from];
  while (tooMany - fits > 1) {
    const middle = Math.floor((fits + tooMany) / 2);
    if (need.at(middle)[FIELD[shortage.unit]] <= unspent(shortage)) fits = middle;
    else tooMany = middle;
  }
  return fits;
}

/** Counts and reports a call that the budget stopped. `alert` is false where that does not mean exhaustion. */
async function exceeded(shortage: Shortage, why: string, alert: boolean, span: OpenSpan): Promise<never> {
  const { line, balance, unit } = shortage;
  measureRefusal(line);
  if (alert) await alertExhausted(line, balance, unit, span);
  const resetsAt = line.resetsAt === undefined ? undefined : new Date(line.resetsAt);
  const shortfall = { ...standing(line, balance, unit, span), resetsAt };
  const amounts = `${formatAmount(shortfall.spent, unit)} of ${formatAmount(shortfall.limit, unit)}`;
  const whose = line.terms.perTenant ? ' for this tenant' : '';
  const otherwise = resetsAt && alert ? `wait until ${resetsAt.toISOString()}` : 'ask for less';
  throw new BudgetExceededError(
    `${titleOf(line.terms)} has spent ${amounts}${whose}, and ${why}. Raise its ${unit} limit, or ${otherwise}.`,
    shortfall,
  );
}

function refuse(shortage: Shortage, needed: number, span: OpenSpan): Promise<never> {
  const { line, unit } = shortage;
  // One call that no period could hold says nothing of the budget, and must not use up the real alert.
  const oversized = line.terms.shared && needed > (line.account.limit[FIELD[unit]] as number);
  const counted = config().countTokens ? '' : ' (at a token for each byte, unless you configure countTokens)';
  const why = `the next call's input alone may take up to ${formatAmount(inUnit(needed, unit), unit)}${counted}`;
  return exceeded(shortage, why, !oversized, span);
}

/** For a reply that was truncated by the cut, once it is settled. */
export async function refuseTruncated(cutBy: Shortage, maxTokens: number, span: OpenSpan): Promise<never> {
  let { balance } = cutBy;
  await quietly(async () => {
    balance = await cutBy.line.terms.store.read(cutBy.line.account);
  });
  const why = `the reply was cut off at the ${formatAmount(maxTokens, 'tokens')} that there was room for`;
  return exceeded({ ...cutBy, balance }, why, true, span);
}

/** A grant, or the account whose calls in flight must end first. Each further try lowers `maxTokens`, so they end. */
function attempt<N extends Need>(
  lines: readonly Line[],
  need: N,
  span: OpenSpan,
  maxTokens: number = need.maxTokens,
  cutBy?: Shortage,
): Answer<Grant<N> | Line> {
  return andThen(tryStores(byStore(lines), need.at(maxTokens)), (result): Answer<Grant<N> | Line> => {
    if (Array.isArray(result)) return { need, parts: result, maxTokens, cutBy };
    const smallest = need.at(need.minTokens);
    const spent = result.short.find((one) => smallest[FIELD[one.unit]] > unspent(one));
    if (spent) return refuse(spent, smallest[FIELD[spent.unit]], span);
    const busy = result.short.find(({ balance, unit }) => balance.reserved[FIELD[unit]] > 0);
    if (busy) return busy.line;
    const tightest = result.short[0] as Shortage;
    return attempt(lines, need, span, cutToFit(need, maxTokens, tightest), tightest);
  });
}

function checkPriced(budgets: readonly Terms[], { model, priced }: Need): void {
  const inDollars = priced ? undefined : budgets.find(({ usd }) => usd !== undefined);
  if (!inDollars) return;
  throw new ConfigError(
    'UNKNOWN_PRICE',
    `${titleOf(inDollars)} is in dollars, but the price of "${model}" on this server is unknown. Set it, ` +
      `in dollars for a million tokens, with configure({ prices: { '${model}': { input, output } } }), or limit tokens.`,
  );
}

/** Reserves what a request needs in the budgets of the span's scope. The caller must `settle` what it is given. */
export async function reserve<N extends Need>(needNow: () => N, span: OpenSpan): Promise<Grant<N>> {
  const { tenant, signal, budgets: held } = span.spec.scope;
  const budgets = held.map(termsOf);
  const limits: Partial<BudgetAmount>[] = [];
  for (const terms of budgets) {
    const limit = limitOf(terms, tenant);
    limits.push(isPending(limit) ? await limit : limit);
  }
  let place: Place | undefined;
  try {
    for (;;) {
      throwIfAborted(signal);
      // Both are made anew each time: during a wait a period may end, or a price or an estimate rise.
      const need = needNow();
      checkPriced(budgets, need);
      const lines = budgets.map((terms, index) => lineOf(terms, tenant, limits[index] as Partial<BudgetAmount>));
      // A newcomer does not pass the calls that wait: small calls would starve a large one.
      const answer = (!place && lines.find(hasQueue)) || attempt(lines, need, span);
      const outcome = isPending(answer) ? await answer : answer;
      if ('parts' in outcome) return outcome;
      if (!place?.isFor(outcome)) {
        place?.leave();
        place = new Place(outcome);
      }
      await place.turn(signal);
    }
  } finally {
    place?.leave();
  }
}
