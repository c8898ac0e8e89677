import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, Budget, configure, defineTopology, role, run, tool } from 'spancast';
import { callsTool, fails, recordSpans, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { asker, costing, streamer, times, until } from './support.js';

function caching(script) {
  let count = 0;
  const model = scriptedModel(script ?? (() => `Answer ${++count}`));
  configure({ ...model.settings, cache: true });
  return model;
}

test('an equal call is served from the cache, with a span, no usage and no charge', async (t) => {
  const recorder = recordSpans();
  t.after(() => recorder.stop());
  const budget = new Budget({ name: 'b', tokens: 200 });
  const options = { ...costing(50, 100).settings, cache: true, budget };
  await asker('Hi', options);
  const { output, usage } = await run(() => asker('Hi', options));
  assert.deepEqual([output, usage.calls, (await budget.status()).spent.tokens], ['An answer.', 0, 150]);
  const { attributes } = recorder.ofKind('llm')[1];
  assert.deepEqual([attributes['spancast.source'], attributes['gen_ai.usage.input_tokens']], ['cache', undefined]);
});

test('another tenant, prompt, model, setting, server or key is another entry', async () => {
  const { client, requests } = caching();
  const calls = [
    () => asker('Hi'),
    () => run(() => asker('Hi'), { tenant: 'a' }),
    () => run(() => asker('Hi'), { tenant: 'b' }),
    () => run(() => asker('Hi'), { tenant: 'null' }),
    () => asker('Hi!'),
    () => asker('Hi', { model: 'other' }),
    () => asker('Hi', { temperature: 1 }),
    () => asker('Hi', { maxTokens: 99 }),
    () => asker('Hi', { params: { seed: 1 } }),
    () => asker('Hi', { client: client.withOptions({ baseURL: 'http://other.invalid/v1' }) }),
    () => asker('Hi', { client: client.withOptions({ apiKey: 'another' }) }),
  ];
  for (const call of [...calls, ...calls]) await call();
  assert.equal(requests.length, calls.length);
  await asker('Hi', { cache: false });
  assert.equal(requests.length, calls.length + 1);
});

test("an entry ends with its time to live, or the reader's if that is shorter", async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: 1e12 });
  caching();
  await asker('Hi');
  t.mock.timers.tick(299_999);
  assert.equal(await asker('Hi'), 'Answer 1');
  t.mock.timers.tick(1);
  assert.equal(await asker('Hi'), 'Answer 2');
  t.mock.timers.tick(1000);
  assert.equal(await asker('Hi', { cache: { ttlMs: 1000 } }), 'Answer 3');
});

test('equal calls in flight share one request', async () => {
  const { requests } = caching(() => says('Shared', { delayMs: 20 }));
  const { output, usage } = await run(() => Promise.all(times(50, () => asker('Hi'))));
  assert.deepEqual([new Set(output), requests.length, usage.calls], [new Set(['Shared']), 1, 1]);
});

test("they share the server's refusal, each under its own trace id, and it is not kept", async () => {
  const { requests } = caching([fails(400, { delayMs: 200 }), 'Fine']);
  const errors = await Promise.all(times(3, () => run(() => asker('Hi')).catch((error) => error)));
  assert.deepEqual([errors.map(({ status }) => status), requests.length], [[400, 400, 400], 1]);
  assert.equal(new Set(errors.map(({ traceId }) => traceId)).size, 3);
  assert.equal(await asker('Hi'), 'Fine');
});

test("one caller's abort does not fail the others", async () => {
  const { requests } = caching([() => new Promise(() => {}), 'For the rest']);
  const [leading, waiting] = times(2, () => new AbortController());
  const leader = asker('Hi', { signal: leading.signal });
  await until(() => requests.length === 1);
  const quitter = asker('Hi', { signal: waiting.signal });
  const others = Promise.all(times(3, () => asker('Hi')));
  await new Promise((resolve) => setTimeout(resolve, 10));
  waiting.abort();
  await assert.rejects(quitter, { code: 'ABORTED' });
  leading.abort();
  await assert.rejects(leader, { code: 'ABORTED' });
  assert.deepEqual([await others, requests.length], [Array(3).fill('For the rest'), 2]);
});

test('a reply that failed its schema, check or verify is never served again', async () => {
  const output = z.object({ n: z.number() });
  const layers = [
    [{ n: 'x' }, {}],
    [{ n: 0 }, { check: () => ['No.'] }],
    [{ n: 0 }, { verify: () => ({ passed: false }) }],
  ];
  for (const [index, [bad, checks]] of layers.entries()) {
    caching([says(bad), says({ n: 1 })]);
    const prompt = `Question ${index}`;
    await assert.rejects(asker(prompt, { output, retry: { attempts: 1 }, ...checks }), { code: 'CHECK_FAILED' });
    assert.deepEqual(await asker(prompt, { output }), { n: 1 });
  }
});

test('a cached reply that a later caller rejects is dropped too', async () => {
  caching();
  await asker('Hi');
  await assert.rejects(asker('Hi', { check: () => ['No.'], retry: { attempts: 1 } }), { code: 'CHECK_FAILED' });
  assert.equal(await asker('Hi'), 'Answer 2');
});

test('a truncated reply is not kept, nor shared with a caller who has room for more', async () => {
  const model = costing(20, 500);
  configure({ ...model.settings, cache: true });
  const [poor, rich] = await Promise.allSettled([asker('Hi', { budget: { tokens: 200 } }), asker('Hi')]);
  assert.deepEqual([poor.reason.code, rich.value], ['BUDGET_EXCEEDED', 'An answer.']);
  for (let i = 0; i < 2; i++) await assert.rejects(asker('Hi', { maxTokens: 5 }), /maxTokens/);
  assert.equal(model.requests.length, 4);
});

test('a stream gets its text from the cache', async () => {
  const { requests } = caching();
  await asker('Hi');
  let text = '';
  for await (const piece of streamer('Hi')) text += piece;
  assert.deepEqual([text, requests.length], ['Answer 1', 1]);
});

test('tools run again, and a new result makes a new request', async () => {
  const { requests } = caching(({ messages }) =>
    messages.at(-1).role === 'tool' ? messages.at(-1).content : callsTool('stock'),
  );
  const levels = [5, 5, 4];
  const stock = tool({ name: 'stock', description: 'Counts', input: z.object({}) }, () => levels.shift());
  const clerk = role({ instructions: 'Count.', tools: [stock] }, () => ask('How many?'));
  assert.deepEqual([await clerk(), await clerk(), await clerk(), requests.length], ['5', '5', '4', 3]);
});

test('the cache is bounded: the reply used longest ago goes first', async () => {
  const { requests } = caching(() => 'x'.repeat(2_000_000));
  for (let i = 0; i < 9; i++) await asker(`Question ${i}`);
  await asker('Question 8');
  assert.equal(requests.length, 9);
  await asker('Question 0');
  assert.equal(requests.length, 10);
});

test('a key in a header, or one that a function gives, is another entry too', async () => {
  const { client, requests } = caching();
  const clients = ['first-key-0123', 'second-key-0123'].flatMap((key) => [
    client.withOptions({ defaultHeaders: { 'x-gateway-key': key } }),
    client.withOptions({ apiKey: async () => key }),
  ]);
  const answers = [];
  for (const one of [...clients, ...clients]) answers.push(await asker('Hi', { client: one }));
  assert.deepEqual([new Set(answers.slice(0, 4)).size, requests.length], [4, 4]);
});

test('work that is done again twice at once shares a new reply, and never gets the old one', async () => {
  const { requests } = caching();
  const rework = defineTopology('rework', (input: string, team) => team.send('a', asker, input, { purpose: 'retry' }), {
    goal: false,
  });
  assert.equal(await asker('Hi'), 'Answer 1');
  assert.deepEqual(await Promise.all([rework('Hi'), rework('Hi')]), ['Answer 2', 'Answer 2']);
  assert.equal(requests.length, 2);
});
