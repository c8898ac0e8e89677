import { ConfigError } from '../core/errors.js';
import { expectText } from '../core/expect.js';
import { ATTR } from '../core/names.js';
import { newRun, type RunState } from '../core/run-state.js';
import { currentScope } from '../core/scope.js';
import { throwIfAborted } from '../core/signals.js';
import { summarize, type Usage } from '../core/usage.js';
import { bounded } from '../policy/bounds.js';
import { applyScopeOptions, checkScopeOptions, type ScopeOptions } from './scope-options.js';
import { step } from './step.js';

export interface RunOptions extends ScopeOptions {
  /** Names the run's span: `invoke_workflow {name}`. Default `run`. */
  name?: string;
  /** An id of your own, such as a job's. Default: a random one. */
  runId?: string;
}

export interface RunInfo {
  readonly traceId: string;
  readonly runId: string;
  readonly usage: Usage;
  /** Whether a fallback result, or a result with parts missing, was accepted anywhere in the run. */
  readonly degraded: boolean;
}

export interface RunResult<Output> extends RunInfo {
  readonly output: Output;
}

export interface StartedRun<Output> {
  readonly state: RunState;
  readonly result: Promise<RunResult<Output>>;
}

function infoOf({ traceId, runId, charges, degraded }: RunState): RunInfo {
  return { traceId, runId, usage: summarize(charges), degraded };
}

/** The ids of the run that the caller is in, and its usage so far. */
export function currentRun(): RunInfo | undefined {
  const { run } = currentScope();
  return run && infoOf(run);
}

/** Starts a run, whose ids are known on return. Throws at once for bad options. */
export function startRun<T>(fn: () => T, options: RunOptions, emit?: RunState['emit']): StartedRun<Awaited<T>> {
  if (typeof fn !== 'function') {
    throw new ConfigError('INVALID_OPTION', 'run() takes a function that starts the work: run(() => team(input)).');
  }
  checkScopeOptions(options, 'run()', ['name', 'runId']);
  expectText('run()', 'name', options.name);
  expectText('run()', 'runId', options.runId);
  const { name = 'run' } = options;
  const outer = applyScopeOptions(currentScope(), options);
  const scope = emit ? { ...outer, final: true } : outer;
  const state = newRun(scope.run, options.runId, emit);
  const attributes = { [ATTR.topology]: 'run' };
  const output = step({ kind: 'workflow', name, attributes, input: undefined, scope, run: state }, () =>
    bounded(options, options.name ? `Run "${name}"` : 'The run', async (): Promise<Awaited<T>> => {
      throwIfAborted(currentScope().signal);
      return await fn();
    }),
  );
  return { state, result: output.then((value) => ({ output: value, ...infoOf(state) })) };
}
