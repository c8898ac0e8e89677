import { Channel } from '../ask/channel.js';
import type { ProgressEvent } from '../core/events.js';
import { SETTLED } from '../core/follow.js';
import { linkedController } from '../core/signals.js';
import { type RunOptions, type RunResult, startRun } from './run.js';

export interface DoneEvent<Output> extends RunResult<Output> {
  readonly type: 'done';
}

export type RunEvent<Output = unknown> = ProgressEvent | DoneEvent<Output>;

/** A run's events as they happen. Leaving the loop early cancels the run. */
export interface RunStream<Output> extends AsyncIterable<RunEvent<Output>> {
  readonly traceId: string;
  readonly runId: string;
  readonly result: Promise<RunResult<Output>>;
}

export function streamRun<T>(fn: () => T, options: RunOptions = {}): RunStream<Awaited<T>> {
  const channel = new Channel<RunEvent<Awaited<T>>>();
  const { controller: reading, unlink } = linkedController(options.signal);
  const started = startRun(fn, { ...options, signal: reading.signal }, (event) => channel.push(event));
  const result = started.result.finally(unlink).then((done) => {
    channel.push({ type: 'done', ...done });
    return done;
  });
  result.catch(() => {});
  const stream = {
    traceId: started.state.traceId,
    runId: started.state.runId,
    result,
    [SETTLED]: result,
    [Symbol.asyncIterator]: () => channel.read(result, () => reading.abort()),
  };
  return stream;
}
