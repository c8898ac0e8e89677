// An instrumented client and a streamed run, on a real server.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { OpenAI } from 'openai';
import { ask, instrument, pipeline, role, run } from 'spancast';
import { modelOrSkip } from '../support/servers/model.js';
import { readSse } from '../support/sse.js';

const { live, skip } = await modelOrSkip();
after(() => live.stop());

const connect = () => new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey });
const question = 'What is the capital of France?';

test('direct calls are charged what the server counts, streamed or not', { skip }, async () => {
  const client = instrument(connect());
  const request = { model: live.model, messages: [{ role: 'user' as const, content: question }], temperature: 0 };
  const options = { budget: { tokens: 5000 }, maxTokens: 24 };

  const whole = await run(() => client.chat.completions.create(request), options);
  assert.equal(whole.usage.totalTokens, whole.output.usage?.total_tokens);

  const streamed = await run(async () => {
    const chunks = [];
    for await (const chunk of await client.chat.completions.create({ ...request, stream: true })) chunks.push(chunk);
    return chunks;
  }, options);
  assert.ok(streamed.output.length > 2 && streamed.output.every(({ choices }) => choices.length === 1));
  assert.deepEqual([streamed.usage.inputTokens, streamed.usage.estimatedCalls], [whole.usage.inputTokens, 0]);

  const response = await run(() => client.responses.create({ model: live.model, input: question }), options);
  assert.notEqual(response.output.output_text, '');
  assert.equal(response.usage.totalTokens, response.output.usage?.total_tokens);
});

test("a pipeline's answer comes as server-sent events, piece by piece", { skip }, async () => {
  const answer = role('Answer in one short sentence.', (text: string) => ask(text));
  const repeat = role('Repeat the sentence.', (text: string) => ask(text));
  const settings = { client: connect(), model: live.model, temperature: 0, maxTokens: 200 };
  const events = await readSse(run.stream(() => pipeline([answer, repeat])(question), settings).toResponse());
  const [name, { output }] = events.pop() ?? assert.fail('There were no events.');
  assert.equal(name, 'done');
  assert.ok(events.length > 1);
  assert.equal(events.map(([, { delta }]) => delta).join(''), output);
});
