import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import { ApprovalRequiredError, ask, role, run, tool } from 'spancast';
import { redisRecordings } from 'spancast/redis';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordingStoreContract } from '../../support/recording-store-contract.js';
import { until, useRedis } from './support.js';

const { server, redis } = await useRedis();
const hello = role('You greet.', () => ask('Hi'));

recordingStoreContract('redisRecordings', () => redisRecordings(redis));

test('another pod goes on after an approval, and pays for nothing twice', async (t) => {
  const paid: number[] = [];
  const input = z.object({ amount: z.number() });
  const refund = tool({ name: 'refund', description: 'Refunds.', input, approval: true }, ({ amount }) =>
    paid.push(amount),
  );
  const clerk = role({ instructions: 'You refund.', tools: [refund] }, () => ask('Refund 20.'));
  const model = scriptedModel([callsTool('refund', { amount: 20 }), 'Refunded.']);
  const stop = await run(clerk, { ...model.settings, recordings: redisRecordings(redis) }).catch((error) => error);
  assert.ok(stop instanceof ApprovalRequiredError);

  const other = new Redis(server.url);
  t.after(() => other.disconnect());
  const [{ id, runId }] = stop.pending;
  const options = { ...model.settings, recordings: redisRecordings(other), resume: runId, approvals: { [id]: true } };
  assert.equal((await run(clerk, options)).output, 'Refunded.');
  assert.deepEqual([paid, model.requests.length], [[20], 2]);
});

test('a recording ends with its time to live, and a resume then says so', async () => {
  const options = { ...scriptedModel(['Hello.']).settings, recordings: redisRecordings(redis, { ttlMs: 2000 }) };
  const { runId } = await run(hello, options);
  await until(async () => (await options.recordings.read(runId)).length === 0);
  await assert.rejects(run(hello, { ...options, resume: runId }), { code: 'RECORDING_NOT_FOUND', message: /expired/ });
});

test('with Redis down, a run is refused before anything is paid for', async () => {
  const model = scriptedModel(['Hello.']);
  await server.kill();
  await until(() => redis.status !== 'ready');
  await assert.rejects(run(hello, { ...model.settings, recordings: redisRecordings(redis, { timeoutMs: 200 }) }), {
    code: 'RECORDING_STORE_FAILED',
    message: /could not be reached within 200 ms/,
  });
  assert.equal(model.requests.length, 0);
});
