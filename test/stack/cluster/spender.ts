// One pod: 100 calls, ten at a time, under a budget that it shares with others.
import { once } from 'node:events';
import { Redis } from 'ioredis';
import { ask, Budget, BudgetExceededError, role, run } from 'spancast';
import { redisBudgets } from 'spancast/redis';

const { REDIS_URL = '', BUDGET = '', TOKENS, POD } = process.env;
const redis = new Redis(REDIS_URL);
const budget = new Budget({
  name: BUDGET,
  tokens: Number(TOKENS),
  alertAt: [0.8],
  onAlert: ({ threshold }) => process.send?.({ threshold }),
  store: redisBudgets(redis, { leaseMs: 4000, timeoutMs: 60_000 }),
});

const say = role('You chat.', (text: string) => ask(text));

process.send?.('ready');
await once(process, 'message');
const lane = async (): Promise<void> => {
  for (let call = 0; call < 10; call++) {
    await run(() => say(`From pod ${POD}.`), { budget, maxTokens: 100 }).catch((error) => {
      if (!(error instanceof BudgetExceededError)) throw error;
    });
  }
};
await Promise.all(Array.from({ length: 10 }, lane));
await redis.quit();
process.send?.('done', () => process.disconnect());
