import { bounded } from '../model/bounds.js';
import { settlesWith } from '../scope/follow.js';
import { holdOpen } from '../scope/run-state.js';
import { currentScope } from '../scope/scope.js';
import type { Schema } from '../values/schema.js';
import { type AskOptions, answer } from './answer.js';
import { Channel } from './channel.js';
import { NEXT_REPLY, type PartialOutput, partialsOf } from './partials.js';
import type { Prompt } from './prompt.js';
import type { Reader } from './relay.js';

/** A reply's text as it comes. It is buffered whatever the reader's pace, and leaving the loop early aborts it. */
export interface TextStream<Output = string> extends AsyncIterable<string> {
  /** The whole answer, once it has passed its checks. */
  readonly result: Promise<Output>;
}

/**
 * Asks the model in the calling role, and gives its text or, with `output`, a value that has passed that schema.
 *
 * Each call has a fresh context: the role's instructions, the run's history, the briefing and the prompt. An answer
 * passes three layers, the cheapest first: `output`, `check`, then `verify`. After a failure the model is asked again,
 * with the last five problems and the tool results so far, but not its rejected replies. When the attempts are used up,
 * it throws a `CheckError`.
 *
 * A request is retried after a lost connection, a silence, or a status of 408, 409, 429 or 500 and above, and keeps its
 * tool results. Other refusals and a spent quota are not retried.
 */
export function ask<Output>(prompt: Prompt, options: AskOptions<Output> & { output: Schema<Output> }): Promise<Output>;
/** Asks the model in the calling role, with a fresh context, and gives its text. */
export function ask(prompt: Prompt, options?: AskOptions): Promise<string>;
export function ask<Output>(prompt: Prompt, options: AskOptions<Output> = {}): Promise<Output> {
  return answer(prompt, options);
}

/** The stream of an `ask` that has an `output`. Its text is the reply's JSON. */
export interface OutputStream<Output, Input = Output> extends TextStream<Output> {
  /**
   * The answer as it grows, each time a fresh value with `checked: false`, and last the one that has passed its checks.
   * What is unchecked may be wrong, so show it and do not act on it. After a failed check it starts again, unless the
   * text is being read too.
   */
  readonly partials: AsyncIterable<PartialOutput<Output, Input>>;
}

/** A schema that says what it takes in. */
interface Taking<Input> {
  readonly '~standard': { readonly types?: { readonly input?: Input; readonly output: unknown } | undefined };
}

/**
 * As `ask`, with the text as it comes and, with `output`, the `partials`. Text that was read cannot be taken back, so a
 * request is retried only before its first chunk, and a failed check throws. Where a member or a tool returns the stream,
 * its output is the whole answer.
 *
 * ```ts
 * import { ask, role } from 'spancast';
 * import { z } from 'zod';
 *
 * const Ticket = z.object({ topic: z.enum(['billing', 'shipping']), summary: z.string().describe('One sentence') });
 * const triage = role('You triage support tickets.', (text: string) => ask.stream(text, { output: Ticket }));
 *
 * for await (const ticket of triage('I was charged twice.').partials) {
 *   if (ticket.checked) console.log('Routed to', ticket.value.topic);
 *   else console.log('So far:', ticket.value.summary ?? '');
 * }
 * ```
 */
function stream<Output, Input = Output>(
  prompt: Prompt,
  options: AskOptions<Output> & { output: Schema<Output> & Taking<Input> },
): OutputStream<Output, Input>;
function stream(prompt: Prompt, options?: AskOptions): TextStream;
function stream<Output>(prompt: Prompt, options: AskOptions<Output> = {}): TextStream<Output> {
  const output = options?.output;
  const [text, json] = [new Channel<string>(), output && new Channel<string | typeof NEXT_REPLY>()];
  const reader: Reader = {
    text(delta) {
      text.push(delta);
      json?.push(delta);
    },
    nextReply: () => json?.push(NEXT_REPLY),
    get takesAnother() {
      return json?.isRead === true && !text.isRead;
    },
  };
  const reading = new AbortController();
  const abandon = (): void => reading.abort();
  const result = bounded({ signal: reading.signal }, 'ask.stream()', () => answer(prompt, options, reader));
  // The error reaches whoever reads the stream or awaits `result`; a caller needs only one of them.
  result.catch(() => {});
  holdOpen(currentScope().step, result);
  const partials = output &&
    json && {
      partials: { [Symbol.asyncIterator]: () => partialsOf(json.read(result, abandon), output, result, abandon) },
    };
  return settlesWith({ result, ...partials, [Symbol.asyncIterator]: () => text.read(result, abandon) }, result);
}

ask.stream = stream;
