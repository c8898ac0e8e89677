// The limits of docs/limits.md that need Redis. `maxStalls` is at its edge in failover.test.ts.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { ask, configure, role, run, tool } from 'spancast';
import { remote } from 'spancast/bullmq';
import { redisBudgets, redisRecordings } from 'spancast/redis';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { limit } from '../../limits/page.js';
import { happensAt, lasted, text, times, watch } from '../../limits/support.js';
import { aborted, startChild, until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis();
const connection = server.url;
const PATIENT = { timeoutMs: 60_000 };
const account = () => ({ key: randomUUID(), limit: { tokens: 100 } });
configure({ onFault: () => {} });

async function ownClient(t) {
  const client = new Redis(connection);
  t.after(() => client.disconnect());
  await client.ping();
  return client;
}

// Before any worker runs, since mock timers are the whole process's.
for (const [row, read] of Object.entries({
  'Wait for Redis by a budget': (client) => redisBudgets(client).read(account()),
  'Wait for Redis by a recording': (client) => redisRecordings(client).read('run'),
})) {
  test(row, async (t) => {
    const client = await ownClient(t);
    // Redis answers nothing more on a connection that waits for an empty list.
    client.blpop('empty', 0).catch(() => {});
    t.mock.timers.enable({ apis: ['setTimeout'] });
    const call = watch(read(client));
    await happensAt(t, limit(row), () => call.settled);
    t.mock.timers.reset();
    assert.match(call.outcome.message, /did not answer/);
  });
}

test('Bytes in a remote input or output', async (t) => {
  const most = limit(t.name);
  const tooLarge = { code: 'PAYLOAD_TOO_LARGE' };
  const { call } = useFleet(t, connection, { write: text });
  const quotes = 2;
  assert.equal(await call('write')(most - quotes), text(most - quotes));
  await assert.rejects(call('write')(most - quotes + 1), tooLarge);

  const own = useFleet(t, connection, { measure: (input: string) => input.length });
  await own.call('measure').start('', { runId: 'a' });
  const [key] = await redis.keys(`${own.prefix}:jobs:1:call:*`);
  const room = most - (await redis.hstrlen(key, 'call'));
  await own.call('measure').start(text(room), { runId: 'b' });
  assert.equal((await own.call('measure').collect('b')).output, room);
  await assert.rejects(own.call('measure').start(text(room + 1), { runId: 'c' }), tooLarge);
});

test('Jobs at once on a worker, for each name', async (t) => {
  const most = limit(t.name);
  let [begun, allowed] = [0, 0];
  const hold = async () => {
    const place = ++begun;
    await until(() => place <= allowed);
  };
  const { call } = useFleet(t, connection, { hold, other: () => 'Free.' });
  await Promise.all(times(most + 1, () => call('hold').start('x')));
  await until(() => begun >= most);
  assert.equal(await call('other')('x'), 'Free.');
  await sleep(300);
  const atOnce = begun;
  allowed = 1;
  await until(() => begun > most);
  allowed = begun;
  assert.equal(atOnce, most);
});

describe('lives', () => {
  /** `endMs` is the row's value after some moment from `sinceMs` until now. */
  function endsAfter(row, sinceMs, endMs) {
    const fromMs = endMs - limit(row);
    assert.ok(sinceMs <= fromMs && fromMs <= Date.now(), `it ends after ${endMs - sinceMs} ms`);
  }

  async function keyEndsAfter(row, sinceMs, pattern) {
    const [key] = await redis.keys(pattern);
    endsAfter(row, sinceMs, await redis.pexpiretime(key));
  }

  test('Life of a started run or a recording in Redis', async (t) => {
    const sinceMs = Date.now();
    const { call, prefix } = useFleet(t, connection, { echo: (input) => input });
    await call('echo').collect((await call('echo').start('x')).runId);
    await keyEndsAfter(t.name, sinceMs, `${prefix}:jobs:1:call:*`);
    await redisRecordings(redis, { prefix }).append('run', '{}');
    await keyEndsAfter(t.name, sinceMs, `${prefix}:recordings:*`);
  });

  test('Life of a literal budget in Redis', async (t) => {
    const sinceMs = Date.now();
    configure(scriptedModel(['Hello.']).settings);
    const { call, prefix } = useFleet(t, connection, { hello: role('You greet.', () => ask('Hi')) });
    await run(() => call('hello')('x'), { budget: { tokens: 100_000 } });
    await keyEndsAfter(t.name, sinceMs, `${prefix}:*:books:*`);
  });

  test('Life of a reservation whose process is gone', async (t) => {
    const prefix = randomUUID();
    const reserveAndGo = async (options) => {
      const [client, own] = [await ownClient(t), account()];
      const reservation = { id: 'r', accounts: [own] as const, amount: { tokens: 60, nanoUsd: 0 } };
      await redisBudgets(client, { ...PATIENT, prefix, ...options }).reserve(reservation);
      client.disconnect();
      return own;
    };
    const sinceMs = Date.now();
    await reserveAndGo({});
    const [key] = await redis.keys(`${prefix}:*:holds:*`);
    endsAfter(t.name, sinceMs, Number((await redis.zrange(key, '0', '0', 'WITHSCORES'))[1]));

    const shortSinceMs = Date.now();
    const short = await reserveAndGo({ leaseMs: 1000 });
    await until(async () => (await redisBudgets(redis, { ...PATIENT, prefix }).read(short)).spent.tokens === 60);
    lasted(1000, shortSinceMs);
  });
});

describe('waits', { concurrency: true }, () => {
  test('Wait of a new call for Redis and a worker', async (t) => {
    const sinceMs = Date.now();
    await assert.rejects(remote('nobody', { connection, prefix: randomUUID() })('x'), { code: 'NOT_SERVED' });
    lasted(limit(t.name), sinceMs);
  });

  test('Wait of a queued call in an outage', async (t) => {
    let begun = false;
    const slow = () => (begun = true) && aborted();
    const { call, worker } = useFleet(t, connection, { slow }, { failoverMs: 1500, maxStalls: 100 });
    const sinceMs = Date.now();
    const waiting = call('slow', { outageMs: 10_000 })('x').catch((error) => error);
    await until(() => begun);
    await worker.close({ graceMs: 0 });
    assert.equal((await waiting).code, 'NOT_SERVED');
    lasted(10_000, sinceMs);
  });

  test('Silence of a worker', async (t) => {
    const prefix = randomUUID();
    const doomed = await startChild('worker.ts', { REDIS_URL: connection, PREFIX: prefix, FAILOVER_MS: '6000' });
    const sinceMs = Date.now();
    const moved = remote('poison', { connection, prefix, waitMs: 60_000 })('x');
    await doomed.exited;
    // It looks for silent workers far more often, so that only the dead worker's own limit holds the job back.
    useFleet(t, connection, { poison: () => Date.now() }, { prefix, failoverMs: 1500, maxStalls: 100 });
    lasted(6000, sinceMs, Number(await moved));
  });

  /** Closes a worker whose job is in a side effect that outlasts its abort, and says when each thing happened. */
  async function closeStubborn(t, graceMs) {
    let [begun, abortedMs, closed] = [false, 0, false];
    const pay = tool({ name: 'pay', description: 'Pays.', input: z.object({}) }, async () => {
      begun = true;
      await aborted().catch(() => (abortedMs = Date.now()));
      await until(() => closed);
    });
    const { settings } = scriptedModel([callsTool('pay', {}), 'Paid.']);
    const stubborn = role({ instructions: 'You pay.', tools: [pay] }, () => ask('Pay.', settings));
    const { call, worker } = useFleet(t, connection, { stubborn });
    await call('stubborn').start('x');
    await until(() => begun);
    const sinceMs = Date.now();
    await worker.close({ graceMs });
    closed = true;
    return { sinceMs, abortedMs };
  }

  test('Wait of close() for the jobs in hand', async (t) => {
    const { sinceMs, abortedMs } = await closeStubborn(t, 2000);
    lasted(2000, sinceMs, abortedMs);
  });

  test('Wait for an aborted job to stop', async (t) => {
    lasted(limit(t.name), (await closeStubborn(t, 0)).sinceMs);
  });
});
