// The floor: the raw client with one hand-made span for each call.
import OpenAI from 'openai';
import { zodResponseFormat } from 'openai/helpers/zod';
import { z } from 'zod';
import { BASE_URL, byHand, INSTRUCTIONS, MODEL, model, schemaOf } from './task.mjs';
import { startOpenTelemetry } from './tracing.mjs';

export async function create() {
  const tracer = await startOpenTelemetry();
  const { completions } = new OpenAI({ baseURL: BASE_URL, apiKey: 'none', fetch: model.fetch }).chat;
  const format = zodResponseFormat(schemaOf(z), 'result');

  const call = (content) =>
    tracer.startActiveSpan('chat', async (span) => {
      const messages = [
        { role: 'system', content: INSTRUCTIONS },
        { role: 'user', content },
      ];
      try {
        return (await completions.parse({ model: MODEL, messages, response_format: format })).choices[0].message.parsed;
      } finally {
        span.end();
      }
    });

  const method = (input) =>
    tracer.startActiveSpan('Service.method', (span) => {
      span.end();
      return input;
    });

  return { ...byHand(call), method };
}
