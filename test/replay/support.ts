import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import {
  instrument,
  memoryRecordings,
  type Recording,
  type RecordingStore,
  type RunOptions,
  readRecording,
  run,
} from 'spancast';
import { scriptedModel } from 'spancast/testing';
import { until, watch } from '../support/limits.js';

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

/** `team`, after an instrumented client has offered a model these tools, as an application's own loop does. */
export function offering<T>(names: readonly string[], team: () => T): () => Promise<Awaited<T>> {
  const client = instrument(scriptedModel(() => 'Fine.').settings.client);
  const tools = names.map((name) => ({ type: 'function', function: { name } }));
  return async () => {
    await client.chat.completions.create({ model: 'scripted', messages: [{ role: 'user', content: 'Hi' }], tools });
    return team();
  };
}

/** The error that `work` rejects with. */
export const errorOf = <E = Error & { code?: string }>(work: Promise<unknown>): Promise<E> =>
  work.then(
    () => assert.fail('it did not fail'),
    (error) => error,
  );

/** Runs `work` on a clock that stands until `isStuck`, so that its timeout falls there however slow the machine is. */
export async function timingOut<T>(t: TestContext, isStuck: () => unknown, work: () => Promise<T>): Promise<T> {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'], now: Date.now() });
  const result = work();
  const state = watch(result);
  await until(isStuck);
  await until(() => state.settled || t.mock.timers.tick(10));
  t.mock.timers.reset();
  return result;
}

/** A line of a store as it would be a minute later, when the lease in it has ended. */
export const aged = (line: string): string =>
  line.replace(/(?<="lease":\{[^}]*"at":)\d+/, (at) => `${Number(at) - 60_000}`);

/** A store, and in `left` what it would hold a minute after its process had died at the first `crash()`. */
export function crashing(): { recordings: RecordingStore; left: RecordingStore; crash(): undefined } {
  const [store, left] = [memoryRecordings(), memoryRecordings()];
  let isAlive = true;
  const append: RecordingStore['append'] = (runId, line) => {
    if (isAlive) left.append(runId, aged(line));
    return store.append(runId, line);
  };
  const crash = (): undefined => {
    isAlive = false;
  };
  return { recordings: { ...store, append }, left, crash };
}
