import type { Finished } from '../scope/member.js';
import { type RunOptions, type RunResult, startRun } from './run.js';
import { streamRun } from './stream.js';

/**
 * Runs `fn` as one run, with one trace, one set of limits and one account of usage. If `fn` gives an `ask.stream`, the
 * output is its whole answer.
 */
export async function run<T>(fn: () => T, options: RunOptions = {}): Promise<RunResult<Finished<T>>> {
  return startRun(fn, options).result;
}

run.stream = streamRun;
