// The sizes and lives that need Redis. Waits are in waits.test.ts, and `maxStalls` is at its
// edge in failover.test.ts.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { ask, configure, role, run } from 'spancast';
import { redisBudgets, redisRecordings } from 'spancast/redis';
import { scriptedModel } from 'spancast/testing';
import { text, times } from '../../support/limits.js';
import { until, useFleet, useRedis } from './support.js';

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

test('Bytes in a remote input or output', async (t) => {
  const most = 2 ** 20;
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
  const most = 10;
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
  const WEEK_MS = 7 * 86_400_000;

  /** `endMs` is `lifeMs` after some moment from `sinceMs` until now. */
  function endsAfter(lifeMs, sinceMs, endMs) {
    const fromMs = endMs - lifeMs;
    assert.ok(sinceMs <= fromMs && fromMs <= Date.now(), `it ends after ${endMs - sinceMs} ms`);
  }

  async function keyEndsAfter(lifeMs, sinceMs, pattern) {
    const [key] = await redis.keys(pattern);
    endsAfter(lifeMs, sinceMs, await redis.pexpiretime(key));
  }

  test('Life of a started run or a recording in Redis', async (t) => {
    const sinceMs = Date.now();
    const { call, prefix } = useFleet(t, connection, { echo: (input) => input });
    await call('echo').collect((await call('echo').start('x')).runId);
    await keyEndsAfter(WEEK_MS, sinceMs, `${prefix}:jobs:1:call:*`);
    await redisRecordings(redis, { prefix }).append('run', '{}');
    await keyEndsAfter(WEEK_MS, sinceMs, `${prefix}:recordings:*`);
  });

  test('Life of a literal budget in Redis', async (t) => {
    const sinceMs = Date.now();
    configure(scriptedModel(['Hello.']).settings);
    const { call, prefix } = useFleet(t, connection, { hello: role('You greet.', () => ask('Hi')) });
    await run(() => call('hello')('x'), { budget: { tokens: 100_000 } });
    await keyEndsAfter(WEEK_MS, sinceMs, `${prefix}:*:books:*`);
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
    endsAfter(30_000, sinceMs, Number((await redis.zrange(key, '0', '0', 'WITHSCORES'))[1]));

    const shortSinceMs = Date.now();
    const short = await reserveAndGo({ leaseMs: 1000 });
    await until(async () => (await redisBudgets(redis, { ...PATIENT, prefix }).read(short)).spent.tokens === 60);
    assert.ok(Date.now() - shortSinceMs >= 1000, 'it was counted early');
  });
});
