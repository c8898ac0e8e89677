// Cost follows the reply.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Budget, configure, run } from 'spancast';
import { streamed } from '../clients/support.js';
import { asker, completion, delta, events, limitOf, serving } from './support.js';

const OPENAI = 'https://api.openai.com/v1';
const OPENROUTER = 'https://openrouter.ai/api/v1';
const AZURE = 'https://shop.openai.azure.com/openai/v1';
const GATEWAY = 'https://gateway.invalid/v1';
const USED = { prompt_tokens: 100, completion_tokens: 100 };
/** What `USED` costs. */
const [GPT_5, MINI] = [0.001125, 0.000075];

const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-12, `${actual} is not ${expected}`);
const usageOf = async (settings) => (await run(() => asker('Hi'), settings)).usage;
const replying = (baseURL, model, more, usage = {}) => ({
  client: serving(() => completion({ ...USED, ...usage }, more), baseURL),
  model,
});

const COSTS = {
  'the model that served it': [GPT_5, OPENROUTER, 'openai/gpt-4o-mini', { model: 'openai/gpt-5' }],
  'a deployment that is named after another model': [GPT_5, AZURE, 'gpt-4o-mini', { model: 'gpt-5-2025-08-07' }],
  "a gateway's name for the model": [GPT_5, GATEWAY, 'smart', { model: 'azure/gpt-5' }],
  'the model asked for, where the reply names none that is known': [MINI, GATEWAY, 'gpt-4o-mini', { model: 'pool-3' }],
  "a gateway's own cost": [0.5, OPENROUTER, 'openai/gpt-5', {}, { cost: 0.5 }],
  "a gateway's cost of nothing": [0, OPENROUTER, 'openai/gpt-5', {}, { cost: 0 }],
  'the list, where the cost is nonsense': [GPT_5, OPENROUTER, 'openai/gpt-5', {}, { cost: -1 }],
  "the fee and the maker's bill, with a key of one's own": [
    ...[0.21, OPENROUTER, 'openai/gpt-5', {}],
    { cost: 0.01, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } },
  ],
  "xAI's ticks": [0.0078, 'https://api.x.ai/v1', 'grok-new', {}, { cost_in_usd_ticks: 78_000_000 }],
  "Perplexity's total": [0.006, 'https://api.perplexity.ai', 'sonar', {}, { cost: { total_cost: 0.006 } }],
  'a free route, whose reply names the paid model': [0, OPENROUTER, 'openai/gpt-5:free', { model: 'openai/gpt-5' }],
};

for (const [name, [usd, ...reply]] of Object.entries(COSTS)) {
  test(`a call is charged by ${name}`, async () => near((await usageOf(replying(...reply))).usd, usd));
}

test('the tier is that of the reply, and a cheap tier is reserved as the usual one', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2026-12-23T02:00Z') });
  const faults = [];
  configure({ onFault: (error) => faults.push(error) });
  const usd = async (asked, service_tier) => {
    const settings = { ...replying(OPENAI, 'gpt-5', { service_tier }), params: { service_tier: asked } };
    return (await usageOf({ ...settings, maxTokens: 100, budget: { usd: 1 } })).usd;
  };
  near(await usd('priority', 'default'), GPT_5);
  near(await usd('flex', 'default'), GPT_5);
  near(await usd('flex', undefined), GPT_5 / 2);
  near(await usd('auto', 'flex'), GPT_5 / 2);
  assert.deepEqual(faults, []);
});

test("the cost is read from a stream, a response, LiteLLM's header and a Model", async () => {
  const chunks = [delta('Hi', 'stop'), { choices: [], usage: { ...USED, cost: 0.25 } }];
  const stream = { client: serving(() => events(chunks)), model: 'm' };
  assert.equal((await run(() => streamed({}), stream)).usage.usd, 0.25);
  const output = [{ type: 'message', content: [{ type: 'output_text', text: 'Hi' }] }];
  const response = () => Response.json({ output, usage: { input_tokens: 1, cost: 0.5 } });
  assert.equal((await usageOf({ client: serving(response), model: 'm', api: 'responses' })).usd, 0.5);
  const withHeader = (cost) =>
    serving(() => new Response(completion(USED).body, { headers: { 'x-litellm-response-cost': cost } }));
  assert.equal((await usageOf({ client: withHeader('7.5e-05'), model: 'm' })).usd, 0.000075);
  assert.equal((await usageOf({ client: withHeader('0.0'), model: 'm' })).usd, undefined);
  assert.equal((await usageOf({ model: { name: 'own', generate: () => ({ text: 'Hi', usd: 2 }) } })).usd, 2);
});

test("Azure's Responses API names the model in a header", async () => {
  const body = {
    model: 'east',
    output: [{ type: 'message', content: [{ type: 'output_text', text: 'Hi' }] }],
    usage: USED,
  };
  const client = serving(() => Response.json(body, { headers: { 'x-ms-served-model': 'gpt-5-2025-08-07' } }), AZURE);
  near((await usageOf({ client, model: 'east', api: 'responses' })).usd, GPT_5);
});

test('a price of your own holds for its dated model, and gives way to that of the model that served', async () => {
  configure({ prices: { 'gpt-5': { input: 1, output: 1 }, big: { input: 5, output: 5 } } });
  const usd = async (asked, model) => (await usageOf(replying(GATEWAY, asked, { model }))).usd;
  near(await usd('gpt-5', 'gpt-5-2025-08-07'), 0.0002);
  near(await usd('alias', 'gpt-5-2025-08-07'), 0.0002);
  near(await usd('gpt-5', 'big'), 0.001);
});

test('cache writes are counted once under any of their names, and those for an hour cost more', async () => {
  configure({ prices: { m: { input: 1, output: 0, cacheRead: 0.1, cacheWrite: 1.25, cacheWrite1h: 2 } } });
  const usd = async (usage) => (await usageOf(replying(GATEWAY, 'm', {}, { prompt_tokens: 1e5, ...usage }))).usd;
  const top = { cache_creation_input_tokens: 1e5 };
  const details = { cache_write_tokens: 1e5, cache_creation_tokens: 1e5, ...top };
  for (const [name, count] of Object.entries(details))
    near(await usd({ prompt_tokens_details: { [name]: count } }), 0.125);
  near(await usd(top), 0.125);
  near(await usd({ ...top, prompt_tokens_details: details }), 0.125);
  near(await usd({ ...top, cache_creation: { ephemeral_1h_input_tokens: 4e4 } }), 0.075 + 0.08);
  near(await usd({ ...top, prompt_tokens: 1000, cache_read_input_tokens: 1e4 }), 0.001 + 0.001 + 0.125);
  const usage = { inputTokens: 1e5, outputTokens: 0, cacheWriteTokens: 1e5, cacheWrite1hTokens: 1e5 };
  const model = { name: 'claude-sonnet-4-5', provider: 'anthropic', generate: () => ({ text: 'Hi', usage }) };
  near((await usageOf({ model })).usd, 0.6);
});

test('a budget in dollars takes free routes, routers and deployments, and is charged what they cost', async () => {
  const cases = [
    [0, OPENROUTER, 'openai/gpt-oss-20b:free'],
    [0, OPENROUTER, 'maker/new:free'],
    [0.002, OPENROUTER, 'openrouter/auto', { model: 'maker/new' }, { cost: 0.002 }],
    [GPT_5, AZURE, 'prod', { model: 'gpt-5-2025-08-07' }],
  ];
  for (const [index, [usd, ...reply]] of cases.entries()) {
    const budget = new Budget({ name: `b${index}`, usd: 0.05 });
    await asker('Hi', { ...replying(...reply), budget });
    near((await budget.status()).spent.usd, usd);
  }
});

test("a deployment's first reply is asked for again where the ceiling cut it off, and its price is then known", async () => {
  const limits = [];
  const client = serving((request) => {
    limits.push(limitOf(request));
    const completion_tokens = Math.min(limitOf(request), 1000);
    const usage = { prompt_tokens: 20, completion_tokens };
    return completion(usage, { model: 'gpt-4o-mini' }, completion_tokens < 1000 ? 'length' : 'stop');
  }, AZURE);
  const settings = { client, model: 'chat', budget: { usd: 0.02 } };
  assert.equal(await asker('Hi', settings), 'Hello.');
  await asker('Hi', settings);
  assert.deepEqual(
    limits.map((limit) => limit > 1000),
    [false, true, true],
  );
  await assert.rejects(asker('Hi', { ...settings, model: 'other', budget: { usd: 1e-4 } }), /`prices` has none/);
});

test('a deployment whose model has no price takes its room once, and is then refused', async () => {
  const budget = new Budget({ name: 'b', usd: 1 });
  const settings = { ...replying(AZURE, 'tuned', { model: 'house-7b' }), budget };
  assert.equal((await usageOf(settings)).usd, undefined);
  near((await budget.status()).spent.usd, 0.021);
  await assert.rejects(asker('Hi', settings), { code: 'UNKNOWN_PRICE' });
});

test('a dearer model than was reserved for is reported once, and reserved for from then on', async () => {
  const faults = [];
  configure({ onFault: (error) => faults.push(error.message) });
  const settings = { ...replying(AZURE, 'gpt-4.1-nano', { model: 'gpt-5' }, { prompt_tokens: 20 }), maxTokens: 100 };
  for (const _ of [1, 2]) await asker('Hi', { ...settings, budget: { usd: 1 } });
  assert.equal(faults.length, 1);
  assert.match(faults[0], /Another model or tier served it/);
});
