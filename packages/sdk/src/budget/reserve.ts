// Gets a request room in all its budgets or in none: at once, after a wait, or with less output.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ConfigError } from '../errors/errors.js';
import { throwIfAborted } from '../scope/signals.js';
import type { OpenSpan } from '../telemetry/span.js';
import { formatAmount } from '../values/amounts.js';
import type { BudgetUnit } from './options.js';
import { refuse, type Shortage } from './refusal.js';
import { type Hold, hold, type Room, roomsOf } from './room.js';
import { type BudgetAmount, NOTHING } from './store.js';
import { FIELD, inUnit, type Line, limitOf, lineOf, type Terms, termsOf, titleOf } from './terms.js';
import { hasQueue, Place } from './waiting.js';

/** A call with no output limit of its own takes one such part of the free room, so that others can run beside it. */
const SHARES = 8;
/** Its limit is no lower than this, while the budget has the room. */
export const LEAST_SHARE = 4096;

/** The two parts of a request that a budget can cut. */
export interface Size {
  readonly maxTokens: number;
  /** Tokens that the output limit does not bound. */
  readonly spareTokens: number;
}

/** The most that a request can cost, at the size that it wants. */
export interface Need extends Size {
  readonly model: string;
  readonly priced: boolean;
  /** The least output that the request may be cut to. */
  readonly minTokens: number;
  /** Whether it takes only its share of the room, where that is less than `maxTokens`. */
  readonly shares: boolean;
  /** Whether it cannot be asked for again. It then waits for its share of all that is unspent, and takes no less. */
  readonly once: boolean;
  /** The cost at a size. It never falls as the size grows. */
  readonly at: (size: Size) => BudgetAmount;
  /** Ends the sentence of a refusal, given the least cost. */
  readonly explain: (cost: string, unit: BudgetUnit) => string;
}

export interface Grant<N extends Need> extends Size {
  readonly need: N;
  readonly holds: readonly Hold[];
  /** Set where the output limit was cut to all the room that is left. */
  readonly cutBy: Shortage | undefined;
}

/** The highest whole number up to `most` that fits, or else `least`. */
function highest(least: number, most: number, fits: (value: number) => boolean): number {
  if (fits(most)) return most;
  let [low, high] = [least, most];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle;
  }
  return low;
}

function lacking(rooms: readonly Room[], amount: BudgetAmount, measure: 'free' | 'unspent'): Shortage | undefined {
  const [first, ...others] = rooms.filter((room) => amount[FIELD[room.unit]] > room[measure]);
  return first && [first, ...others];
}

const allShares = (need: Need, share: number): BudgetAmount =>
  need.at({ maxTokens: share * SHARES, spareTokens: need.spareTokens });

function shareOf(need: Need, rooms: readonly Room[]): number {
  const measure = need.once ? 'unspent' : 'free';
  return highest(LEAST_SHARE, need.maxTokens, (share) => !lacking(rooms, allShares(need, share), measure));
}

/**
 * Holds the call's share where that is above the least. The store grants it only while the other shares are free too,
 * so calls that start together cannot each take a share of the same room. Gives a number for a share that is
 * held like a limit of the caller's own: the least, or that of a call that cannot be asked for again.
 */
async function holdShare<N extends Need>(lines: readonly Line[], need: N): Promise<Grant<N> | Line | number> {
  // It starts as if nothing were spent, and each refusal tells the balances of one store.
  let rooms = lines.flatMap((line) => roomsOf(line, { spent: NOTHING, reserved: NOTHING, marks: [] }));
  let maxTokens = need.maxTokens;
  for (let refusals = 0; refusals <= lines.length; refusals++) {
    maxTokens = Math.min(maxTokens, shareOf(need, rooms));
    if (maxTokens <= LEAST_SHARE || (need.once && refusals > 0)) return maxTokens;
    const size = { maxTokens, spareTokens: need.spareTokens };
    const [own, all] = [need.at(size), allShares(need, maxTokens)];
    const result = await hold(lines, own, { tokens: all.tokens - own.tokens, nanoUsd: all.nanoUsd - own.nanoUsd });
    if ('holds' in result) return { ...size, need, holds: result.holds, cutBy: undefined };
    rooms = result.rooms;
  }
  // Other calls keep changing the balances, so they take turns.
  return (rooms[0] as Room).line;
}

function refuseCall(need: Need, least: BudgetAmount, shortage: Shortage, span: OpenSpan): Promise<never> {
  // One call that no period could hold says nothing of the budget, and must not use up the real alert.
  const exhausted = shortage.filter(
    ({ line, unit }) => !line.terms.shared || least[FIELD[unit]] <= (line.account.limit[FIELD[unit]] as number),
  );
  const [{ unit }] = shortage;
  return refuse(shortage, exhausted, need.explain(formatAmount(inUnit(least[FIELD[unit]], unit), unit), unit), span);
}

/** A grant; or the account to wait for; or `'count'`, where a rough need would be cut or refused. */
async function attempt<N extends Need>(
  lines: readonly Line[],
  need: N,
  counted: boolean,
  span: OpenSpan,
): Promise<Grant<N> | Line | 'count'> {
  const wanted = need.shares ? await holdShare(lines, need) : need.maxTokens;
  if (typeof wanted !== 'number') return wanted;
  const sizeAt = (level: number): Size => ({
    maxTokens: Math.min(level, wanted),
    spareTokens: Math.min(level, need.spareTokens),
  });
  let level = Math.max(wanted, need.spareTokens);
  let cutBy: Shortage | undefined;
  // Each further round lowers the level, so they end.
  for (;;) {
    const amount = need.at(sizeAt(level));
    const result = await hold(lines, amount, NOTHING);
    if ('holds' in result) return { ...sizeAt(level), need, holds: result.holds, cutBy };
    const { rooms } = result;
    const tooSmall = lacking(rooms, amount, 'unspent');
    if (tooSmall && !counted) return 'count';
    const least = need.at(sizeAt(need.minTokens));
    const spent = lacking(rooms, least, 'unspent');
    if (spent) return refuseCall(need, least, spent, span);
    const busy = lacking(rooms, amount, 'free')?.find(({ free, unspent }) => free < unspent);
    if (busy) return busy.line;
    level = highest(need.minTokens, level, (lower) => !lacking(rooms, need.at(sizeAt(lower)), 'unspent'));
    if (level < wanted) cutBy = lacking(rooms, need.at(sizeAt(level + 1)), 'unspent');
  }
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

/**
 * Reserves what a request needs in the budgets of the span's scope. `needNow` is asked for a count of the input only
 * where its rough bound would have the call cut or refused. The caller must `settle` the holds that it is given.
 */
export async function reserve<N extends Need>(
  needNow: (counted: boolean) => Promise<N>,
  span: OpenSpan,
): Promise<Grant<N>> {
  const { tenant, signal, budgets: held } = span.spec.scope;
  const budgets = held.map(termsOf);
  const limits: Partial<BudgetAmount>[] = [];
  for (const terms of budgets) limits.push(await limitOf(terms, tenant));
  let place: Place | undefined;
  let counted = false;
  try {
    for (;;) {
      // Both are made anew each time: during a wait a period may end, or a price or an estimate rise.
      const need = await needNow(counted);
      const lines = budgets.map((terms, index) => lineOf(terms, tenant, limits[index] as Partial<BudgetAmount>));
      throwIfAborted(signal);
      checkPriced(budgets, need);
      // A newcomer does not pass the calls that wait: small calls would starve a large one.
      const outcome: Grant<N> | Line | 'count' =
        (!place && lines.find(hasQueue)) || (await attempt(lines, need, counted, span));
      if (outcome === 'count') counted = true;
      else if ('holds' in outcome) return outcome;
      else {
        if (!place?.isFor(outcome)) {
          const left = place;
          left?.leave();
          place = new Place(outcome);
          // Calls that move between queues wake one another, and could keep the replies that they wait for unread.
          if (left) await nextTurn();
        }
        await place.turn(signal);
      }
    }
  } finally {
    place?.leave();
  }
}
