// Finds a tenant's run in a store. The first to use a run id has it as its key, and another tenant gets a key of its own.
import { expectKnown, expectText, invalid } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import { currentScope } from '../scope/scope.js';
import { RecordingError } from './errors.js';
import type { Recording } from './format.js';
import { assemble, type Line, parseLine } from './lines.js';
import type { RecordingStore } from './store.js';

export interface StoredRun {
  readonly key: string;
  readonly texts: readonly string[];
}

export function storeFailed(action: string, cause: unknown): RecordingError {
  const message = `The recordings store failed to ${action}, so the run cannot go on. Resume it once the store works.`;
  return new RecordingError('RECORDING_STORE_FAILED', message, { cause, detail: `Cause: ${messageOf(cause)}` });
}

export async function readRun(store: RecordingStore, key: string): Promise<StoredRun> {
  try {
    return { key, texts: await store.read(key) };
  } catch (error) {
    throw storeFailed('give a recording', error);
  }
}

/** The lines that may have a `field`. Most lines are long, and need not be parsed to tell that they have none. */
export const linesWith = ({ texts }: StoredRun, field: keyof Line): Line[] =>
  texts.flatMap((text) => (text.includes(`"${field}"`) && parseLine(text)) || []);

function isOf(run: StoredRun, tenant: string | undefined): boolean {
  const owner =
    linesWith(run, 'start').findLast(({ start }) => start)?.start ??
    linesWith(run, 'lease').find(({ lease }) => lease)?.lease;
  return !owner || owner.tenant === tenant;
}

/** Where the run of this id and tenant is kept, or is to be. */
export async function locate(store: RecordingStore, runId: string, tenant: string | undefined): Promise<StoredRun> {
  const first = await readRun(store, runId);
  const isOwn = isOf(first, tenant);
  if (isOwn && first.texts.length > 0) return first;
  const apart = await readRun(store, JSON.stringify([tenant ?? null, runId]));
  return isOwn && apart.texts.length === 0 ? first : apart;
}

export const recordingIn = ({ texts }: StoredRun, runId: string): Recording | undefined =>
  assemble(texts, `The recording of run ${JSON.stringify(runId)}`);

export interface StoredRunOptions {
  /** Whose run it is. Default: the tenant around the call. With none, it is whoever used the id first. */
  tenant?: string;
}

function find(owner: string, store: RecordingStore, runId: string, options: StoredRunOptions): Promise<StoredRun> {
  if (typeof store?.read !== 'function') throw invalid(owner, 'the first argument', 'a store', store);
  expectText(owner, 'the run id', runId ?? '');
  expectKnown(owner, options, ['tenant']);
  const { tenant = currentScope().tenant } = options;
  expectText(owner, 'tenant', tenant);
  return tenant === undefined ? readRun(store, runId) : locate(store, runId, tenant);
}

/** The recording of a run, or undefined if `store` has none. */
export async function readRecording(
  store: RecordingStore,
  runId: string,
  options: StoredRunOptions = {},
): Promise<Recording | undefined> {
  return recordingIn(await find('readRecording()', store, runId, options), runId);
}

/** Removes the recording of a run, and leaves that of another tenant's run with the same id. */
export async function deleteRecording(
  store: RecordingStore,
  runId: string,
  options: StoredRunOptions = {},
): Promise<void> {
  await store.delete((await find('deleteRecording()', store, runId, options)).key);
}
