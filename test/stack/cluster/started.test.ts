import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ApprovalRequiredError, ask, Budget, configure, currentRun, role, run, tool, withScope } from 'spancast';
import { redisBudgets, redisRecordings } from 'spancast/redis';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { useModel } from '../../support/setup.js';
import { aborted, recordFleetTests, startChild, until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis();
const spans = recordFleetTests();
const writer = role({ name: 'writer', instructions: 'You write.' }, (topic: string) => ask(topic));
const counted = (text: string) => says(text, { usage: { inputTokens: 10, outputTokens: 5 } });

test('a run that one process starts and leaves is collected by another', async (t) => {
  useModel([counted('A report.')]);
  let starterIsGone = false;
  const report = async (topic: string) => {
    await until(() => starterIsGone);
    return `${await writer(topic)} ${currentRun()?.runId}`;
  };
  const { call, prefix } = useFleet(t, server.url, { report });
  const starter = await startChild('starter.ts', { REDIS_URL: server.url, PREFIX: prefix });
  assert.deepEqual(await starter.exited, [0, null]);
  const there = call('report');
  await until(async () => (await there.status('report-1')) === 'running');
  await assert.rejects(there.collect('report-1', { timeoutMs: 50 }), { code: 'TIMEOUT' });
  starterIsGone = true;

  for (const { output, usage, traceId } of await Promise.all([there.collect('report-1'), there.collect('report-1')])) {
    assert.deepEqual([output, usage.totalTokens], ['A report. report-1', 15]);
    assert.deepEqual([...new Set(spans.spans.map((span) => span.traceId))], [traceId]);
  }
  assert.equal(await there.status('report-1'), 'ok');
  assert.ok((await redis.pttl((await redis.keys(`${prefix}:jobs:1:call:*`))[0])) > 0);
});

test('starting an id again starts nothing, and an id belongs to its input and its tenant', async (t) => {
  const model = useModel(['Once.']);
  const there = useFleet(t, server.url, { writer }).call('writer');
  const options = { runId: 'a:{1}*', tenant: 'acme' };
  const [first, second] = await Promise.all([there.start('x', options), there.start('x', options)]);
  await there.collect(first.runId);
  assert.deepEqual([second, await there.start('x', options)], [first, first]);
  assert.equal((await withScope({ tenant: 'acme' }, () => there.collect(first.runId))).output, 'Once.');
  assert.equal(model.requests.length, 1);
  await assert.rejects(there.start('y', options), { code: 'RUN_ID_TAKEN' });
  await assert.rejects(
    withScope({ tenant: 'other' }, () => there.collect(first.runId)),
    { code: 'RUN_NOT_FOUND' },
  );
  await assert.rejects(there.collect('never'), { code: 'RUN_NOT_FOUND' });
});

test('two tenants start one id, and each finds its own run', async (t) => {
  const begun = [];
  const there = useFleet(t, server.url, { echo: (text: string) => begun.push(text) && text }).call('echo');
  const tenants = ['a', 'b', 'c'];
  const startAll = () => Promise.all(tenants.map((tenant) => there.start(`of ${tenant}`, { runId: '7', tenant })));
  assert.deepEqual(await startAll(), await startAll());
  for (const tenant of tenants) {
    assert.equal((await withScope({ tenant }, () => there.collect('7'))).output, `of ${tenant}`);
  }
  assert.equal(begun.length, 3);
  for (const method of [there.collect, there.status, there.cancel, there.resume]) {
    await assert.rejects(method('7'), { code: 'TENANT_REQUIRED' });
  }
  await there.start('of nobody', { runId: '7' });
  assert.equal((await there.collect('7')).output, 'of nobody');
});

test('conversations that use one id each have their own started run', async (t) => {
  const there = useFleet(t, server.url, { echo: (text: string) => text }).call('echo');
  const within = <T>(conversationId: string | undefined, fn: () => T) =>
    withScope({ tenant: 'shop', conversationId }, fn);
  await withScope({ tenant: 'other' }, () => there.start('of another', { runId: 'taken' }));
  for (const runId of ['free', 'taken']) {
    const start = (who: string) => within(who, () => there.start(who, { runId }));
    await start('alice');
    assert.equal((await within(undefined, () => there.collect(runId))).output, 'alice');
    for (const method of [there.collect, there.status, there.cancel, there.resume]) {
      await assert.rejects(
        within<Promise<unknown>>('bob', () => method(runId)),
        { code: 'RUN_NOT_FOUND' },
      );
    }
    for (const who of ['bob', 'carol', 'alice']) {
      assert.deepEqual(await start(who), await start(who));
      assert.equal((await within(who, () => there.collect(runId))).output, who);
    }
    await assert.rejects(
      within(undefined, () => there.cancel(runId)),
      /Several conversations/,
    );
  }
});

test('conversations that use one id share no remote call and no recording in Redis', async (t) => {
  let calls = 0;
  const fleet = useFleet(t, server.url, { count: () => ++calls });
  const options = { recordings: redisRecordings(redis), tenant: 'shop', runId: 'turn-1', resume: true };
  const count = fleet.call('count');
  const turn = async (conversationId: string) => (await run(() => count('x'), { ...options, conversationId })).output;
  for (const _again of [1, 2]) assert.deepEqual((await Promise.all(['alice', 'bob'].map(turn))).sort(), [1, 2]);
});

test("a started run outlives its starter's signal, can be cancelled, and resumes from where it was", async (t) => {
  const model = useModel([counted('One.'), counted('Two.')]);
  let tries = 0;
  const report = async () => [await writer('a'), ++tries === 1 ? await aborted() : await writer('b')];
  const there = useFleet(t, server.url, { report }).call('report');
  const request = new AbortController();
  const { runId } = (await run(() => there.start('x'), { signal: request.signal })).output;
  request.abort();
  await until(() => tries === 1);
  assert.equal(await there.status(runId), 'running');
  await there.cancel(runId);
  await assert.rejects(there.collect(runId), { code: 'ABORTED' });
  assert.equal(await there.status(runId), 'cancelled');
  await there.resume(runId);
  const { output, usage } = await there.collect(runId);
  assert.deepEqual([output, usage.calls, model.requests.length], [['One.', 'Two.'], 2, 2]);
});

test('a started run waits for an approval, and goes on with it', async (t) => {
  const model = useModel([callsTool('refund', {}), 'Refunded.']);
  let paid = 0;
  const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}), approval: true }, () => ++paid);
  const clerk = role({ instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
  const there = useFleet(t, server.url, { clerk }).call('clerk');
  const { runId } = await there.start('A7');
  const stop = await there.collect(runId).catch((error) => error);
  assert.ok(stop instanceof ApprovalRequiredError);
  assert.match(stop.message, /resume\(runId, \{ approvals \}\)/);
  assert.deepEqual(
    [await there.status(runId), stop.pending[0].runId, stop.recording.calls.length],
    ['waiting', runId, 1],
  );
  const approvals = { [stop.pending[0].id]: true };
  await Promise.all([there.resume(runId, { approvals }), there.resume(runId, { approvals })]);
  assert.deepEqual([(await there.collect(runId)).output, paid, model.requests.length], ['Refunded.', 1, 2]);
});

test("a started run has its own budget and timeout, and its alerts go to the worker's onAlert", async (t) => {
  useModel(() => says('Text.', { usage: { inputTokens: 10, outputTokens: 90 } }));
  const alerts = [];
  const endless = async () => {
    for (;;) await writer('x');
  };
  const { call } = useFleet(
    t,
    server.url,
    { endless, aborted },
    { onAlert: ({ threshold }) => alerts.push(threshold) },
  );
  const capped = await call('endless').start('x', { budget: { tokens: 1000 }, maxTokens: 90 });
  await assert.rejects(call('endless').collect(capped.runId), { code: 'BUDGET_EXCEEDED' });
  assert.deepEqual(alerts, [0.5, 0.8, 1]);
  const timed = await call('aborted').start('x', { timeoutMs: 200 });
  await assert.rejects(call('aborted').collect(timed.runId), { code: 'TIMEOUT' });
  assert.equal(await call('aborted').status(timed.runId), 'failed');
});

const endless = async () => {
  for (;;) await writer('x');
};

test("a started run's alerts reach its starter's onAlert, unless serve() has one", async (t) => {
  useModel(() => says('Text.', { usage: { inputTokens: 10, outputTokens: 90 } }));
  const heard = { literal: [], shared: [], serve: [], unused: [], fault: [] };
  const to = (list) => (alert) => list.push(alert.threshold);
  configure({ onFault: (fault) => heard.fault.push(fault) });
  const exhaust = async ({ call }, budget) => {
    const { runId } = await call('endless').start('x', { budget, maxTokens: 90 });
    await assert.rejects(call('endless').collect(runId), { code: 'BUDGET_EXCEEDED' });
  };
  const fleet = useFleet(t, server.url, { endless });
  await exhaust(fleet, { tokens: 1000, onAlert: to(heard.literal) });
  await exhaust(
    fleet,
    new Budget({ name: 'told', tokens: 1000, store: redisBudgets(redis), onAlert: to(heard.shared) }),
  );
  const withOwn = useFleet(t, server.url, { endless }, { onAlert: to(heard.serve) });
  await exhaust(withOwn, { tokens: 1000, onAlert: to(heard.unused) });
  const all = [0.5, 0.8, 1];
  assert.deepEqual(heard, { literal: all, shared: all, serve: all, unused: [], fault: [] });
});

test('the worker warns of an alert whose starter has ended', async (t) => {
  useModel([says('A report.', { usage: { inputTokens: 600, outputTokens: 5 } })]);
  const faults = [];
  configure({ onFault: (fault) => faults.push(fault) });
  let starterIsGone = false;
  const report = (topic: string) => until(() => starterIsGone).then(() => writer(topic));
  const { call, prefix } = useFleet(t, server.url, { report });
  const starter = await startChild('starter.ts', { REDIS_URL: server.url, PREFIX: prefix, TOKENS: '1000' });
  assert.deepEqual(await starter.exited, [0, null]);
  await until(async () => (await redis.pubsub('CHANNELS', `${prefix}:*alerts*`)).length === 0);
  starterIsGone = true;
  await call('report').collect('report-1');
  await until(() => faults.length > 0);
  assert.match(faults.join(), /has reached 50% in a started run/);
});
