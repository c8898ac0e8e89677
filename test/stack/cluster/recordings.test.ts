import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import {
  ApprovalRequiredError,
  ask,
  Budget,
  configure,
  deleteRecording,
  readRecording,
  role,
  run,
  tool,
} from 'spancast';
import { redisBudgets, redisRecordings } from 'spancast/redis';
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

test("a deletion that Redis gets twice leaves another tenant's run that began in between", async (t) => {
  const { settings } = scriptedModel(() => 'Hello.');
  const recordings = redisRecordings(redis);
  const client = new Redis(server.url);
  t.after(() => client.disconnect());
  const deletions = {
    'order-1': (store) => deleteRecording(store, 'order-1', { tenant: 'a' }),
    'order-2': (store) => store.delete('order-2'),
  };
  for (const [runId, remove] of Object.entries(deletions)) {
    const begin = (tenant: string) => run(hello, { ...settings, recordings, runId, tenant });
    const hasRun = async (tenant: string) => (await readRecording(recordings, runId, { tenant })) !== undefined;
    await begin('a');
    // The answer to the deletion is lost, so ioredis connects anew and sends the command again.
    const stream = client.status === 'ready' ? client.stream : await client.ping().then(() => client.stream);
    const [hear] = stream.listeners('data');
    stream.removeAllListeners('data').on('data', async (answer) => {
      if (await hasRun('a')) return hear(answer);
      await begin('b');
      stream.destroy();
    });
    await remove(redisRecordings(client));
    assert.deepEqual([await hasRun('a'), await hasRun('b')], [false, true]);
  }
});

test('a recording ends with its time to live, and a resume then says so', async () => {
  const options = { ...scriptedModel(['Hello.']).settings, recordings: redisRecordings(redis, { ttlMs: 4000 }) };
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

test('with Redis not started, a run gives one error, with the address and the fix, and prints nothing', async (t) => {
  await server.kill();
  const printed = t.mock.method(console, 'error', () => {});
  const faults: unknown[] = [];
  configure({ onFault: (fault) => void faults.push(fault) });
  for (const both of [true, false]) {
    const fresh = new Redis(server.url);
    t.after(() => fresh.disconnect());
    const budget = new Budget({ name: 'plan', tokens: 9000, store: redisBudgets(fresh, { timeoutMs: 1000 }) });
    const recordings = both ? redisRecordings(fresh, { timeoutMs: 1000 }) : undefined;
    await assert.rejects(run(hello, { ...scriptedModel([]).settings, budget, recordings }), {
      message: new RegExp(`ECONNREFUSED ${server.host}:${server.port}.*Start Redis`),
    });
  }
  assert.deepEqual([faults, printed.mock.callCount()], [[], 0]);
});
