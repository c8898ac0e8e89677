// Each real client on a real server, in the formats that llama.cpp speaks.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { ChatOpenAI } from '@langchain/openai';
import { streamText } from 'ai';
import { ask, instrument, role, run } from 'spancast';
import { z } from 'zod';
import { modelOrSkip } from '../support/servers/model.js';
import { serveTickets } from '../support/tickets.js';

const { live, skip } = await modelOrSkip();
after(() => live.stop());

const { baseURL, apiKey, model } = live;
const question = 'What is the capital of France?';
const options = { budget: { tokens: 5000 }, maxTokens: 24 };

test("Anthropic's client is charged what the server counts, streamed or not", { skip }, async () => {
  const { messages } = instrument(new Anthropic({ baseURL: new URL(baseURL).origin, apiKey }));
  const body = { model, max_tokens: 24, messages: [{ role: 'user' as const, content: question }] };
  for (const call of [() => messages.create(body), () => messages.stream(body).finalMessage()]) {
    const { output, usage } = await run(async () => call(), options);
    const { input_tokens, cache_read_input_tokens, output_tokens } = output.usage;
    assert.deepEqual(
      [usage.totalTokens, usage.estimatedCalls],
      [input_tokens + (cache_read_input_tokens ?? 0) + output_tokens, 0],
    );
  }
});

test('so are the AI SDK, in two formats, and LangChain', { skip }, async () => {
  const openai = createOpenAI({ baseURL, apiKey });
  for (const own of [openai.chat(model), createAnthropic({ baseURL, apiKey })(model)]) {
    const { output, usage } = await run(
      async () => streamText({ model: instrument(own), prompt: question }).usage,
      options,
    );
    assert.deepEqual([usage.totalTokens, usage.calls, usage.estimatedCalls], [output.totalTokens, 1, 0], own.provider);
  }
  const { output, usage } = await run(
    () => new ChatOpenAI({ model, apiKey, configuration: { baseURL } }).invoke(question),
    options,
  );
  assert.equal(usage.totalTokens, output.usage_metadata?.total_tokens);
});

test('an agent on a model of the AI SDK gives a checked output', { skip }, async () => {
  const answer = role('Answer with the city alone.', () => ask(question, { output: z.object({ city: z.string() }) }));
  const { output } = await run(answer, {
    model: createOpenAI({ baseURL, apiKey }).chat(model),
    temperature: 0,
    maxTokens: 60,
  });
  assert.match(output.city, /Paris/);
});

test('the service with three clients answers, until its budget is spent', { skip }, async (t) => {
  const send = await serveTickets(t, live, 600);
  const { status, reply, tokens } = await send('acme');
  assert.ok(status === 200 && reply !== '' && tokens > 100, `${status} ${tokens}`);
  const later = [await send('acme'), await send('acme'), await send('acme'), await send('acme')];
  assert.equal(later.at(-1)?.status, 402);
});
