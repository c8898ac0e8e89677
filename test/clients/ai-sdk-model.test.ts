// Agents whose `model` is one of the AI SDK.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { OpenAI } from 'openai';
import { ask, attachment, instrument, memoryRecordings, role, run, tool } from 'spancast';
import { z } from 'zod';
import { recordEachTest } from '../support/setup.js';
import { API_KEY, serveWires } from '../support/wire-server.js';

const recorder = recordEachTest();
const output = z.object({ status: z.string() });
const lookup = tool(
  { name: 'lookup', description: 'Finds an order.', input: z.object({ id: z.string() }), readOnly: true },
  ({ id }) => `${id} has shipped`,
);
const call = { name: 'lookup', input: { id: 'A7' } };
const support = role({ instructions: 'Help with orders.', tools: [lookup] }, () => ask('Where is A7?', { output }));
const thinking = (budgetTokens) => ({
  providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens } } },
});

for (const [name, provider] of [
  ['openai', 'openai'],
  ['anthropic', 'anthropic'],
  ['google', 'gcp.gemini'],
] as const) {
  test(`on ${name}: tools, a checked output, a stream, the cost and a replay`, async (t) => {
    const { models, seen, ledger } = await serveWires(t, (_body, count) =>
      count === 1 ? { call } : { text: '{"status":"shipped"}' },
    );
    const streamer = role('', async () => {
      const pieces: string[] = [];
      for await (const piece of ask.stream('Again')) pieces.push(piece);
      return pieces;
    });
    const work = async () => [await support(), await streamer()];
    const options = { model: models[name], recordings: memoryRecordings() };
    const result = await run(work, { ...options, budget: { usd: 5 } });
    assert.deepEqual(result.output, [{ status: 'shipped' }, ['{"', 'status":"shipped"}']]);
    assert.match(seen[0]?.text ?? '', /Finds an order/);
    assert.match(seen[1]?.text ?? '', /A7 has shipped/);
    assert.deepEqual([result.usage.totalTokens, result.usage.unmeteredCalls], [ledger.tokens, 0]);
    assert.ok(Number(result.usage.usd) > 0);
    assert.equal(recorder.ofKind('llm')[0]?.attributes['gen_ai.provider.name'], provider);
    assert.deepEqual((await run(work, { ...options, replay: result.runId })).output, result.output);
    assert.equal(seen.length, 3);
  });
}

test('reasoning goes back with its signature, streamed or not', async (t) => {
  const { models, seen } = await serveWires(t, (_body, count) =>
    count % 2 ? { thinking: 'Look it up.', call } : { text: 'Shipped' },
  );
  const answer = role({ instructions: '', tools: [lookup] }, () => ask('Where is A7?'));
  await run(answer, { model: models.anthropic });
  await run.stream(answer, { model: models.anthropic }).result;
  await run(answer, { model: models.google });
  for (const at of [1, 3])
    assert.deepEqual(seen[at]?.body.messages[1].content[0], {
      type: 'thinking',
      thinking: 'Look it up.',
      signature: 'sig',
    });
  assert.equal(seen[3]?.body.stream, true);
  assert.equal(seen[5]?.body.contents[1].parts[0].thoughtSignature, 'sig');
});

test("Claude's prompt is marked for its cache where it will be sent again, and cache writes are priced", async (t) => {
  const { models, seen } = await serveWires(t, (_body, count) =>
    count === 1 ? { call } : { text: '{"status":"shipped"}' },
  );
  const { usage } = await run(support, { model: models.anthropic });
  await run(support, { model: models.anthropic, params: { cachePrompt: false } });
  assert.deepEqual(
    seen.map(({ text }) => text.split('cache_control').length - 1),
    [1, 2, 0],
  );
  assert.equal(usage.usd?.toFixed(7), ((2 * (50 * 3 + 40 * 0.3 + 10 * 3.75 + 20 * 15)) / 1e6).toFixed(7));
});

test('a thinking budget stays inside the limit', async (t) => {
  const { models, seen } = await serveWires(t);
  const answer = role('', () => ask('Hi'));
  for (const maxTokens of [5000, 2500, 500])
    await run(answer, { model: models.anthropic, maxTokens, params: thinking(3000) });
  const sent = seen.map(({ body }) => [body.max_tokens, body.thinking?.budget_tokens]);
  assert.deepEqual(sent, [
    [5000, 3000],
    [2500, 1250],
    [500, undefined],
  ]);
});

test('a call is retried, and falls back across providers in the middle of a tool loop', async (t) => {
  const first = await serveWires(t, (_body, count) => (count === 1 ? { thinking: 'Hm.', call } : { status: 529 }));
  const second = await serveWires(t, () => ({ status: 401 }));
  const third = await serveWires(t, () => ({ text: '{"status":"shipped"}' }));
  const fallback = [
    { model: second.models.google },
    { model: 'm', client: new OpenAI({ baseURL: third.baseURL, apiKey: API_KEY }) },
  ];
  assert.deepEqual((await run(support, { model: first.models.anthropic, fallback })).output, { status: 'shipped' });
  assert.deepEqual(
    [first, second, third].map(({ seen }) => seen.length),
    [4, 1, 1],
  );
  assert.match(third.seen[0]?.text ?? '', /A7 has shipped/);
  assert.doesNotMatch(third.seen[0]?.text ?? '', /provider_blocks|Hm\./);
  assert.deepEqual(
    recorder.ofKind('llm').map(({ attributes }) => attributes['error.type']),
    [undefined, 'SERVER_ERROR', 'AUTHENTICATION', undefined],
  );
});

test('images and PDFs reach the provider as its own parts', async (t) => {
  const { models, seen } = await serveWires(t);
  const files = [
    attachment(Buffer.from('\x89PNG\r\n', 'latin1'), 'image/png'),
    attachment(Buffer.from('%PDF-1.4'), 'application/pdf', 'a.pdf'),
  ];
  await role({ instructions: '', model: models.anthropic }, () => ask([{ type: 'text', text: 'Look' }, ...files]))();
  const parts = seen[0]?.body.messages[0].content.map(({ type, source }) => `${type} ${source?.media_type}`);
  assert.deepEqual(parts, ['text undefined', 'image image/png', 'document application/pdf']);
});

test('an instrumented model is counted once, and silence and a missing key are typed errors', async (t) => {
  const { models, baseURL } = await serveWires(t, (_body, count) => ({
    text: 'Hello',
    breaks: count > 1 ? 'stalls' : undefined,
  }));
  const answer = role('', () => ask('Hi'));
  assert.equal((await run(answer, { model: instrument(models.openai) })).usage.calls, 1);
  const silent = { model: models.google, idleTimeoutMs: 30, retry: { attempts: 1 } };
  await assert.rejects(run.stream(answer, silent).result, { code: 'IDLE_TIMEOUT' });
  delete process.env.ANTHROPIC_API_KEY;
  await assert.rejects(run(answer, { model: createAnthropic({ baseURL })('claude-sonnet-4-5') }), {
    code: 'MISSING_API_KEY',
  });
  const old = { ...models.openai, specificationVersion: 'v2', doGenerate() {}, doStream() {} };
  await assert.rejects(run(answer, { model: old as never }), /specification v2/);
});
