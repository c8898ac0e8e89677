// Redis fails over from a real primary to its replica.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Redis } from 'ioredis';
import { ask, Budget, configure, role, run } from 'spancast';
import { redisBudgets, redisRateLimits, redisRecordings } from 'spancast/redis';
import { HOST, startServer } from '../../support/servers/process.js';
import { redisBin, startRedis } from '../../support/servers/redis.js';
import { until, useFleet } from './support.js';

function clientOf(t, ...options) {
  const client = new Redis(...options).on('error', () => {});
  t.after(() => client.disconnect());
  return client;
}

async function usePair(t) {
  const [primary, replica] = await Promise.all(
    [startRedis(), startRedis()].map(async (started) => {
      const server = await started;
      t.after(() => server.stop());
      return { ...server, admin: clientOf(t, server.url) };
    }),
  );
  await primary.admin.config('SET', 'repl-diskless-sync-delay', '0');
  await replica.admin.replicaof(HOST, primary.port);
  const caughtUp = async () => {
    await primary.admin.incr('mark');
    await until(async () => (await primary.admin.wait(1, 100)) === 1);
  };
  await caughtUp();
  return { primary, replica, caughtUp };
}

/** One address, as a DNS name is: new connections follow `port`, and open ones stay where they are. */
async function useAddress(t, port) {
  const open = [];
  const server = createServer((near) => {
    const far = connect(address.port, HOST);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('error', () => to.destroy()).pipe(to);
      open.push(from);
    }
  });
  await once(server.listen(0, HOST), 'listening');
  t.after(() => {
    server.close();
    for (const socket of open) socket.destroy();
  });
  const silence = () => {
    for (const socket of open) socket.unpipe();
  };
  const address = { port, silence, url: `redis://${HOST}:${server.address().port}` };
  return address;
}

const model = { name: 'm', generate: () => ({ text: 'ok', usage: { inputTokens: 10, outputTokens: 5 } }) };
const say = role({ instructions: 'Chat.', model, maxTokens: 10 }, (text: string) => ask(text));

/** Uses the stores and a worker, with one job in hand, across `failOver`. `atOnce` says that no call may fail. */
async function survives(t, connection, pair, failOver, { atOnce }) {
  const redis = clientOf(t, connection);
  const budget = new Budget({ name: t.name, tokens: 10_000, store: redisBudgets(redis) });
  const recordings = redisRecordings(redis);
  const rates = redisRateLimits(redis, { timeoutMs: 5000 });
  const takesTurn = () => rates.take({ key: 'm', id: 'a', intervalMs: 0, tokens: 0, tokensPerMinute: 0 });
  let finish: (value: string) => void;
  const slow = () => new Promise((resolve) => (finish = resolve));
  const fleet = useFleet(t, connection, { say, slow });
  await run(() => say('before'), { budget, recordings, runId: 'before' });
  assert.equal(await fleet.call('say')('before'), 'ok');
  const inHand = fleet.call('slow')('');
  await until(() => finish);
  await pair.caughtUp();

  await failOver();
  finish('done');
  if (!atOnce) await until(() => budget.status().then(Boolean, () => false));
  const lines = Array.from({ length: 250 }, (_, index) => `${index}`);
  await Promise.all(lines.map((line) => recordings.append('lines', line)));
  await run(() => say('after'), { budget, recordings, runId: 'after' });
  assert.deepEqual(await recordings.read('lines'), lines);
  assert.equal((await run(() => say('before'), { replay: 'before', recordings })).output, 'ok');
  assert.equal((await takesTurn()).waitMs, 0);
  assert.deepEqual([await inHand, await fleet.call('say')('after')], ['done', 'ok']);
  const books = await pair.replica.admin.keys('*:books:*');
  assert.equal(await pair.replica.admin.hget(books[0], 'tokens'), '30');
}

configure({ onFault: () => {} });

describe('the stores and the workers come back by themselves', { concurrency: true }, () => {
  const ends = {
    'is demoted, and the address follows a second later': async ({ primary, replica }, address) => {
      await primary.admin.replicaof(HOST, replica.port);
      setTimeout(() => (address.port = replica.port), 1000);
    },
    crashes: async ({ primary, replica }, address) => {
      address.port = replica.port;
      await primary.kill();
    },
    'goes silent': ({ replica }, address) => {
      address.port = replica.port;
      address.silence();
    },
  };
  for (const [how, end] of Object.entries(ends)) {
    test(`when the primary ${how}`, async (t) => {
      const pair = await usePair(t);
      const address = await useAddress(t, pair.primary.port);
      const failOver = () => pair.replica.admin.replicaof('NO', 'ONE').then(() => end(pair, address));
      await survives(t, address.url, pair, failOver, { atOnce: how !== 'goes silent' });
    });
  }

  test('when a Sentinel replaces a primary that has crashed', async (t) => {
    const pair = await usePair(t);
    // A first try that finds no fit replica is repeated after twice the timeout, which by default is six minutes.
    const settings = [
      `monitor main ${HOST} ${pair.primary.port} 1`,
      'down-after-milliseconds main 5000',
      'failover-timeout main 15000',
    ];
    const sentinel = await startServer({
      program: join(await redisBin(), 'redis-server'),
      files: { 'sentinel.conf': settings.map((line) => `sentinel ${line}\n`).join('') },
      args: ({ main }) => ['sentinel.conf', '--sentinel', '--bind', HOST, '--port', `${main}`],
      ready: async () => true,
    });
    t.after(() => sentinel.stop());
    await until(() => sentinel.log().includes('+slave'));
    // While ioredis looks for a Sentinel it keeps the process alive, so it must give up when the test is over.
    const sentinelRetryStrategy = () => (t.signal.aborted ? null : 100);
    const connection = { name: 'main', sentinels: [{ host: HOST, port: sentinel.ports.main }], sentinelRetryStrategy };
    await survives(t, connection, pair, () => pair.primary.kill(), { atOnce: false });
  });

  test("an address that stays a replica's is named as the cause, and the client's own commands fail as before", async (t) => {
    const redis = clientOf(t, (await usePair(t)).replica.url);
    const budget = new Budget({ name: 'replica', tokens: 1000, store: redisBudgets(redis) });
    await assert.rejects(redis.set('a', 'b'), /READONLY/);
    await assert.rejects(
      run(() => say('x'), { budget }),
      /leads to a replica/,
    );
  });
});
