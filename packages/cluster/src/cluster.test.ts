// What is refused before any connection is made. The tests against Redis are in test/stack/cluster.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { Cluster, Redis } from 'ioredis';
import { remote, serve } from 'spancast/bullmq';
import { redisBudgets, redisRecordings } from 'spancast/redis';
import { Courier } from './jobs/mail.js';
import { checkJson } from './jobs/payload.js';

const connection = 'redis://redis.invalid';
const idle = new Redis(connection, { lazyConnect: true });

test('input that JSON cannot carry is refused, with its place', async () => {
  const cycle = { list: [] };
  cycle.list.push(cycle);
  let deep = [];
  for (let depth = 0; depth < 100_000; depth++) deep = [deep];
  for (const [input, message] of [
    [1n, /It is a bigint/],
    [{ order: { at: new Date() } }, /"order.at" is an instance of Date/],
    [{ tags: new Set() }, /"tags" is an instance of Set/],
    [{ file: Buffer.from('x') }, /instance of Buffer/],
    [new (class Order {})(), /instance of Order/],
    [{ total: Number.NaN }, /"total" is NaN/],
    [[1, undefined], /"1" is undefined/],
    [{ toJSON: () => 1 }, /"toJSON" is a function/],
    [cycle, /"list.0" is a circular reference/],
    [deep, /nested over 200 deep/],
  ]) {
    await assert.rejects(remote('a', { connection })(input), { code: 'NOT_JSON', message });
    await assert.rejects(remote('a', { connection }).start(input), { code: 'NOT_JSON', message });
  }
});

test('whatever JSON can carry is let through at its own size', () => {
  const fits = (value) => checkJson(value, 'It', JSON.stringify(value).length) === undefined;
  fc.assert(fc.property(fc.jsonValue(), fits), { seed: 9 });
});

test('an oversized input is refused without being walked to its end', async () => {
  let huge = ['x'];
  for (let depth = 0; depth < 60; depth++) huge = [huge, huge];
  for (const input of [huge, 'x'.repeat(2 ** 20)]) {
    await assert.rejects(remote('a', { connection })(input), {
      code: 'PAYLOAD_TOO_LARGE',
      message: /1,048,576.*maxBytes/,
    });
  }
});

test('a mistake in the options says the fix, and shows no password', () => {
  const a = () => 1;
  for (const [make, message] of [
    [() => redisBudgets('redis://:hunter2@redis.invalid'), /an ioredis client \(npm install ioredis\)/],
    [() => redisBudgets(idle, { whenDown: 'open' }), /'refuse' or 'allow'/],
    [() => redisBudgets(idle, { prefix: '{a}' }), /prefix must be/],
    [() => redisRecordings(idle, { ttl: 5 }), /no option "ttl".*ttlMs/],
    [() => remote('a:b', { connection }), /letters, digits/],
    [() => remote('a'), /options must be an object/],
    [() => remote('a', { connection: undefined }), /connection must be a redis:\/\/ URL.*undefined/],
    [() => remote('a', { connection: ':hunter2@redis.invalid' }), /connection must be/],
    [() => remote('a', { connection: { keyPrefix: 'app:' } }), /Use the prefix option/],
    [() => remote('a', { connection: new Cluster([], { lazyConnect: true }) }), /Redis Cluster/],
    [() => serve({}, { connection }), /at least 1 member/],
    [() => serve({ a }, { connection, concurrency: 0 }), /concurrency must be/],
  ]) {
    assert.throws(
      make,
      (error) => error.name === 'ConfigError' && message.test(error.message) && !/hunter2/.test(error.message),
    );
  }
});

test('letters are posted once and in order, however they are heard', () => {
  const numbers = [0, 1, 2, 3, 4];
  const heard = fc.shuffledSubarray([...numbers, ...numbers], { minLength: 10 });
  const property = fc.property(heard, (order) => {
    const posted = [];
    const courier = new Courier({ send: (_to, body) => posted.push(body) }, 1024);
    for (const number of order) courier.take({ number, kind: 'send', to: 'a', body: number });
    assert.deepEqual(posted, numbers);
  });
  fc.assert(property, { seed: 9 });
});

test('with neither peer installed every entry point loads, and a call says what to install', async () => {
  const hook = `export const resolve = (name, context, next) => next(/^(bullmq|ioredis)$/.test(name) ? 'absent' : name, context)`;
  const program = `
    (await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import('spancast');
    await import('spancast/redis');
    const { remote, serve } = await import('spancast/bullmq');
    const options = { connection: '${connection}' };
    for (const use of [remote('a', options)(1), serve({ a() {} }, options).ready]) use.catch((e) => console.log(e.code, e.message));`;
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--import',
    'tsx',
    '--input-type=module',
    '-e',
    program,
  ]);
  assert.match(stdout, /^(MISSING_PEER .*Run: npm install bullmq ioredis\n){2}$/);
});
