import { readFileSync } from 'node:fs';
import { expectText, invalid } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import { RecordingError } from '../replay/errors.js';
import { FORMAT, type Recording } from '../replay/format.js';
import { openRecording } from '../replay/migrate.js';
import { run } from '../run/index.js';
import type { RunOptions, RunResult } from '../run/run.js';
import { currentTenant } from '../run/with-scope.js';
import { config } from '../scope/config.js';
import type { Finished } from '../scope/member.js';
import { jsonText } from '../values/file-text.js';

export interface FixtureResult<Output> extends RunResult<Output> {
  /** What was replayed. Its `output` is what the recorded run gave. */
  readonly recording: Recording;
}

function parse(text: string, file: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch (cause) {
    if (!text.includes(FORMAT)) return undefined;
    const message = `${file} is damaged: it is not whole JSON. Write it again with "spancast fixture".`;
    throw new RecordingError('RECORDING_DAMAGED', message, { cause });
  }
}

/** Reads a file that `spancast fixture` wrote, or any recording that was saved as JSON. */
export function readFixture(file: string | URL): Recording {
  if (typeof file !== 'object') expectText('readFixture()', 'the file', file ?? '');
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (cause) {
    const message = `Cannot read the fixture ${file} (${messageOf(cause)}). A path starts from the working directory.`;
    throw new RecordingError('RECORDING_NOT_FOUND', message, { cause });
  }
  return openRecording(parse(jsonText(bytes), String(file)), String(file));
}

/** A fixture leaves its tenant out, which `requireTenant` would refuse. */
function standInTenant(): string | undefined {
  return config().requireTenant && currentTenant() === undefined ? 'fixture' : undefined;
}

/** Replays a recording on its own input, goal and history. It needs no key, no server and no particular test runner. */
export async function replayFixture<Output>(
  fixture: string | URL | Recording,
  member: (...args: never[]) => Output,
  options: Omit<RunOptions, 'replay' | 'resume'> = {},
): Promise<FixtureResult<Finished<Output>>> {
  const isFile = typeof fixture === 'string' || 'href' in Object(fixture);
  const recording = isFile ? readFixture(fixture as string | URL) : openRecording(fixture, 'The fixture');
  if (typeof member !== 'function') throw invalid('replayFixture()', 'the second argument', 'a function', member);
  // Copies, since the program may change what it is given.
  const { input, spread, goal, history } = JSON.parse(JSON.stringify({ ...recording, calls: [] })) as Recording;
  const args = (spread && Array.isArray(input) ? input : [input]) as never[];
  const tenant = recording.tenant ?? standInTenant();
  const result = await run(() => member(...args), { goal, history, tenant, ...options, replay: recording });
  return Object.assign(result, { recording });
}
