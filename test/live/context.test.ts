// A small real model, whose server counts with a tokenizer that Spancast does not have.
import assert from 'node:assert/strict';
import { after, beforeEach, test } from 'node:test';
import { OpenAI } from 'openai';
import { ask, configure, role, run } from 'spancast';
import { z } from 'zod';
import { modelOrSkip } from '../support/servers/model.js';
import { recordEachTest } from '../support/setup.js';

const { live, skip } = await modelOrSkip();
after(() => live.stop());
const recorder = recordEachTest();
const client = new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey });
beforeEach(() => configure({ client, model: live.model, temperature: 0, maxTokens: 200 }));

test("a long conversation is summarized, and stays under the limit by the server's own count", { skip }, async () => {
  const history = Array.from({ length: 6 }, (_, n) => [
    { role: 'user', content: `Where is order A${4711 + n}? Заказ не пришёл.` },
    { role: 'assistant', content: 'It left our warehouse on Monday, and should be with you within three days.' },
  ]).flat();
  const support = role('You help customers. Answer in one short sentence.', (text: string) => ask(text));
  const params = { max_tokens: 60, stop: ['.'] };
  const { messages } = await run(() => support('Thank you.'), {
    history,
    params,
    context: { maxTokens: 500, summarize: true },
  });
  assert.deepEqual(
    messages.map(({ role }) => role),
    ['system', 'user', 'assistant'],
  );
  const counted = recorder.ofKind('llm').map(({ attributes }) => attributes['gen_ai.usage.input_tokens']);
  assert.ok(counted.length > 1 && counted.every((tokens) => tokens > 0 && tokens <= 500), `${counted}`);
});

test('a streamed output gives unchecked values, then the checked one', { skip }, async () => {
  const output = z.object({ city: z.string().max(30), country: z.string().max(30) });
  const stream = role('You know geography.', () => ask.stream('Where is the Eiffel Tower?', { output }))();
  const partials = [];
  for await (const partial of stream.partials) partials.push(partial);
  assert.deepEqual(partials.pop(), { checked: true, value: await stream.result });
  assert.ok(partials.some(({ checked, value }) => !checked && value.city && value.country === undefined));
});
