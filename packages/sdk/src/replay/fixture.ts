// A recording as a file, and the run that does it again.
import { readFileSync } from 'node:fs';
import { expectText } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import { config } from '../scope/config.js';
import { currentScope } from '../scope/scope.js';
import { jsonText } from '../values/file-text.js';
import { isTooDeep, MAX_JSON_DEPTH } from '../values/json.js';
import { damaged, RecordingError } from './errors.js';
import { FORMAT, type Recording } from './format.js';
import { openRecording } from './migrate.js';

/** The JSON in a file of recordings. Undefined for a file that is none. */
export function readJson(file: string | URL): unknown {
  let text: string;
  try {
    text = jsonText(readFileSync(file));
  } catch (cause) {
    const message = `Cannot read the fixture ${file} (${messageOf(cause)}). A path starts from the working directory.`;
    throw new RecordingError('RECORDING_NOT_FOUND', message, { cause });
  }
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch (cause) {
    if (!text.includes(FORMAT)) return undefined;
    const message = `${file} is damaged: it is not whole JSON (${messageOf(cause)}). Mend it, or write it again with "spancast fixture".`;
    throw new RecordingError('RECORDING_DAMAGED', message, { cause });
  }
  if (isTooDeep(json, MAX_JSON_DEPTH))
    throw damaged(String(file), `it is nested more than ${MAX_JSON_DEPTH} levels deep`);
  return json;
}

/** Reads a file that `spancast fixture` wrote, or any recording that was saved as JSON. */
export function readFixture(file: string | URL): Recording {
  if (typeof file !== 'object') expectText('readFixture()', 'the file', file ?? '');
  return openRecording(readJson(file), String(file));
}

export function openFixture(fixture: string | URL | Recording): Recording {
  const isFile = typeof fixture === 'string' || 'href' in Object(fixture);
  return isFile ? readFixture(fixture as string | URL) : openRecording(fixture, 'The fixture');
}

/** Stands in for the tenant that a fixture leaves out, where `requireTenant` would refuse its recorded calls. */
export const NO_TENANT = 'fixture';

/** The arguments of the recorded run's member, and the options of its `run`. */
export function requestOf(recording: Recording): { args: never[] } & Pick<Recording, 'goal' | 'history' | 'tenant'> {
  // Copies, since the program may change what it is given.
  const { input, spread, goal, history } = JSON.parse(JSON.stringify({ ...recording, calls: [] })) as Recording;
  const args = (spread && Array.isArray(input) ? input : [input]) as never[];
  const tenant = recording.tenant ?? currentScope().tenant ?? (config().requireTenant ? NO_TENANT : undefined);
  return { args, goal, history, tenant };
}
