import assert from 'node:assert/strict';
import { request } from 'node:http';
import { test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { generateText } from 'ai';
import { OpenAI } from 'openai';
import { ask, configure, instrument, role, run, tool, UnmeteredCallError, withScope } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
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
