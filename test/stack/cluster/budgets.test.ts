import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { ask, Budget, BudgetStoreError, configure, role, run } from 'spancast';
import { redisBudgets } from 'spancast/redis';
import { reset } from 'spancast/testing';
import { budgetStoreContract } from '../../support/budget-store-contract.js';
import { serveModel } from '../../support/http-model.js';
import { clearOfMidnight } from '../../support/midnight.js';
import { completion, JSON_HEADERS, startChild, until, useRedis } from './support.js';

const { server, redis } = await useRedis({ appendOnly: true });
const PATIENT = { timeoutMs: 60_000 };
const hello = role('You greet.', () => ask('Hi'));
let faults: string[];
beforeEach(() => {
  reset();
  faults = [];
  configure({ onFault: (error) => faults.push((error as Error).message) });
});

budgetStoreContract('redisBudgets', () => redisBudgets(redis, PATIENT));

const holding = (tokens: number) => ({
  id: randomUUID(),
  accounts: [{ key: randomUUID(), limit: { tokens: 100 } }] as const,
  amount: { tokens, nanoUsd: 0 },
});

/** A model whose calls cost 15 tokens. */
async function useModel(t, before: () => unknown = () => {}) {
  const seen = { calls: 0 };
  const model = await serveModel(async (_body, response) => {
    seen.calls += 1;
    await before();
    response.writeHead(200, JSON_HEADERS).end(completion('ok'));
  });
  t.after(() => model.close());
  configure({ ...model.settings, maxTokens: 50 });
  return seen;
}

for (const killed of [false, true]) {
  test(`four processes spend 85% to 100% of one budget${killed ? ', with one killed mid-call' : ''}`, async (t) => {
    const limit = 20_000;
    let billed = 0;
    let ofVictim = 0;
    const model = await serveModel(async (body, response) => {
      const output = Math.min(90, JSON.parse(body).max_tokens);
      billed += 10 + output;
      if (killed && body.includes('pod 0') && ++ofVictim === 3) pods[0]?.process.kill('SIGKILL');
      await sleep(20);
      response.writeHead(200, JSON_HEADERS).end(completion('ok', 10, output));
    });
    t.after(() => model.close());
    const name = randomUUID();
    const env = { ...model.env, REDIS_URL: server.url, BUDGET: name, TOKENS: `${limit}` };
    const pods = await Promise.all([0, 1, 2, 3].map((pod) => startChild('spender.ts', { ...env, POD: `${pod}` })));
    pods[0]?.process.send('go');
    await until(() => billed > 0);
    for (const pod of pods.slice(1)) pod.process.send('go');

    const exits = await Promise.all(pods.map(({ exited }) => exited));
    assert.deepEqual(exits, [killed ? [null, 'SIGKILL'] : [0, null], [0, null], [0, null], [0, null]]);
    const budget = new Budget({ name, tokens: limit, store: redisBudgets(redis, PATIENT) });
    await until(async () => (await budget.status()).reserved.tokens === 0);
    const spent = (await budget.status()).spent.tokens;
    t.diagnostic(`billed ${billed}, charged ${spent}, limit ${limit}`);
    assert.ok(billed >= 0.85 * limit && billed <= spent && spent <= limit, `billed ${billed}, charged ${spent}`);
    const alerts = pods.flatMap(({ messages }) => messages.filter((message) => message !== 'done'));
    assert.deepEqual(alerts.map((alert) => (alert as { threshold: number }).threshold).sort(), [0.8, 1]);
  });
}

test('a reservation lives as long as its process, and then counts as spent', async () => {
  const own = new Redis(server.url);
  const reservation = holding(60);
  await redisBudgets(own, { ...PATIENT, leaseMs: 4000 }).reserve(reservation);
  const read = async () => redisBudgets(redis, PATIENT).read(reservation.accounts[0]);
  await sleep(5000);
  assert.equal((await read()).reserved.tokens, 60);
  own.disconnect();
  await until(async () => (await read()).reserved.tokens === 0);
  assert.equal((await read()).spent.tokens, 60);
});

test('a literal budget that has outlived its books in Redis refuses calls', async () => {
  const account = { key: randomUUID(), limit: { tokens: 100 }, expiresAt: Date.now() - 1 };
  for (const whenDown of ['refuse', 'allow'] as const) {
    const store = redisBudgets(redis, { ...PATIENT, whenDown });
    await assert.rejects(async () => store.reserve({ ...holding(60), accounts: [account] }), {
      code: 'BUDGET_STORE_FAILED',
      message: /no longer known/,
    });
  }
});

test('a reservation that is sent twice is held once', async () => {
  const store = redisBudgets(redis, PATIENT);
  const reservation = holding(60);
  assert.deepEqual(
    [await store.reserve(reservation), await store.reserve(reservation)],
    Array(2).fill({ granted: true }),
  );
  assert.equal((await store.read(reservation.accounts[0])).reserved.tokens, 60);
});

test('tenants whose names look like keys or patterns have an account each, which ends with its period', async (t) => {
  await useModel(t);
  await clearOfMidnight();
  const store = redisBudgets(redis, { ...PATIENT, prefix: 'tenants' });
  const budget = new Budget({ name: 'plan', tokens: 1000, period: 'month', perTenant: true, store });
  const tenants = ['a', 'a:b', '*', '{a}', 'a",null]', 'holds:a', '\ud800', '\ud801', 'a\r\nb'];
  for (const tenant of tenants) await run(() => hello(), { budget, tenant });
  for (const tenant of tenants) assert.equal((await budget.status(tenant)).spent.tokens, 15);
  const keys = await redis.keys('tenants:*');
  assert.equal(keys.length, tenants.length);
  for (const key of keys) assert.ok((await redis.pttl(key)) > 0);
});

test('while Redis is down a call is refused and not sent, and calls go on once it is back', async (t) => {
  const seen = await useModel(t);
  const budget = new Budget({ name: 'refuse', tokens: 1000, store: redisBudgets(redis, { timeoutMs: 4000 }) });
  await server.kill();
  await until(() => redis.status !== 'ready');
  const error = await run(() => hello(), { budget }).catch((thrown) => thrown);
  await server.restart();
  assert.ok(error instanceof BudgetStoreError);
  assert.match(error.message, /not sent.*Redis could not be reached within 4000 ms.*whenDown: 'allow'/);
  assert.equal(seen.calls, 0);
  await redis.ping();
  await run(() => hello(), { budget });
  const { spent, reserved } = await budget.status();
  assert.deepEqual([spent.tokens, reserved.tokens], [15, 0]);
});

test("whenDown: 'allow' lets calls through, says so, and charges them once Redis is back", async (t) => {
  await useModel(t);
  const store = redisBudgets(redis, { whenDown: 'allow', timeoutMs: 300 });
  const budget = new Budget({ name: 'allow', tokens: 1000, store });
  await server.kill();
  for (let call = 0; call < 3; call++) assert.equal((await run(() => hello(), { budget })).output, 'ok');
  await server.restart();
  assert.match(faults[0] ?? '', /no check of their budget/);
  const books = new Budget({ name: 'allow', tokens: 1000, store: redisBudgets(redis, PATIENT) });
  await until(async () => {
    const { spent, reserved } = await books.status();
    return spent.tokens === 45 && reserved.tokens === 0;
  });
});

test('a reply that comes while Redis is down is kept, and charged at its real cost later', async (t) => {
  await useModel(t, async () => {
    await server.kill();
    await until(() => redis.status !== 'ready');
  });
  const budget = new Budget({ name: 'late', tokens: 1000, store: redisBudgets(redis, PATIENT) });
  assert.equal((await run(() => hello(), { budget })).output, 'ok');
  await server.restart();
  await until(async () => (await budget.status()).reserved.tokens === 0);
  assert.equal((await budget.status()).spent.tokens, 15);
});

test('after an outage longer than the lease, calls are charged their true cost, and raise no false alert', async (t) => {
  const finish: (() => void)[] = [];
  await useModel(t, () => new Promise<void>((resolve) => finish.push(resolve)));
  const alerts: unknown[] = [];
  const store = redisBudgets(redis, { ...PATIENT, leaseMs: 3000 });
  const budget = new Budget({ name: 'long', tokens: 1000, alertAt: [0.05], onAlert: (one) => alerts.push(one), store });
  const calls = [0, 1, 2].map(() => run(() => hello(), { budget }));
  await until(() => finish.length === 3);
  await server.kill();
  await until(() => redis.status !== 'ready');
  // One ends during the outage, one just after it, and one later.
  finish[0]?.();
  await sleep(3200);
  await server.restart();
  await until(() => redis.status === 'ready');
  finish[1]?.();
  await until(async () => (await budget.status()).spent.tokens >= 30);
  finish[2]?.();
  await Promise.all(calls);
  await until(async () => (await budget.status()).reserved.tokens === 0);
  assert.deepEqual([(await budget.status()).spent.tokens, alerts], [45, []]);
});

test('a pod that was cut off gets its reservations back, and their true cost stands, once', async (t) => {
  const own = new Redis(server.url);
  t.after(() => own.disconnect());
  const store = redisBudgets(own, { ...PATIENT, prefix: 'cut', leaseMs: 2000 });
  const other = new Redis(server.url);
  t.after(() => other.disconnect());
  const account = { key: 'plan', limit: { tokens: 100 }, expiresAt: Date.now() + 3_600_000 };
  const [ended, running] = [60, 30].map((tokens) => ({ ...holding(tokens), accounts: [account] }));
  const stands = (spent: number, reserved: number) =>
    until(async () => {
      const balance = await redisBudgets(other, { ...PATIENT, prefix: 'cut' }).read(account);
      return balance.spent.tokens === spent && balance.reserved.tokens === reserved;
    }, `${spent} spent and ${reserved} reserved`);
  for (const reservation of [ended, running]) await store.reserve(reservation);
  own.disconnect();
  await stands(90, 0);
  await assert.rejects(async () => store.settle(ended, { tokens: 7, nanoUsd: 0 }), /once Redis answers/);
  const endWithThePeriod = async () => {
    for (const key of await redis.keys('cut:*')) {
      const left = await redis.pttl(key);
      assert.ok(left > 0 && left <= 3_600_000, key);
    }
  };
  await endWithThePeriod();
  await own.connect();
  await stands(7, 30);
  await endWithThePeriod();
  for (const reservation of [running, running, ended]) await store.settle(reservation, { tokens: 5, nanoUsd: 0 });
  await stands(12, 0);
  assert.equal((await redis.keys('cut:*')).length, 1);
});

test('a reservation that Redis grants after the call gave up is given back', async (t) => {
  const reservation = holding(60);
  const other = new Redis(server.url);
  t.after(() => other.disconnect());
  // Redis answers nothing more on a connection that waits for an empty list.
  const held = redis.blpop('gate', 0);
  await assert.rejects(async () => redisBudgets(redis, { timeoutMs: 200 }).reserve(reservation), /did not answer/);
  await Promise.all([other.rpush('gate', 'open'), held]);
  const read = async () => redisBudgets(redis, PATIENT).read(reservation.accounts[0]);
  await until(async () => (await read()).reserved.tokens === 0);
  assert.equal((await read()).spent.tokens, 0);
});

test('a client that connects lazily or has no offline queue works, and a closed one is refused at once', async () => {
  for (const options of [{ lazyConnect: true }, { enableOfflineQueue: false }]) {
    const own = new Redis(server.url, options);
    assert.deepEqual(await redisBudgets(own, PATIENT).reserve(holding(1)), { granted: true });
    own.disconnect();
    await until(() => own.status === 'end');
    await assert.rejects(async () => redisBudgets(own, PATIENT).reserve(holding(1)), /client is closed/);
  }
});
