// Spending that no request shows and no reply reports stays within the limit too.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { Budget, configure, instrument, run, withScope } from 'spancast';
import { asker, completion, delta, events, limitOf, serving, streamer, times } from './support.js';

const XAI = 'https://api.x.ai/v1';
const DASHSCOPE = 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1';
const messages = [{ role: 'user' as const, content: 'Hi' }];

/** Makes twenty calls under one budget, five at a time. Gives how many were not refused. */
async function spend(tokens, call) {
  const budget = new Budget({ name: `b${tokens}`, tokens });
  let made = 0;
  for (let round = 0; round < 4; round++) {
    const results = await Promise.allSettled(times(5, () => withScope({ budget }, call)));
    for (const { reason } of results) if (reason && reason.code !== 'BUDGET_EXCEEDED') throw reason;
    made += results.filter(({ status }) => status === 'fulfilled').length;
  }
  return made;
}

test('a response in the background keeps its reservation', async () => {
  for (const [index, model] of ['o3', 'gpt-4o'].entries()) {
    let bill = 0;
    const client = serving(({ max_output_tokens }) => {
      bill += 9 + max_output_tokens;
      return Response.json({ id: 'r', status: 'queued', output: [], usage: null });
    });
    await spend(20_000 + index, () => instrument(client).responses.create({ model, input: 'Hi', background: true }));
    assert.ok(bill > 15_000 && bill <= 20_000, `${model}: ${bill}`);
  }
});

test('a stream that is abandoned keeps its reservation, whatever usage it has shown so far', async () => {
  for (const [index, usage] of [undefined, { prompt_tokens: 9, completion_tokens: 1 }].entries()) {
    let bill = 0;
    const client = serving((request, signal) => {
      bill += 9 + limitOf(request);
      return events([{ ...delta('He'), usage }], signal);
    });
    await spend(20_000 + index, async () => {
      for await (const _ of streamer('Hi', { client, model: 'thinker' })) break;
    });
    assert.ok(bill > 15_000 && bill <= 20_000, `${bill}`);
  }
});

test('a reply with no usage keeps its reservation, unless the model is known not to reason', async () => {
  const client = serving(() => completion(undefined));
  const outputOf = async (model) =>
    (await run(() => asker('Hi'), { client, model, budget: { tokens: 20_000 } })).usage.outputTokens;
  assert.equal(await outputOf('thinker'), 4096);
  assert.ok((await outputOf('gpt-4o-mini')) < 50);
});

/** A model that reasons for 8,000 tokens, or as far as `capOf` lets it. */
function reasoner(baseURL, capOf = (_request) => Infinity) {
  const server = { bill: 0, requests: [], client: undefined };
  server.client = serving(async (request) => {
    const completion_tokens = Math.min(8000, capOf(request) ?? Infinity);
    server.requests.push(request);
    server.bill += 25 + completion_tokens;
    await tick();
    return completion({ prompt_tokens: 25, completion_tokens });
  }, baseURL);
  return server;
}

test("DashScope is sent the field that bounds each model's reasoning", async () => {
  const cases = [
    ['qwen3.5-plus', (request) => request.max_completion_tokens ?? request.thinking_budget],
    ['qwen3-32b', (request) => request.thinking_budget],
  ];
  let tokens = 10_000;
  for (const [model, capOf] of cases) {
    for (const call of [
      (client) => asker('Hi', { client, model }),
      (client) => instrument(client).chat.completions.create({ model, messages }),
      (client) => instrument(client).chat.completions.create({ model, messages, max_tokens: 100 }),
    ]) {
      const server = reasoner(DASHSCOPE, capOf);
      assert.ok((await spend(++tokens, () => call(server.client))) > 0);
      assert.ok(server.bill <= tokens, `${model}, ${call}: ${server.bill}`);
    }
  }
});

test("an ample budget leaves DashScope's reasoning alone, and a model that does not reason has none reserved", async () => {
  const { client, requests } = reasoner(DASHSCOPE, () => 10);
  await asker('Hi', { client, model: 'qwen3-32b', budget: { tokens: 5e6 } });
  await asker('Hi', { client, model: 'qwen-plus', budget: { tokens: 5000 } });
  await asker('Hi', { client, model: 'qwen3-32b', budget: { tokens: 5000 }, params: { enable_thinking: false } });
  await asker('Hi', { client, model: 'qwen3-32b', budget: { tokens: 9000 }, params: { thinking_budget: 500 } });
  assert.deepEqual(
    requests.map((request) => request.thinking_budget),
    [undefined, undefined, undefined, 500],
  );
});

test("xAI's reasoning, which no field bounds, is reserved for", async () => {
  const server = reasoner(XAI);
  const call = (model, options) => asker('Hi', { client: server.client, model, maxTokens: 100, ...options });
  await assert.rejects(call('grok-4', { budget: { tokens: 10_000 } }), { message: /128,000 tokens of reasoning/ });
  assert.ok((await spend(160_000, () => call('grok-4'))) > 0);
  assert.ok(server.bill <= 160_000, `${server.bill}`);
  const { client } = reasoner(XAI, limitOf);
  await call('grok-4-fast-non-reasoning', { client, budget: { tokens: 1000 } });
});

test('any other server that passes its output limit is reserved for from then on', async () => {
  configure({ onFault: () => {} });
  const server = reasoner();
  const call = () => asker('Hi', { client: server.client, model: 'm', maxTokens: 100 });
  await withScope({ budget: { tokens: 10_000 } }, call);
  server.bill = 0;
  assert.equal(await spend(20_000, call), 2);
  assert.equal(server.bill, 16_050);
});

function responder(inputOf) {
  const server = { bill: 0, client: undefined };
  const client = serving(async (request) => {
    const input_tokens = inputOf(request);
    server.bill += input_tokens + 10;
    await tick();
    return Response.json({ id: `r${server.bill}`, output: [], usage: { input_tokens, output_tokens: 10 } });
  });
  server.client = instrument(client);
  return server;
}

test('the turns behind a previous_response_id are reserved', async () => {
  const server = responder(() => 9000);
  const create = (more) => server.client.responses.create({ model: 'm', input: 'Hi', max_output_tokens: 20, ...more });
  const { id } = await create();
  server.bill = 0;
  assert.equal(await spend(20_000, () => create({ previous_response_id: id })), 2);
  assert.equal(server.bill, 18_020);
});

test("a hosted tool's input has room kept for it, and does not weigh on calls without one", async () => {
  const server = responder(({ tools }) => (tools ? 9000 : 9));
  const create = (tools) => server.client.responses.create({ model: 'm', input: 'Hi', max_output_tokens: 20, tools });
  assert.equal(await spend(20_000, () => create([{ type: 'web_search' }])), 2);
  assert.equal(await spend(3000, () => create(undefined)), 20);
});
