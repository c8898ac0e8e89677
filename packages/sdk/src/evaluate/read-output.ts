// A member that streams does its work only as it is read, so a fork reads it, as the recorded run's caller did.

import { isGenerator, isObservable } from '../scope/follow.js';
import { type Finished, finished } from '../scope/member.js';
import { fieldsOf, listOf } from '../values/json.js';

/** What a fork gives of a member's result: a stream of text as one text, and any other stream as the list of its values. */
export type ReadOutput<T> =
  Finished<T> extends infer Value
    ? Value extends AsyncIterable<infer Chunk> | Generator<infer Chunk>
      ? Chunk extends string
        ? string
        : unknown
      : Value extends Response
        ? string
        : Value
    : never;

/** The text in a chunk of LangChain's, OpenAI's, Anthropic's or Gemini's stream. */
function textIn(chunk: unknown): string | undefined {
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

function joined(chunks: readonly unknown[]): unknown {
  if (chunks.every((chunk) => ArrayBuffer.isView(chunk))) return Buffer.concat(chunks as Uint8Array[]).toString();
  const texts = chunks.map(textIn);
  // A client's stream has events with no text between the others. The program's own objects are kept.
  const isText = chunks.some((chunk) => typeof chunk === 'string')
    ? texts.every((text) => text !== undefined)
    : texts.some(Boolean);
  return isText ? texts.join('') : chunks;
}

export async function readToEnd(returned: unknown): Promise<unknown> {
  const output = await finished(returned);
  if (typeof output !== 'object' || output === null) return output;
  if (output instanceof Response) return output.text();
  const chunks: unknown[] = [];
  if ('fullStream' in output) {
    // The AI SDK reports a failure as a part, and leaves it out of its text.
    for await (const part of output.fullStream as AsyncIterable<{ type: string; error?: unknown }>)
      if (part.type === 'error') throw part.error;
    return fieldsOf(output).text ?? fieldsOf(output).object;
  }
  if (Symbol.asyncIterator in output || isGenerator(output)) {
    for await (const chunk of output as AsyncIterable<unknown>) chunks.push(chunk);
  } else if (isObservable(output)) {
    await new Promise<void>((complete, error) =>
      output.subscribe({ next: (chunk: unknown) => chunks.push(chunk), complete, error }),
    );
  } else return output;
  return joined(chunks);
}
