// The waits that need Redis. The process runs on a mock clock, and Redis is real.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { Redis } from 'ioredis';
import { ask, configure, role, tool } from 'spancast';
import { remote, serve } from 'spancast/bullmq';
import { redisBudgets, redisRecordings } from 'spancast/redis';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { Board } from '../../../packages/cluster/src/jobs/board.js';
import { happensAt, idle, mockClock, never, until, watch } from '../../support/limits.js';
import { startRedis } from '../../support/servers/redis.js';
import { aborted } from './support.js';

configure({ onFault: () => {} });

/** A Redis of the test's own, and the mock clock. */
async function stage(t) {
  const server = await startRedis();
  const redis = new Redis(server.url, { retryStrategy: () => null }).on('error', () => {});
  await redis.ping();
  mockClock(t);
  // Spancast connects with a copy of the client that it is given, and subscribes with a copy of that.
  const clients = [];
  const tracked = (client) => {
    const duplicate = client.duplicate.bind(client);
    client.duplicate = (options) => clients[clients.push(tracked(duplicate(options))) - 1];
    return client;
  };
  const workers = [];
  t.after(async () => {
    for (const worker of workers) {
      const closing = watch(worker.close({ graceMs: 0 }));
      await until(() => t.mock.timers.tick(1000) ?? closing.settled);
    }
    for (const client of [redis, ...clients]) client.disconnect();
    await server.stop();
  });

  // A worker waits for a job with a command that Redis leaves unanswered.
  const awaitsAnswer = (client) => client.commandQueue.toArray().some(({ command }) => command.name !== 'bzpopmin');
  let hangs = false;
  const isBusy = (client) =>
    !hangs && (client.status.startsWith('connect') || (client.status === 'ready' && awaitsAnswer(client)));
  /** Lets everything run that waits for no timer. */
  async function rest() {
    await idle();
    while (clients.some(isBusy)) await until(() => !clients.some(isBusy));
  }
  const shared = { connection: tracked(redis), prefix: randomUUID() };
  // The first call loads BullMQ, which `rest` would not wait for.
  await assert.rejects(remote('job', shared).status('none'), { code: 'RUN_NOT_FOUND' });
  await rest();
  return {
    redis,
    rest,
    prefix: shared.prefix,
    async pass(ms) {
      await rest();
      t.mock.timers.tick(ms);
      await rest();
    },
    async kill() {
      await rest();
      await server.kill();
      await until(() => clients.every(({ status }) => status !== 'ready'));
    },
    /** Redis keeps its connections, and answers nothing. */
    async hang() {
      await rest();
      await redis.call('CLIENT', 'PAUSE', 3_600_000);
      hangs = true;
    },
    restart: () => server.restart().then(() => redis.connect()),
    /** Says that the name is served, though nobody takes its jobs. */
    announce: () => new Board(redis, shared.prefix).announce('idle', ['job'], 3_600_000),
    withdraw: () => redis.del(`${shared.prefix}:jobs:1:served`),
    member: (options = {}) => remote('job', { ...shared, ...options }),
    async serve(job) {
      const worker = serve({ job }, shared);
      workers.push(worker);
      await worker.ready;
      return worker;
    },
    async failsAt(ms, call, code) {
      await happensAt(t, ms, () => call.settled, rest);
      assert.equal(call.outcome.code, code);
    },
  };
}

for (const [whose, ms, read] of [
  ['a budget', 5000, (client) => redisBudgets(client).read({ key: 'a', limit: { tokens: 100 } })],
  ['a recording', 30_000, (client) => redisRecordings(client).read('run')],
] as const) {
  test(`Wait for Redis by ${whose}`, async (t) => {
    const { redis } = await stage(t);
    // Redis answers nothing more on a connection that waits for an empty list.
    redis.blpop('empty', 0).catch(() => {});
    const call = watch(read(redis));
    await happensAt(t, ms, () => call.settled);
    assert.match(call.outcome.message, /did not answer/);
  });
}

test('Wait by a recording for a Redis that has never answered', async (t) => {
  const { redis, kill } = await stage(t);
  await kill();
  const fresh = redis.duplicate({ lazyConnect: true, retryStrategy: () => 3_600_000 });
  const [first, patient] = [redisRecordings(fresh), redisRecordings(fresh, { timeoutMs: 60_000 })].map((store) =>
    watch(store.read('run')),
  );
  await until(() => fresh.status === 'reconnecting');
  await happensAt(t, 5000, () => first.settled);
  assert.match(first.outcome.message, /ECONNREFUSED/);
  assert.equal(patient.settled, false);
});

describe('Wait of a new call for Redis and a worker', () => {
  const waitMs = 10_000;

  test('with no worker', async (t) => {
    const { member, failsAt } = await stage(t);
    await failsAt(waitMs, watch(member()('x')), 'NOT_SERVED');
  });

  test('with Redis down, for each of two calls', async (t) => {
    const { member, kill, pass, failsAt } = await stage(t);
    await kill();
    const job = member();
    const first = watch(job('x'));
    await pass(100);
    const second = watch(job('x'));
    await failsAt(waitMs - 100, first, 'REDIS_UNAVAILABLE');
    await failsAt(100, second, 'REDIS_UNAVAILABLE');
  });

  test('with a Redis that hangs', async (t) => {
    const { member, hang, failsAt } = await stage(t);
    await hang();
    await failsAt(waitMs, watch(member()('x')), 'REDIS_UNAVAILABLE');
  });

  test('with no worker, and then Redis down', async (t) => {
    const { member, kill, pass, failsAt } = await stage(t);
    const call = watch(member()('x'));
    await kill();
    await pass(waitMs / 2);
    await failsAt(waitMs / 2, call, 'REDIS_UNAVAILABLE');
  });

  test('with Redis down at the last look', async (t) => {
    const { member, kill, pass, failsAt } = await stage(t);
    const call = watch(member()('x'));
    await pass(waitMs - 1);
    await kill();
    await pass(1);
    await failsAt(1000, call, 'REDIS_UNAVAILABLE');
  });

  test('with Redis and a worker back in the last millisecond', async (t) => {
    const { member, kill, restart, announce, pass } = await stage(t);
    await kill();
    const call = watch(member().start('x', { runId: 'a' }));
    await pass(waitMs - 1000);
    await restart();
    await pass(999);
    await announce();
    await pass(1);
    assert.equal(call.outcome?.runId, 'a');
  });
});

describe('Wait of a queued call in an outage', () => {
  const [outageMs, lookMs] = [120_000, 5000];

  async function queued(t, options = {}) {
    const staged = await stage(t);
    await staged.announce();
    const call = watch(staged.member(options)('x'));
    await staged.rest();
    return { ...staged, call };
  }

  for (const [options, firstLookMs] of [
    [{}, lookMs],
    [{ outageMs: 3000 }, 1500],
  ] as const) {
    test(`is found by a look after ${firstLookMs} ms`, async (t) => {
      const { rest } = await queued(t, options);
      const look = t.mock.method(Board.prototype, 'look');
      for (const count of [1, 2]) await happensAt(t, firstLookMs, () => look.mock.callCount() === count, rest);
    });
  }

  test('with no worker', async (t) => {
    const { call, withdraw, pass, failsAt } = await queued(t);
    await withdraw();
    await pass(lookMs);
    await failsAt(outageMs, call, 'NOT_SERVED');
  });

  test('with Redis down', async (t) => {
    const { call, kill, pass, failsAt } = await queued(t);
    await kill();
    await pass(lookMs);
    await failsAt(outageMs, call, 'REDIS_UNAVAILABLE');
  });

  test('with a Redis that hangs, and so does not take the cancellation', async (t) => {
    // After 15 s of silence the connection would be dropped, as in the test above.
    const { call, hang, pass, failsAt } = await queued(t, { outageMs: 8000 });
    await hang();
    await pass(4000);
    await pass(8000);
    await failsAt(5000, call, 'REDIS_UNAVAILABLE');
  });

  test('with Redis back in the last millisecond', async (t) => {
    const { call, redis, kill, restart, serve, pass } = await queued(t);
    await redis.save();
    await kill();
    await pass(lookMs);
    await pass(outageMs - 1001);
    await restart();
    await pass(1000);
    await pass(1);
    await serve(() => 'Done.');
    await until(() => call.settled);
    assert.equal(call.outcome, 'Done.');
  });
});

// Redis ends a job's lock by its own clock, so the lock's life is read from the key and its end is brought about.
test('Silence of a worker', async (t) => {
  const { redis, prefix, member, serve, pass } = await stage(t);
  let begun = 0;
  await serve(() => ++begun && never());
  await member().start('x');
  await until(() => begun === 1);
  const [lock] = await redis.keys(`${prefix}:bull:job:*:lock`);
  const search = `${prefix}:bull:job:stalled-check`;
  const redisNow = async () => redis.time().then(([s, us]) => Number(s) * 1000 + Math.floor(Number(us) / 1000));

  const [silenceMs, stepMs] = [30_000, 250];
  const [renewals, searches, lives] = [[0], [0], []];
  await redis.multi().persist(lock).del(search).exec();
  for (let nowMs = stepMs; nowMs <= silenceMs; nowMs += stepMs) {
    const beforeMs = await redisNow();
    await pass(stepMs);
    const endMs = await redis.pexpiretime(lock);
    if (await redis.persist(lock)) {
      renewals.push(nowMs);
      lives.push({ atLeast: endMs - (await redisNow()), atMost: endMs - beforeMs });
    }
    if (await redis.del(search)) searches.push(nowMs);
  }
  const longestGap = (times) => Math.max(...[...times, silenceMs].slice(1).map((ms, index) => ms - times[index]));
  assert.ok(lives.length > 0);
  for (const { atLeast, atMost } of lives) {
    assert.ok(atMost - longestGap(renewals) >= silenceMs, `a lock of ${atMost} ms is renewed at ${renewals}`);
    // A search is left out where another worker has just made one.
    assert.ok(atLeast + 2 * longestGap(searches) <= 2 * silenceMs, `a lock of ${atLeast} ms is sought at ${searches}`);
  }

  assert.equal(begun, 1);
  await redis.del(lock);
  await pass(longestGap(searches));
  await until(() => begun === 2);
});

describe('closing a worker', () => {
  /** A worker whose job is in a side effect that outlasts its abort. */
  async function stubborn(t) {
    const staged = await stage(t);
    const job = { begun: false, aborted: false };
    const pay = tool({ name: 'pay', description: 'Pays.', input: z.object({}) }, async () => {
      job.begun = true;
      await aborted().catch(() => (job.aborted = true));
      await never();
    });
    const { settings } = scriptedModel([callsTool('pay', {})]);
    const worker = await staged.serve(role({ instructions: 'You pay.', tools: [pay] }, () => ask('Pay.', settings)));
    await staged.member().start('x');
    await until(() => job.begun);
    return { ...staged, worker, job };
  }

  for (const state of ['up', 'down', 'hanging']) {
    test(`waits for the jobs in hand, then for them to stop, with Redis ${state}`, async (t) => {
      const { worker, job, kill, hang, rest } = await stubborn(t);
      if (state === 'down') await kill();
      if (state === 'hanging') await hang();
      const closing = watch(worker.close());
      await happensAt(t, 20_000, () => job.aborted, rest);
      await happensAt(t, 5000, () => closing.settled, rest);
    });
  }
});
