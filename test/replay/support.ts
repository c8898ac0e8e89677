import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { memoryRecordings, type Recording, type RunOptions, readRecording, run } from 'spancast';

const root = mkdtempSync(join(tmpdir(), 'spancast-replay-'));
process.once('exit', () => rmSync(root, { recursive: true, force: true }));

export const tempDir = (): string => mkdtempSync(join(root, 'test-'));

export interface Recorded<T> {
  readonly output?: T;
  readonly error?: Error;
  readonly recording: Recording;
}

/** Runs `fn`, and gives its recording with its output or its error. */
export async function record<T>(fn: () => T, options: RunOptions = {}): Promise<Recorded<Awaited<T>>> {
  const recordings = memoryRecordings();
  const ending = await run(fn, { recordings, runId: 'recorded', ...options }).then(
    ({ output }) => ({ output }),
    (error) => ({ error }),
  );
  const recording = await readRecording(recordings, 'recorded');
  assert.ok(recording, `nothing was recorded: ${'error' in ending ? ending.error.stack : ''}`);
  return { ...ending, recording };
}

/** The error that `work` rejects with. */
export const errorOf = <E = Error & { code?: string }>(work: Promise<unknown>): Promise<E> =>
  work.then(
    () => assert.fail('it did not fail'),
    (error) => error,
  );
