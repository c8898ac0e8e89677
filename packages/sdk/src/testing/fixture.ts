import { invalid } from '../errors/expect.js';
import { openFixture, requestOf } from '../replay/fixture.js';
import type { Recording } from '../replay/format.js';
import { withRecordedSettings } from '../replay/run-settings.js';
import { run } from '../run/index.js';
import type { RunOptions, RunResult } from '../run/run.js';
import type { Finished } from '../scope/member.js';

export interface FixtureResult<Output> extends RunResult<Output> {
  /** What was replayed. Its `output` is what the recorded run gave. */
  readonly recording: Recording;
}

/**
 * Replays a recording on its own input, goal, history and `settings`. It needs no key, no server and no particular test
 * runner.
 *
 * ```ts
 * import { ask, role, run } from 'spancast';
 * import { loadRecording, startTelemetry } from 'spancast/otel';
 * import { replayFixture } from 'spancast/testing';
 *
 * let instructions = 'You handle refunds.';
 * const support = role({ name: 'support', instructions: () => instructions }, (ticket: string) => ask(ticket));
 *
 * const telemetry = startTelemetry();
 * const { traceId, output } = await run(() => support('Please refund order A17.'));
 * await telemetry.shutdown();
 *
 * const fixture = await loadRecording(traceId); // in a test: 'fixtures/wrong-amount.json'
 * const again = await replayFixture(fixture, support);
 * console.log(again.output === output, again.usage.calls);
 *
 * instructions = 'You handle refunds. Name the discount.';
 * await replayFixture(fixture, support).catch((error) => console.log(`${error.code}\n${error.difference}`));
 * await replayFixture(fixture, support, { live: ['support'] }); // tries the new prompt on the real model
 * ```
 *
 * <!-- output -->
 * ```text
 * true 0
 * REPLAY_MISMATCH
 *   instructions[0]
 *   - "You handle refunds."
 *   + "You handle refunds. Name the discount."
 * ```
 */
export async function replayFixture<Output>(
  fixture: string | URL | Recording,
  member: (...args: never[]) => Output,
  options: Omit<RunOptions, 'replay' | 'resume'> = {},
): Promise<FixtureResult<Finished<Output>>> {
  const recording = openFixture(fixture);
  if (typeof member !== 'function') throw invalid('replayFixture()', 'the second argument', 'a function', member);
  const { args, ...request } = requestOf(recording);
  const settings = withRecordedSettings(recording, options, Boolean(options.live?.length));
  const result = await run(() => member(...args), { ...request, ...settings, replay: recording });
  return Object.assign(result, { recording });
}
