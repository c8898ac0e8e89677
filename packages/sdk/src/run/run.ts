import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { ConfigError } from '../core/errors.js';
import { expectText } from '../core/expect.js';
import { inheritedByRun, standsApart } from '../core/inheritance.js';
import { type Finished, finished } from '../core/member.js';
import { ATTR } from '../core/names.js';
import { newRun, type RunState } from '../core/run-state.js';
import { currentScope, inScope } from '../core/scope.js';
import type { Message } from '../core/settings.js';
import { throwIfAborted } from '../core/signals.js';
import { summarize, type Usage } from '../core/usage.js';
import { bounded } from '../policy/bounds.js';
import { recorderIn } from '../policy/recording/recorder.js';
import { newMessages } from './messages.js';
import {
  applyRecordingOptions,
  checkRecordingOptions,
  loadPlayer,
  RECORDING_KEYS,
  type RecordingOptions,
  runIdFor,
  unlessHalted,
  withRecordedRequest,
  withReplayDefaults,
} from './recording-options.js';
import { applyScopeOptions, checkScopeOptions, type ScopeOptions } from './scope-options.js';
import { type StepSpec, step } from './step.js';

export interface RunOptions extends ScopeOptions, RecordingOptions {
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
  /** What to add to the conversation's stored `history`: the user's request, then the answer. */
  readonly messages: Message[];
}

export interface StartedRun<Output> {
  readonly state: RunState;
  readonly result: Promise<RunResult<Output>>;
}

function infoOf({ traceId, runId, charges, degraded }: RunState): RunInfo {
  return { traceId, runId, usage: summarize(charges), degraded };
}

function resultOf<Output>(state: RunState, output: Output, goal: ScopeOptions['goal']): RunResult<Output> {
  const result = {
    output,
    ...infoOf(state),
    // A getter, since most outputs are never written as text.
    get messages() {
      return newMessages(goal || state.request, output);
    },
  };
  // An output that is lazy, such as a generator, is still at work.
  const live = { get: (): Usage => summarize(state.charges) };
  return state.open ? Object.defineProperty(result, 'usage', live) : result;
}

/** The ids of the run that the caller is in, its usage so far, and the signal that aborts the caller's work. */
export function currentRun(): (RunInfo & { readonly signal: AbortSignal | undefined }) | undefined {
  const { run, signal } = currentScope();
  return run && { ...infoOf(run), signal };
}

/** Starts a run, whose ids are known on return. Throws at once for bad options. */
export function startRun<T>(fn: () => T, options: RunOptions, emit?: RunState['emit']): StartedRun<Finished<T>> {
  if (typeof fn !== 'function') {
    throw new ConfigError('INVALID_OPTION', 'run() takes a function that starts the work: run(() => team(input)).');
  }
  checkScopeOptions(options, 'run()', ['name', 'runId', ...RECORDING_KEYS]);
  expectText('run()', 'name', options.name);
  expectText('run()', 'runId', options.runId);
  checkRecordingOptions(options);
  const { name = 'run', signal } = options;
  const caller = currentScope();
  const around = inheritedByRun(options, caller);
  const outer = withReplayDefaults(applyScopeOptions(around, options), options);
  const scope = emit ? { ...outer, final: true } : outer;
  const state = newRun(scope.run, runIdFor(options), emit);
  const journal = applyRecordingOptions(state, options);
  const attributes = { [ATTR.topology]: 'run' };
  const spec: StepSpec = { kind: 'workflow', name, attributes, input: undefined, scope, run: state, around, signal };
  let { goal } = scope;
  const active = standsApart(options, caller, around) ? ROOT_CONTEXT : context.active();
  const output = context.with(active, () =>
    step(spec, () =>
      bounded(options, options.name ? `Run "${name}"` : 'The run', async (): Promise<Finished<T>> => {
        throwIfAborted(currentScope().signal);
        if (!journal) return await finished(fn());
        const recording =
          options.replay !== undefined || options.resume ? await loadPlayer(journal, options) : undefined;
        const inner = withRecordedRequest(currentScope(), recording);
        goal = inner.goal;
        return await unlessHalted(journal, () => inScope(inner, () => finished(fn())), options);
      }),
    ),
  );
  const closed = journal?.store ? output.finally(() => recorderIn(journal)?.closed) : output;
  return { state, result: closed.then((value) => resultOf(state, value, goal)) };
}
