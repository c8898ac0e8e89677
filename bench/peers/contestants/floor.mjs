// The floor: the raw client with one hand-made span for each model call and tool call.
import OpenAI from 'openai';
import { zodFunction, zodResponseFormat } from 'openai/helpers/zod';
import { z } from 'zod';
import { aiSdkCall, anthropicCall, openaiCall } from './clients.mjs';
import { byHand, INSTRUCTIONS, lookUp, MODEL, SERVER, schemaOf } from './task.mjs';
import { startOpenTelemetry } from './tracing.mjs';

const opening = (content, history = []) => [
  { role: 'system', content: INSTRUCTIONS },
  ...history,
  { role: 'user', content },
];

export async function create(mode) {
  const tracer = await startOpenTelemetry(mode);
  const { completions } = new OpenAI(SERVER).chat;
  const format = zodResponseFormat(schemaOf(z), 'result');
  const offered = [zodFunction({ name: lookUp.name, description: lookUp.description, parameters: lookUp.inputOf(z) })];

  const inSpan = (name, work) => (input) =>
    tracer.startActiveSpan(name, async (span) => {
      try {
        const output = await work(input);
        if (mode === 'stored') span.setAttributes({ input: JSON.stringify(input), output: JSON.stringify(output) });
        return output;
      } finally {
        span.end();
      }
    });

  const structured = inSpan('chat', async (messages) => {
    return (await completions.parse({ model: MODEL, messages, response_format: format })).choices[0].message.parsed;
  });
  const plain = inSpan('chat', async (messages) => {
    return (await completions.create({ model: MODEL, messages })).choices[0].message.content;
  });
  const equipped = inSpan('chat', async (messages) => {
    return (await completions.create({ model: MODEL, messages, tools: offered })).choices[0].message;
  });
  const execute = inSpan('execute_tool', (text) => lookUp.execute(offered[0].$parseRaw(text)));

  async function tools(prompt) {
    for (const messages = opening(prompt); ; ) {
      const message = await equipped(messages);
      if (!message.tool_calls) return message.content;
      messages.push(message);
      for (const { id, function: asked } of message.tool_calls) {
        messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(await execute(asked.arguments)) });
      }
    }
  }

  const stream = (prompt, onText) =>
    inSpan('chat', async (messages) => {
      let whole = '';
      for await (const { choices } of await completions.create({ model: MODEL, messages, stream: true })) {
        const text = choices[0]?.delta.content ?? '';
        whole += text;
        onText(text);
      }
      return whole;
    })(opening(prompt));

  const method = (input) =>
    tracer.startActiveSpan('Service.method', (span) => {
      span.end();
      return input;
    });

  const clients = {
    openai: async () => inSpan('chat', await openaiCall()),
    anthropic: async () => inSpan('chat', await anthropicCall({ openTelemetry: false })),
    aiSdk: async () => inSpan('chat', await aiSdkCall()),
  };

  return {
    ...byHand((prompt) => structured(opening(prompt))),
    chat: (history, prompt) => plain(opening(prompt, history)),
    tools,
    stream,
    method,
    clients,
  };
}
