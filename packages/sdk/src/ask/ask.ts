import { SETTLED } from '../core/follow.js';
import type { Inferred } from '../core/member.js';
import { bounded } from '../policy/bounds.js';
import { type AskOptions, answer } from './answer.js';
import { Channel } from './channel.js';
import type { Prompt } from './prompt.js';

/** A reply's text as it comes. It is buffered whatever the reader's pace, and leaving the loop early aborts it. */
export interface TextStream<Output = string> extends AsyncIterable<string> {
  /** The whole answer, once it has passed its checks. */
  readonly result: Promise<Output>;
}

/** Asks the model in the calling role, with a fresh context. Gives text, or the type of the `output` schema. */
export function ask<Output = string>(prompt: Prompt, options: AskOptions<Output> = {}): Promise<Inferred<Output>> {
  return answer(prompt, options);
}

/** As `ask`, with the text as it comes. A request is retried only before its first chunk. */
ask.stream = function stream<Output = string>(
  prompt: Prompt,
  options: AskOptions<Output> = {},
): TextStream<Inferred<Output>> {
  const channel = new Channel<string>();
  const reading = new AbortController();
  const result = bounded({ signal: reading.signal }, 'ask.stream()', () =>
    answer(prompt, options, (delta) => channel.push(delta)),
  );
  // The error reaches whoever reads the stream or awaits `result`; a caller needs only one of them.
  result.catch(() => {});
  const text = {
    result,
    [SETTLED]: result,
    [Symbol.asyncIterator]: () => channel.read(result, () => reading.abort()),
  };
  return text;
};
