// A worker that dies in its tool, after the payment and before the result.
import { Redis } from 'ioredis';
import { ask, configure, role, tool } from 'spancast';
import { serve } from 'spancast/bullmq';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';

const { REDIS_URL = '', PREFIX } = process.env;
const input = z.object({ amount: z.number() });
const refund = tool({ name: 'refund', description: 'Refunds.', input }, async (_args, { idempotencyKey }) => {
  await new Redis(REDIS_URL).rpush(`${PREFIX}:paid`, idempotencyKey);
  process.kill(process.pid, 'SIGKILL');
});
const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));

configure(scriptedModel([callsTool('refund', { amount: 20 })]).settings);
await serve({ clerk }, { connection: REDIS_URL, prefix: PREFIX, failoverMs: 3000 }).ready;
process.send?.('ready');
