// The books of a budget in Redis, format 1. An account has three keys:
//   {prefix}:{budgets}:1:books:{account}   a hash of tokens, nanoUsd, heldTokens, heldNanoUsd and mark:{label}
//   {prefix}:{budgets}:1:holds:{account}   a sorted set of "{tokens} {nanoUsd} {id}", scored by the end of its lease
//   {prefix}:{budgets}:1:lapsed:{account}  the holds that were charged in full when their lease ran out, scored by that
//                                          time. Without it the books are still right, but cannot be corrected.
// The account's key comes last, after the hash tag, so nothing in a tenant's name can be taken for syntax.
import { randomUUID } from 'node:crypto';
import {
  type BudgetAccount,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  LAPSED_LIFE_MS,
  type ReserveResult,
  storable,
} from '../../../sdk/src/internal.js';
import { healthOf, LUA_NOW, pairsOf, type RedisClient, type Script, script } from '../client.js';

const MARK = 'mark:';

// Amounts stay strings and are added by HINCRBY, since Lua prints no more than 14 digits.
// The last of ARGV says whether leases may run out.
const COMMON = `${LUA_NOW}
local accounts = #KEYS / 3
local function books(i) return KEYS[3 * i - 2] end
local function holds(i) return KEYS[3 * i - 1] end
local function lapsed(i) return KEYS[3 * i] end
local SPENT, HELD = {'tokens', 'nanoUsd'}, {'heldTokens', 'heldNanoUsd'}
local function amountOf(hold) return {string.match(hold, '^(%d+) (%d+) ')} end
local function add(i, fields, sign, amount)
  for unit, field in ipairs(fields) do
    redis.call('HINCRBY', books(i), field, amount[unit] == '0' and '0' or sign .. amount[unit])
  end
end
-- Takes a hold out of the books, open or lapsed. False for one that is settled.
local function take(i, hold)
  local fields = redis.call('ZREM', holds(i), hold) == 1 and HELD or redis.call('ZREM', lapsed(i), hold) == 1 and SPENT
  if fields then add(i, fields, '-', amountOf(hold)) end
  return fields
end
local function expire(key, at)
  if at ~= '' then redis.call('PEXPIREAT', key, at) end
end
local function open(i, hold, lease, expiry)
  redis.call('ZADD', holds(i), now + lease, hold)
  add(i, HELD, '', amountOf(hold))
  expire(books(i), expiry)
  expire(holds(i), expiry)
end
local function lapse(i, hold)
  take(i, hold)
  add(i, SPENT, '', amountOf(hold))
  redis.call('ZREMRANGEBYSCORE', lapsed(i), '-inf', now - ${LAPSED_LIFE_MS})
  redis.call('ZADD', lapsed(i), now, hold)
  -- It must not outlive the books that it would correct.
  local left = redis.call('PTTL', books(i))
  redis.call('PEXPIRE', lapsed(i), left < 0 and ${LAPSED_LIFE_MS} or math.min(left, ${LAPSED_LIFE_MS}))
end
local function balances()
  local all = {}
  for i = 1, accounts do
    if ARGV[#ARGV] == 'lapse' then
      for _, hold in ipairs(redis.call('ZRANGEBYSCORE', holds(i), '-inf', now)) do lapse(i, hold) end
    end
    all[i] = redis.call('HGETALL', books(i))
  end
  return all
end`;

// ARGV: the hold, the lease, then for each account its two limits and its expiry.
const reserve = script<string[][]>(`${COMMON}
local hold = ARGV[1]
if redis.call('ZSCORE', holds(1), hold) or redis.call('ZSCORE', lapsed(1), hold) then return {} end
local tokens, nanoUsd = unpack(amountOf(hold))
local function over(spent, held, amount, limit)
  return limit ~= '' and (spent or 0) + (held or 0) + amount > tonumber(limit)
end
for i = 1, accounts do
  local has = redis.call('HMGET', books(i), 'tokens', 'heldTokens', 'nanoUsd', 'heldNanoUsd')
  if over(has[1], has[2], tokens, ARGV[3 * i]) or over(has[3], has[4], nanoUsd, ARGV[3 * i + 1]) then
    return balances()
  end
end
for i = 1, accounts do open(i, hold, ARGV[2], ARGV[3 * i + 2]) end
return {}`);

// ARGV: the hold, then its cost.
const settle = script<string[][]>(`${COMMON}
for i = 1, accounts do
  if take(i, ARGV[1]) then add(i, SPENT, '', {ARGV[2], ARGV[3]}) end
end
return balances()`);

// ARGV: the hold, the lease, then each account's expiry. A hold that has lapsed is open again.
const renew = script<null>(`${COMMON}
for i = 1, accounts do
  if take(i, ARGV[1]) then open(i, ARGV[1], ARGV[2], ARGV[2 + i]) end
end`);

const read = script<string[][]>(`${COMMON}
return balances()`);

const mark = script<string>(`${COMMON}
redis.call('HSETNX', books(1), ARGV[1], ARGV[2])
expire(books(1), ARGV[3])
return redis.call('HGET', books(1), ARGV[1])`);

function toBalance(flat: readonly string[]): BudgetBalance {
  const books = new Map(pairsOf(flat));
  const count = (field: string): number => Number(books.get(field) ?? 0);
  return {
    spent: { tokens: count('tokens'), nanoUsd: count('nanoUsd') },
    reserved: { tokens: count('heldTokens'), nanoUsd: count('heldNanoUsd') },
    marks: [...books.keys()].filter((field) => field.startsWith(MARK)).map((field) => field.slice(MARK.length)),
  };
}

function holdOf({ id, amount }: BudgetReservation): string {
  const { tokens, nanoUsd } = storable(amount);
  return `${tokens} ${nanoUsd} ${id}`;
}

const expiryOf = ({ expiresAt }: BudgetAccount): number | '' => (expiresAt === undefined ? '' : Math.ceil(expiresAt));

/** Each method is one atomic step in Redis. */
export class Books {
  constructor(
    private readonly client: RedisClient,
    private readonly prefix: string,
    private readonly leaseMs: number,
  ) {}

  async reserve(reservation: BudgetReservation): Promise<ReserveResult> {
    const { accounts } = reservation;
    const terms = accounts.flatMap((one) => [one.limit.tokens ?? '', one.limit.nanoUsd ?? '', expiryOf(one)]);
    const refused = await this.#run(reserve, accounts, [holdOf(reservation), this.leaseMs, ...terms]);
    return refused.length === 0 ? { granted: true } : { granted: false, balances: refused.map(toBalance) };
  }

  async settle(reservation: BudgetReservation, cost: BudgetAmount): Promise<BudgetBalance[]> {
    const { tokens, nanoUsd } = storable(cost);
    const args = [holdOf(reservation), tokens, nanoUsd];
    return (await this.#run(settle, reservation.accounts, args)).map(toBalance);
  }

  renew(reservation: BudgetReservation): Promise<unknown> {
    const { accounts } = reservation;
    return this.#run(renew, accounts, [holdOf(reservation), this.leaseMs, ...accounts.map(expiryOf)]);
  }

  async read(account: BudgetAccount): Promise<BudgetBalance> {
    const [books = []] = await this.#run(read, [account], []);
    return toBalance(books);
  }

  async mark(account: BudgetAccount, label: string): Promise<boolean> {
    // A token of its own, so that a command that is sent twice still finds that it was first.
    const token = randomUUID();
    return (await this.#run(mark, [account], [MARK + label, token, expiryOf(account)])) === token;
  }

  #run<T>(step: Script<T>, accounts: readonly BudgetAccount[], args: readonly (string | number)[]): Promise<T> {
    const base = `${this.prefix}:{budgets}:1`;
    const keys = accounts.flatMap(({ key }) => ['books', 'holds', 'lapsed'].map((kind) => `${base}:${kind}:${key}`));
    // Nobody could renew during an outage, so all get one more lease before they are taken for dead.
    const calm = performance.now() - healthOf(this.client).awayAt > this.leaseMs;
    return step(this.client, keys, [...args, calm ? 'lapse' : 'wait']);
  }
}
