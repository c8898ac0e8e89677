// Vercel's AI SDK, traced by its OpenTelemetry package. Its manual orchestrates by hand.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { OpenTelemetry } from '@ai-sdk/otel';
import { Output, registerTelemetry, ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';
import { byHand, INSTRUCTIONS, lookUp, MODEL, SERVER, schemaOf } from './task.mjs';
import { startOpenTelemetry } from './tracing.mjs';

export async function create(mode) {
  await startOpenTelemetry(mode);
  registerTelemetry(new OpenTelemetry());
  const model = createOpenAICompatible({ name: 'mock', ...SERVER, supportsStructuredOutputs: true })(MODEL);
  const agentWith = (more) => new ToolLoopAgent({ model, instructions: INSTRUCTIONS, ...more });
  const { name, description, execute } = lookUp;
  const plain = agentWith();
  const structured = agentWith({ output: Output.object({ schema: schemaOf(z) }) });
  const equipped = agentWith({ tools: { [name]: tool({ description, inputSchema: lookUp.inputOf(z), execute }) } });

  return {
    ...byHand((prompt) => structured.generate({ prompt }).then((result) => result.output)),
    tools: async (prompt) => (await equipped.generate({ prompt })).text,
    chat: async (history, content) =>
      (await plain.generate({ messages: [...history, { role: 'user', content }] })).text,
    async stream(prompt, onText) {
      for await (const text of (await plain.stream({ prompt })).textStream) onText(text);
    },
  };
}
