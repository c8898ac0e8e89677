// test/formats/redis-v1*.json are what the first release left in Redis. They must never be edited to make this pass.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { beforeEach, test } from 'node:test';
import { Queue } from 'bullmq';
import { ask, Budget, BudgetExceededError, pipeline, reviewed, role, run, tool } from 'spancast';
import { redisBudgets, redisRecordings } from 'spancast/redis';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { textOf, useModel } from '../../support/setup.js';
import { useFleet, useRedis } from './support.js';

const sample = JSON.parse(readFileSync(new URL('../../formats/redis-v1.json', import.meta.url), 'utf8'));
const { server, redis } = await useRedis();
const input = z.object({ amount: z.number() });
const refund = tool({ name: 'refund', description: 'Refunds.', input, approval: true }, () => 'paid');
const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
const greeter = role({ name: 'greeter', instructions: 'You greet.' }, (text: string) => ask(text));
const tenant = 'acme "east"';
const plan = new Budget({
  name: 'plan',
  tokens: 9000,
  perTenant: true,
  store: redisBudgets(redis, { timeoutMs: 60_000 }),
});
const fleet = (t) => useFleet(t, server.url, { clerk, greeter }, { prefix: 'spancast' });

async function queueTickets() {
  for (const { name, id, data } of sample.tickets) {
    const queue = new Queue(name, { connection: redis, prefix: 'spancast:bull' });
    await queue.add(name, data, { jobId: id });
    await queue.close();
  }
}

beforeEach(async () => {
  await redis.flushall();
  for (const [key, fields] of Object.entries(sample.hashes)) await redis.hset(key, fields);
  for (const [key, lines] of Object.entries(sample.lists)) await redis.rpush(key, ...lines);
  for (const [key, members] of Object.entries(sample.sortedSets)) await redis.zadd(key, ...members);
});

test('stored spending, alerts and reservations are found', async () => {
  const { spent, reserved } = await plan.status(tenant);
  assert.deepEqual([spent, reserved.tokens], [{ tokens: 130, usd: 0.00004 }, 0]);
  const account = { key: JSON.stringify([1, 'plan', tenant, null]), limit: {} };
  assert.equal(await redisBudgets(redis, { timeoutMs: 60_000 }).mark(account, '0.001'), false);
});

test('a stored reservation whose lease ran out is settled at its true cost', async () => {
  const lapsed = JSON.parse(readFileSync(new URL('../../formats/redis-v1-lapsed.json', import.meta.url), 'utf8'));
  for (const [key, fields] of Object.entries(lapsed.hashes)) await redis.hset(key, fields);
  for (const [key, members] of Object.entries(lapsed.sortedSets)) await redis.zadd(key, ...members);
  const accounts = [{ key: JSON.stringify([1, 'cut off', null, null]), limit: {} }];
  const reservation = { id: 'pod.7', accounts, amount: { tokens: 400, nanoUsd: 900 } };
  const store = redisBudgets(redis, { timeoutMs: 60_000 });
  const [{ spent }] = await store.settle(reservation, { tokens: 15, nanoUsd: 20 });
  assert.deepEqual(spent, { tokens: 115, nanoUsd: 120 });
});

test('a stored recording replays', async () => {
  const { output } = await run(() => greeter('Hi'), { tenant, recordings: redisRecordings(redis), replay: 'greeting' });
  assert.equal(output, 'Hello.');
});

test('stored results are collected', async (t) => {
  const there = fleet(t).call('greeter');
  const { output, usage } = await there.collect('done');
  assert.deepEqual([output, usage.byAgent.greeter.totalTokens], ['Hello.', 15]);
  await assert.rejects(there.collect('failed'), (error) => error instanceof BudgetExceededError && error.limit === 1);
});

test('a worker that closes leaves the name to a stored one', async (t) => {
  const { worker, call } = fleet(t);
  await worker.ready;
  await worker.close();
  await call('greeter').start('Hi');
  await assert.rejects(call('clerk', { waitMs: 2000 }).start('A7'), { code: 'NOT_SERVED' });
});

test('a queued job runs, with its settings, history and budget', async (t) => {
  const model = useModel([says('Welcome.', { usage: { inputTokens: 10, outputTokens: 5 } })]);
  await queueTickets();
  assert.equal((await fleet(t).call('greeter').collect('queued')).output, 'Welcome.');
  assert.match(textOf(model.requests[0]), /I am new here/);
  assert.deepEqual([model.requests[0].temperature, (await plan.status(tenant)).spent.tokens], [0.2, 145]);
});

test('a run that waited for an approval goes on from its recording', async (t) => {
  const model = useModel(['Refunded.']);
  const there = fleet(t).call('clerk');
  const { pending } = await there.collect('waiting').catch((error) => error);
  await there.resume('waiting', { approvals: { [pending[0].id]: true } });
  assert.equal((await there.collect('waiting')).output, 'Refunded.');
  assert.match(textOf(model.requests[0]), /Refund my order.*paid/s);
});

test("a call is of a version that the first release's worker refuses, in a ticket that it takes", async (t) => {
  const { worker, call } = fleet(t);
  await worker.ready;
  await worker.close();
  await call('greeter').start('Hi', { runId: 'new' });
  const queue = new Queue('greeter', { connection: redis, prefix: 'spancast:bull' });
  t.after(() => queue.close());
  const [{ data }] = await queue.getWaiting();
  const { version } = JSON.parse(await redis.hget(`spancast:jobs:1:call:${data.key}`, 'call'));
  assert.deepEqual([data.version, version], [1, 2]);
});

/** The members of the runs in redis-v1-remote.json, whose callers recorded remote calls. */
async function useStoredCallers(t) {
  const stored = JSON.parse(readFileSync(new URL('../../formats/redis-v1-remote.json', import.meta.url), 'utf8'));
  for (const [key, lines] of Object.entries(stored.lists)) await redis.rpush(key, ...lines);
  const credits = [];
  const credit = tool({ name: 'credit', description: 'Credits.', input }, ({ amount }) => credits.push(amount));
  const own = role({ name: 'clerk', instructions: 'You refund.', tools: [credit, refund] }, (order: string) =>
    ask(order),
  );
  const { call } = useFleet(t, server.url, { clerk: own }, { prefix: 'spancast' });
  const options = { tenant: 'acme', recordings: redisRecordings(redis) };
  return { call, credits, options, pending: stored.pending, document: 'A long letter. '.repeat(280) };
}

test('stored remote calls replay and resume, with the wording and the goals that they had', async (t) => {
  const { call, options, document } = await useStoredCallers(t);
  const team = reviewed({ worker: call('greeter', { waitMs: 1 }), reviewer: call('judge', { waitMs: 1 }) });
  for (const [runId, text] of Object.entries({ reworked: 'Hi', document })) {
    for (const how of ['replay', 'resume', 'resume', 'replay']) {
      assert.equal((await run(() => team(text), { ...options, [how]: runId })).output, 'Hello.');
    }
  }
});

test('a stored remote call that waited for an approval goes on from its job', async (t) => {
  const { call, options, document, pending, credits } = await useStoredCallers(t);
  for (const [resume, body] of Object.entries({
    waiting: () => pipeline([call('clerk')])('A7'),
    'waiting-document': () => pipeline([() => 'A7', call('clerk')])(document),
  })) {
    const model = useModel(['Refunded.']);
    const { output } = await run(body, { ...options, resume, approvals: { [pending[resume]]: true } });
    assert.deepEqual([output, credits], ['Refunded.', []]);
    assert.match(textOf(model.requests[0]), /credited.*paid/s);
  }
});

test("a stored remote call's effect is not repeated by a resume that has drifted", async (t) => {
  const { call, options, credits } = await useStoredCallers(t);
  useModel([callsTool('credit', { amount: 5 })]);
  await assert.rejects(
    run(() => call('clerk')('A7, today'), { ...options, resume: 'credited' }),
    { code: 'RESUME_DIVERGED' },
  );
  assert.deepEqual(credits, []);
});

test('a call or a result of a later release is refused, with the fix', async (t) => {
  for (const [key, fields] of Object.entries(sample.hashes)) {
    const field = fields.result ? 'result' : 'call';
    if (fields[field]) await redis.hset(key, field, fields[field].replace('"version":1', '"version":3'));
  }
  await queueTickets();
  const there = fleet(t).call('greeter');
  for (const runId of ['done', 'queued']) {
    await assert.rejects(there.collect(runId), { code: 'NEWER_FORMAT', message: /Upgrade spancast/ });
  }
});
