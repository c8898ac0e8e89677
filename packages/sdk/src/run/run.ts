import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { ConfigError } from '../errors/errors.js';
import { expectFunction, expectText } from '../errors/expect.js';
import { bounded } from '../model/bounds.js';
import { HOOKS } from '../model/feature.js';
import type { RunSettings } from '../model/settings.js';
import type { WorkEvent } from '../scope/events.js';
import { inheritedByRun, standsApart } from '../scope/inheritance.js';
import { changes, masked, WITHHELD } from '../scope/masks.js';
import { type Finished, finished } from '../scope/member.js';
import { currentScope, inScope, type RunState, type Scope } from '../scope/scope.js';
import { throwIfAborted } from '../scope/signals.js';
import { summarize, type Usage } from '../scope/usage.js';
import { ATTR } from '../telemetry/names.js';
import type { Message } from '../values/message.js';
import { agentOf, messagesOf } from './messages.js';
import { History } from './on-messages.js';
import { applyScopeOptions, checkScopeOptions, type ScopeOptions } from './scope-options.js';
import { beginRun, type StepSpec, step } from './step.js';

export interface RunOptions extends ScopeOptions, RunSettings {
  /** Names the run's span: `invoke_workflow {name}`. Default `run`. */
  name?: string;
  /**
   * Gets what to add to the stored `history`, however the turn ends, and is awaited before the run settles. It is not
   * called when there is nothing to add.
   *
   * - On success it gets the result's `messages`.
   * - On a failure, a timeout or a cancellation it gets the request, each call of a tool that is not `readOnly` and had
   *   begun, with its result, and a note in the answer's place. So the next turn's model knows what was done. With no
   *   such call it gets nothing. These calls may be any role's, and lose what guards took out. One that your own tool
   *   loop made has no result there, and one in a remote worker is missing.
   * - While the run waits for an approval it gets nothing. Give it to the run that resumes, too.
   * - On a resume it gets only what it has not had: the rest of a turn that had failed, and nothing of one that had
   *   finished. Such a resume goes on with the history that the run began with, whatever it is given. A second attempt
   *   waits until it has returned. A call that it has had without a result does not come again: a note gives the
   *   result. A replay calls it as a first attempt does.
   *
   * If it throws, the run rejects with that error. If the run has failed already, that error goes to `onFault`. A
   * resume then hands the messages over again, and so it does after a crash. Only a crash just after it has stored
   * them, before the recording has a note of that, makes it get them twice.
   */
  onMessages?: ((messages: Message[]) => unknown) | undefined;
}

/** The last event of a run that succeeded. */
export interface DoneEvent<Output> extends RunResult<Output> {
  readonly type: 'done';
}

export type RunEvent<Output = unknown> = WorkEvent | DoneEvent<Output>;

export interface RunInfo {
  readonly traceId: string;
  readonly runId: string;
  readonly usage: Usage;
  /** Whether a fallback result, or a result with parts missing, was accepted anywhere in the run. */
  readonly degraded: boolean;
}

export interface RunResult<Output> extends RunInfo {
  readonly output: Output;
  /** The agent of a `conversation` that answered, and so keeps the next turn. */
  readonly agent?: string;
  /**
   * What to add to the conversation's stored `history`: the user's request, then the answer. The request is the run's
   * `goal`, else the input of its first role or topology. Either way it has that input's attachments, while the answer
   * only names its own. What is no string is stored as JSON. A `conversation` puts its tool calls and results between
   * the two, and its agent in the answer's `name`. Other tool calls, drafts and reviews are only in the trace. A
   * summary that `context` has made comes first.
   *
   * To store them, use `onMessages`: a run that fails has no result, and each resume has the whole turn here.
   */
  readonly messages: Message[];
}

export interface StartedRun<Output> {
  readonly state: RunState;
  readonly result: Promise<RunResult<Output>>;
  readonly scope: Scope;
  /** What the run's guards make of `input`, if they have changed any. One that is not known is withheld. */
  guarded(input: unknown): unknown;
  /** The run's `messages`, were `output` to end it now. */
  messages(output: unknown): Message[];
}

function infoOf({ traceId, runId, charges, degraded }: RunState): RunInfo {
  return { traceId, runId, usage: summarize(charges), degraded };
}

function resultOf<Output>(
  state: RunState,
  output: Output,
  messages: StartedRun<Output>['messages'],
): RunResult<Output> {
  const agent = agentOf(state);
  const result = {
    output,
    ...(agent !== undefined && { agent }),
    ...infoOf(state),
    // A getter, since most outputs are never written as text.
    get messages() {
      return messages(output);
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
  checkScopeOptions(options, 'run()', ['name', 'runId', 'onMessages'], ['run']);
  expectText('run()', 'name', options.name);
  expectText('run()', 'runId', options.runId);
  expectFunction('run()', 'onMessages', options.onMessages);
  const { name = 'run', signal, onMessages } = options;
  const caller = currentScope();
  const around = inheritedByRun(options, caller);
  const outer = applyScopeOptions(around, options);
  const scope = emit ? { ...outer, final: true } : outer;
  const state = beginRun(scope.run, options, emit);
  const attributes = { [ATTR.topology]: 'run' };
  const spec: StepSpec = { kind: 'workflow', name, attributes, input: undefined, scope, run: state, around, signal };
  const active = standsApart(options, caller, around) ? ROOT_CONTEXT : context.active();
  const work = async (): Promise<Finished<T>> => finished(fn());
  const body = HOOKS.run.reduceRight((next, around) => () => around(next, options), work);
  const limited = (): Promise<Finished<T>> =>
    bounded(options, options.name ? `Run "${name}"` : 'The run', async () => {
      throwIfAborted(currentScope().signal);
      return body();
    });
  const messages = (value: unknown): Message[] => messagesOf(state, scope, value);
  const history = onMessages && new History(state, scope, onMessages);
  const whole = (): Promise<Finished<T>> => {
    const ended = context.with(active, () => step(spec, limited));
    return history ? history.after(ended, signal) : ended;
  };
  // A promise holds the scope that it was made in. Were that the caller's, each job of a queue would hold the last.
  const result = inScope(around, () =>
    whole()
      .finally(() => state.closing)
      .then((value) => resultOf(state, value, messages)),
  );
  const guarded = (input: unknown): unknown =>
    state.holder?.masks?.some(changes) ? masked(input ?? WITHHELD, state.holder.masks) : undefined;
  return { state, result, scope, messages, guarded };
}
