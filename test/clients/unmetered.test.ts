import assert from 'node:assert/strict';
import { request } from 'node:http';
import { test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { generateText } from 'ai';
import { OpenAI, toFile } from 'openai';
import { ask, Budget, configure, instrument, role, run, tool, UnmeteredCallError, withScope } from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { serveModel } from '../support/http-model.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

recordEachTest();
const messages = [{ role: 'user' as const, content: 'Hi' }];
const budget = { tokens: 100_000 };
const post = (url, body) =>
  fetch(url, { method: 'POST', body: JSON.stringify(body) }).then((response) => response.json());

test('calls around Spancast are counted apart, and leave the cost unknown', async (t) => {
  const { baseURL, origin, models, seen } = await serveWires(t);
  const openai = new OpenAI({ baseURL, apiKey });
  const around = role('', async function around() {
    await openai.chat.completions.create({ model: 'm', messages });
    await new Anthropic({ baseURL: origin, apiKey }).messages.create({ model: 'm', max_tokens: 9, messages });
    await generateText({ model: models.google, prompt: 'Hi' });
    await post(`${baseURL}/responses`, { model: 'm', input: 'Hi' });
    await new Promise((done) =>
      request(`${baseURL}/chat/completions`, { method: 'POST' }, (reply) => reply.resume().on('end', done)).end('{}'),
    );
    await ask('Hi', { client: openai, model: 'gpt-4o-mini' });
  });
  const { usage } = await run(around);
  assert.deepEqual([usage.unmeteredCalls, usage.calls, usage.totalTokens, usage.usd], [5, 1, 120, undefined]);
  assert.equal(usage.byAgent.around?.unmeteredCalls, 5);
  assert.deepEqual(Object.keys(usage.byModel), ['gpt-4o-mini']);
  assert.deepEqual(seen[3]?.body, { model: 'm', input: 'Hi' });
});

test("other services' paths, and a Model's own requests, are no such calls", async (t) => {
  const { baseURL } = await serveWires(t);
  const model = {
    name: 'own',
    generate: async () => ({ text: (await post(`${baseURL}/chat/completions`, {})).choices[0].message.content }),
  };
  const work = role('', async () => {
    await post(`${baseURL}/channels/7/messages`, { content: 'Shipped' });
    await post(`${baseURL}/messages`, { method: 'tools/call', params: { arguments: { model: 'T' } } });
    await post(`${baseURL}/forms/7/responses`, { answers: [] });
    return ask('Hi', { model });
  });
  const { usage } = await run(work, { budget });
  assert.deepEqual([usage.unmeteredCalls, usage.calls], [0, 1]);
});

test('under a budget the run fails at its end with its output, and names the line to add', async (t) => {
  const { models } = await serveWires(t);
  const work = async () => (await generateText({ model: models.anthropic, prompt: 'Hi' })).text;
  const expected = {
    code: 'UNMETERED_CALL',
    output: 'Hello there',
    message: /127\.0\.0\.1:\d+\/v1\/messages.* instrument\(\)/,
  };
  await assert.rejects(run(work, { budget }), expected);
  await assert.rejects(role({ instructions: '', budget }, work)(), UnmeteredCallError);
  const allowed = await run(work, { budget, unmetered: 'allow' });
  assert.deepEqual([allowed.usage.unmeteredCalls, allowed.usage.usd], [1, undefined]);
  t.after(instrument());
  assert.equal((await run(work, { budget })).usage.calls, 1);
});

test('a loop stops at its next step, also from a tool, and catching the error does not save the run', async (t) => {
  const { models, seen } = await serveWires(t);
  const around = () => generateText({ model: models.openai, prompt: 'Hi' }).then(({ text }) => text);
  const step = role('', around);
  const loop = async () => {
    for (let round = 0; round < 5; round++) await step().catch(() => {});
  };
  await assert.rejects(run(loop, { budget }), UnmeteredCallError);
  assert.equal(seen.length, 1);

  const scripted = useModel([callsTool('lookup', {}), 'Done']);
  const lookup = tool({ name: 'lookup', description: 'Looks up.', input: z.object({}) }, around);
  await assert.rejects(role({ instructions: '', tools: [lookup], budget }, () => ask('Hi'))(), UnmeteredCallError);
  assert.equal(scripted.requests.length, 1);
});

test('under a budget with no run, onFault is told', async (t) => {
  const { models } = await serveWires(t);
  const faults: unknown[] = [];
  configure({ onFault: (error) => faults.push(error) });
  await withScope({ budget }, () => generateText({ model: models.openai, prompt: 'Hi' }));
  assert.match(faults.join(), /no budget could cap it/);
});

const codeIn = (error) => error && (error.code === 'BUDGET_EXCEEDED' ? error.code : codeIn(error.cause));
const spend = (inputTokens: number) => {
  useModel([says('Done', { usage: { inputTokens, outputTokens: 10 } })]);
  return role('', () => ask('Hi', { maxTokens: 10 }))();
};

async function serveMedia(t) {
  let requests = 0;
  const server = await serveModel((_body, response) => {
    requests += 1;
    response.writeHead(200, { 'content-type': 'application/json' }).end('{"data":[],"text":"Hi"}');
  });
  t.after(() => server.close());
  configure({ onFault: () => {} });
  return { options: { baseURL: server.baseURL, apiKey }, requests: () => requests };
}

const WAYS = {
  'a client': (_t, options) => instrument(new OpenAI(options)),
  'a fetch': (_t, options) => new OpenAI({ ...options, fetch: instrument(fetch) }),
  'the process': (t, options) => [t.after(instrument()), new OpenAI(options)][1],
  'the process, for a client made before': (t, options) => [new OpenAI(options), t.after(instrument())][0],
};

for (const [way, clientOf] of Object.entries(WAYS)) {
  test(`a spent budget refuses images and audio, through ${way}`, async (t) => {
    const { options, requests } = await serveMedia(t);
    const openai = clientOf(t, options) as OpenAI;
    const file = await toFile(Buffer.from('sound'), 'a.mp3');
    const calls = [
      () => openai.images.generate({ model: 'm', prompt: 'A cat' }),
      () => openai.audio.speech.create({ model: 'm', voice: 'ash', input: 'Hi' }).then((reply) => reply.text()),
      () => openai.audio.transcriptions.create({ model: 'm', file }),
      () => openai.moderations.create({ input: 'This costs nothing.' }),
    ];
    const endings = () => Promise.all(calls.map((call) => call().then(() => 'sent', codeIn)));
    const plan = new Budget({ name: way, tokens: 1000, perTenant: true });
    const as = (tenant, work) => withScope({ tenant, budget: plan, unmetered: 'allow' }, work);
    assert.deepEqual(await as('a', endings), Array(4).fill('sent'));
    await as('a', () => spend(990));
    assert.deepEqual(await as('a', endings), [...Array(3).fill('BUDGET_EXCEEDED'), 'sent']);
    assert.equal(requests(), 5);
    for (const tenant of ['b', undefined]) assert.deepEqual(await as(tenant, endings), Array(4).fill('sent'));
  });
}

test('a budget that has had too little for a call refuses them too, until its limit is raised', async (t) => {
  const { options, requests } = await serveMedia(t);
  const alerts: number[] = [];
  const limit = (tokens) =>
    configure({ budget: new Budget({ name: 'nearly', tokens, onAlert: ({ threshold }) => alerts.push(threshold) }) });
  const send = instrument(fetch);
  const draw = () =>
    send(`${options.baseURL}/images/generations`, { method: 'POST', body: '{"model":"m","prompt":"A"}' });
  const anthropic = instrument(new Anthropic(options));
  limit(1000);
  await spend(960);
  await assert.rejects(spend(1), { code: 'BUDGET_EXCEEDED' });
  await assert.rejects(draw(), { code: 'BUDGET_EXCEEDED', budget: 'nearly', spent: 970, limit: 1000 });
  assert.equal(await anthropic.messages.batches.create({ requests: [] }).catch(codeIn), 'BUDGET_EXCEEDED');
  assert.deepEqual([requests(), alerts], [0, [0.5, 0.8, 1]]);
  await send(`${options.baseURL}/batches`, { method: 'POST', body: '{"orders":[]}' });
  limit(2000);
  await draw();
  assert.equal(requests(), 2);
});

test("an image calls no tool, so the program's own call after one needs no approval", async (t) => {
  const openai = new OpenAI((await serveMedia(t)).options);
  const refund = tool({ name: 'refund', description: 'Pays', input: z.object({}), approval: true }, () => 'paid');
  const { output, usage } = await run(() =>
    openai.images.generate({ model: 'm', prompt: 'A cat' }).then(() => refund({})),
  );
  assert.deepEqual([output, usage.unmeteredCalls], ['paid', 1]);
});
