// What the clients' streams look like to the application that reads them.

import { fieldsOf, listOf } from '../values/json.js';

/** The text in a chunk of LangChain's, OpenAI's, Anthropic's or Gemini's stream. */
export function textIn(chunk: unknown): string | undefined {
  if (typeof chunk === 'string') return chunk;
  const { type, content, choices, delta, candidates, text } = fieldsOf(chunk);
  const isClients = candidates !== undefined || 'lc_kwargs' in fieldsOf(chunk);
  const own = type === 'response.output_text.delta' ? delta : isClients ? (text ?? content) : undefined;
  const found =
    own ??
    fieldsOf(type === 'content_block_delta' ? delta : undefined).text ??
    fieldsOf(listOf(choices)[0]?.delta).content;
  return typeof found === 'string' ? found : undefined;
}

/** Whether it is what the AI SDK's `streamText` or `streamObject` gives. */
export const isStreamResult = (output: object): output is { fullStream: unknown } => 'fullStream' in output;

export async function readStreamResult(result: { fullStream: unknown }): Promise<unknown> {
  // The AI SDK reports a failure as a part, and leaves it out of its text.
  for await (const part of result.fullStream as AsyncIterable<{ type: string; error?: unknown }>)
    if (part.type === 'error') throw part.error;
  return fieldsOf(result).text ?? fieldsOf(result).object;
}
