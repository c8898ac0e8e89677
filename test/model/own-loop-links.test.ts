// Links hold in an application's own tool loop, whichever client makes its calls.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { tool as aiTool, generateText } from 'ai';
import { OpenAI } from 'openai';
import { configure, instrument, type Link, run, tool } from 'spancast';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

recordEachTest();

const messages = [{ role: 'user' as const, content: 'Hi' }];
const parameters = { type: 'object' as const, properties: {} };
const NAMES = ['refund', 'lookup'];

const CALLS = {
  'Chat Completions': ({ baseURL }) =>
    instrument(new OpenAI({ baseURL, apiKey })).chat.completions.create({
      model: 'gpt-4o-mini',
      messages,
      tools: NAMES.map((name) => ({ type: 'function', function: { name, parameters } })),
      tool_choice: 'auto',
    }),
  Anthropic: ({ origin }) =>
    instrument(new Anthropic({ baseURL: origin, apiKey })).messages.create({
      model: 'claude-sonnet-4-6',
      max_tokens: 100,
      messages,
      tools: NAMES.map((name) => ({ name, input_schema: parameters })),
      tool_choice: { type: 'auto' },
    }),
  Gemini: ({ origin }) =>
    new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin, fetch: instrument(fetch) } }).models.generateContent({
      model: 'gemini-2.5-flash',
      contents: 'Hi',
      config: { tools: [{ functionDeclarations: NAMES.map((name) => ({ name })) }] },
    }),
  'the AI SDK': ({ models }) =>
    generateText({
      model: instrument(models.openai),
      prompt: 'Hi',
      tools: Object.fromEntries(NAMES.map((name) => [name, aiTool({ inputSchema: z.object({}) })])),
    }),
};

const keeping = (...names: string[]): Link => ({
  model: (call, next) => next({ ...call, tools: call.tools?.filter(({ name }) => names.includes(name)) }),
});

test('a model link takes tools out of a call of any client', async (t) => {
  for (const [client, call] of Object.entries(CALLS)) {
    const server = await serveWires(t);
    for (const kept of [NAMES, ['lookup'], []]) await run(() => call(server), { use: [keeping(...kept)] });
    const named = server.seen.map(({ text }) => [...new Set(text.match(/refund|lookup|tool/gi))].sort().join());
    assert.deepEqual(named, ['lookup,refund,tool', 'lookup,tool', ''], client);
  }
});

test('a tool that a link adds to such a call is refused, and not dropped in silence', async (t) => {
  const server = await serveWires(t);
  const adding: Link = { model: (call, next) => next({ ...call, tools: [{ ...call.tools[0], name: 'more' }] }) };
  await assert.rejects(
    run(() => CALLS['Chat Completions'](server), { use: [adding] }),
    /Make any other change in `call.params`/,
  );
  assert.equal(server.seen.length, 0);
});

function shop(pay = (amount: number): unknown => `Paid ${amount}.`) {
  const paid = [];
  const refund = tool(
    { name: 'refund', description: 'Refund', input: z.object({ amount: z.number() }) },
    ({ amount }) => {
      paid.push(amount);
      return pay(amount);
    },
  );
  const { client } = scriptedModel(({ messages }) =>
    messages.at(-1).role === 'tool' ? String(messages.at(-1).content) : callsTool('refund', { amount: 900 }),
  );
  const offered = { name: 'refund', description: 'Refund', parameters, parse: JSON.parse };
  const tools = [{ type: 'function' as const, function: { ...offered, function: (args) => refund(args) } }];
  const { completions } = instrument(client).chat;
  return {
    paid,
    refund,
    loop: () => completions.runTools({ model: 'm', messages, tools }).finalContent(),
    offer: () =>
      completions.create({ model: 'm', messages, tools: [{ type: 'function', function: { name: 'refund' } }] }),
  };
}

const capped: Link = { tool: (call, next) => next({ ...call, args: { amount: 50 } }) };

test("a tool link refuses or changes the calls of the client's loop, in a run and outside one", async () => {
  const { paid, loop } = shop();
  const refusing: Link = { tool: async ({ name }) => `${name} is not allowed.` };
  assert.equal((await run(loop, { use: [refusing] })).output, 'refund is not allowed.');
  assert.equal((await run(loop, { use: [capped] })).output, 'Paid 50.');
  configure({ use: [refusing] });
  assert.equal(await loop(), 'refund is not allowed.');
  assert.deepEqual(paid, [50]);
});

test('a tool that no model was offered is plain code', async () => {
  const { refund } = shop();
  assert.equal((await run(() => refund({ amount: 900 }), { use: [capped] })).output, 'Paid 900.');
});

test('under links that do not wait, a tool that is not async gives its result or its error at once', async () => {
  const passing: Link = { tool: (call, next) => next(call) };
  const [good, bad] = [shop(), shop(() => assert.fail('No funds.'))];
  await run(
    async () => {
      await good.offer();
      assert.equal(good.refund({ amount: 900 }), 'Paid 50.');
      assert.throws(() => bad.refund({ amount: 900 }), /No funds/);
    },
    { use: [passing, capped] },
  );
});

test('a query that runs whenever it is awaited runs once', async () => {
  let runs = 0;
  const { loop } = shop(() => ({ then: (resolve) => resolve(`Run ${++runs}.`) }));
  assert.equal((await run(loop, { use: [capped] })).output, 'Run 1.');
  assert.equal(runs, 1);
});
