// A member that streams does its work only as it is read, so a fork reads it, as the recorded run's caller did.

import { isStreamResult, readStreamResult, textIn } from '../clients/streams.js';
import { isGenerator, isObservable } from '../scope/follow.js';
import { type Finished, finished } from '../scope/member.js';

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
  if (isStreamResult(output)) return readStreamResult(output);
  const chunks: unknown[] = [];
  if (Symbol.asyncIterator in output || isGenerator(output)) {
    for await (const chunk of output as AsyncIterable<unknown>) chunks.push(chunk);
  } else if (isObservable(output)) {
    await new Promise<void>((complete, error) =>
      output.subscribe({ next: (chunk: unknown) => chunks.push(chunk), complete, error }),
    );
  } else return output;
  return joined(chunks);
}
