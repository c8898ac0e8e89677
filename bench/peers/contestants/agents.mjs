// OpenAI's Agents SDK on Chat Completions, with its own batch processor in place of its exporter to OpenAI.
import {
  Agent,
  BatchTraceProcessor,
  OpenAIChatCompletionsModel,
  Runner,
  setTraceProcessors,
  withTrace,
} from '@openai/agents';
import OpenAI from 'openai';
import { z } from 'zod';
import { BASE_URL, byHand, INSTRUCTIONS, MODEL, model, schemaOf } from './task.mjs';
import { spans } from './tracing.mjs';

export function create() {
  const discard = async (items) => {
    spans.ended += items.length;
  };
  setTraceProcessors([new BatchTraceProcessor({ export: discard })]);
  const chat = new OpenAIChatCompletionsModel(
    new OpenAI({ baseURL: BASE_URL, apiKey: 'none', fetch: model.fetch }),
    MODEL,
  );
  const agent = new Agent({ name: 'classifier', instructions: INSTRUCTIONS, model: chat, outputType: schemaOf(z) });
  const runner = new Runner();
  const call = (prompt) => runner.run(agent, prompt).then((result) => result.finalOutput);
  return byHand(call, (work) => withTrace('flow', work));
}
