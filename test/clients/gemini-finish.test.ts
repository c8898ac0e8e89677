// Each of the finish reasons that Google's own library lists.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FinishReason } from '@google/genai';
import { ask, instrument, role, run } from 'spancast';
import { recordEachTest } from '../support/setup.js';
import { serveJson } from './gemini-support.js';

recordEachTest();
const [model, text] = ['gemini-2.5-flash', 'I will now sa'];
const agent = role('', () => ask('Hi'));
const fallback = [{ model: { name: 'other', generate: () => ({ text: 'Whole' }) } }];

function replyWith(finishReason: string, url: string): object {
  const message = { role: 'assistant', content: text };
  const choice = { index: 0, message, delta: message, finish_reason: finishReason.toLowerCase() };
  if (url.includes('/chat/')) return { model, choices: [choice], usage: { prompt_tokens: 9, completion_tokens: 1 } };
  const candidate = { content: { role: 'model', parts: [{ text }] }, finishReason };
  return { candidates: [candidate], usageMetadata: { promptTokenCount: 9, candidatesTokenCount: 1 } };
}

function expected(reason: string): string {
  if (reason === 'STOP') return text;
  if (/MAX_TOKENS|CONTINUATION/.test(reason)) return 'TRUNCATED';
  return /SAFETY|RECITATION|PROHIBITED|BLOCKLIST|SPII/.test(reason) ? 'FILTERED' : 'Whole';
}

test('only STOP is an answer, and a reply that was given up is charged, retried and moved to the fallback', async (t) => {
  for (const reason of [...Object.values(FinishReason), 'A_NEW_ONE']) {
    const { google, openai, seen } = await serveJson(t, (url) => replyWith(reason, url));
    const isListed = !/UNSPECIFIED|NEW/.test(reason);
    for (const settings of [{ model: google(model) }, ...(isListed ? [{ model, client: openai }] : [])]) {
      seen.length = 0;
      const ran = await run(agent, { ...settings, fallback, retry: { attempts: 2, baseDelayMs: 1 } }).catch((e) => e);
      assert.equal(ran.output ?? ran.code, expected(reason), reason);
      if (ran.output === 'Whole')
        assert.deepEqual([seen.length, ran.usage.byModel[model].totalTokens], [2, 20], reason);
    }
  }
});

test('a stream that is given up fails', async (t) => {
  const { google, openai } = await serveJson(t, (url) => replyWith('UNEXPECTED_TOOL_CALL', url));
  const reader = role('', async () => {
    for await (const _piece of ask.stream('Hi'));
  });
  for (const settings of [{ model: google(model) }, { model, client: openai }])
    await assert.rejects(run(reader, settings), /unexpected_tool_call/i);
});

test("an instrumented client gets the reason itself, and another model's `other` is an answer", async (t) => {
  const { genai, openai } = await serveJson(t, (url) => ({ ...replyWith('OTHER', url), model: 'qwen' }));
  t.after(instrument());
  const { candidates } = await genai.models.generateContent({ model, contents: 'Hi' });
  assert.equal(candidates?.[0]?.finishReason, 'OTHER');
  assert.equal((await run(agent, { model: 'qwen', client: openai })).output, text);
});
