// A role that gives back what its client gave, before the client has sent anything.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import { streamText } from 'ai';
import { OpenAI } from 'openai';
import { instrument, memoryRecordings, role, run, TimeoutError } from 'spancast';
import { serveModel } from '../support/http-model.js';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

const recorder = recordEachTest();
const body = { model: 'claude-sonnet-4-6', max_tokens: 100, messages: [{ role: 'user' as const, content: 'Hi' }] };
const causes = (error) => (error ? [error, ...causes(error.cause)] : []);

test("a stream that is returned unread is in its run's usage, and replays", async (t) => {
  const { models, origin, baseURL, seen } = await serveWires(t);
  t.after(instrument());
  for (const [start, read] of [
    [() => streamText({ model: models.google, prompt: 'Hi' }), (stream) => stream.text],
    [() => new Anthropic({ baseURL: origin, apiKey }).messages.stream(body), (stream) => stream.finalText()],
    [() => new OpenAI({ baseURL, apiKey }).chat.completions.stream(body), (stream) => stream.finalContent()],
  ]) {
    const [work, recordings] = [role('', start as () => unknown), memoryRecordings()];
    const result = await run(work, { recordings });
    assert.deepEqual([await read?.(result.output), result.usage.totalTokens], ['Hello there', 120]);
    assert.equal(await read?.((await run(work, { recordings, replay: result.runId })).output), 'Hello there');
  }
  assert.equal(seen.length, 3);
  // Such a run ends on a timer, which a replayed stream can outrun.
  for (let waits = 0; recorder.open.length > 0 && waits < 500; waits++) await sleep(10);
});

test("a role's timeout holds for a client's promise or stream that it returns", async (t) => {
  const silent = await serveModel(() => {});
  t.after(() => silent.close());
  t.after(instrument());
  const options = { baseURL: silent.baseURL, apiKey };
  const hurried = (start) => role({ instructions: '', timeoutMs: 20 }, start as () => never)();
  for (const call of [
    () => hurried(() => new OpenAI(options).chat.completions.create(body)),
    () => hurried(() => new Anthropic(options).messages.create(body)),
    () => hurried(() => new Anthropic(options).messages.stream(body)).done(),
  ]) {
    await assert.rejects(
      async () => call(),
      (error) => causes(error).some((cause) => cause instanceof TimeoutError),
    );
  }
});

test('a model that hides its address, as a wrapped one does, is priced by its provider', async () => {
  const usage = { inputTokens: { total: 1000 }, outputTokens: { total: 100 } };
  const model = {
    specificationVersion: 'v3',
    provider: 'amazon-bedrock',
    modelId: 'amazon.nova-pro-v1:0',
    doStream: () => assert.fail(),
    doGenerate: async (_options) => ({ content: [], finishReason: { unified: 'stop' }, usage }),
  } as const;
  const result = await run(() => instrument(model).doGenerate({ prompt: [] }), { budget: { usd: 5 } });
  assert.equal(result.usage.usd, 0.00112);
});
