import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { describe, test } from 'node:test';
import { APIPromise, AzureOpenAI, OpenAI } from 'openai';
import { Stream } from 'openai/core/streaming';
import { zodResponseFormat, zodTextFormat } from 'openai/helpers/zod';
import {
  AbortError,
  Agent,
  ask,
  BudgetExceededError,
  configure,
  instrument,
  Retry,
  Role,
  role,
  run,
  Traced,
  withScope,
} from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { chunk, serveModel } from '../support/http-model.js';
import { recordEachTest } from '../support/setup.js';

const recorder = recordEachTest();
const messages = [{ role: 'user' as const, content: 'Hello' }];
const request = { model: 'm', messages };
const usage = { inputTokens: 7, outputTokens: 2 };

function scripted(script) {
  const model = scriptedModel(script);
  return { model, client: instrument(model.client) };
}

/** An instrumented client, and a plain one to compare it with, on a server that writes its own bytes. */
async function served(t, handler: (body, response: ServerResponse, request) => unknown) {
  const seen: { body; url: string; headers }[] = [];
  const server = await serveModel((text, response, incoming) => {
    const body = JSON.parse(text);
    seen.push({ body, url: incoming.url ?? '', headers: incoming.headers });
    return handler(body, response, incoming);
  });
  t.after(() => server.close());
  const plain = server.settings.client;
  return { seen, plain, client: instrument(plain.withOptions({})), baseURL: server.baseURL };
}

const json = (response: ServerResponse, body: unknown, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json', 'x-request-id': 'req_1' }).end(JSON.stringify(body));
const events = (response: ServerResponse) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const completion = { id: 'c', choices: [{ index: 0, message: { content: 'Hi' }, finish_reason: 'stop' }] };
const llmSpans = (name: string) => recorder.ofKind('llm').map(({ attributes }) => attributes[name]);

async function collect<T>(items: AsyncIterable<T>, into: T[] = []) {
  for await (const item of items) into.push(item);
  return into;
}

describe('a direct call', () => {
  test('is traced and charged under the decorated method that made it', async () => {
    const { client, model } = scripted([says('Hi', { usage })]);
    @Agent({ name: 'support', temperature: 0.9, model: 'other' })
    class Support {
      @Role('Not for direct calls.')
      answer() {
        return this.draft();
      }
      @Traced()
      draft() {
        return client.chat.completions.create(request);
      }
    }
    const result = await run(() => new Support().answer(), { goal: 'Not for direct calls either.', tenant: 'acme' });
    assert.equal(result.output.choices[0]?.message.content, 'Hi');
    assert.deepEqual(model.requests, [request]);
    assert.equal(result.usage.byAgent.support?.totalTokens, 9);
    assert.equal(recorder.tree(), 'invoke_workflow run\n  invoke_agent support\n    Support.draft\n      chat m');
    assert.equal(recorder.ofKind('agent')[0]?.attributes['spancast.usage.calls'], 1);
    assert.deepEqual(llmSpans('spancast.tenant'), ['acme']);
  });

  test('gives a real APIPromise, with the response and its request id', async (t) => {
    const { client, plain, seen } = await served(t, (_body, response) => json(response, completion));
    const promise = client.chat.completions.create(request, { headers: { 'x-mine': '1' }, query: { q: 'x' } });
    assert.ok(promise instanceof APIPromise);
    const { data, response, request_id } = await promise.withResponse();
    assert.deepEqual(data, await plain.chat.completions.create(request));
    assert.deepEqual([request_id, (data as { _request_id?: string })._request_id], ['req_1', 'req_1']);
    assert.match(response.url, /\/v1\/chat\/completions\?q=x$/);
    assert.equal(seen[0]?.headers['x-mine'], '1');
    assert.deepEqual(await (await client.chat.completions.create(request).asResponse()).json(), completion);
    assert.equal(recorder.ofKind('llm').length, 2);
  });

  test('keeps parse, stream and runTools working, and a role that returns one stays open', async () => {
    const { client } = scripted([says({ ok: true }, { delayMs: 5 }), 'One two', callsTool('add', { a: 1 }), 'It is 2']);
    const { completions } = client.chat;
    const response_format = zodResponseFormat(z.object({ ok: z.boolean() }), 'out');
    const parsed = await role('', () => completions.parse({ ...request, response_format }))();
    assert.deepEqual(parsed.choices[0]?.message.parsed, { ok: true });
    assert.equal(await role('', () => completions.stream(request))().finalContent(), 'One two');
    const add = { name: 'add', description: '', parameters: {}, parse: JSON.parse, function: ({ a }) => a + 1 };
    const tools = [{ type: 'function' as const, function: add }];
    assert.equal(await role('', () => completions.runTools({ ...request, tools }))().finalContent(), 'It is 2');
    const calls = recorder.ofKind('agent').map(({ attributes }) => attributes['spancast.usage.calls']);
    assert.deepEqual(calls, [1, 1, 2]);
    assert.deepEqual(llmSpans('gen_ai.output.type'), ['json', 'text', 'text', 'text']);
    assert.deepEqual(llmSpans('spancast.request.tools'), [undefined, undefined, 1, 1]);
  });

  test('is counted once: instrumented twice, through withOptions, or given to ask', async () => {
    const { client } = scripted(() => says('Hi', { usage }));
    const result = await run(async () => {
      await instrument(client).chat.completions.create(request);
      await client.withOptions({ timeout: 5000 }).withOptions({}).chat.completions.create(request);
      await role('', () => ask('Hello', { client, model: 'm' }))();
    });
    assert.deepEqual([result.usage.calls, result.usage.totalTokens], [3, 27]);
    assert.deepEqual(llmSpans('gen_ai.usage.input_tokens'), [7, 7, 7]);
  });

  test('sends the messages as they were, though the list grows while it waits', async () => {
    const { client, model } = scripted([fails(503), 'Hi']);
    const list = [...messages];
    const reply = client.chat.completions.create({ model: 'm', messages: list });
    await new Promise(setImmediate);
    list.push({ role: 'user', content: 'Later' });
    await reply;
    assert.deepEqual(model.requests[1], request);
  });

  test('works on AzureOpenAI, with its deployment in the path once', async (t) => {
    let first = true;
    const { baseURL, seen } = await served(t, (_body, response) => {
      json(response, first ? {} : completion, first ? 503 : 200);
      first = false;
    });
    const azure = instrument(new AzureOpenAI({ baseURL, apiKey: 'azure-key', apiVersion: 'v9', deployment: 'prod' }));
    await azure.chat.completions.create({ model: '', messages });
    assert.equal(seen[1]?.url, '/v1/deployments/prod/chat/completions?api-version=v9');
    assert.equal(seen[1]?.headers['api-key'], 'azure-key');
    assert.equal(recorder.tree(), 'chat prod');
  });

  test('leaves other endpoints alone, and refuses what is no client', async (t) => {
    const { client } = await served(t, (_body, response) => json(response, { results: [] }));
    assert.deepEqual(await client.moderations.create({ input: 'x' }), { results: [] });
    assert.equal(recorder.tree(), '');
    assert.throws(() => instrument(OpenAI as never), /instrument\(new OpenAI\(\)\)/);
    assert.throws(
      () => instrument('sk-secret' as never),
      (error: Error) => !error.message.includes('sk-secret'),
    );
  });
});

test("an application's mock of the client is left as it is, with a warning", () => {
  const faults: string[] = [];
  configure({ onFault: (error) => faults.push(String(error)) });
  const create = () => 'mocked';
  const mock = { chat: { completions: { create } } };
  assert.equal(instrument(mock as unknown as OpenAI).chat.completions.create, create);
  assert.match(faults.join(), /neither traced nor budgeted/);
  assert.throws(() => instrument({ apiKey: 'k' } as never), { code: 'INVALID_OPTION' });
});

describe('responses and embeddings', () => {
  const response = {
    id: 'r',
    object: 'response',
    status: 'completed',
    output: [{ type: 'message', id: 'i', role: 'assistant', content: [{ type: 'output_text', text: '{"ok":true}' }] }],
    usage: { input_tokens: 7, output_tokens: 2 },
  };

  test('a response is the same as the plain client gives, parsed or streamed', async (t) => {
    const stream = [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
      { type: 'response.completed', response },
    ];
    const { client, plain, seen } = await served(t, (body, out) =>
      body.stream
        ? events(out).end(stream.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''))
        : json(out, response),
    );
    configure({ content: true });
    const asked = { model: 'm', instructions: 'Be brief.', input: 'Hello' };
    const text = { format: zodTextFormat(z.object({ ok: z.boolean() }), 'out') };
    const result = await run(
      async () => {
        assert.deepEqual(await client.responses.create(asked), await plain.responses.create(asked));
        assert.deepEqual((await client.responses.parse({ ...asked, text })).output_parsed, { ok: true });
        assert.deepEqual(await collect(await client.responses.create({ ...asked, stream: true })), stream);
        assert.equal((await client.responses.stream(asked).finalResponse()).id, 'r');
      },
      { budget: { tokens: 30_000 }, unmetered: 'allow' },
    );
    assert.deepEqual([result.usage.totalTokens, result.usage.unmeteredCalls], [36, 1]);
    assert.deepEqual(seen[0]?.body, { ...asked, max_output_tokens: 4096 });
    assert.match(String(llmSpans('gen_ai.system_instructions')[0]), /Be brief/);
    assert.match(String(llmSpans('gen_ai.input.messages')[0]), /Hello/);
  });

  test('an image is reserved as an image, and a background response is sent once', async (t) => {
    const queued = { ...response, status: 'queued', output: [], usage: null };
    const { client, seen } = await served(t, (body, out) => json(out, body.background ? queued : response));
    const image = { type: 'input_image' as const, detail: 'auto' as const, image_url: `data:,${'A'.repeat(500_000)}` };
    const input = [{ role: 'user' as const, content: [image] }];
    await run(() => client.responses.create({ model: 'm', input }), { budget: { tokens: 30_000 } });
    assert.equal((await client.responses.create({ model: 'm', input: 'x', background: true })).status, 'queued');
    assert.equal(seen.length, 2);
  });

  test('embeddings are decoded, charged, cached and refused past a budget', async (t) => {
    const embedding = Buffer.from(new Float32Array([0.5, 2]).buffer).toString('base64');
    const body = { model: 'e', data: [{ index: 0, embedding }], usage: { prompt_tokens: 4, total_tokens: 4 } };
    const { client, seen } = await served(t, (_body, out) => json(out, body));
    const embed = async (input) => (await client.embeddings.create({ model: 'e', input })).data[0]?.embedding;
    const result = await run(async () => [await embed('a'), await embed('a')], { cache: true, maxTokens: 5 });
    assert.deepEqual(result.output, [
      [0.5, 2],
      [0.5, 2],
    ]);
    assert.deepEqual(seen[0]?.body, { model: 'e', input: 'a', encoding_format: 'base64' });
    assert.deepEqual([seen.length, result.usage.inputTokens, recorder.ofKind('llm')[0]?.name], [1, 4, 'embeddings e']);
    await assert.rejects(
      run(() => embed(['x '.repeat(2000)]), { budget: { tokens: 1000 } }),
      BudgetExceededError,
    );
  });
});

describe('a direct stream', () => {
  const streamed = { ...request, stream: true as const };

  test('is counted without a usage chunk that the caller did not ask for', async () => {
    const script = () => says('One two', { usage });
    const { client } = scripted(script);
    const expected = await collect(await scriptedModel(script).client.chat.completions.create(streamed));
    const stream = await role('', () => client.chat.completions.create(streamed))();
    assert.ok(stream instanceof Stream);
    const [left, right] = stream.tee();
    assert.deepEqual([await collect(left), await collect(right)], [expected, expected]);
    assert.equal(recorder.ofKind('agent')[0]?.attributes['spancast.usage.input_tokens'], 7);
    const asked = await client.chat.completions.create({ ...streamed, stream_options: { include_usage: true } });
    assert.equal((await collect(asked)).at(-1)?.usage?.prompt_tokens, 7);
  });

  test('goes without stream_options where the server refuses them', async (t) => {
    const { client, seen } = await served(t, (body, out) =>
      body.stream_options
        ? json(out, { error: { message: 'Unknown field stream_options' } }, 400)
        : events(out).end(chunk({ content: 'Hi' }, 'stop')),
    );
    for (const _ of [1, 2]) assert.equal((await collect(await client.chat.completions.create(streamed))).length, 1);
    assert.equal(seen.length, 3);
    assert.deepEqual(llmSpans('spancast.usage.estimated'), [true, true]);
  });

  for (const [name, end, expected] of [
    ['is closed early', (out: ServerResponse) => out.end(), { code: 'REPLY_CUT' }],
    ['is reset', (out: ServerResponse) => out.destroy(), TypeError],
    ['reports an error', (out: ServerResponse) => out.end('data: {"error":{"message":"No"}}\n\n'), OpenAI.APIError],
  ] as const) {
    test(`that ${name} gives its chunks, then an error, and is not retried`, async (t) => {
      let out!: ServerResponse;
      const { client, seen } = await served(t, (_body, response) => {
        out = response;
        events(out).write(chunk({ content: 'He' }) + chunk({ content: 'l' }));
      });
      const stream = await client.chat.completions.create(streamed);
      end(out);
      while (recorder.open.length > 0) await new Promise(setImmediate);
      const got: unknown[] = [];
      await assert.rejects(collect(stream, got), expected);
      assert.deepEqual([got.length, seen.length], [2, 1]);
    });
  }

  async function stalling(t) {
    let closed!: Promise<unknown>;
    const { client } = await served(t, (_body, out) => {
      closed = once(out, 'close');
      events(out).write(chunk({ content: 'He' }));
    });
    return { client, closed: () => closed };
  }

  for (const how of ['break', 'controller', 'signal']) {
    test(`ends in silence when its caller stops it by ${how}, and closes the connection`, async (t) => {
      const { client, closed } = await stalling(t);
      const caller = new AbortController();
      const stream = await client.chat.completions.create(streamed, { signal: caller.signal });
      for await (const _ of stream) {
        if (how === 'break') break;
        (how === 'signal' ? caller : stream.controller).abort();
      }
      await closed();
      assert.deepEqual(llmSpans('spancast.outcome'), ['cancelled']);
      assert.deepEqual(llmSpans('spancast.usage.estimated'), [true]);
    });
  }

  test('throws when its run is cancelled', async (t) => {
    const { client, closed } = await stalling(t);
    for (const part of [(stream) => stream, (stream) => stream.tee()[0]]) {
      const cancel = new AbortController();
      const read = async () => {
        for await (const _ of part(await client.chat.completions.create(streamed))) cancel.abort();
      };
      await assert.rejects(run(read, { signal: cancel.signal }), AbortError);
      await closed();
    }
  });

  test('is served again from the cache, apart from other bodies and from ask', async () => {
    const { client, model } = scripted(() => 'One two');
    configure({ cache: true });
    const read = async () => collect(await client.chat.completions.create(streamed));
    assert.deepEqual(await read(), await read());
    await role('', () => ask('Hello', { client, model: 'm' }))();
    for (const body of [request, request, { ...request, seed: 1 }]) {
      assert.equal((await client.chat.completions.create(body)).choices[0]?.message.content, 'One two');
    }
    assert.equal(model.requests.length, 4);
  });
});

describe('policy', () => {
  test("three attempts on the method and on the client are three requests, and the error is the client's", async () => {
    const { client, model } = scripted(() => fails(429));
    class Service {
      @Retry({ attempts: 3 })
      async ask() {
        return await client.chat.completions.create(request);
      }
    }
    await assert.rejects(new Service().ask(), OpenAI.RateLimitError);
    assert.equal(model.requests.length, 3);
  });

  test('attempts come from the request, then the policy, then the client; a 400 has one', async () => {
    const count = async (status, clientOptions, options?) => {
      const { client, model } = scripted(() => fails(status));
      await assert.rejects(client.withOptions(clientOptions).chat.completions.create(request, options), { status });
      return model.requests.length;
    };
    assert.deepEqual([await count(500, {}), await count(500, { maxRetries: 0 }), await count(400, {})], [3, 1, 1]);
    configure({ retry: { attempts: 2, baseDelayMs: 1 } });
    assert.deepEqual([await count(500, { maxRetries: 5 }), await count(500, {}, { maxRetries: 0 })], [2, 1]);
  });

  test("a timeout and the caller's abort are the client's errors", async (t) => {
    const { client } = await served(t, () => {});
    const create = (options) => client.chat.completions.create(request, options);
    await assert.rejects(create({ timeout: 20, maxRetries: 0 }), OpenAI.APIConnectionTimeoutError);
    await assert.rejects(create({ signal: AbortSignal.timeout(20) }), OpenAI.APIUserAbortError);
    await assert.rejects(create({ signal: AbortSignal.abort() }), OpenAI.APIUserAbortError);
    await assert.rejects(
      withScope({ timeoutMs: 20 }, () => create({})),
      { code: 'TIMEOUT' },
    );
  });

  test('an error that comes with HTTP 200 is retried, then handed over as the client would', async (t) => {
    const body = { error: { message: 'Upstream is down', code: 502 } };
    const { client, seen } = await served(t, (_body, out) => json(out, body));
    assert.deepEqual(await client.chat.completions.create(request), body);
    assert.deepEqual([seen.length, llmSpans('error.type')], [3, ['SERVER_ERROR']]);
  });

  test("a spent budget is Spancast's error, with no request, in a run or outside one", async () => {
    const { client, model } = scripted(() => 'Hi');
    const create = () => client.chat.completions.create(request);
    await assert.rejects(run(create, { budget: { tokens: 10 } }), BudgetExceededError);
    configure({ budget: { tokens: 10 } });
    await assert.rejects(create(), BudgetExceededError);
    assert.equal(model.requests.length, 0);
  });

  test("a budget lowers the caller's own limit, in the caller's own field", async () => {
    const { client, model } = scripted(() => 'Hi');
    const body = { ...request, max_completion_tokens: 5000, max_tokens: null };
    await run(() => client.chat.completions.create(body), { budget: { tokens: 1000 } });
    assert.equal(model.requests[0]?.max_tokens, null);
    assert.ok(Number(model.requests[0]?.max_completion_tokens) < 1000);
    for (const limit of [{ max_tokens: -1 }, { n_predict: 5000 }, { n_predict: -1 }]) {
      await run(() => client.chat.completions.create({ ...request, ...limit }), { budget: { tokens: 1000 } });
      const sent = model.requests.at(-1)?.[Object.keys(limit)[0] as 'max_tokens'];
      assert.ok(Number(sent) > 0 && Number(sent) < 1000, `${sent}`);
    }
  });

  test('requireTenant refuses a call that has no tenant', async () => {
    const { client, model } = scripted(() => 'Hi');
    configure({ requireTenant: true });
    await assert.rejects(client.chat.completions.create(request), { code: 'TENANT_REQUIRED' });
    await withScope({ tenant: 'acme' }, () => client.chat.completions.create(request));
    assert.equal(model.requests.length, 1);
  });
});
