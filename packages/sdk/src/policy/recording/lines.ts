// A recording in a store: one line of JSON for each start of the run, for each call, and for each end.

import { expectText, invalid } from '../../core/expect.js';
import type { RecordingStore } from '../../core/recording.js';
import { messageOf } from '../../core/text.js';
import { damaged, RecordingError } from './errors.js';
import {
  checkRecording,
  checkVersion,
  FORMAT,
  isRecord,
  latestCalls,
  type RecordedCall,
  type Recording,
  type RunEnd,
  type RunStart,
  VERSION,
} from './format.js';

export interface Line {
  readonly format?: string;
  readonly version?: number;
  readonly start?: RunStart;
  /** Whether the calls before this start still stand. */
  readonly resumed?: boolean;
  readonly call?: RecordedCall;
  readonly end?: RunEnd;
}

export const startLine = (start: RunStart, resumed: boolean): Line => ({
  format: FORMAT,
  version: VERSION,
  start,
  resumed,
});

function parse(text: string): Line | undefined {
  try {
    const line: unknown = JSON.parse(text);
    return isRecord(line) ? line : undefined;
  } catch {
    return undefined;
  }
}

export function storeFailed(action: string, cause: unknown): RecordingError {
  const message = `The recordings store failed to ${action}, so the run cannot go on. Resume it once the store works.`;
  return new RecordingError('RECORDING_STORE_FAILED', message, { cause, detail: `Cause: ${messageOf(cause)}` });
}

function assemble(texts: readonly string[], what: string): Recording | undefined {
  const lines = texts.map(parse);
  let start: RunStart | undefined;
  let end: RunEnd | undefined;
  let calls: RecordedCall[] = [];
  for (const [index, line] of lines.entries()) {
    if (!line) {
      // A crash can tear the last line that a process writes, and then the run did not go on from that call.
      const next = lines[index + 1];
      if (texts[index]?.startsWith('{') && (!next || next.start)) continue;
      throw damaged(what, `entry ${index + 1} cannot be read`);
    }
    if (line.format === FORMAT) {
      checkVersion(line.version, what);
      if (!line.resumed) calls = [];
      [start, end] = [line.start, undefined];
    } else if (!line.call && !line.end) checkRecording(line, what);
    else if (!start) {
      const message = `${what} is cut short: its beginning has expired or was deleted. Start the run afresh.`;
      throw new RecordingError('RECORDING_INCOMPLETE', message);
    } else if (line.call) calls.push(line.call);
    else end = line.end;
  }
  return (
    start && checkRecording({ format: FORMAT, version: VERSION, ...start, ...end, calls: latestCalls(calls) }, what)
  );
}

/** The recording of a run, or undefined if `store` has none. */
export async function readRecording(store: RecordingStore, runId: string): Promise<Recording | undefined> {
  if (typeof store?.read !== 'function') throw invalid('readRecording()', 'the first argument', 'a store', store);
  expectText('readRecording()', 'the run id', runId ?? '');
  let texts: readonly string[];
  try {
    texts = await store.read(runId);
  } catch (error) {
    throw storeFailed('give a recording', error);
  }
  return assemble(texts, `The recording of run ${JSON.stringify(runId)}`);
}
