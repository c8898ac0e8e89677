// Where a call ends, and what outlives it.
import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  AbortError,
  ask,
  Budget,
  configure,
  currentRun,
  currentTenant,
  memoryRecordings,
  pipeline,
  reviewed,
  role,
  run,
  TimeoutError,
  tool,
} from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const late = () => says('late', { delayMs: 60_000 });

test('a role that schedules itself starts a new run each time, for the same tenant and shared budgets', async () => {
  useModel(() => says('ok', { usage: { inputTokens: 10, outputTokens: 10 } }));
  configure({ budget: { tokens: 50_000 } });
  const plan = new Budget({ name: 'ticks', tokens: 1e6 });
  const seen = [];
  await new Promise((resolve, reject) => {
    const tick = role('i', async () => {
      await ask('x');
      if (seen.push([currentRun().runId, currentTenant()]) === 120) resolve();
      else setImmediate(() => tick().catch(reject));
    });
    run(tick, { tenant: 'acme', budget: plan }).catch(reject);
  });
  assert.equal(new Set(seen.map(([runId]) => runId)).size, 120);
  assert.ok(seen.every(([, tenant]) => tenant === 'acme'));
  assert.equal((await plan.status()).spent.tokens, 2400);
  await sleep(0);
});

test('work that is still open when its run ends stays under the budget of that run', async () => {
  useModel(() => says('ok', { usage: { inputTokens: 100, outputTokens: 10 } }));
  const step = role('i', () => ask('x'));
  const loop = role('i', async () => {
    for (let i = 0; i < 50; i++) await step();
  });
  const { output } = await run(() => ({ background: loop() }), { budget: { tokens: 500 } });
  await assert.rejects(output.background, { code: 'BUDGET_EXCEEDED' });
});

test("a finished call's deadline does not switch off later timeouts", async () => {
  useModel(late);
  const { output } = await run(
    role('i', () => ({ later: sleep(5).then(() => ask('x', { timeoutMs: 300 })) })),
    { timeoutMs: 200 },
  );
  await assert.rejects(output.later, /ask\(\).* 300 ms/);
});

test('work that goes on after a timeout stays stopped', async () => {
  const model = useModel(() => 'ok');
  let after;
  const stubborn = role(
    { instructions: 'i', timeoutMs: 5 },
    () => (after = sleep(150).then(role('i', () => ask('x')))),
  );
  await assert.rejects(stubborn(), TimeoutError);
  await assert.rejects(after, TimeoutError);
  assert.equal(model.requests.length, 0);
  await sleep(0);
});

test("a wrapped stream keeps its role's timeout, its run's signal and their books", async () => {
  const wrapped = (more) => role({ instructions: 'i', ...more }, () => Readable.from(ask.stream('x')));
  useModel(late);
  await assert.rejects(text(wrapped({ timeoutMs: 20 })()), TimeoutError);
  const controller = new AbortController();
  const { output } = await run(wrapped(), { signal: controller.signal });
  controller.abort();
  await assert.rejects(text(output), AbortError);

  await sleep(0);
  recorder.clear();
  useModel([says('a b', { delayMs: 10 })]);
  const result = await run(wrapped());
  assert.equal(await text(result.output), 'a b');
  await sleep(0);
  assert.deepEqual(
    [result.usage.calls, ...recorder.spans.map((span) => span.attributes['spancast.usage.calls'])],
    [1, 1, 1, undefined],
  );
});

test('a member or a tool that returns a stream gives its whole text', async () => {
  const model = useModel(['a draft', 'a polish', callsTool('tell'), 'told', 'done']);
  const tell = role('i', (input) => ask.stream(input));
  const team = reviewed({ worker: pipeline([tell, tell]), reviewer: (draft) => ({ passed: draft === 'a polish' }) });
  assert.equal(await team('x'), 'a polish');
  const asTool = tool({ name: 'tell', description: 'd', input: z.object({}) }, () => tell('x'));
  await role({ instructions: 'i', tools: [asTool] }, () => ask('x'))();
  assert.equal(model.requests.at(-1).messages.at(-1).content, 'told');
});

test('a run that is given a stream waits for its whole answer, as run.stream does', async () => {
  useModel(() => says('Once upon a time', { delayMs: 5 }));
  const tell = role('i', (topic) => ask.stream(topic));
  const work = () => tell('A lighthouse');
  for (const start of [
    () => run(work),
    () => run(async () => work(), { recordings: memoryRecordings() }),
    () => run.stream(work).result,
  ]) {
    const { output, usage, messages } = await start();
    assert.deepEqual([output, usage.calls], ['Once upon a time', 1]);
    assert.deepEqual(messages, [
      { role: 'user', content: 'A lighthouse' },
      { role: 'assistant', content: 'Once upon a time' },
    ]);
  }
  await assert.rejects(run(role('i', () => ask.stream('x', { check: () => ['wrong'] }))), { code: 'CHECK_FAILED' });
});

test('an output that is yet to be read is no message of the conversation', async () => {
  useModel(() => 'a b');
  const relay = async function* (topic) {
    yield* ask.stream(topic);
  };
  for (const body of [relay, (topic) => Readable.from(ask.stream(topic))]) {
    const { output, messages } = await run(() => role('i', body)('x'), { goal: 'x' });
    assert.deepEqual([messages, await text(output)], [[{ role: 'user', content: 'x' }], 'a b']);
  }
  await sleep(0);
});

test('a cancelled run does not wait for a read-only tool that ignores its signal', async () => {
  useModel([callsTool('stuck')]);
  const controller = new AbortController();
  let release;
  const stuck = tool({ name: 'stuck', description: 'd', input: z.object({}), readOnly: true }, () => {
    controller.abort();
    return new Promise((resolve) => (release = resolve));
  });
  await assert.rejects(
    run(
      role({ instructions: 'i', tools: [stuck] }, () => ask('x')),
      { signal: controller.signal },
    ),
    AbortError,
  );
  release();
  await sleep(0);
});
