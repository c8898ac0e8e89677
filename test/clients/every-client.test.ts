// What holds for every client, in each way of instrumenting it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { ChatOpenAI } from '@langchain/openai';
import { APICallError, generateText, streamText } from 'ai';
import { OpenAI } from 'openai';
import { AbortError, BudgetExceededError, configure, instrument, memoryRecordings, run, withScope } from 'spancast';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, COUNTS, serveWires } from '../support/wire-server.js';

const recorder = recordEachTest();

async function joined(chunks, textOf, onChunk = () => {}) {
  let text = '';
  for await (const chunk of await chunks) {
    onChunk();
    text += textOf(chunk) ?? '';
  }
  return text;
}

const user = (content) => [{ role: 'user' as const, content }];

const withOpenAI = (client) => ({
  error: OpenAI.APIError,
  say: async (text) =>
    (await client.chat.completions.create({ model: 'gpt-4o-mini', messages: user(text) })).choices[0].message.content,
  stream: (text, onChunk?) =>
    joined(
      client.chat.completions.create({ model: 'gpt-4o-mini', messages: user(text), stream: true }),
      (chunk) => chunk.choices[0].delta.content,
      onChunk,
    ),
});

const withAnthropic = (client) => {
  const body = (text) => ({ model: 'claude-sonnet-4-6', max_tokens: 2000, system: 'Be brief.', messages: user(text) });
  return {
    error: Anthropic.APIError,
    say: async (text) => (await client.messages.create(body(text))).content[0].text,
    stream: (text, onChunk = () => {}) => client.messages.stream(body(text)).on('text', onChunk).finalText(),
  };
};

const withGoogle = ({ models }) => ({
  error: { name: 'ApiError' },
  say: async (contents) => (await models.generateContent({ model: 'gemini-2.5-flash', contents })).text,
  stream: (contents, onChunk?) =>
    joined(models.generateContentStream({ model: 'gemini-2.5-flash', contents }), ({ text }) => text, onChunk),
});

const withAiSdk = (model) => ({
  error: APICallError.isInstance,
  say: async (prompt) => (await generateText({ model, prompt })).text,
  stream: (prompt, onChunk?) => joined(streamText({ model, prompt, onError() {} }).textStream, String, onChunk),
});

const withLangChain = (model) => ({
  error: { status: 400 },
  say: async (text) => (await model.invoke(text)).text,
  stream: (text, onChunk?) => joined(model.stream(text), (chunk) => chunk.text, onChunk),
});

const anthropicAt = ({ origin }) => new Anthropic({ baseURL: origin, apiKey });
const openaiAt = ({ baseURL }, fetch?) => new OpenAI({ baseURL, apiKey, fetch });

/** A name's "instrument()" says when that is called: at its start before the client is made, at its end after. */
const CLIENTS = {
  'instrument(anthropic)': (server) => withAnthropic(instrument(anthropicAt(server)).withOptions({})),
  'instrument(AI SDK model of OpenAI)': ({ models }) => withAiSdk(instrument(models.openai)),
  'instrument(AI SDK model of Anthropic)': ({ models }) => withAiSdk(instrument(models.anthropic)),
  'instrument(AI SDK model of Google)': ({ models }) => withAiSdk(instrument(models.google)),
  'instrument(fetch) for openai': (server) => withOpenAI(openaiAt(server, instrument(fetch))),
  'instrument() and Anthropic': (server) => withAnthropic(anthropicAt(server)),
  'instrument() and the AI SDK': ({ models }) => withAiSdk(models.anthropic),
  'instrument() and Google': ({ origin }) =>
    withGoogle(new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin, retryOptions: {} } })),
  'instrument() and LangChain': ({ baseURL }) =>
    withLangChain(new ChatOpenAI({ model: 'gpt-4o-mini', apiKey, configuration: { baseURL } })),
  'instrument() and all layers of openai': (server) =>
    withOpenAI(
      instrument(
        openaiAt(
          server,
          instrument((...args) => fetch(...args)),
        ),
      ),
    ),
  'instrument() and all layers of the AI SDK': ({ models }) => withAiSdk(instrument(instrument(models.google))),
  'openai and then instrument()': (server) => withOpenAI(openaiAt(server)),
  'Anthropic and then instrument()': (server) => withAnthropic(anthropicAt(server)),
};

const causes = (error) => (error ? [error, ...causes(error.cause)] : []);
/** As the manual promises: the error itself, or the cause of the client's. */
const near = (error) => causes(error).slice(0, 2);
const attribute = (name) => recorder.ofKind('llm').map(({ attributes }) => attributes[name]);

for (const [name, make] of Object.entries(CLIENTS)) {
  describe(name, () => {
    async function start(t, answer?) {
      const server = await serveWires(t, answer);
      if (name.startsWith('instrument()')) t.after(instrument());
      const client = make(server);
      if (name.endsWith('instrument()')) t.after(instrument());
      return { ...server, client };
    }

    test('a call and a stream are each one span, counted as the server counts, and replay with no request', async (t) => {
      const { client, seen, ledger } = await start(t);
      configure({ content: true });
      const work = async () => [await client.say('Say hello'), await client.stream('Say it again')];
      const recordings = memoryRecordings();
      const { output, usage, runId } = await run(work, { budget: { usd: 1 }, recordings });
      assert.deepEqual(output, ['Hello there', 'Hello there']);
      assert.deepEqual(
        [usage.calls, usage.estimatedCalls, usage.unmeteredCalls, usage.totalTokens],
        [2, 0, 0, ledger.tokens],
      );
      assert.ok(Number(usage.usd) > 0);
      assert.deepEqual(attribute('gen_ai.usage.cache_read.input_tokens'), [40, 40]);
      assert.equal(recorder.spans.filter(({ attributes }) => 'gen_ai.usage.input_tokens' in attributes).length, 2);
      assert.match(attribute('gen_ai.input.messages').join(), /Say hello.*Say it again/);
      assert.match(attribute('gen_ai.output.messages').join(), /Hello there.*Hello there/);

      assert.deepEqual((await run(work, { replay: runId, recordings })).output, output);
      assert.equal(seen.length, 2);
      assert.doesNotMatch(JSON.stringify(await recordings.read(runId)), new RegExp(apiKey));
    });

    test('a small budget caps the output, and a spent one is not tried again', async (t) => {
      const { client, seen } = await start(t);
      await run(() => client.say('Hi'), { budget: { tokens: 900 } });
      const limit = Number(/"(?:max_\w*tokens|maxOutputTokens)":(\d+)/.exec(seen[0]?.text ?? '')?.[1]);
      assert.ok(limit > 0 && limit < 900, `the limit was ${limit}`);
      for (const call of [client.say, client.stream]) {
        recorder.clear();
        await assert.rejects(
          withScope({ budget: { tokens: 10 } }, () => call('Hi')),
          (error) => near(error).some((cause) => cause instanceof BudgetExceededError),
        );
        assert.deepEqual([seen.length, recorder.ofKind('llm').length], [1, 1]);
      }
    });

    test("a refusal is the client's own error, live and replayed", async (t) => {
      const { client, seen } = await start(t, () => ({ status: 400 }));
      const recordings = memoryRecordings();
      const work = () => assert.rejects(client.say('Hi'), client.error);
      const { runId, usage } = await run(work, { recordings });
      await run(work, { replay: runId, recordings });
      assert.deepEqual([seen.length, usage.totalTokens], [1, 0]);
    });

    test('links mask the prompt, and answer in the place of the model', async (t) => {
      const { client, seen } = await start(t);
      const mask = (message) => ({ ...message, content: message.content.replace('ann@example.com', '[email]') });
      await withScope({ use: [{ model: (call, next) => next({ ...call, messages: call.messages.map(mask) }) }] }, () =>
        client.say('To ann@example.com'),
      );
      assert.match(seen[0]?.text ?? '', /To \[email\]/);
      const canned = [{ model: () => ({ text: 'Closed today' }) }];
      assert.deepEqual(
        await withScope({ use: canned }, async () => [await client.say('Hi'), await client.stream('Hi')]),
        ['Closed today', 'Closed today'],
      );
      assert.equal(seen.length, 1);
    });

    test('whatever a link throws reaches the caller, and is not tried again', async (t) => {
      const { client, seen } = await start(t);
      const busy = () => Object.assign(new Error('Busy'), { status: 503, error: {} });
      for (const make of [() => new Error('Blocked'), () => 'Blocked', busy, () => AbortSignal.abort().reason]) {
        for (const call of [client.say, client.stream]) {
          const thrown = [];
          const model = () => Promise.reject(thrown[thrown.push(make()) - 1]);
          await assert.rejects(
            withScope({ use: [{ model }] }, () => call('Hi')),
            (error) => causes(error).includes(thrown[0]),
          );
          assert.equal(thrown.length, 1, String(thrown));
        }
      }
      assert.equal(seen.length, 0);
    });

    test('a reply that is lost on the way is charged', async (t) => {
      const calls = { 'cut whole': 'say', 'cut stream': 'stream', 'reset whole': 'say' };
      const unsent = new Set(Object.keys(calls));
      // The refusal ends the client's retries.
      const { client } = await start(t, (body) => {
        const [prompt = '', lost] = /(cut|reset) (?:whole|stream)/.exec(JSON.stringify(body)) ?? [];
        return unsent.delete(prompt) ? { text: 'Hello there', lost } : { status: 400 };
      });
      const charged: unknown[] = [];
      configure({ onUsage: ({ tenant, outputTokens }) => outputTokens > COUNTS.output && charged.push(tenant) });
      await Promise.allSettled(
        Object.entries(calls).map(([tenant, how]) =>
          withScope({ tenant, budget: { tokens: 900 } }, () => client[how](tenant)),
        ),
      );
      assert.deepEqual(charged.sort(), Object.keys(calls).sort());
    });

    test('a stream that breaks off or is cancelled is an error, never a short answer', async (t) => {
      const { client, seen } = await start(t, (_body, count) => ({
        text: 'Hello there',
        breaks: count === 1 ? 'ends' : 'stalls',
      }));
      await assert.rejects(client.stream('Hi'), (error) => causes(error).some(({ code }) => code === 'REPLY_CUT'));
      const cancel = new AbortController();
      await assert.rejects(
        run(() => client.stream('Hi', () => cancel.abort()), { signal: cancel.signal }),
        (error) => causes(error).some((cause) => cause instanceof AbortError),
      );
      await seen[1]?.closed;
      assert.deepEqual(attribute('spancast.usage.estimated'), [true, true]);
    });
  });
}
