import { invalid } from '../errors/expect.js';
import { openFixture, requestOf } from '../replay/fixture.js';
import type { Recording } from '../replay/format.js';
import { run } from '../run/index.js';
import type { RunOptions, RunResult } from '../run/run.js';
import type { Finished } from '../scope/member.js';

export interface FixtureResult<Output> extends RunResult<Output> {
  /** What was replayed. Its `output` is what the recorded run gave. */
  readonly recording: Recording;
}

/** Replays a recording on its own input, goal and history. It needs no key, no server and no particular test runner. */
export async function replayFixture<Output>(
  fixture: string | URL | Recording,
  member: (...args: never[]) => Output,
  options: Omit<RunOptions, 'replay' | 'resume'> = {},
): Promise<FixtureResult<Finished<Output>>> {
  const recording = openFixture(fixture);
  if (typeof member !== 'function') throw invalid('replayFixture()', 'the second argument', 'a function', member);
  const { args, ...request } = requestOf(recording);
  const result = await run(() => member(...args), { ...request, ...options, replay: recording });
  return Object.assign(result, { recording });
}
