// One pod: 30 calls at once, under a rate limit that it shares with others.
import { once } from 'node:events';
import { Redis } from 'ioredis';
import { ask, configure, role } from 'spancast';
import { redisRateLimits } from 'spancast/redis';

const redis = new Redis(process.env.REDIS_URL as string);
configure({ rateLimit: { requestsPerMinute: 1200, store: redisRateLimits(redis, { timeoutMs: 60_000 }) } });
const say = role('You chat.', (text: string) => ask(text));

process.send?.('ready');
await once(process, 'message');
await Promise.all(Array.from({ length: 30 }, () => say('Hello')));
await redis.quit();
process.disconnect();
