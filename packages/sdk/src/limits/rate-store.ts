// Where `rateLimit` counts. packages/cluster has the same rules as a script for Redis.

import { shared } from '../scope/shared.js';
import { setBounded } from '../values/bounded-map.js';
import { followedAt } from './pace.js';

/** One request's wish to leave. */
export interface RateRequest {
  /** Names the provider and the model. */
  readonly key: string;
  /** The same each time that this request asks. */
  readonly id: string;
  /** The time to keep between two requests. */
  readonly intervalMs: number;
  /** An estimate, and no more than `tokensPerMinute`. Both are 0 where tokens are not limited. */
  readonly tokens: number;
  readonly tokensPerMinute: number;
}

export interface RateGrant {
  /** Until the request may leave. */
  readonly waitMs: number;
  /** The second that its tokens are counted in, by the store's clock. */
  readonly second: number;
}

/** Counts requests and tokens for `rateLimit`. `redisRateLimits` of `spancast/redis` is one. */
export interface RateStore {
  /** Books the request in one atomic step. Gives nothing if it is too early, or the minute has no room for its tokens. */
  take(request: RateRequest): RateGrant | undefined | PromiseLike<RateGrant | undefined>;
  /** Corrects an estimate. `tokens` may be negative. */
  adjust(key: string, second: number, tokens: number): unknown;
}

/** How often a request asks. It is booked no further ahead, so that those who give up waste little. */
export const ASK_EVERY_MS = 250;
/** How long room is kept for a request that did not fit, so that smaller ones cannot pass it for ever. */
export const CLAIM_MS = 1000;

interface Count {
  nextAt: number;
  readonly tokensBySecond: Map<number, number>;
  claim?: { readonly id: string; readonly tokens: number; readonly until: number };
}

export const counts = shared('rate counts', () => new Map<string, Count>());

function admits(count: Count, { id, tokens, tokensPerMinute }: RateRequest, now: number): boolean {
  let used = 0;
  for (const [second, spent] of count.tokensBySecond) {
    if ((second + 61) * 1000 > now) used += spent;
    else count.tokensBySecond.delete(second);
  }
  const other = count.claim && count.claim.id !== id && count.claim.until > now ? count.claim : undefined;
  const hasRoom = tokens === 0 || used + tokens + (other?.tokens ?? 0) <= tokensPerMinute;
  const fits = hasRoom && count.nextAt - now <= ASK_EVERY_MS;
  count.claim = other ?? (fits ? undefined : { id, tokens, until: now + CLAIM_MS });
  return fits;
}

export const memoryRates: RateStore = {
  take(request) {
    const { key, intervalMs, tokens } = request;
    const now = Date.now();
    const count = counts.get(key) ?? { nextAt: 0, tokensBySecond: new Map<number, number>() };
    setBounded(counts, key, count);
    if (!admits(count, request, now)) return undefined;
    const waitMs = Math.max(0, count.nextAt - now);
    const second = Math.floor((now + waitMs) / 1000);
    count.nextAt = followedAt(count.nextAt, now, intervalMs);
    if (tokens > 0) count.tokensBySecond.set(second, (count.tokensBySecond.get(second) ?? 0) + tokens);
    return { waitMs, second };
  },
  adjust(key, second, tokens) {
    const bySecond = counts.get(key)?.tokensBySecond;
    if (bySecond?.has(second)) bySecond.set(second, (bySecond.get(second) ?? 0) + tokens);
  },
};
