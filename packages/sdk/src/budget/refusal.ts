// Counts and reports a call that a budget stops.
import type { Scope } from '../scope/scope.js';
import type { OpenSpan } from '../telemetry/span.js';
import { formatAmount } from '../values/amounts.js';
import { alertExhausted, isExhausted, positionOf, quietly, type Site, standing } from './alerts.js';
import { BudgetExceededError } from './errors.js';
import { measureRefusal } from './gauges.js';
import { type Room, roomsOf } from './room.js';
import { type Line, titleOf } from './terms.js';

/** The budgets that stop a call. The error speaks of the first. */
export type Shortage = readonly [Room, ...Room[]];

/** `exhausted` are those of the rooms of which the refusal shows that they are used up. */
export async function refuse([room]: Shortage, exhausted: readonly Room[], why: string, span: Site): Promise<never> {
  const { line, unit } = room;
  measureRefusal(line);
  await alertExhausted(exhausted, span);
  const resetsAt = line.resetsAt === undefined ? undefined : new Date(line.resetsAt);
  const shortfall = { ...standing(room, span), resetsAt };
  const amounts = `${formatAmount(shortfall.spent, unit)} of ${formatAmount(shortfall.limit, unit)}`;
  const whose = line.terms.perTenant ? ' for this tenant' : '';
  const otherwise = resetsAt && exhausted.includes(room) ? `wait until ${resetsAt.toISOString()}` : 'ask for less';
  throw new BudgetExceededError(
    `${titleOf(line.terms)} has spent ${amounts}${whose}, and ${why}. Raise its ${unit} limit, or ${otherwise}.`,
    shortfall,
  );
}

/** For a reply that was truncated by the cut, once it is settled. */
export async function refuseTruncated(cutBy: Shortage, maxTokens: number, span: OpenSpan): Promise<never> {
  const now = async (room: Room): Promise<Room> => {
    const { terms, account } = room.line;
    return { ...room, balance: (await quietly(() => terms.store.read(account))) ?? room.balance };
  };
  const [first, ...others] = cutBy;
  const rooms = await Promise.all([now(first), ...others.map(now)]);
  const why = `the reply was cut off at the ${formatAmount(maxTokens, 'tokens')} that there was room for`;
  return refuse(rooms, rooms, why, span);
}

/** For a request whose cost cannot be reserved. A budget that cannot be read does not stop it. */
export async function refuseIfExhausted(lines: readonly Line[], scope: Scope): Promise<void> {
  for (const line of lines) {
    const balance = await quietly(() => line.terms.store.read(line.account));
    if (!balance) continue;
    const nearest = positionOf(line, balance);
    if (!isExhausted(nearest)) continue;
    const rooms = roomsOf(line, balance);
    const room = rooms.find(({ unit }) => unit === nearest.unit) ?? (rooms[0] as Room);
    await refuse([room], [room], 'has no room for another call', { spec: { scope }, traceId: undefined, event() {} });
  }
}
