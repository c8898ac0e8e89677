// The counts of `rateLimit` in Redis, format 1, by the rules of the sdk's limits/rate-store.ts.
//   {prefix}:rates:1:{model}  a hash of nextAt, claim, claimTokens, claimUntil, and the tokens of each second

import type { RateStore } from '../../../sdk/src/internal.js';
import {
  ASK_EVERY_MS,
  CLAIM_MS,
  expectKnown,
  expectNumber,
  LATENESS_MS,
  MAX_DELAY_MS,
  messageOf,
} from '../../../sdk/src/internal.js';
import {
  checkClient,
  checkPrefix,
  DEFAULT_PREFIX,
  healthOf,
  LUA_NOW,
  type RedisClient,
  script,
  within,
} from '../client.js';

export interface RedisRateLimitsOptions {
  /** Leads every key. Default `spancast`. Give each account at a provider its own. */
  prefix?: string;
  /** How long a call waits for Redis. Default 1,000 ms. */
  timeoutMs?: number;
}

/** A model's calls ask one at a time, so after a failure they must not each wait for it again. */
const REST_MS = 5000;

// ARGV: id, intervalMs, tokens, tokensPerMinute. Run twice, it counts twice, which errs on the safe side.
const take = script<[waitMs: number, second: number] | null>(`${LUA_NOW}
local id, interval, tokens, most = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local flat, state, used = redis.call('HGETALL', KEYS[1]), {}, 0
for i = 1, #flat, 2 do
  local second = tonumber(flat[i])
  if not second then state[flat[i]] = flat[i + 1]
  elseif (second + 61) * 1000 > now then used = used + flat[i + 1]
  else redis.call('HDEL', KEYS[1], flat[i]) end
end
local nextAt = tonumber(state.nextAt or 0)
local claimed = state.claim and state.claim ~= id and tonumber(state.claimUntil) > now
local grant
if (tokens == 0 or used + tokens + (claimed and state.claimTokens or 0) <= most) and nextAt - now <= ${ASK_EVERY_MS} then
  local wait = math.ceil(math.max(0, nextAt - now))
  grant = {wait, math.floor((now + wait) / 1000)}
  nextAt = (now - nextAt > ${LATENESS_MS} and now or nextAt) + interval
  redis.call('HSET', KEYS[1], 'nextAt', string.format('%.3f', nextAt))
  if tokens > 0 then redis.call('HINCRBY', KEYS[1], grant[2], ARGV[3]) end
  if not claimed then redis.call('HDEL', KEYS[1], 'claim') end
elseif not claimed then
  redis.call('HSET', KEYS[1], 'claim', id, 'claimTokens', ARGV[3], 'claimUntil', now + ${CLAIM_MS})
end
redis.call('PEXPIRE', KEYS[1], 120000)
return grant`);

const adjust = script<null>(`
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then redis.call('HINCRBY', KEYS[1], ARGV[1], ARGV[2]) end`);

/**
 * A store for `configure({ rateLimit })`, with which all processes with the same Redis and prefix keep to the limits
 * together. Each shares its part between its own tenants. It adds one round trip before a request. While Redis is away,
 * each process keeps to them by itself, and asks again every 5 s. It treats the client as `redisBudgets` does.
 *
 * ```ts stack
 * import { Redis } from 'ioredis';
 * import { ask, configure, role } from 'spancast';
 * import { redisRateLimits } from 'spancast/redis';
 *
 * const redis = new Redis(process.env.REDIS_URL!);
 * configure({ rateLimit: { requestsPerMinute: 500, store: redisRateLimits(redis) } });
 *
 * await role('You label support tickets.', () => ask('Late parcel'))();
 * await redis.quit();
 * ```
 */
export function redisRateLimits(redis: RedisClient, options: RedisRateLimitsOptions = {}): RateStore {
  const owner = 'redisRateLimits()';
  checkClient(redis, owner);
  expectKnown(owner, options, ['prefix', 'timeoutMs']);
  const { prefix = DEFAULT_PREFIX, timeoutMs = 1000 } = options;
  checkPrefix(prefix, owner);
  expectNumber(owner, 'timeoutMs', timeoutMs, { min: 1, max: MAX_DELAY_MS });
  healthOf(redis);
  const keys = (key: string): string[] => [`${prefix}:rates:1:${key}`];
  let failure: { readonly error: Error; readonly at: number } | undefined;

  async function ask<T>(command: () => Promise<T>): Promise<T> {
    if (failure && performance.now() - failure.at < REST_MS) throw failure.error;
    return within(redis, timeoutMs, command).catch((cause) => {
      const error = new Error(`Each process keeps to the rate limit by itself for now. ${messageOf(cause)}`, { cause });
      failure = { error, at: performance.now() };
      throw error;
    });
  }

  return {
    async take({ key, id, intervalMs, tokens, tokensPerMinute }) {
      const grant = await ask(() => take(redis, keys(key), [id, intervalMs, tokens, tokensPerMinute]));
      return grant ? { waitMs: Number(grant[0]), second: Number(grant[1]) } : undefined;
    },
    adjust: (key, second, tokens) => ask(() => adjust(redis, keys(key), [second, tokens])),
  };
}
