// Budgets on a worker. An outage is measured in the waits that have run out, and never by the clock.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { ReplyError } from 'ioredis';
import { ask, Budget, configure, role, run } from 'spancast';
import { redisBudgets } from 'spancast/redis';
import { says } from 'spancast/testing';
import { Books } from '../../../packages/cluster/src/stores/budget-scripts.js';
import { useModel } from '../../support/setup.js';
import { until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis({ appendOnly: true });
const HOUR_MS = 3_600_000;
const counted = () => says('Text.', { usage: { inputTokens: 10, outputTokens: 5 } });
const writerWith = (options = {}) =>
  role({ name: 'writer', instructions: 'You write.', maxTokens: 50, ...options }, (topic: string) => ask(topic));

function plan(name: string, timeoutMs: number) {
  return new Budget({ name, tokens: 9000, store: redisBudgets(redis, { timeoutMs }) });
}

/** Redis fails each reservation as `how` does, until `end`. */
function failReservations(t, how: () => Promise<never>) {
  const { mock } = t.mock.method(Books.prototype, 'reserve', how);
  return { tries: () => mock.callCount(), end: () => mock.restore() };
}

const silence = () => new Promise<never>(() => {});
const dropped = () => Promise.reject(new Error('Reached the max retries per request limit.'));

test("a started run rides out a restart of Redis that outlasts its budget store's timeout", async (t) => {
  const model = useModel([counted(), counted()]);
  const name = randomUUID();
  const budget = plan(name, 20);
  // The worker's own copy, which stands in for the one that came with the run.
  const writer = writerWith({ budget });
  let ended = false;
  let restarted: Promise<unknown>;
  const report = async (topic: string) => {
    // A job's first call waits for its recording, and so would not reserve before Redis is back.
    await writer('Outline');
    if (!restarted) {
      await server.kill();
      await until(() => redis.status !== 'ready');
      // Each of these waits as long as the reservation would by itself.
      restarted = (async () => {
        for (let n = 0; n < 10; n++) await assert.rejects(budget.status(), { code: 'BUDGET_STORE_FAILED' });
        const during = [ended, model.requests.length];
        await server.restart();
        return during;
      })();
    }
    return writer(topic).finally(() => (ended = true));
  };
  const there = useFleet(t, server.url, { report }, { failoverMs: HOUR_MS }).call('report', { outageMs: HOUR_MS });
  const { runId } = await there.start('Tides', { budget: plan(name, 60_000) });
  await until(() => restarted !== undefined);
  assert.deepEqual(await restarted, [false, 1]);
  assert.equal((await there.collect(runId)).output, 'Text.');
  await until(async () => (await plan(name, 60_000).status()).spent.tokens === 30);
});

test('a budget that came with a call is asked again, and charged once', async (t) => {
  const model = useModel([counted()]);
  const budget = plan(randomUUID(), 60_000);
  const writer = useFleet(t, server.url, { writer: writerWith() }).call('writer', { outageMs: HOUR_MS });
  const outage = failReservations(t, dropped);
  let ended = false;
  const running = run(() => writer('Tides'), { budget }).finally(() => (ended = true));
  running.catch(() => {});
  await until(() => ended || outage.tries() >= 3);
  assert.equal(model.requests.length, 0);
  outage.end();
  assert.equal((await running).output, 'Text.');
  const { spent, reserved } = await budget.status();
  assert.deepEqual([spent.tokens, reserved.tokens], [15, 0]);
});

test('the wait ends with outageMs, with a cancellation, or at once if Redis itself refuses', async (t) => {
  const model = useModel([]);
  let ended = 0;
  const writer = writerWith({ budget: plan(randomUUID(), 20) });
  const { call } = useFleet(t, server.url, { report: (topic: string) => writer(topic).finally(() => ended++) });
  const patient = call('report', { outageMs: HOUR_MS });
  const outage = failReservations(t, silence);

  const brief = await call('report', { outageMs: 100 }).start('Tides');
  await assert.rejects(patient.collect(brief.runId), { code: 'BUDGET_STORE_FAILED', message: /outageMs/ });

  const before = outage.tries();
  const cancelled = await patient.start('Tides');
  await until(() => outage.tries() > before + 1);
  await patient.cancel(cancelled.runId);
  await assert.rejects(patient.collect(cancelled.runId), { code: 'ABORTED' });
  await until(() => ended >= 2);
  outage.end();

  failReservations(t, () => Promise.reject(new ReplyError('OOM command not allowed')));
  await assert.rejects(patient.collect((await patient.start('Tides')).runId), { message: /OOM/ });
  assert.equal(model.requests.length, 0);
});

test("a started run's alerts reach onAlert once, where callers and workers configure the budget", async (t) => {
  useModel(counted);
  const alerts = [];
  const store = redisBudgets(redis, { timeoutMs: 60_000 });
  const onAlert = ({ tenant, threshold }) => alerts.push([tenant, threshold]);
  const budget = new Budget({ name: randomUUID(), tokens: 10_000, perTenant: true, alertAt: [0.001], onAlert, store });
  configure({ budget });
  const there = useFleet(t, server.url, { writer: writerWith() }).call('writer');
  for (const topic of ['Tides', 'Reefs']) await there.collect((await there.start(topic, { tenant: 'acme' })).runId);
  assert.deepEqual([alerts, (await budget.status('acme')).spent.tokens], [[['acme', 0.001]], 30]);
});
