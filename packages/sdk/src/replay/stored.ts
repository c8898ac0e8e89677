// Finds a party's run in a store. The first to use a run id has it as its key, and another tenant or conversation gets a
// key of its own.
import { expectKnown, expectText, invalid } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import type { Party } from '../scope/inheritance.js';
import { currentScope } from '../scope/scope.js';
import { parseJson } from '../values/json.js';
import { RecordingError } from './errors.js';
import type { Recording } from './format.js';
import { assemble, type Line, parseLine } from './lines.js';
import type { RecordingStore } from './store.js';

export interface StoredRun {
  readonly key: string;
  /** Undefined while the key is free. */
  readonly owner: Party | undefined;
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
export const signed = (line: Line, { tenant, conversationId }: Party): Line => ({
  of: tenant ?? null,
  in: conversationId,
  ...line,
});

const signatureOf = (text: string): string | undefined =>
  /^\{"of":(?:null|"(?:[^"\\]|\\.)*")(?:,"in":"(?:[^"\\]|\\.)*")?/.exec(text)?.[0].concat('}');
const signatureFor = (party: Party): string => JSON.stringify(signed({}, party));

/** The first to write under a key has it. Lines with no signature are older, and there the last start had it. */
function ownerOf(texts: readonly string[]): Party | undefined {
  const unsigned = { texts: texts.filter((text) => !signatureOf(text)) };
  const named: Party | undefined =
    linesWith(unsigned, 'start').findLast(({ start }) => start)?.start ??
    linesWith(unsigned, 'lease').find(({ lease }) => lease)?.lease;
  if (named) return { tenant: named.tenant, conversationId: named.conversationId };
  const line = parseJson(texts.map(signatureOf).find(Boolean) ?? '') as Line | undefined;
  return line && { tenant: line.of ?? undefined, conversationId: line.in };
}

/** Leaves out the lines of other parties: of one that came second, or whose work went on after its run was deleted. */
export async function readRun(store: RecordingStore, key: string): Promise<StoredRun> {
  try {
    const texts = await store.read(key);
    const owner = ownerOf(texts);
    const own = owner && signatureFor(owner);
    return { key, owner, first: texts[0], texts: texts.filter((text) => (signatureOf(text) ?? own) === own) };
  } catch (error) {
    throw storeFailed('give a recording', error);
  }
}

export const isOf = ({ owner }: StoredRun, party: Party): boolean =>
  owner === undefined || signatureFor(owner) === signatureFor(party);

const hasBegun = ({ texts }: StoredRun): boolean =>
  texts.some((text) => text.includes('"start"') && parseLine(text)?.start);

/** Version 1 noted no conversation, so its run may be of any. */
function isOfVersion1(run: StoredRun): boolean {
  const line = linesWith(run, 'start').findLast(({ start }) => start);
  return (line?.start?.origin ?? line?.version) === 1;
}

/** Whether both name a conversation, and not the same. Who names none, as the staff do, acts for the whole tenant. */
export const areApart = ({ conversationId: one }: Party, { conversationId: other }: Party): boolean =>
  one !== undefined && other !== undefined && one !== other;

/**
 * What a caller is after. `fresh` starts a run, and replaces only its own. `known` means a run that is there, and takes
 * any that is not apart from it. `own` goes on or starts, and takes none that began in another conversation, or in none.
 */
export type Wanted = 'fresh' | 'own' | 'known';

export interface Location extends StoredRun {
  /** Earlier keys that the party has too: they came free while an attempt was on its way to this one. */
  readonly spares?: readonly StoredRun[];
  /** The runs that others have under this id. */
  readonly others?: readonly StoredRun[];
}

/** Where the run of this id and party is kept, or is to be. */
export async function locate(store: RecordingStore, runId: string, party: Party, wanted: Wanted): Promise<Location> {
  const isOwn = (run: StoredRun): boolean => isOf(run, party);
  const first = await readRun(store, runId);
  if (isOwn(first) && hasBegun(first)) return first;
  const { tenant = null, conversationId = null } = party;
  const read = (...key: unknown[]): Promise<StoredRun> => readRun(store, JSON.stringify(key));
  const [ofTenant, last] = await Promise.all([read(tenant, runId), read(tenant, runId, conversationId)]);
  const all = [first, ofTenant, last];
  const begun = all.filter(hasBegun);
  const serves = (run: StoredRun): boolean => {
    const { owner = {} } = run;
    if (wanted === 'fresh' || owner.tenant !== party.tenant || areApart(owner, party)) return false;
    return wanted === 'known' || isOfVersion1(run);
  };
  const found = begun.find(isOwn) ?? begun.find(serves);
  const free = all.filter(isOwn);
  const run = found ?? free.findLast(({ texts }) => texts.length > 0) ?? free[0] ?? last;
  const spares = isOwn(run) ? all.slice(0, all.indexOf(run)).filter(isOwn) : [];
  return { ...run, spares, others: begun.filter((one) => !isOwn(one)) };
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
  /**
   * Default: the conversation around the call. Another one's run is not found. With none, it is the tenant's run that
   * has none, or else the first to have used the id.
   */
  conversationId?: string;
}

async function find(owner: string, store: RecordingStore, runId: string, options: StoredRunOptions): Promise<Location> {
  if (typeof store?.read !== 'function') throw invalid(owner, 'the first argument', 'a store', store);
  expectText(owner, 'the run id', runId ?? '');
  expectKnown(owner, options, ['tenant', 'conversationId']);
  const scope = currentScope();
  const { tenant = scope.tenant, conversationId = scope.conversationId } = options;
  expectText(owner, 'tenant', tenant);
  expectText(owner, 'conversationId', conversationId);
  const first = tenant === undefined ? await readRun(store, runId) : undefined;
  if (first?.owner && conversationId === undefined) return first;
  return locate(store, runId, { tenant: tenant ?? first?.owner?.tenant, conversationId }, 'known');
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

/** Removes the recording of a run, and leaves that of another tenant's or conversation's run with the same id. */
export async function deleteRecording(
  store: RecordingStore,
  runId: string,
  options: StoredRunOptions = {},
): Promise<void> {
  const run = await find('deleteRecording()', store, runId, options);
  // A key that was free, or that another call has freed, may be another tenant's by now.
  for (const one of [...(run.spares ?? []), run]) if (one?.texts.length) await store.delete(one.key, one.first);
}
