import type { Finished } from '../scope/member.js';
import { type RunOptions, type RunResult, startRun } from './run.js';
import { streamRun } from './stream.js';

/**
 * Runs `fn` as one run, with one trace, one set of limits and one account of usage. A role or a topology that you call
 * is a run by itself: `run` gives it options, and gives you its ids and usage. With no tracer provider, the trace id is
 * a random one.
 *
 * If `fn` gives an `ask.stream`, the output is its whole answer. A generator, an Observable or any other stream is the
 * `output` as it is: `usage` grows as you read it, and `messages` leave it out.
 *
 * When a run fails, what it started is aborted, and has 50 ms to stop. A tool that is not `readOnly` and has begun gets
 * 30 s to finish, so that a resume finds it recorded. The run waits for it, except at a timeout: then the run rejects
 * on time, and it is a resume that waits.
 *
 * Inside another run it inherits the tenant, settings, budgets, deadline and signal, and a place in that run's trace,
 * usage and recording. Once that run has ended, it inherits only the settings and limits that stood around it. A
 * `withScope` around a `run` always holds for it. A role that starts after its run has ended, as from a timer, is a new
 * run with the tenant, the settings and every budget of the old; if that one failed or was cancelled, it is aborted.
 */
export async function run<T>(fn: () => T, options: RunOptions = {}): Promise<RunResult<Finished<T>>> {
  return startRun(fn, options).result;
}

run.stream = streamRun;
