import { Channel } from '../ask/channel.js';
import { expectSignal } from '../errors/expect.js';
import type { HeldEvent, InnerEvent } from '../scope/events.js';
import { settlesWith } from '../scope/follow.js';
import type { Finished } from '../scope/member.js';
import { currentScope, inScope } from '../scope/scope.js';
import { LinkedController } from '../scope/signals.js';
import { FinalText } from './final-text.js';
import { TextHold, unheld } from './held-text.js';
import type { RunEvent } from './run.js';
import { type RunOptions, type RunResult, startRun } from './run.js';
import type { SseOptions } from './serve/protocol.js';
import { type NodeResponse, sendSse, sseResponse } from './serve/sse.js';

/**
 * A run's events as they happen. They are buffered with no limit but `maxTokens` or a budget, so a slow reader never
 * holds up the run, and they can be read once. Leaving the loop early cancels the run. A failure is thrown by the loop
 * and by `result`.
 *
 * When the output is a string, the final text since the last final `reset` equals it. An `ask` with an `output` schema
 * sends no text, and neither does a direct call of an instrumented client.
 *
 * - Final text, as it is written, comes from a role that the run calls itself, a pipeline's last stage, a `reviewed`
 *   worker, a routed worker, `synthesize`, `merge` and a network's start agent.
 * - Drafts come from earlier stages, debaters, the members of `parallel`, `each` and `graph`, workers that a model
 *   chose, and a role that a role calls. If one becomes the output, it is sent again as final text at the end.
 * - What code makes, as in `onExhausted`, `askUser` or a role that edits its reply, is final text at the end.
 *
 * Final text is reset when a check or a reviewer rejects it, when the model goes on to call a tool, when a broken reply
 * is asked for again, when a later reply takes its place, and when the run fails.
 */
export interface RunStream<Output> extends AsyncIterable<RunEvent<Output>> {
  readonly traceId: string;
  readonly runId: string;
  /** What `run` gives. */
  readonly result: Promise<RunResult<Output>>;
  /**
   * Serves the run as server-sent events on a response of Node's `http`, Express or NestJS. It resolves when the
   * response has ended, and never throws or rejects: the browser gets `failed`, and the error goes to `onFault`.
   *
   * A browser that leaves cancels the run, and so does a wrong option or a response that cannot be written to. Model
   * calls are aborted, nothing new starts, and a tool that has begun has its `signal` aborted and is waited for. Then
   * `result` rejects with `AbortError`.
   */
  sendTo(response: NodeResponse, options?: SseOptions<Output>): Promise<void>;
  /** The same, as a web `Response`. */
  toResponse(options?: SseOptions<Output>): Response;
}

/** Only a protocol that asks for an event's tool call finds it. An approval is asked for inside its call. */
function withHiddenUse({ use = currentScope().toolUse, ...event }: HeldEvent): HeldEvent {
  return Object.defineProperty(event, 'use', { value: use });
}

function newView<Output>(): { readonly channel: Channel<RunEvent<Output>>; readonly text: FinalText } {
  const channel = new Channel<RunEvent<Output>>();
  return { channel, text: new FinalText((event) => channel.push(event)) };
}

/**
 * As `run`, with the run's events as they happen, through any topology. If `fn` gives an `ask.stream`, the run waits
 * for it, and its whole text is the output.
 *
 * ```ts
 * import { ask, pipeline, role, run } from 'spancast';
 *
 * const research = role({ name: 'researcher', instructions: 'You take notes.' }, (question: string) => ask(question));
 * const write = role({ name: 'writer', instructions: 'You answer from notes.' }, (notes: string) => ask(notes));
 * const team = pipeline([research, write]);
 *
 * const stream = run.stream(() => team('Why is the sky blue?'));
 * let shown = '';
 * for await (const event of stream) {
 *   if (event.type === 'step' && event.kind === 'agent') console.log(event.name, event.status);
 *   if (event.type === 'text' && event.final) shown += event.delta;
 *   if (event.type === 'reset' && event.final) shown = '';
 *   if (event.type === 'done') console.log(shown === event.output);
 * }
 * ```
 *
 * <!-- output -->
 * ```text
 * researcher started
 * researcher ok
 * writer started
 * writer ok
 * true
 * ```
 */
export function streamRun<T>(fn: () => T, options: RunOptions = {}): RunStream<Finished<T>> {
  type Output = Finished<T>;
  expectSignal('run.stream()', options?.signal);
  // How the events will be read is not known yet, so both ways are kept until then.
  const [early, checked] = [newView<Output>(), newView<Output>()];
  let views = [early, checked];
  const hold = new TextHold((event) => checked.text.pass(event));
  const emit = (given: InnerEvent): void => {
    const event = given.type === 'tool' || given.type === 'approval' ? withHiddenUse(given) : given;
    const plain = views.includes(early) && unheld(event);
    if (plain) early.text.pass(plain);
    if (views.includes(checked)) hold.pass(event);
  };
  const reading = new LinkedController([options?.signal]);
  const cancel = (): void => reading.abort();
  const started = startRun(fn, { ...options, signal: reading.signal }, emit);
  // In the run's own scope, for the reason that `startRun` gives.
  const result = inScope(started.scope, () =>
    started.result
      .finally(() => reading.unlink())
      .then(
        (done) => {
          for (const { text, channel } of views) {
            text.succeed(done.output, options?.name ?? 'run');
            channel.push({ type: 'done', ...done });
          }
          return done;
        },
        (error) => {
          for (const { text } of views) text.fail();
          throw error;
        },
      ),
  );
  // The error reaches whoever reads the events or awaits `result`; a caller needs only one of them.
  result.catch(() => {});
  const { traceId, runId } = started.state;
  const read = (held: boolean): AsyncIterableIterator<RunEvent<Output>> => {
    // A second reader is sent to the first one's channel, which refuses it.
    const view = (views.length === 1 && views[0]) || (held ? checked : early);
    views = [view];
    return view.channel.read(result, cancel);
  };
  const source = { ...started, traceId, runId, signal: reading.signal, cancel, read };
  const stream: RunStream<Output> = {
    traceId,
    runId,
    result,
    sendTo: (response, sse = {}) => sendSse(source, response, sse),
    toResponse: (sse = {}) => sseResponse(source, sse),
    [Symbol.asyncIterator]: () => read(false),
  };
  return settlesWith(stream, result);
}
