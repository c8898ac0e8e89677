// A `Model` of the user's gets all that the openai client gets.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, Budget, configure, type Model, ModelError, memoryRecordings, role, run, tool } from 'spancast';
import { scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { serveModel } from '../support/http-model.js';
import { recordEachTest } from '../support/setup.js';

const recorder = recordEachTest();
const usage = { inputTokens: 10, outputTokens: 5 };
const agent = (options = {}, tools = []) =>
  role({ name: 'agent', instructions: 'Help.', tools }, (input: string) => ask(input, options));
const chatSpans = () => recorder.spans.filter(({ name }) => name.startsWith('chat'));

function own(...steps) {
  const requests = [];
  const model: Model = {
    name: 'mine',
    generate(request) {
      const step = steps[Math.min(requests.push(request), steps.length) - 1];
      return typeof step === 'function' ? step(request) : step;
    },
  };
  return { model, requests };
}

const failing = (fields) => () => Promise.reject(Object.assign(new Error('Down for ada@customer.test'), fields));

test('its call has a span, a usage and a price', async () => {
  const { model, requests } = own({ text: 'Hello.', usage });
  configure({ prices: { mine: { input: 1e5, output: 2e5 } } });
  const result = await run(() => agent()('Hi'), { model: { ...model, provider: 'acme' }, temperature: 0.5 });
  assert.deepEqual([result.output, result.usage.inputTokens, result.usage.usd], ['Hello.', 10, 2]);
  const [{ name, attributes }] = chatSpans();
  assert.deepEqual([name, attributes['gen_ai.provider.name']], ['chat mine', 'acme']);
  assert.deepEqual(JSON.parse(JSON.stringify(requests[0].messages)), [
    { role: 'system', content: 'Help.' },
    { role: 'user', content: 'Hi' },
  ]);
  assert.equal(requests[0].temperature, 0.5);
});

test('an instance of a class keeps its `this`', async () => {
  class Mine implements Model {
    readonly name = 'mine';
    readonly #text = 'Private.';
    generate() {
      return { text: this.#text };
    }
  }
  assert.equal(await agent({ model: new Mine() })('Hi'), 'Private.');
});

test('it is given tools and a schema, and a run with it replays', async () => {
  let ran = 0;
  const add = tool({ name: 'add', description: 'Adds', input: z.object({ n: z.number() }) }, ({ n }) => n + ++ran);
  const toolCalls = [{ id: 'c1', name: 'add', arguments: '{"n":2}' }];
  const { model, requests } = own({ toolCalls, usage }, ({ messages }) => ({
    text: `{"sum":${messages.at(-1).content}}`,
    usage,
  }));
  const work = () => agent({ output: z.object({ sum: z.number() }) }, [add])('Add.');
  const options = { model, recordings: memoryRecordings() };
  const { output, runId } = await run(work, options);
  assert.deepEqual(output, { sum: 3 });
  assert.deepEqual([requests[0].tools[0].name, requests[0].tools[0].input.schema.required], ['add', ['n']]);
  assert.match(requests[0].output.instruction(), /"sum"/);
  assert.deepEqual((await run(work, { ...options, replay: runId })).output, output);
  assert.deepEqual([ran, requests.length], [1, 2]);
});

test('a budget holds it, with or without a usage', async () => {
  for (const reports of [true, false]) {
    let spent = 0;
    const { model } = own(({ maxTokens }) => {
      const outputTokens = Math.min(maxTokens, 300);
      spent += 10 + outputTokens;
      return { text: 'word '.repeat(outputTokens), usage: reports ? { inputTokens: 10, outputTokens } : undefined };
    });
    const many = () => Promise.all(Array.from({ length: 50 }, () => agent()('Hi')));
    await assert.rejects(run(many, { model, budget: { tokens: 2000 } }), { code: 'BUDGET_EXCEEDED' });
    assert.ok(spent > 300 && spent <= 2000, `${spent}`);
  }
});

test('a usage that is no count never frees a budget', async () => {
  for (const wrong of [
    {},
    { inputTokens: Number.NaN, outputTokens: 1 },
    { inputTokens: -500, outputTokens: 1 },
    { input_tokens: 3 },
  ]) {
    const { model } = own({ text: 'Hello.', usage: wrong });
    await assert.rejects(
      run(() => agent()('Hi'), { model, budget: { tokens: 2000 } }),
      { code: 'INVALID_OPTION', message: /usage/ },
    );
  }
});

test('its failure is retried, unless its status says that the request is wrong', async () => {
  const flaky = own(failing({ status: 503 }), failing({}), { text: 'Third.' });
  assert.equal(await agent({ model: flaky.model })('Hi'), 'Third.');
  const refusing = own(failing({ status: 400 }));
  await assert.rejects(agent({ model: refusing.model })('Hi'), {
    name: 'ModelError',
    code: 'BAD_REQUEST',
    status: 400,
  });
  assert.equal(refusing.requests.length, 1);
  assert.doesNotMatch(JSON.stringify(chatSpans()), /customer\.test/);
});

test('a tool that it calls with no arguments runs, and the call is sent back as JSON', async () => {
  for (const written of ['', ' ', 'null']) {
    const now = tool({ name: 'now', description: 'The time', input: z.object({}) }, () => 'noon');
    const { model, requests } = own({ toolCalls: [{ id: 'c1', name: 'now', arguments: written }] }, { text: 'Noon.' });
    await agent({ model }, [now])('When?');
    const [call, result] = requests[1].messages.slice(-2);
    assert.deepEqual([call.tool_calls[0].function.arguments, result.content], ['{}', 'noon']);
  }
});

/** A model as the guide writes one. */
const fetching = (baseURL): Model => ({
  name: 'mine',
  async generate() {
    const response = await fetch(`${baseURL}/chat/completions`, { method: 'POST' });
    throw Object.assign(new Error(await response.text()), { status: response.status });
  },
});

async function failure(settings) {
  const budget = new Budget({ name: crypto.randomUUID(), tokens: 50_000 });
  const { code, retryable } = await run(() => agent()('Hi'), { ...settings, budget }).catch((error) => error);
  return { code, retryable, charged: (await budget.status()).spent.tokens > 0 };
}

const refusing = (status, error) => (_body, response) => response.writeHead(status).end(JSON.stringify({ error }));

for (const [code, retryable, charged, answer] of [
  ['AUTHENTICATION', false, false, refusing(401, {})],
  ['QUOTA_EXCEEDED', false, false, refusing(429, { code: 'insufficient_quota', message: 'Pay.' })],
  ['MODEL_NOT_FOUND', false, false, refusing(404, {})],
  ['FILTERED', false, false, refusing(400, { code: 'content_filter', message: 'No.' })],
  ['SERVER_ERROR', true, false, refusing(500, {})],
  ['REPLY_CUT', true, true, (_body, response) => response.destroy()],
  ['CONNECTION_FAILED', true, false, undefined],
]) {
  test(`${code} is classed and charged as the openai client's is`, async (t) => {
    const server = await serveModel(answer ?? (() => {}));
    if (answer) t.after(server.close);
    else await server.close();
    assert.deepEqual(await failure(server.settings), { code, retryable, charged });
    assert.deepEqual(await failure({ model: fetching(server.baseURL) }), { code, retryable, charged });
  });
}

test("an error's own fields class it, and one that tells of no refusal is charged", async () => {
  for (const [fields, code, retryable, charged] of [
    [{ statusCode: 429, code: 'insufficient_quota' }, 'QUOTA_EXCEEDED', false, false],
    [{ message: 'The prompt is too long.' }, 'CONTEXT_TOO_LONG', false, true],
    [{ status: 200 }, 'SERVER_ERROR', true, true],
    [{ message: 'fetch failed' }, 'SERVER_ERROR', true, true],
  ]) {
    assert.deepEqual(await failure({ model: own(failing(fields)).model }), { code, retryable, charged });
  }
});

test('it can log its request, and throw a ModelError', async () => {
  const busy = () => Promise.reject(new ModelError('SERVER_ERROR', 'Busy.', { status: 503 }));
  const { model } = own(busy, (request) => ({ text: JSON.stringify(request) }));
  assert.deepEqual(Object.keys(JSON.parse(await agent({ model })('Hi'))), ['messages', 'signal']);
  const late = own(failing({ status: 429, retryAfterMs: 600_000 }));
  await assert.rejects(agent({ model: late.model })('Hi'), { code: 'RATE_LIMITED' });
  assert.equal(late.requests.length, 1);
});

test('it can be a fallback, and have one', async () => {
  const spare = scriptedModel(['From the spare.']);
  assert.equal(
    await agent({ model: own(failing({ status: 500 })).model, fallback: [{ model: spare }] })('Hi'),
    'From the spare.',
  );
});

test('it can stand around the scripted model', async () => {
  const inner = scriptedModel(['Hello.']);
  const model = { ...inner, generate: async (request) => ({ text: `${(await inner.generate(request)).text}!` }) };
  assert.equal(await agent({ model })('Hi'), 'Hello.!');
});

test('it streams, and one that cannot is read in one piece', async () => {
  const streams = own(({ onText }) => {
    for (const delta of ['One ', 'two.']) onText(delta);
    return { text: 'One two.' };
  });
  for (const [{ model }, expected] of [
    [streams, ['One ', 'two.']],
    [own({ text: 'Whole.' }), ['Whole.']],
  ]) {
    const deltas = [];
    for await (const delta of role({ instructions: 'Help.', model }, () => ask.stream('Hi'))()) deltas.push(delta);
    assert.deepEqual(deltas, expected);
  }
});

test('one that never answers is left, and its signal aborted', async () => {
  const { model, requests } = own(() => new Promise(() => {}));
  await assert.rejects(agent({ model, idleTimeoutMs: 5, retry: { attempts: 2 } })('Hi'), { code: 'IDLE_TIMEOUT' });
  await assert.rejects(agent({ model, timeoutMs: 20 })('Hi'), { code: 'TIMEOUT' });
  assert.deepEqual(
    requests.map(({ signal }) => signal.aborted),
    [true, true, true],
  );
});

test('two of one name share no cached reply', async () => {
  const [a, b] = [own({ text: 'A' }), own({ text: 'B' })];
  const answers = [];
  for (const { model } of [a, b, a]) answers.push(await agent({ model, cache: true })('Hi'));
  assert.deepEqual([answers, a.requests.length], [['A', 'B', 'A'], 1]);
});

test('a wrong model or reply is refused with the shape that is wanted', async () => {
  await assert.rejects(agent({ model: { name: 'mine' } })('Hi'), /a Model: \{ name, generate \}/);
  for (const reply of [
    'Hello.',
    { content: 'Hello.' },
    undefined,
    { text: 1 },
    { toolCalls: [{ name: 'add', arguments: {} }] },
    { text: 'x', finishReason: 'max_tokens' },
  ]) {
    const { model, requests } = own(reply);
    await assert.rejects(agent({ model })('Hi'), { code: 'INVALID_OPTION', message: /The model "mine": / });
    assert.equal(requests.length, 1);
  }
});
