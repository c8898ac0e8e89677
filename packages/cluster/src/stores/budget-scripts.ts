// The books of a budget in Redis, format 1. An account has two keys:
//   {prefix}:{budgets}:1:books:{account}  a hash of tokens, nanoUsd, heldTokens, heldNanoUsd and mark:{label}
//   {prefix}:{budgets}:1:holds:{account}  a sorted set of "{tokens} {nanoUsd} {id}", scored by the end of its lease
// The account's key comes last, after the hash tag, so nothing in a tenant's name can be taken for syntax.
import { randomUUID } from 'node:crypto';
import type {
  BudgetAccount,
  BudgetAmount,
  BudgetBalance,
  BudgetReservation,
  ReserveResult,
} from '../../../sdk/src/policy/budget/store.js';
import { LUA_NOW, pairsOf, type RedisClient, script } from '../client.js';

const MARK = 'mark:';

// Amounts stay strings and are added by HINCRBY, since Lua prints no more than 14 digits.
const COMMON = `${LUA_NOW}
local accounts = #KEYS / 2
local function add(i, field, sign, amount)
  if amount ~= '0' then redis.call('HINCRBY', KEYS[2 * i - 1], field, sign .. amount) end
end
local function finish(i, hold, tokens, nanoUsd)
  if redis.call('ZREM', KEYS[2 * i], hold) == 0 then return end
  local heldTokens, heldNanoUsd = string.match(hold, '^(%d+) (%d+) ')
  add(i, 'heldTokens', '-', heldTokens)
  add(i, 'heldNanoUsd', '-', heldNanoUsd)
  add(i, 'tokens', '', tokens or heldTokens)
  add(i, 'nanoUsd', '', nanoUsd or heldNanoUsd)
end
local function sweep(i)
  for _, hold in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2 * i], '-inf', now)) do finish(i, hold) end
end
local function expire(i, at)
  if at == '' then return end
  redis.call('PEXPIREAT', KEYS[2 * i - 1], at)
  redis.call('PEXPIREAT', KEYS[2 * i], at)
end
local function balances()
  local all = {}
  for i = 1, accounts do
    sweep(i)
    all[i] = redis.call('HGETALL', KEYS[2 * i - 1])
  end
  return all
end`;

// ARGV: the hold, the lease, then for each account its two limits and its expiry.
const reserve = script<string[][]>(`${COMMON}
local hold = ARGV[1]
if redis.call('ZSCORE', KEYS[2], hold) then return {} end
local tokens, nanoUsd = string.match(hold, '^(%d+) (%d+) ')
local function over(spent, held, amount, limit)
  return limit ~= '' and (spent or 0) + (held or 0) + amount > tonumber(limit)
end
for i = 1, accounts do
  local books = redis.call('HMGET', KEYS[2 * i - 1], 'tokens', 'heldTokens', 'nanoUsd', 'heldNanoUsd')
  if over(books[1], books[2], tokens, ARGV[3 * i]) or over(books[3], books[4], nanoUsd, ARGV[3 * i + 1]) then
    return balances()
  end
end
for i = 1, accounts do
  redis.call('ZADD', KEYS[2 * i], now + ARGV[2], hold)
  redis.call('HINCRBY', KEYS[2 * i - 1], 'heldTokens', tokens)
  add(i, 'heldNanoUsd', '', nanoUsd)
  expire(i, ARGV[3 * i + 2])
end
return {}`);

const settle = script<string[][]>(`${COMMON}
for i = 1, accounts do finish(i, ARGV[1], ARGV[2], ARGV[3]) end
return balances()`);

const renew = script<null>(`${COMMON}
for i = 1, accounts do redis.call('ZADD', KEYS[2 * i], 'XX', now + ARGV[2], ARGV[1]) end`);

const read = script<string[][]>(`${COMMON}
return balances()`);

const mark = script<string>(`${COMMON}
redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[2])
expire(1, ARGV[3])
return redis.call('HGET', KEYS[1], ARGV[1])`);

function toBalance(flat: readonly string[]): BudgetBalance {
  const books = new Map(pairsOf(flat));
  const count = (field: string): number => Number(books.get(field) ?? 0);
  return {
    spent: { tokens: count('tokens'), nanoUsd: count('nanoUsd') },
    reserved: { tokens: count('heldTokens'), nanoUsd: count('heldNanoUsd') },
    marks: [...books.keys()].filter((field) => field.startsWith(MARK)).map((field) => field.slice(MARK.length)),
  };
}

// A number prints with an exponent from 1e21, and Redis counts no further than 2^63.
const whole = (amount: number): number => Math.min(Math.ceil(amount), Number.MAX_SAFE_INTEGER);
const holdOf = ({ id, amount }: BudgetReservation): string => `${whole(amount.tokens)} ${whole(amount.nanoUsd)} ${id}`;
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
    const refused = await reserve(this.client, this.#keys(accounts), [holdOf(reservation), this.leaseMs, ...terms]);
    return refused.length === 0 ? { granted: true } : { granted: false, balances: refused.map(toBalance) };
  }

  async settle(reservation: BudgetReservation, { tokens, nanoUsd }: BudgetAmount): Promise<BudgetBalance[]> {
    const args = [holdOf(reservation), whole(tokens), whole(nanoUsd)];
    return (await settle(this.client, this.#keys(reservation.accounts), args)).map(toBalance);
  }

  renew(reservation: BudgetReservation): Promise<unknown> {
    return renew(this.client, this.#keys(reservation.accounts), [holdOf(reservation), this.leaseMs]);
  }

  async read(account: BudgetAccount): Promise<BudgetBalance> {
    const [books = []] = await read(this.client, this.#keys([account]));
    return toBalance(books);
  }

  async mark(account: BudgetAccount, label: string): Promise<boolean> {
    // A token of its own, so that a command that is sent twice still finds that it was first.
    const token = randomUUID();
    return (await mark(this.client, this.#keys([account]), [MARK + label, token, expiryOf(account)])) === token;
  }

  #keys(accounts: readonly BudgetAccount[]): string[] {
    const base = `${this.prefix}:{budgets}:1`;
    return accounts.flatMap(({ key }) => [`${base}:books:${key}`, `${base}:holds:${key}`]);
  }
}
