// What is particular to one client, one format or one way of instrumenting.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { test } from 'node:test';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { observeOpenAI } from '@langfuse/openai';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { wrapOpenAI } from 'langsmith/wrappers';
import { OpenAI } from 'openai';
import { BudgetExceededError, configure, instrument, memoryRecordings, role, run, withScope } from 'spancast';
import { z } from 'zod';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

const recorder = recordEachTest();
const messages = [{ role: 'user' as const, content: 'Hi' }];
const claude = { model: 'claude-sonnet-4-6', max_tokens: 100, messages };
const masking = [
  {
    model: (call, next) =>
      next({ ...call, messages: JSON.parse(JSON.stringify(call.messages).replaceAll('SECRET', '[x]')) }),
  },
];
const masked = (body) => JSON.parse(JSON.stringify(body).replaceAll('SECRET', '[x]'));

test("Langfuse's and LangSmith's wrappers count once, in either order", async (t) => {
  const { baseURL, ledger } = await serveWires(t);
  const made = () => new OpenAI({ baseURL, apiKey });
  const wrappers = [observeOpenAI, (client) => wrapOpenAI(client, { tracingEnabled: false })];
  const clients = wrappers.flatMap((wrap) => [wrap(instrument(made())), instrument(wrap(made()))]);
  const { usage } = await run(async () => {
    for (const client of clients) {
      await client.chat.completions.create({ model: 'm', messages });
      for await (const _ of await client.chat.completions.create({ model: 'm', messages, stream: true }));
    }
  });
  assert.deepEqual(
    [usage.calls, usage.unmeteredCalls, usage.totalTokens, recorder.ofKind('llm').length],
    [8, 0, ledger.tokens, 8],
  );
});

test('other requests pass untouched, and so does a call that nothing has changed', async (t) => {
  const { baseURL, seen } = await serveWires(t);
  const early = fetch;
  const undo = instrument();
  t.after(undo);
  assert.equal(instrument(), undo);
  const text = '{ "model": "m", "seed": 12345678901234567890, "messages": [] }';
  for (const send of [fetch, early]) {
    for (const [path, body] of [
      ['/messages', '{"content":"Hi"}'],
      ['/messages', ''],
      ['/images', text],
    ]) {
      assert.equal((await send(baseURL + path, { method: 'POST', body })).status, 200);
      assert.equal(seen.at(-1)?.text, body);
    }
    await (await send(new Request(`${baseURL}/chat/completions?key=1`, { method: 'POST', body: text }))).json();
    assert.deepEqual([seen.at(-1)?.text, seen.at(-1)?.url], [text, '/v1/chat/completions?key=1']);
  }
  assert.equal(recorder.tree(), 'chat m\nchat m');
  const spent = withScope({ budget: { tokens: 5 } }, () =>
    fetch(`${baseURL}/chat/completions`, { method: 'POST', body: text }),
  );
  await assert.rejects(spent, BudgetExceededError);
  undo();
  assert.equal(fetch, early);
});

test('a client keeps its own retries, which are not multiplied, and they replay', async (t) => {
  const { origin, models, seen } = await serveWires(t, (_body, count) =>
    count % 2 && count < 5 ? { status: 500 } : count < 5 ? { text: 'Hello' } : { status: 500 },
  );
  const [anthropic, model] = [instrument(new Anthropic({ baseURL: origin, apiKey })), instrument(models.openai)];
  const work = async () => [
    (await anthropic.messages.create(claude)).id,
    (await generateText({ model, prompt: 'Hi' })).text,
  ];
  const recordings = memoryRecordings();
  const { output, runId } = await run(work, { recordings });
  assert.deepEqual([output, seen.length], [['msg_1', 'Hello'], 4]);
  await assert.rejects(anthropic.messages.create(claude), Anthropic.InternalServerError);
  assert.equal(seen.length, 7);
  assert.deepEqual((await run(work, { recordings, replay: runId })).output, output);
});

test("Anthropic's reply is what the plain client gives, with its request id, and its abort is its own", async (t) => {
  const call = { name: 'lookup', input: { id: 'A7' } };
  const { origin } = await serveWires(t, (_body, count) => ({
    thinking: 'Hm.',
    text: 'Looking',
    call,
    breaks: count > 4 ? 'stalls' : undefined,
  }));
  const plain = new Anthropic({ baseURL: origin, apiKey, openTelemetry: false });
  const client = instrument(new Anthropic({ baseURL: origin, apiKey }));
  configure({ content: true });
  const { data, request_id } = await client.beta.messages.create(claude).withResponse();
  assert.deepEqual([data, request_id], [await plain.messages.create(claude), 'req_1']);
  assert.deepEqual(
    await client.messages.stream(claude).finalMessage(),
    await plain.messages.stream(claude).finalMessage(),
  );
  assert.equal(recorder.tree(), 'chat claude-sonnet-4-6\nchat claude-sonnet-4-6');
  for (const { attributes } of recorder.ofKind('llm')) {
    assert.match(String(attributes['gen_ai.output.messages']), /Looking.*lookup.*A7/);
    assert.deepEqual([attributes['gen_ai.provider.name'], attributes['gen_ai.usage.input_tokens']], ['anthropic', 100]);
  }
  const stream = client.messages.stream(claude).on('text', () => stream.abort());
  await assert.rejects(stream.done(), Anthropic.APIUserAbortError);
});

test("a budget that lowers Anthropic's limit takes the thinking budget down with it", async (t) => {
  const { origin, seen } = await serveWires(t);
  const client = instrument(new Anthropic({ baseURL: origin, apiKey }));
  const body = { ...claude, max_tokens: 9000, thinking: { type: 'enabled' as const, budget_tokens: 8000 } };
  for (const tokens of [50_000, 4000, 1000]) await run(() => client.messages.create(body), { budget: { tokens } });
  assert.deepEqual(seen[0]?.body, body);
  assert.ok(seen[1]?.body.thinking.budget_tokens < seen[1]?.body.max_tokens && seen[1]?.body.max_tokens < 4000);
  assert.equal(seen[2]?.body.thinking, undefined);
});

test('a link that changes text leaves all else of a prompt as it was, in each format', async (t) => {
  const { origin, seen, models } = await serveWires(t);
  t.after(instrument());
  const cache_control = { type: 'ephemeral' as const };
  const image = {
    type: 'image' as const,
    source: { type: 'base64' as const, media_type: 'image/png' as const, data: 'AAAA' },
    cache_control,
  };
  const body: Anthropic.MessageCreateParamsNonStreaming = {
    ...claude,
    system: [{ type: 'text', text: 'Keep SECRET.', cache_control }],
    messages: [
      {
        role: 'user',
        content: [
          image,
          { type: 'text', text: 'My SECRET' },
          { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'A SECRET' } },
        ],
      },
      {
        role: 'assistant',
        content: [
          { type: 'thinking', thinking: 'Hm.', signature: 'sig' },
          { type: 'tool_use', id: 't1', name: 'find', input: { q: 'SECRET' } },
        ],
      },
      {
        role: 'user',
        content: [
          { type: 'tool_result', tool_use_id: 't1', content: 'No SECRET', is_error: true },
          { type: 'text', text: 'Go on' },
        ],
      },
    ],
  };
  await withScope({ use: masking }, () => new Anthropic({ baseURL: origin, apiKey }).messages.create(body));
  assert.deepEqual(seen[0]?.body, masked(body));

  const contents = [
    { role: 'user', parts: [{ inlineData: { mimeType: 'audio/ogg', data: 'AAAA' } }, { text: 'My SECRET' }] },
    { role: 'model', parts: [{ functionCall: { name: 'find', args: { q: 'SECRET' } }, thoughtSignature: 'sig' }] },
    { role: 'user', parts: [{ functionResponse: { name: 'find', response: { found: 'SECRET' } } }] },
  ];
  const { models: google } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin } });
  const config = { systemInstruction: 'Keep SECRET.', temperature: 0.5, topK: 3 };
  await withScope({ use: masking }, () => google.generateContent({ model: 'gemini-2.5-flash', contents, config }));
  assert.deepEqual(seen[1]?.body, {
    contents: masked(contents),
    systemInstruction: { parts: [{ text: 'Keep [x].' }] },
    generationConfig: { temperature: 0.5, topK: 3 },
  });

  const prompt = [
    {
      role: 'user' as const,
      content: [
        { type: 'image' as const, image: Buffer.from('\x89PNG', 'latin1') },
        { type: 'text' as const, text: 'My SECRET' },
      ],
      providerOptions: { anthropic: { cacheControl: cache_control } },
    },
  ];
  await generateText({ model: models.anthropic, system: 'Keep SECRET.', prompt });
  await withScope({ use: masking }, () =>
    generateText({ model: instrument(models.anthropic), system: 'Keep SECRET.', prompt }),
  );
  assert.deepEqual(seen[3]?.body, masked(seen[2]?.body));
});

test("the AI SDK's own tool loop is metered step by step, and its telemetry counts nothing again", async (t) => {
  const { models, ledger } = await serveWires(t, (_body, count) =>
    count === 1 ? { call: { name: 'find', input: {} } } : { text: 'Found' },
  );
  const tools = { find: tool({ inputSchema: z.object({}), execute: () => 'here' }) };
  const options = {
    model: instrument(models.anthropic),
    tools,
    stopWhen: stepCountIs(3),
    experimental_telemetry: { isEnabled: true },
  };
  const { output, usage } = await run(role('', () => streamText({ ...options, prompt: 'Hi' }).text));
  assert.deepEqual([output, usage.calls, usage.totalTokens], ['Found', 2, ledger.tokens]);
  assert.deepEqual(
    recorder.ofKind('llm').map(({ attributes }) => attributes['spancast.request.tools']),
    [1, 1],
  );
  assert.equal(recorder.spans.filter(({ attributes }) => 'gen_ai.usage.input_tokens' in attributes).length, 2);
});

test('under instrument(), streamText throws a spent budget on each provider, where it would end in silence', async (t) => {
  const { models, baseURL } = await serveWires(t);
  t.after(instrument());
  for (const model of [...Object.values(models), createOpenAI({ baseURL, apiKey }).responses('gpt-5')]) {
    const text = withScope({ budget: { tokens: 5 } }, async () => streamText({ model, prompt: 'Hi' }).text);
    await assert.rejects(text, ({ cause }) => cause instanceof BudgetExceededError, model.provider);
  }
});

test('what is no client is refused, with the fix and without a key', () => {
  for (const wrong of [undefined, createOpenAI({ apiKey }), Anthropic, new GoogleGenAI({ apiKey })]) {
    assert.throws(
      () => instrument(wrong as never),
      ({ message }) => /instrument\(openai\('gpt-5-mini'\)\)/.test(message) && !message.includes(apiKey),
    );
  }
});

test('a client that was made before instrument() throws what a later one does', async (t) => {
  const { origin, baseURL } = await serveWires(t, () => ({ text: 'Hello there', breaks: 'ends' }));
  // A client's port refuses connections and, unlike a freed one, cannot go to another test's server.
  const holder = connect({ host: '127.0.0.1', port: Number(new URL(origin).port), localAddress: '127.0.0.1' });
  t.after(() => holder.destroy());
  await once(holder, 'connect');
  const nowhere = `http://127.0.0.1:${holder.localPort}/v1`;
  const body = { model: 'm', messages };
  const spent = (call) => () => withScope({ budget: { tokens: 5 } }, call);
  function calls() {
    const [{ messages: anthropic }, { chat }] = [
      new Anthropic({ baseURL: origin, apiKey }),
      new OpenAI({ baseURL, apiKey }),
    ];
    const unreachable = new OpenAI({ baseURL: nowhere, apiKey, maxRetries: 0 });
    return [
      spent(() => anthropic.create(claude)),
      spent(() => anthropic.stream(claude).finalMessage()),
      spent(() => chat.completions.create(body)),
      spent(() => chat.completions.stream(body).finalContent()),
      spent(() => chat.completions.runTools({ ...body, tools: [] }).finalContent()),
      () => chat.completions.stream(body).finalContent(),
      () => unreachable.chat.completions.create(body),
    ];
  }
  const chainOf = (error) => (error ? [error.code ?? error.constructor.name, ...chainOf(error.cause)] : []);
  const thrownBy = (all) =>
    Promise.all(all.map((call) => call().then(assert.fail, (error) => chainOf(error).join(' '))));
  const early = calls();
  t.after(instrument());
  const expected = [
    ...['BUDGET_EXCEEDED', 'AnthropicError BUDGET_EXCEEDED'],
    ...['BUDGET_EXCEEDED', 'OpenAIError BUDGET_EXCEEDED', 'OpenAIError BUDGET_EXCEEDED'],
    ...['OpenAIError REPLY_CUT', 'APIConnectionError TypeError ECONNREFUSED'],
  ];
  assert.deepEqual([await thrownBy(early), await thrownBy(calls())], [expected, expected]);
});
