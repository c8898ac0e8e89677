// A reply of Gemini costs the same through each client.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { generateText } from 'ai';
import { ask, instrument, role, run } from 'spancast';
import { recordEachTest } from '../support/setup.js';
import { serveJson } from './gemini-support.js';

recordEachTest();
const name = 'gemini-2.5-flash';
const agent = role('', () => ask('Hi'));

test("the input that Gemini's tools add, and audio, cost the same through the AI SDK", async (t) => {
  const { genai, google } = await serveJson(t, () => ({
    candidates: [{ content: { role: 'model', parts: [{ text: 'Hello' }] }, finishReason: 'STOP' }],
    usageMetadata: {
      ...{ promptTokenCount: 1000, toolUsePromptTokenCount: 20_000, cachedContentTokenCount: 100 },
      ...{ candidatesTokenCount: 10, thoughtsTokenCount: 5 },
      promptTokensDetails: [{ modality: 'AUDIO', tokenCount: 600 }],
    },
  }));
  t.after(instrument());
  const model = google(name);
  const { usage: own } = await run(() => genai.models.generateContent({ model: name, contents: 'Hi' }));
  assert.ok(Number(own.usd) > 0);
  for (const { usage } of [
    await run(agent, { model }),
    await run.stream(agent, { model }).result,
    await run(() => generateText({ model: instrument(model), prompt: 'Hi' })),
  ])
    assert.deepEqual([usage.inputTokens, usage.outputTokens, usage.usd], [21_000, 15, own.usd]);
});

test('the Interactions API counts that input apart too', async (t) => {
  const { google } = await serveJson(t, () => ({
    id: 'i',
    status: 'completed',
    steps: [{ type: 'model_output', content: [{ type: 'text', text: 'Hello' }] }],
    usage: { total_input_tokens: 1000, total_tool_use_tokens: 20_000, total_output_tokens: 10 },
  }));
  assert.equal((await run(agent, { model: google.interactions(name) })).usage.inputTokens, 21_000);
});
