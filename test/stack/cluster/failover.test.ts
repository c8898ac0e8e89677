import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import { ask, Budget, configure, each, memoryRecordings, role, run, tool, type UsageEvent } from 'spancast';
import { remote, serve } from 'spancast/bullmq';
import { loadRecording, openTraces, startTelemetry } from 'spancast/otel';
import { redisBudgets } from 'spancast/redis';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { Board } from '../../../packages/cluster/src/jobs/board.js';
import { serveModel } from '../../support/http-model.js';
import { startRedis } from '../../support/servers/redis.js';
import { aborted, completion, JSON_HEADERS, leftBy, startChild, until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis({ appendOnly: true });
const connection = server.url;
configure({ onFault: () => {} });

/** Answers "draft 7" and "polish 7" with "7". A request is left unanswered while `holds` says so. */
async function useModel(t, holds: (prompt: string, worker: string) => boolean) {
  const prompts: string[] = [];
  const model = await serveModel(async (body, response, request) => {
    const prompt = JSON.parse(body).messages.at(-1).content;
    const worker = request.headers.authorization?.slice('Bearer '.length) ?? '';
    prompts.push(prompt);
    while (holds(prompt, worker) && !response.destroyed) await new Promise((resolve) => setTimeout(resolve, 20));
    response.writeHead(200, JSON_HEADERS).end(completion(prompt.split(' ')[1]));
  });
  t.after(() => model.close());
  const startWorker = async (name: string, env: Record<string, string>) => {
    const worker = await startChild('worker.ts', { ...model.env, OPENAI_API_KEY: name, REDIS_URL: connection, ...env });
    t.after(() => worker.process.kill('SIGKILL'));
    return worker;
  };
  return { prompts, startWorker };
}

test('1,000 tasks over three workers outlast a SIGKILL and a restart of Redis', async (t) => {
  const TRACES = mkdtempSync(join(tmpdir(), 'spancast-fleet-'));
  t.after(() => rmSync(TRACES, { recursive: true }));
  const telemetry = startTelemetry({ store: TRACES, content: 'none' });
  const cutOff = new Set<string>();
  let restarted = false;
  const { prompts, startWorker } = await useModel(t, (prompt, worker) => {
    if (worker === 'victim' && prompts.length > 300 && prompt.startsWith('polish')) return Boolean(cutOff.add(prompt));
    // However slow the restart, the last tasks come after it.
    return prompts.length > 1500 && !restarted;
  });
  const env = { PREFIX: 'fleet', TRACES };
  const [victim, ...others] = await Promise.all(['victim', 'b', 'c'].map((name) => startWorker(name, env)));
  const tasks = Array.from({ length: 1000 }, (_, n) => `t${n}`);
  const budget = new Budget({ name: 'fleet', tokens: 1e6, store: redisBudgets(redis, { timeoutMs: 120_000 }) });
  const write = remote('write', { connection, prefix: 'fleet', waitMs: 120_000 });
  const running = run(() => each(write)(tasks), { budget, maxTokens: 50 });
  let failure;
  running.catch((error) => (failure = error));

  await until(() => failure || cutOff.size >= 10);
  victim.process.kill('SIGKILL');
  await until(() => failure || prompts.length > 1000);
  await server.restart();
  restarted = true;
  const { output, usage, traceId } = await running;

  assert.deepEqual(output, tasks);
  // A task's second call is made only once its first is recorded, so from then on the first must not come again.
  for (const task of tasks) assert.ok(prompts.lastIndexOf(`draft ${task}`) < prompts.indexOf(`polish ${task}`), task);
  for (const prompt of cutOff) assert.ok(prompts.filter((one) => one === prompt).length >= 2, prompt);
  const answered = usage.calls - usage.estimatedCalls;
  assert.ok(answered >= 2000 && answered <= prompts.length - cutOff.size, `${answered} calls are booked`);
  assert.ok(usage.estimatedCalls >= cutOff.size);
  t.diagnostic(`${prompts.length} requests, ${cutOff.size} cut off by the kill, ${usage.calls} booked`);
  await until(async () => (await budget.status()).spent.tokens >= usage.totalTokens);

  for (const worker of others) worker.process.kill('SIGTERM');
  assert.deepEqual(await Promise.all(others.map(({ exited }) => exited)), [
    [0, null],
    [0, null],
  ]);
  await telemetry.shutdown();
  const traces = openTraces(TRACES);
  assert.deepEqual(
    (await traces.list()).map((trace) => trace.traceId),
    [traceId],
  );
  const { spans } = await traces.load(traceId);
  const producers = new Set(spans.filter(({ spanKind }) => spanKind === 'producer').map(({ spanId }) => spanId));
  const consumers = spans.filter(({ spanKind }) => spanKind === 'consumer');
  assert.equal(producers.size, 1000);
  assert.deepEqual(new Set(consumers.map(({ parentId }) => parentId)), producers);
  const replayed = spans.filter(({ attributes }) => attributes['spancast.source'] === 'replay');
  assert.ok(replayed.length >= cutOff.size);
  const paid = spans.filter(({ attributes }) => 'gen_ai.usage.input_tokens' in attributes);
  assert.ok(paid.length >= answered && paid.length <= prompts.length - cutOff.size);
});

test('a worker that was frozen and wakes up cannot add to a job that has moved', async (t) => {
  let frozen = true;
  const { prompts, startWorker } = await useModel(t, (prompt, worker) =>
    worker === 'sleeper' ? frozen : prompt === 'polish a' && !woke(),
  );
  const env = { PREFIX: 'frozen', FAILOVER_MS: '3000' };
  const sleeper = await startWorker('sleeper', env);
  let notes = 0;
  const woke = () => notes === 2;
  const running = run(() => remote('write', { connection, prefix: 'frozen' })('a'));
  await until(() => prompts.length === 1);
  sleeper.process.kill('SIGSTOP');
  await startWorker('other', { ...env, FAILOVER_MS: '6000' });
  await until(() => prompts.includes('polish a'));
  frozen = false;
  sleeper.process.kill('SIGCONT');
  const [key] = await redis.keys('frozen:jobs:1:call:*');
  await until(async () => (notes = (await redis.hkeys(key)).filter((field) => field.startsWith('note:')).length) === 2);
  const { output, usage } = await running;
  assert.deepEqual([output, prompts, usage.calls], ['a', ['draft a', 'draft a', 'polish a'], 3]);
});

for (const signal of ['SIGKILL', 'SIGSTOP'] as const) {
  test(`a request that is lost to a ${signal} is billed once, at what its budget was charged`, async (t) => {
    let isHeld = true;
    const { prompts, startWorker } = await useModel(t, (_prompt, worker) => worker === 'victim' && isHeld);
    const env = { PREFIX: signal, FAILOVER_MS: '3000', BILLS: '1' };
    const victim = await startWorker('victim', env);
    const budget = new Budget({ name: signal, tokens: 1e6, store: redisBudgets(redis, { leaseMs: 3000 }) });
    const write = remote('write', { connection, prefix: signal });
    const running = run(() => write('a'), { budget, tenant: 'acme', maxTokens: 50 });
    const flights = () => redis.keys(`${signal}:*flights*`);
    await until(() => prompts.length === 1);
    const { reserved } = await budget.status();
    victim.process.kill(signal);
    const other = await startWorker('other', { ...env, FAILOVER_MS: '6000' });
    const { usage } = await running;
    const total = reserved.tokens + 30;
    assert.deepEqual([usage.calls, usage.estimatedCalls, usage.totalTokens], [3, 1, total]);
    await until(async () => (await budget.status()).spent.tokens === total);

    isHeld = false;
    victim.process.kill('SIGCONT');
    for (const worker of [victim, other]) worker.process.kill('SIGTERM');
    await Promise.all([victim.exited, other.exited]);
    const bills = [...victim.messages, ...other.messages] as UsageEvent[];
    assert.deepEqual(
      bills.map((bill) => [bill.tenant, bill.agent, bill.estimated, bill.inputTokens + bill.outputTokens]),
      [
        ['acme', 'drafter', false, 15],
        ['acme', 'polisher', false, 15],
        ['acme', 'drafter', true, reserved.tokens],
      ],
    );
    for (const key of await flights()) assert.ok((await redis.pttl(key)) > 0);
  });
}

test('a job that kills its workers is given up, with an error that says so', async (t) => {
  const { startWorker } = await useModel(t, () => false);
  await Promise.all(['a', 'b', 'c'].map((name) => startWorker(name, { PREFIX: 'poison', FAILOVER_MS: '1500' })));
  const poison = remote('poison', { connection, prefix: 'poison', waitMs: 60_000 });
  await assert.rejects(poison('x'), { code: 'JOB_STALLED', message: /2 workers have died/ });
});

test('close() lets a job finish in its grace, and takes no more', async (t) => {
  let [begun, released] = [0, false];
  const slow = async () => {
    begun += 1;
    await until(() => released);
    return 'first worker';
  };
  const { call, worker, addWorker } = useFleet(t, connection, { slow });
  const first = call('slow')('x');
  await until(() => begun === 1);
  const closing = worker.close({ graceMs: 120_000 });
  const { runId } = await call('slow').start('y');
  released = true;
  await closing;
  assert.deepEqual([await first, await call('slow').status(runId)], ['first worker', 'queued']);
  addWorker({ slow: () => 'second worker' });
  assert.equal((await call('slow').collect(runId)).output, 'second worker');
});

test('a name ends with its last worker, also for a caller that has just used it', async (t) => {
  const members = { echo: (text: string) => text, kept: () => 1 };
  const { call, worker, addWorker } = useFleet(t, connection, members, { failoverMs: 600_000 });
  await Promise.all([worker.ready, addWorker({ kept: members.kept }).ready]);
  const echo = call('echo', { waitMs: 5000, outageMs: 4000 });
  assert.equal(await echo('a'), 'a');
  await worker.close();
  // A call that was queued would fail with the message of `outageMs`.
  const unserved = { code: 'NOT_SERVED', message: /for 5000 ms.*The names served are: kept\./ };
  await Promise.all([echo('b'), echo.start('c')].map((late) => assert.rejects(late, unserved)));
});

test('a name outlives a closed worker only for as long as another worker has announced it', async (t) => {
  const { prefix, worker } = useFleet(t, connection, { echo: () => 1 }, { failoverMs: 600_000 });
  await worker.ready;
  await new Board(redis, prefix).announce('killed', ['echo'], 60_000);
  const end = await redis.zscore(`${prefix}:jobs:1:served:echo`, 'killed');
  await worker.close();
  assert.deepEqual(await redis.zrange(`${prefix}:jobs:1:served`, 0, '-1', 'WITHSCORES'), ['echo', end]);
  assert.ok((await redis.pttl(`${prefix}:jobs:1:served:echo`)) > 0);
});

test('calls go on through a deploy, whether the next worker starts before the close or after it', async (t) => {
  const { call, worker, addWorker } = useFleet(t, connection, { which: () => 1 }, { failoverMs: 600_000 });
  const second = addWorker({ which: () => 2 });
  await Promise.all([worker.ready, second.ready]);
  await worker.close();
  assert.equal(await call('which')('x'), 2);
  await second.close();
  const waiting = call('which')('x');
  addWorker({ which: () => 3 });
  assert.equal(await waiting, 3);
});

test('a worker says once for each outage that Redis is away, and what to do', async (t) => {
  const absent = await startRedis();
  t.after(() => absent.stop());
  await absent.kill();
  const faults: string[] = [];
  configure({ onFault: (error) => void faults.push((error as Error).message) });
  t.after(() => configure({ onFault: () => {} }));
  const outages = () => faults.filter((fault) => /Redis cannot be reached.*Start Redis/.test(fault));
  const { worker } = useFleet(t, absent.url, { echo: () => 1 });
  await until(() => faults.length > 0);
  await absent.restart();
  await worker.ready;
  assert.deepEqual([faults.length, outages().length], [1, 1], faults.join('\n'));
  assert.ok(faults[0].includes(`ECONNREFUSED ${absent.host}:${absent.port}`));
  await absent.kill();
  await until(() => outages().length === 2);
});

test('a job that outlasts many deploys is handed on each time, and its tool runs once', async (t) => {
  const model = scriptedModel([callsTool('refund', {}), 'Refunded.', 'Closed.']);
  configure(model.settings);
  let [paid, tries] = [0, 0];
  const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}) }, () => ++paid);
  const clerk = role({ instructions: 'You refund.', tools: [refund] }, async () => {
    const first = await ask('Refund.');
    // What a member makes of being stopped must not become the result.
    return ++tries <= 3 ? aborted().catch(() => 'A fallback.') : [first, await ask('Close.')];
  });
  const { call, addWorker, ...fleet } = useFleet(t, connection, { clerk }, { maxStalls: 0 });
  const running = run(() => call('clerk')('x'));
  for (let [deploy, worker] = [1, fleet.worker]; deploy <= 3; deploy++, worker = addWorker()) {
    await until(() => tries === deploy);
    await worker.close({ graceMs: 0 });
  }
  const { output, usage } = await running;
  assert.deepEqual([output, paid, model.requests.length, usage.calls], [['Refunded.', 'Closed.'], 1, 3, 3]);
});

test('a caller that is resumed takes its job over, and pays for nothing twice', async (t) => {
  const model = scriptedModel(['One.', 'Two.']);
  configure(model.settings);
  let tries = 0;
  const writer = role('You write.', async () => [await ask('a'), ++tries === 1 ? await aborted() : await ask('b')]);
  const there = useFleet(t, connection, { writer }).call('writer');
  const options = { recordings: memoryRecordings(), runId: 'order-7', resume: true };
  const first = run(() => there('x'), options).catch((error) => error);
  await until(() => tries === 1);
  const { output } = await run(() => there('x'), { ...options, recordings: await leftBy(options) });
  assert.deepEqual([output, model.requests.length, (await first).code], [['One.', 'Two.'], 2, 'JOB_TAKEN_OVER']);
});

test('a queued call gives up once its workers have been gone for outageMs', async (t) => {
  let begun = false;
  const { call, worker } = useFleet(t, connection, { slow: () => (begun = true) && aborted() }, { failoverMs: 1500 });
  const waiting = call('slow', { outageMs: 2000 })('x').catch((error) => error);
  await until(() => begun);
  await worker.close({ graceMs: 0 });
  assert.match((await waiting).message, /No worker has served "slow" for 2000 ms/);
});

test('a Redis that loses its data, or stays away, ends the call with an error and holds no process', async (t) => {
  const forgetful = await startRedis();
  t.after(() => forgetful.stop());
  let begun = 0;
  const { call, worker } = useFleet(t, forgetful.url, { slow: () => ++begun && aborted() });
  const lost = call('slow')('x').catch((error) => error);
  await until(() => begun === 1);
  await forgetful.restart();
  assert.equal((await lost).code, 'JOB_LOST');

  const stranded = call('slow', { outageMs: 4000 })('x').catch((error) => error);
  await until(() => begun === 2);
  await forgetful.kill();
  assert.equal((await stranded).code, 'REDIS_UNAVAILABLE');
  await assert.rejects(call('slow', { waitMs: 300 })('x'), { code: 'REDIS_UNAVAILABLE', message: /ECONNREFUSED/ });
  await worker.close({ graceMs: 0 });
  await serve({ aborted }, { connection: forgetful.url }).close({ graceMs: 0 });
});

test('a wrong password is named, and not shown', async (t) => {
  const locked = await startRedis();
  const admin = new Redis(locked.url);
  t.after(() => locked.stop());
  await admin.config('SET', 'requirepass', 'right');
  admin.disconnect();
  const url = locked.url.replace('//', '//:hunter2@');
  const error = await remote('any', { connection: url, waitMs: 5000 })('x').catch((thrown) => thrown);
  assert.match(error.message, /WRONGPASS/);
  assert.doesNotMatch(error.message, /hunter2/);
});

test('a served topology that moves takes its own remote calls along', async (t) => {
  const model = scriptedModel(['One.', 'Two.']);
  configure(model.settings);
  let tries = 0;
  const writer = role('You write.', async () => [await ask('a'), ++tries === 1 ? await aborted() : await ask('b')]);
  const team = each(useFleet(t, connection, { writer }).call('writer'));
  const { call, worker, addWorker } = useFleet(t, connection, { team });
  const running = run(() => call('team')(['x']), { budget: { tokens: 50_000 } });
  await until(() => tries === 1);
  addWorker();
  await worker.close({ graceMs: 0 });
  const { output, usage } = await running;
  assert.deepEqual([output, model.requests.length, usage.calls], [[['One.', 'Two.']], 2, 2]);
});

test('the trace of a remote call, or of a started run, can be replayed', async (t) => {
  const store = mkdtempSync(join(tmpdir(), 'spancast-fleet-'));
  t.after(() => rmSync(store, { recursive: true }));
  const telemetry = startTelemetry({ store });
  configure(scriptedModel(['Called.', 'Started.']).settings);
  const writer = role('You write.', (topic: string) => ask(topic));
  const there = useFleet(t, connection, { writer }).call('writer');
  const called = await run(() => there('x'));
  const started = await there.collect((await there.start('x')).runId);
  await telemetry.shutdown();
  for (const [member, { traceId, output }] of [
    [there, called],
    [writer, started],
  ]) {
    const replay = await loadRecording(traceId, { from: store });
    assert.equal((await run(() => member('x'), { replay })).output, output);
  }
});
