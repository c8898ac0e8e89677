import { createHash } from 'node:crypto';
import type { ModelCall } from './call.js';

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Equal for calls that ask the same of the same model, whatever the server, the key, streaming or the order of keys. */
export function requestHash({ operation, settings, request }: ModelCall): string {
  const { model, temperature, maxTokens, params } = settings;
  const asked = {
    operation,
    model,
    temperature,
    maxTokens,
    params: params && Object.keys(params).length > 0 ? params : undefined,
    messages: request.messages,
    tools: request.tools?.length
      ? request.tools.map(({ name, description, input }) => ({ name, description, input: input.schema }))
      : undefined,
    output: request.output?.schema,
  };
  return createHash('sha256').update(JSON.stringify(asked, sortKeys)).digest('hex').slice(0, 32);
}
