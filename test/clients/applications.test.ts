// Instrumented clients among the other things that an application does.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { createGateway, generateText, stepCountIs, streamText, tool } from 'ai';
import { BudgetExceededError, configure, instrument, memoryRecordings, run } from 'spancast';
import { z } from 'zod';
import { serveModel } from '../support/http-model.js';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

const recorder = recordEachTest();
const early = fetch;
const messages = [{ role: 'user' as const, content: 'Hi' }];
const claude = { model: 'claude-sonnet-4-6', max_tokens: 100, messages };
const budget = { usd: 5 };
const post = (url, body, send = fetch) => send(url, { method: 'POST', body: JSON.stringify(body) });
const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const causes = (error) => (error ? [error, ...causes(error.cause)] : []);

async function serve(t, handler) {
  const server = await serveModel(handler);
  t.after(() => server.close());
  t.after(instrument());
  return server.baseURL;
}

test('a call that is made from within the pipe of a stream is counted', async (t) => {
  const inner = await serveWires(t);
  const piece = (finish_reason) => event({ choices: [{ index: 0, delta: { content: 'Hi' }, finish_reason }] });
  let finish = () => {};
  const baseURL = await serve(t, (_body, response) => {
    response.write(piece(null));
    finish = () => response.end(piece('stop'));
  });
  const { usage } = await run(async () => {
    const calls: Promise<unknown>[] = [];
    const write = () => {
      if (calls.push(post(`${inner.baseURL}/messages`, claude)) === 1) finish();
    };
    const { body } = await post(`${baseURL}/chat/completions`, { model: 'm', messages, stream: true });
    await body?.pipeTo(new WritableStream({ write }));
    await Promise.all(calls);
  });
  assert.deepEqual([usage.calls, inner.seen.length], [4, 3]);
});

test("an application's own routes with such paths are neither metered nor noticed", async (t) => {
  const baseURL = await serve(t, (body, response) => response.end(`Got ${body}`));
  const page = { model: 'gpt-5', messages: [{ role: 'user', parts: [{ type: 'text', text: 'Hi' }] }] };
  const requests = [
    ['/chats/7/messages', page],
    ['/chats/7/messages', { model: 'gpt-5', messages }],
    ['/surveys/7/responses', { prompt: 'How was it?', answer: 'Good' }],
    ['/cars/7/responses', { model: 'T', stars: 5 }],
    ['/messages/count_tokens', claude],
    ['/messages/batches', { requests: [{ custom_id: 'a', params: claude }] }],
    ['/publishers/anthropic/models/count-tokens:rawPredict', { model: claude.model, messages }],
  ];
  const work = async () => {
    for (const send of [fetch, early]) {
      for (const [path, body] of requests)
        assert.equal(await (await post(baseURL + path, body, send)).text(), `Got ${JSON.stringify(body)}`);
    }
  };
  const { usage } = await run(work, { budget });
  assert.deepEqual([usage.calls, usage.unmeteredCalls], [0, 0]);
});

test('such a request keeps its rule for redirects, and an upload is not held back', async (t) => {
  const baseURL = await serve(t, (_body, response) => response.writeHead(303, { location: '/sent' }).end());
  const response = await fetch(`${baseURL}/messages`, { method: 'POST', body: '{"to":"ann"}', redirect: 'manual' });
  assert.deepEqual([response.status, response.headers.get('location')], [303, '/sent']);

  const server = createServer((_request, reply) => reply.end('Started'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const body = new ReadableStream({ start: (chunks) => chunks.enqueue(Buffer.from('RIFF')) });
  const init = { method: 'POST', body, duplex: 'half', headers: { 'content-type': 'audio/wav' } } as const;
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/messages`;
  assert.equal(await (await fetch(new Request(url, init))).text(), 'Started');
});

test("the AI SDK's models that are a string are noticed, metered, capped and replayed", async (t) => {
  const seen: Record<string, unknown>[] = [];
  const usage = { inputTokens: { total: 1000 }, outputTokens: { total: 100 } };
  const ending = { finishReason: { unified: 'stop', raw: 'stop' }, usage };
  const server = await serveModel((body, response, { headers }) => {
    seen.push(JSON.parse(body));
    const said = ['text-start', 'text-delta', 'text-end'].map((type) => ({ type, id: '0', delta: 'Hello' }));
    response.end(
      headers['ai-language-model-streaming'] === 'true'
        ? [...said, { type: 'finish', ...ending }].map(event).join('')
        : JSON.stringify({ content: [{ type: 'text', text: 'Hello' }], ...ending }),
    );
  });
  t.after(() => server.close());
  globalThis.AI_SDK_DEFAULT_PROVIDER = createGateway({ baseURL: server.baseURL, apiKey });
  const options = { model: 'openai/gpt-5', prompt: 'Hi' };
  const calls = [async () => (await generateText(options)).text, async () => streamText(options).text];
  const work = async () => [await calls[0]?.(), await calls[1]?.()];
  assert.equal((await run(work)).usage.unmeteredCalls, 2);

  t.after(instrument());
  const recordings = memoryRecordings();
  const { output, usage: used, runId } = await run(work, { budget, recordings });
  assert.deepEqual([output, used.totalTokens, used.usd], [['Hello', 'Hello'], 2200, 0.0045]);
  const { maxOutputTokens, ...rest } = seen[2] ?? {};
  assert.deepEqual([typeof maxOutputTokens, rest], ['number', seen[0]]);
  assert.deepEqual((await run(work, { recordings, replay: runId })).output, output);
  for (const call of calls) {
    recorder.clear();
    const spent = run(call, { budget: { tokens: 5 } });
    await assert.rejects(spent, (error) => causes(error).some((cause) => cause instanceof BudgetExceededError));
    assert.deepEqual([seen.length, recorder.ofKind('llm').length], [4, 1]);
  }
});

test('a tool loop on Gemini replays, though its client makes up the ids of calls', async (t) => {
  const { models, seen } = await serveWires(t, (_body, count) =>
    count === 1 ? { call: { name: 'find', input: {} } } : { text: 'Found' },
  );
  t.after(instrument());
  const tools = { find: tool({ inputSchema: z.object({}), execute: () => 'here' }) };
  const work = async () =>
    (await generateText({ model: models.google, tools, stopWhen: stepCountIs(3), prompt: 'Hi' })).text;
  const recordings = memoryRecordings();
  const { runId } = await run(work, { recordings });
  assert.deepEqual([(await run(work, { recordings, replay: runId })).output, seen.length], ['Found', 2]);
  assert.match(seen[1]?.body.contents[1].parts[0].functionCall.id, /^\w{16}$/);
});

test("the tokens of Anthropic's compaction, which its totals leave out, are counted", async (t) => {
  const own = { input_tokens: 100, output_tokens: 20 };
  const iterations = [
    { type: 'compaction', input_tokens: 3000, cache_read_input_tokens: 500, output_tokens: 400 },
    { type: 'message', ...own },
  ];
  const reply = { content: [], stop_reason: 'pause_turn', usage: { ...own, iterations } };
  const baseURL = await serve(t, (_body, response) => response.end(JSON.stringify(reply)));
  const client = new Anthropic({ baseURL: new URL(baseURL).origin, apiKey });
  const { usage, output } = await run(() => client.beta.messages.create(claude));
  assert.deepEqual([usage.inputTokens, usage.outputTokens, output], [3600, 420, reply]);
});

test("a path's model leaves the body's as it is, and no key of a query or a body is kept", async (t) => {
  const { origin, seen } = await serveWires(t);
  t.after(instrument());
  configure({ content: true });
  const secret = 'secret-0123456789';
  const recordings = memoryRecordings();
  const work = async () => {
    const gemini = { model: 'models/gemini-2.5-flash', contents: [{ parts: [{ text: 'Hi' }] }] };
    await post(`${origin}/v1beta/models/gemini-2.5-flash:generateContent?key=${secret}1`, gemini);
    await post(`${origin}/v1/messages`, { ...claude, mcp_servers: [{ authorization_token: `${secret}2` }] });
    const data_sources = [{ parameters: { authentication: { type: 'api_key', key: `${secret}3` } } }];
    await post(`${origin}/openai/deployments/prod/chat/completions`, { messages, data_sources });
  };
  const { runId, usage } = await run(work, { recordings });
  assert.deepEqual([usage.calls, seen[0]?.body.model], [3, 'models/gemini-2.5-flash']);
  const kept = [await recordings.read(runId), recorder.spans.map(({ attributes }) => attributes)];
  assert.doesNotMatch(JSON.stringify(kept), new RegExp(secret));
});

test("Google's older library, which pipes a stream at once and drops its errors, is thrown a spent budget", async (t) => {
  const { baseURL } = await serveWires(t);
  t.after(instrument());
  const stream = async () => {
    const { body } = await fetch(`${baseURL}/models/gemini-2.5-flash:streamGenerateContent?alt=sse`, {
      method: 'POST',
      headers: { 'x-goog-api-client': 'genai-js/0.24.1' },
      body: JSON.stringify({ contents: [{ parts: [{ text: 'Hi' }] }] }),
    });
    body?.pipeThrough(new TextDecoderStream());
  };
  await assert.rejects(run(stream, { budget: { tokens: 5 } }), BudgetExceededError);
});
