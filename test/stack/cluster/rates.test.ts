import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import { ask, configure, role } from 'spancast';
import { redisRateLimits } from 'spancast/redis';
import { memoryRates } from '../../../packages/sdk/src/limits/rate-store.js';
import { serveModel } from '../../support/http-model.js';
import { startRedis } from '../../support/servers/redis.js';
import { completion, JSON_HEADERS, startChild, useRedis } from './support.js';

const { server, redis } = await useRedis();
const patient = redisRateLimits(redis, { timeoutMs: 60_000 });

test('three processes keep to one limit together', async (t) => {
  const arrivals: number[] = [];
  const model = await serveModel((_body, response) => {
    arrivals.push(performance.now());
    response.writeHead(200, JSON_HEADERS).end(completion('Hi'));
  });
  t.after(() => model.close());
  const pods = await Promise.all([1, 2, 3].map(() => startChild('pacer.ts', { ...model.env, REDIS_URL: server.url })));
  const start = performance.now();
  for (const pod of pods) pod.process.send('go');
  assert.deepEqual(await Promise.all(pods.map(async ({ exited }) => (await exited)[0])), [0, 0, 0]);
  assert.equal(arrivals.length, 90);
  // A busy machine can only make a request later.
  assert.equal(
    arrivals.findIndex((at, index) => at - start < index * 50 - 5),
    -1,
  );
});

for (const [name, store] of Object.entries({ memory: memoryRates, Redis: patient })) {
  const take = async (key, id, tokens, intervalMs = 0) =>
    store.take({ key, id, intervalMs, tokens, tokensPerMinute: tokens && 1000 });

  test(`${name}: tokens are counted for each model, and corrected`, async () => {
    const { second } = await take('a', '1', 800);
    assert.equal(await take('a', '2', 300), undefined);
    assert.ok(await take('b', '3', 300));
    await store.adjust('a', second, -100);
    assert.ok(await take('a', '2', 300));
    assert.equal(await take('a', '4', 1), undefined);
  });

  test(`${name}: small requests do not pass a large one that waits`, async () => {
    await take('c', '1', 600);
    assert.equal(await take('c', 'large', 900), undefined);
    assert.equal(await take('c', 'small', 10), undefined);
  });

  test(`${name}: a request is not booked long before its turn`, async () => {
    assert.equal((await take('d', '1', 0, 60_000)).waitMs, 0);
    assert.equal(await take('d', '2', 0, 60_000), undefined);
  });
}

test('tokens that are over a minute old are forgotten, and so is a model that is not used', async () => {
  const key = 'spancast:rates:1:old';
  await redis.hset(key, Math.floor(Date.now() / 1000) - 62, 1000);
  assert.ok(await patient.take({ key: 'old', id: '1', intervalMs: 0, tokens: 1000, tokensPerMinute: 1000 }));
  assert.ok((await redis.pttl(key)) > 60_000);
});

test('while Redis is away, calls go on, and only the first waits for it', async (t) => {
  const away = await startRedis();
  const client = new Redis(away.url);
  t.after(() => client.disconnect());
  const faults = [];
  const store = redisRateLimits(client, { timeoutMs: 200 });
  configure({ rateLimit: { requestsPerMinute: 6000, store }, onFault: (error) => faults.push(error) });
  await away.stop();
  const say = role({ instructions: 'Chat.', model: { name: 'm', generate: () => ({ text: 'ok' }) } }, () => ask('Hi'));
  assert.deepEqual(await Promise.all([say(), say(), say()]), ['ok', 'ok', 'ok']);
  assert.deepEqual([faults.length, new Set(faults).size], [3, 1]);
  assert.match(faults[0].message, /keeps to the rate limit by itself/);
});
