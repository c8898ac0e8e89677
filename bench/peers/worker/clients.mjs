// An application's own call with each kind of client. Contestants differ only in what they put around the client.
import { INSTRUCTIONS, MODEL, SERVER } from './task.mjs';

const same = (client) => client;

export async function openaiCall({ fetch = SERVER.fetch, wrap = same } = {}) {
  const { OpenAI } = await import('openai');
  const client = wrap(new OpenAI({ ...SERVER, fetch }));
  return async (content) => {
    const messages = [
      { role: 'system', content: INSTRUCTIONS },
      { role: 'user', content },
    ];
    return (await client.chat.completions.create({ model: MODEL, messages })).choices[0].message.content;
  };
}

/** This client makes spans of its own, unless `openTelemetry` is false. */
export async function anthropicCall({ openTelemetry, wrap = same } = {}) {
  const { Anthropic } = await import('@anthropic-ai/sdk');
  const client = wrap(new Anthropic({ ...SERVER, baseURL: new URL(SERVER.baseURL).origin, openTelemetry }));
  return async (content) => {
    const messages = [{ role: 'user', content }];
    return (await client.messages.create({ model: MODEL, max_tokens: 100, system: INSTRUCTIONS, messages })).content[0]
      .text;
  };
}

export async function aiSdkCall({ wrap = same } = {}) {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const { generateText } = await import('ai');
  const model = wrap(createOpenAICompatible({ name: 'mock', ...SERVER })(MODEL));
  return async (prompt) => (await generateText({ model, instructions: INSTRUCTIONS, prompt })).text;
}
