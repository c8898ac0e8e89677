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
  /** Its tenant, as JSON. Undefined while the key is free. */
  readonly owner: string | undefined;
  readonly texts: readonly string[];
  /** The first line under the key, whoever wrote it. */
  readonly first: string | undefined;
}

export function storeFailed(action: string, cause: unknown): RecordingError {
  const message = `The recordings store failed to ${action}, so the run cannot go on. Resume it once the store works.`;
  return new RecordingError('RECORDING_STORE_FAILED', message, { cause, detail: `Cause: ${messageOf(cause)}` });
}

/** The lines that may have a `field`. Most lines are long, and need not be parsed to tell that they have none. */
export const linesWith = ({ texts }: Pick<StoredRun, 'texts'>, field: keyof Line): Line[] =>
  texts.flatMap((text) => (text.includes(`"${field}"`) && parseLine(text)) || []);

/** A line that says whose it is. That comes first, so that it is read without parsing the rest. */
export const signed = (line: Line, tenant: string | undefined): Line => ({ of: tenant ?? null, ...line });

const signatureOf = (text: string): string | undefined => /^\{"of":(null|"(?:[^"\\]|\\.)*")/.exec(text)?.[1];
const signatureFor = (tenant: string | undefined): string => JSON.stringify(tenant ?? null);

/** The first to write under a key has it. Lines with no signature are older, and there the last start had it. */
function ownerOf(texts: readonly string[]): string | undefined {
  const unsigned = { texts: texts.filter((text) => !signatureOf(text)) };
  const named =
    linesWith(unsigned, 'start').findLast(({ start }) => start)?.start ??
    linesWith(unsigned, 'lease').find(({ lease }) => lease)?.lease;
  return named ? signatureFor(named.tenant) : texts.map(signatureOf).find(Boolean);
}

/** Leaves out the lines of other tenants: of one that came second, or whose work went on after its run was deleted. */
export async function readRun(store: RecordingStore, key: string): Promise<StoredRun> {
  try {
    const texts = await store.read(key);
    const owner = ownerOf(texts);
    return { key, owner, first: texts[0], texts: texts.filter((text) => (signatureOf(text) ?? owner) === owner) };
  } catch (error) {
    throw storeFailed('give a recording', error);
  }
}

export const isOf = ({ owner }: StoredRun, tenant: string | undefined): boolean =>
  owner === undefined || owner === signatureFor(tenant);

const hasBegun = ({ texts }: StoredRun): boolean =>
  texts.some((text) => text.includes('"start"') && parseLine(text)?.start);

const keyApart = (runId: string, tenant: string | undefined): string => JSON.stringify([tenant ?? null, runId]);

export interface Location extends StoredRun {
  /** The first key, where the tenant has that too: it came free while an attempt was on its way to the second. */
  readonly spare?: StoredRun;
}

/** Where the run of this id and tenant is kept, or is to be. */
export async function locate(store: RecordingStore, runId: string, tenant: string | undefined): Promise<Location> {
  const first = await readRun(store, runId);
  const isOwn = isOf(first, tenant);
  if (isOwn && hasBegun(first)) return first;
  const apart = await readRun(store, keyApart(runId, tenant));
  if (!isOwn) return apart;
  return apart.texts.length === 0 ? first : { ...apart, spare: first };
}

export const recordingIn = ({ texts }: StoredRun, runId: string): Recording | undefined =>
  assemble(texts, `The recording of run ${JSON.stringify(runId)}`);

/** Whether an attempt has died that stored the last reply of a model, or that came after that one. */
export function wasCutOff({ texts }: StoredRun): boolean {
  let hasEnded = false;
  let isPastReply = false;
  for (const text of texts.toReversed()) {
    const { start, resumed, end, call } = parseLine(text) ?? {};
    hasEnded ||= end !== undefined;
    isPastReply ||= call?.kind === 'model' && call.result !== undefined;
    if (!start) continue;
    if (!hasEnded || isPastReply || !resumed) return !hasEnded;
    hasEnded = false;
  }
  return false;
}

export interface StoredRunOptions {
  /** Whose run it is. Default: the tenant around the call. With none, it is whoever used the id first. */
  tenant?: string;
}

function find(owner: string, store: RecordingStore, runId: string, options: StoredRunOptions): Promise<Location> {
  if (typeof store?.read !== 'function') throw invalid(owner, 'the first argument', 'a store', store);
  expectText(owner, 'the run id', runId ?? '');
  expectKnown(owner, options, ['tenant']);
  const { tenant = currentScope().tenant } = options;
  expectText(owner, 'tenant', tenant);
  return tenant === undefined ? readRun(store, runId) : locate(store, runId, tenant);
}

/**
 * The recording of a run, or undefined if `store` has none. It has the run's input as any guard left it.
 */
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
  const run = await find('deleteRecording()', store, runId, options);
  // A key that was free, or that another call has freed, may be another tenant's by now.
  for (const one of [run.spare, run]) if (one?.texts.length) await store.delete(one.key, one.first);
}
