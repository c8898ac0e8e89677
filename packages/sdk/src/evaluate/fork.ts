// Changes one step of a recorded run, and pays only for what follows.

import { ConfigError } from '../errors/errors.js';
import { expectText } from '../errors/expect.js';
import { checkSettings } from '../model/options.js';
import type { Settings } from '../model/settings.js';
import { openFixture } from '../replay/fixture.js';
import type { Change, WouldRun } from '../replay/fork.js';
import type { Recording } from '../replay/format.js';
import type { RunInfo } from '../run/run.js';
import { FORK_KEYS, Forking, type ForkSettings, type Saved } from './forking.js';
import type { ReadOutput } from './read-output.js';

/**
 * One change, and the settings of the run.
 *
 * ```ts
 * import { ask, fork, pipeline, role, run } from 'spancast';
 * import { flush, loadRecording, startTelemetry } from 'spancast/otel';
 *
 * const stage = (name: string, instructions: string) => role({ name, instructions }, (text: string) => ask(text));
 * const desk = pipeline([stage('reader', 'Say what the customer wants.'), stage('writer', 'Write a short reply.')]);
 *
 * startTelemetry();
 * const { traceId } = await run(() => desk('How long do I have to send it back?'));
 * await flush();
 *
 * const change = { at: 'writer', instructions: 'Say that returns are free within 90 days.' };
 * const { usage, saved } = await fork(await loadRecording(traceId), desk, { ...change, budget: { tokens: 20_000 } });
 * console.log(`${usage.calls} live, ${saved.calls} from the recording`);
 * ```
 *
 * <!-- output -->
 * ```text
 * 1 live, 1 from the recording
 * ```
 */
export interface ForkOptions extends Change, Omit<ForkSettings, 'model' | 'budget'> {
  /** The most that the live calls may spend. */
  budget: NonNullable<Settings['budget']>;
}

export interface ForkResult<Output> extends RunInfo {
  readonly output: Output;
  readonly saved: Saved;
  /** The effects that the run would have had, in the order in which it came to them. */
  readonly wouldRun: readonly WouldRun[];
  /** The fork's own, which can be forked again. */
  readonly recording: Recording;
}

/** A member, or a function of several arguments. */
export type Forkable<Output> = ((...args: never[]) => Output) | { run: (...args: never[]) => Output };

const OWNER = 'fork()';

/** Checks the options, and parts the change from the settings. */
export function readForkOptions(options: ForkOptions): [Change, ForkSettings] {
  checkSettings(options, OWNER, [...FORK_KEYS, 'at', 'instructions', 'output']);
  const { at, instructions, model, output, ...settings } = options;
  const refuse = (problem: string): ConfigError => new ConfigError('INVALID_OPTION', `${OWNER}: ${problem}`);
  expectText(OWNER, 'at', at);
  expectText(OWNER, 'instructions', instructions);
  if (settings.budget === undefined) throw refuse('it needs a `budget` for its live calls, such as { usd: 0.5 }.');
  if (at === undefined && (instructions !== undefined || output !== undefined)) {
    throw refuse('say with `at` which agent, role or tool is to change.');
  }
  if (output !== undefined && (instructions ?? model) !== undefined) {
    throw refuse('with `output` no model is asked there. Leave out `instructions` and `model`.');
  }
  return [{ at, instructions, model, output }, settings];
}

/**
 * Runs `team` on the input, goal, history and `settings` of a recording or a fixture's file, with today's code and at
 * most one change. A call whose request is unchanged is answered from the recording. The others are live, under `budget`. It
 * throws what the run throws, and also for a spent budget or a server that is down, even if the program catches that.
 * A stream, a generator or a `Response` that `team` gives is read to its end: `output` is its text, or else its values.
 *
 * **No Spancast tool has its effect.** One that is not `readOnly` gets its recorded result. With none, a call that a model
 * asked for gives `Done.`, and any other `undefined`. Where an instrumented client's reply asks for a tool of your own loop,
 * it throws `EFFECT_IN_TRIAL`, unless the role lists a Spancast tool of that name, the recording has one, or `live` names
 * it. So does a forced tool that only carries structured output, since it looks the same as one that your code runs.
 * Nobody is asked for an approval: a recorded answer stands. A guard runs again, unless it replaced or refused the
 * input, which the recording then lacks. A `readOnly` tool runs where its call is new, and where an agent worked inside
 * it. Any other tool, and a remote member, is answered as a whole. Your own code runs for real. What it starts with
 * `detached` has no effect either, and may ask no model.
 *
 * A recording cannot hold a `Model`, a `fallback`, a link, or a `context` or `params` with code in it. Where the run was
 * given one, set it again with `withScope` around the fork or with `configure()`, or give any value for it in `options`.
 * Without that the fork throws `RECORDING_NO_SETTING`: for a `Model` or a `fallback` before a live call, and else at once.
 *
 * Where neither your code nor `SPANCAST_MODEL` names a model, the recorded one is asked, unless that would go to
 * another provider than it did, which throws `MISSING_MODEL`. The fork runs for the recorded
 * tenant, so that its tools find their data, but not at that tenant's cost: it spends from no `Budget` of the application's,
 * and `onUsage` is told of a `trial`. It is a trace of its own, which links to its origin and has `spancast.fork` on every span.
 *
 * Its calls are covered as by `instrument()`, so only a client with a transport of its own needs that call. A client that
 * cannot be made without a key takes any placeholder for calls that are unchanged. A stream with tools on offer reaches
 * your code only once its reply is whole.
 */
export async function fork<Output>(
  recording: Recording | string | URL,
  team: Forkable<Output>,
  options: ForkOptions,
): Promise<ForkResult<ReadOutput<Output>>> {
  const [change, settings] = readForkOptions(options);
  const origin = openFixture(recording);
  const forked = await Forking.run('fork', settings, (forking) => forking.member(origin, team, change));
  if (forked.outcome === 'failed') throw forked.error;
  const { traceId, runId, usage, saved, wouldRun } = forked;
  const [output, degraded] = [forked.output as ReadOutput<Output>, forked.outcome === 'degraded'];
  return { output, traceId, runId, usage, degraded, saved, wouldRun, recording: forked.recording };
}
