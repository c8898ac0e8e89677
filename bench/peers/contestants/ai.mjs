// Vercel's AI SDK, traced by its OpenTelemetry package. Its manual orchestrates by hand.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { OpenTelemetry } from '@ai-sdk/otel';
import { Output, registerTelemetry, ToolLoopAgent } from 'ai';
import { z } from 'zod';
import { BASE_URL, byHand, INSTRUCTIONS, MODEL, model, schemaOf } from './task.mjs';
import { startOpenTelemetry } from './tracing.mjs';

export async function create() {
  await startOpenTelemetry();
  registerTelemetry(new OpenTelemetry());
  const server = {
    name: 'mock',
    baseURL: BASE_URL,
    apiKey: 'none',
    fetch: model.fetch,
    supportsStructuredOutputs: true,
  };
  const output = Output.object({ schema: schemaOf(z) });
  const agent = new ToolLoopAgent({ model: createOpenAICompatible(server)(MODEL), instructions: INSTRUCTIONS, output });
  return byHand((prompt) => agent.generate({ prompt }).then((result) => result.output));
}
