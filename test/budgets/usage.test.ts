import assert from 'node:assert/strict';
import { afterEach, beforeEach, test } from 'node:test';
import { ask, Budget, configure, reviewed, role, run, tool } from 'spancast';
import { recordSpans, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { instrument } from '../../packages/sdk/src/clients/instrument.js';
import { asker, completion, costing, delta, events, serving, streamer } from './support.js';

let recorder;
beforeEach(() => {
  recorder = recordSpans();
});
afterEach(() => recorder.stop());

const used = (inputTokens, outputTokens) => ({ usage: { inputTokens, outputTokens } });
const summed = (key) => recorder.spans.reduce((sum, { attributes }) => sum + (attributes[key] ?? 0), 0);
const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-12, `${actual} is not ${expected}`);
const usdOf = async (baseURL, model, usage, more) =>
  (await run(() => asker('Hi'), { client: serving(() => completion(usage, more), baseURL), model })).usage.usd;
const OPENAI = 'https://api.openai.com/v1';
const LARGE = { prompt_tokens: 1e5, completion_tokens: 1e5 };

test('a null usage at the end of a stream does not wipe the counts before it', async () => {
  const usage = { prompt_tokens: 7, completion_tokens: 2 };
  const client = serving(() => events([delta('Hi', 'stop'), { choices: [], usage }, { choices: [], usage: null }]));
  const result = await run(() => streamer('Hi').result, { client, model: 'm' });
  assert.deepEqual([result.usage.inputTokens, result.usage.outputTokens, result.usage.estimatedCalls], [7, 2, 0]);
});

test('input tokens summed over all spans are those of the calls', async () => {
  const model = scriptedModel([says('a', used(40, 1)), says('b', used(60, 1))]);
  await run(
    role('Answer.', () => ask('One').then(() => ask('Two'))),
    model.settings,
  );
  assert.equal(summed('gen_ai.usage.input_tokens'), 100);
});

test('a reply that fails its schema is charged, and its second try counts as a retry', async () => {
  const model = scriptedModel([says({ n: 'x' }, used(80, 20)), says({ n: 1 }, used(100, 20))]);
  const budget = new Budget({ name: 'b', tokens: 9000 });
  const { usage } = await run(() => asker('Hi', { output: z.object({ n: z.number() }) }), {
    ...model.settings,
    budget,
  });
  assert.equal(recorder.ofKind('llm').length, 2);
  assert.deepEqual([usage.totalTokens, (await budget.status()).spent.tokens], [220, 220]);
  assert.deepEqual([usage.byPurpose.work.totalTokens, usage.byPurpose.retry.totalTokens], [100, 120]);
});

test('a stream of a model that does not reason stalls, is aborted, and is settled on what was seen', async () => {
  const charges = [];
  configure({ onUsage: (event) => charges.push(event) });
  const budget = new Budget({ name: 'b', tokens: 9000 });
  const controller = new AbortController();
  const client = serving((_request, signal) => events([delta('He')], signal));
  const stream = streamer('Hi', { client, model: 'gpt-4o', budget, signal: controller.signal });
  await assert.rejects(
    async () => {
      for await (const _ of stream) controller.abort();
    },
    { code: 'ABORTED' },
  );
  const [{ inputTokens, outputTokens, estimated }] = charges;
  assert.ok(estimated && inputTokens > 9 && outputTokens >= 1 && outputTokens < 100, `${outputTokens}`);
  const { spent, reserved } = await budget.status();
  assert.deepEqual([charges.length, spent.tokens, reserved.tokens], [1, inputTokens + outputTokens, 0]);
  assert.equal(recorder.ofKind('llm')[0].attributes['spancast.usage.estimated'], true);
});

test('usage that is missing, zero or nonsense is estimated, never free', async () => {
  const counts = [0, -5, 'many', null].map((count) => ({ prompt_tokens: count, completion_tokens: count }));
  for (const reported of [undefined, {}, ...counts]) {
    const { usage } = await run(() => asker('Hi'), { client: serving(() => completion(reported)), model: 'm' });
    assert.ok(usage.estimatedCalls === 1 && usage.inputTokens > 9 && usage.outputTokens >= 6, JSON.stringify(reported));
  }
});

test("a span's usage is the sum of its attempts", async () => {
  const usage = { prompt_tokens: 10, completion_tokens: 3 };
  const replies = [events([{ choices: [], usage }]), events([delta('Hi', 'stop'), { choices: [], usage }])];
  const settings = { client: serving(() => replies.shift()), model: 'm', retry: { baseDelayMs: 0 } };
  const result = await run(() => streamer('Hi').result, settings);
  assert.deepEqual([result.usage.totalTokens, summed('gen_ai.usage.input_tokens')], [26, 20]);
  assert.equal(recorder.ofKind('llm').length, 1);
});

test('usage is split by agent, model and purpose, and onUsage gets each call with no provider', async () => {
  recorder.stop();
  const charges = [];
  configure({ onUsage: (event) => charges.push(event), prices: { big: { input: 10, output: 10 } } });
  const { client } = scriptedModel([
    says('Draft', used(10, 0)),
    says({ passed: false }, used(1, 0)),
    says('Better', used(100, 0)),
    says({ passed: true }, used(2, 0)),
  ]);
  const worker = role({ name: 'writer', instructions: 'Write.', model: 'big' }, (topic) => ask(topic));
  const reviewer = role({ name: 'editor', instructions: 'Judge.', model: 'small' }, (text) =>
    ask(text, { output: z.object({ passed: z.boolean() }) }),
  );
  const { usage, traceId } = await run(() => reviewed({ worker, reviewer })('Tea'), { client, tenant: 'acme' });
  const tokens = (split) => Object.fromEntries(Object.entries(split).map(([key, one]) => [key, one.totalTokens]));
  assert.deepEqual(tokens(usage.byAgent), { writer: 110, editor: 3 });
  assert.deepEqual(tokens(usage.byModel), { big: 110, small: 3 });
  assert.deepEqual(tokens(usage.byPurpose), { work: 10, coordination: 3, retry: 100 });
  near(usage.byModel.big.usd, 0.0011);
  assert.equal(usage.usd, undefined);
  assert.deepEqual(
    charges.map((event) => [event.tenant, event.traceId]),
    Array(4).fill(['acme', traceId]),
  );
});

test('an onUsage that throws, or changes its event, does not touch the run', async () => {
  const faults = [];
  const onUsage = (event) => {
    event.inputTokens = 0;
    throw new Error('Billing is down');
  };
  configure({ onUsage, onFault: (_error, source) => faults.push(source) });
  const { usage } = await run(() => asker('Hi'), costing(10, 5).settings);
  assert.deepEqual([usage.totalTokens, faults], [15, ['onUsage']]);
});

test('cached input is priced as cached, and reasoning once, as output', async () => {
  const usage = {
    prompt_tokens: 1000,
    completion_tokens: 500,
    prompt_tokens_details: { cached_tokens: 800 },
    completion_tokens_details: { reasoning_tokens: 400 },
  };
  near(await usdOf(OPENAI, 'gpt-4o-mini', usage), (200 * 0.15 + 800 * 0.075 + 500 * 0.6) / 1e6);
  assert.equal(summed('gen_ai.usage.reasoning.output_tokens'), 400);
  configure({ prices: { 'gpt-4o-mini': { input: 1, output: 2, cacheRead: 0, reasoning: 5 } } });
  near(await usdOf(OPENAI, 'gpt-4o-mini', usage), (200 + 100 * 2 + 400 * 5) / 1e6);
});

test("DeepSeek's price follows the time of day", async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2026-12-23T09:59:59Z') });
  const peak = await usdOf('https://api.deepseek.com', 'deepseek-flash', LARGE);
  t.mock.timers.tick(1000);
  near((await usdOf('https://api.deepseek.com', 'deepseek-flash', LARGE)) * 2, peak);
});

test("a gateway is priced as the model's maker, a deployment by its reply, and Ollama not at all", async () => {
  const listed = await usdOf(OPENAI, 'gpt-4o-mini', LARGE);
  assert.equal(await usdOf('https://gateway.invalid/v1', 'gpt-4o-mini', LARGE), listed);
  assert.equal(await usdOf('https://gateway.invalid/v1', 'prod-1', LARGE, { model: 'gpt-4o-mini' }), listed);
  assert.equal(await usdOf('http://localhost:11434/v1', 'deepseek-r1', LARGE), undefined);
  assert.equal(await usdOf(OPENAI, 'constructor', LARGE), undefined);
});

test('a budget in dollars with an unknown price throws before sending, and a price of 0 is known', async () => {
  const model = costing(10, 10);
  const options = { ...model.settings, budget: { usd: 1 } };
  await assert.rejects(asker('Hi', options), { code: 'UNKNOWN_PRICE', message: /configure\(\{ prices: \{ 'scripted'/ });
  assert.equal(model.requests.length, 0);
  configure({ prices: { scripted: { input: 0, output: 0 } } });
  assert.equal((await run(() => asker('Hi', options))).usage.usd, 0);
});

/** The input that a call reserves, far from its budget's limit. */
async function reservedInput(prompt, options, speaker = asker) {
  const budget = new Budget({ name: 'b', tokens: 1e9 });
  const model = scriptedModel(async () => says(`${(await budget.status()).reserved.tokens - 100}`, used(1, 1)));
  return Number(await speaker(prompt, { ...model.settings, maxTokens: 100, budget, ...options }));
}

test('the input reserved covers every byte of text, in any script, and what normalizing makes of it', async () => {
  const base = await reservedInput('.');
  for (const [text, bytes] of Object.entries({ a: 1, ж: 2, 龘: 3, '🧬': 4, ﷺ: 33 })) {
    assert.equal(await reservedInput(`.${text.repeat(100)}`), base + 100 * bytes, text);
  }
});

test('the input reserved covers schemas, tool definitions and images', async () => {
  const base = await reservedInput('.');
  const input = z.object({ id: z.string().describe('字'.repeat(1000)) });
  const tools = [tool({ name: 'find', description: 'd'.repeat(1000), input }, () => '')];
  const withTools = role({ instructions: 'Answer.', tools }, (prompt, options) => ask(prompt, options));
  assert.ok((await reservedInput('.', {}, withTools)) > base + 4000);
  const picture = (url) => [{ role: 'user', content: [{ type: 'image_url', image_url: { url } }] }];
  const linked = await reservedInput(picture('https://example.com/a.png'));
  assert.ok(linked > 16_384);
  assert.equal(await reservedInput(picture(`data:image/png;base64,${'A'.repeat(500_000)}`)), linked);
  assert.ok((await reservedInput(picture('https://example.com/a.png'), { model: 'gpt-4o-mini' })) > 48_169);
});

test('embeddings reserve and are charged their input alone', async () => {
  const bodies = [];
  const client = instrument(
    serving((body) => {
      bodies.push(body);
      return Response.json({ data: [{ index: 0, embedding: [0.5] }], usage: { prompt_tokens: 8, total_tokens: 8 } });
    }, OPENAI),
  );
  const request = { model: 'text-embedding-3-small', input: 'Some words', encoding_format: 'float' };
  const embed = (input) =>
    run(() => client.embeddings.create({ ...request, input }), { budget: { tokens: 200, usd: 1 } });
  const { usage } = await embed(request.input);
  assert.deepEqual([usage.totalTokens, usage.estimatedCalls], [8, 0]);
  near(usage.usd, (8 * 0.02) / 1e6);
  for (const large of [['x '.repeat(100), 'y '.repeat(100)], Array(300).fill(7)]) {
    await assert.rejects(embed(large), { code: 'BUDGET_EXCEEDED' });
  }
  assert.deepEqual(bodies, [request]);
});

test('countTokens tightens the bound, and is checked', async () => {
  const text = 'word '.repeat(1000);
  configure({ countTokens: (given) => given.split(' ').length });
  assert.ok((await reservedInput(text)) < 1200);
  configure({ countTokens: () => undefined });
  assert.ok((await reservedInput(text)) > 5000);
  configure({ countTokens: () => Number.NaN });
  await assert.rejects(reservedInput(text), { message: /countTokens/ });
});

test('audio is charged and reserved at its own rates', async () => {
  const usage = {
    prompt_tokens: 1000,
    completion_tokens: 500,
    prompt_tokens_details: { audio_tokens: 800 },
    completion_tokens_details: { audio_tokens: 400 },
  };
  near(await usdOf(OPENAI, 'gpt-audio', usage), (200 * 2.5 + 800 * 32 + 100 * 10 + 400 * 64) / 1e6);
  const client = serving(({ max_completion_tokens: all }) => {
    return completion({ prompt_tokens: 9, completion_tokens: all, completion_tokens_details: { audio_tokens: all } });
  }, OPENAI);
  const settings = { client, model: 'gpt-audio', params: { modalities: ['audio'] }, budget: { usd: 0.05 } };
  const { usd } = (await run(() => asker('Hi'), settings)).usage;
  assert.ok(usd > 0.045 && usd <= 0.05, `${usd}`);
});

test('hosted web searches are charged and reserved', async () => {
  const output = [{ type: 'web_search_call' }, { type: 'web_search_call' }];
  const client = instrument(serving(() => Response.json({ output, usage: { input_tokens: 1000 } }), OPENAI));
  const search = (max_tool_calls) => () =>
    client.responses.create({ model: 'gpt-5', input: 'Hi', tools: [{ type: 'web_search' }], max_tool_calls });
  near((await run(search(2), { budget: { usd: 0.05 } })).usage.usd, 0.02 + 1.25 / 1000);
  await assert.rejects(run(search(6), { budget: { usd: 0.05 } }), { code: 'BUDGET_EXCEEDED' });
});
