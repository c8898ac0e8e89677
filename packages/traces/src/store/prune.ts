import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToApplication } from 'node:timers/promises';
import { ATTR, ConfigError, expectNumber, expectText } from '../../../sdk/src/internal.js';
import { sum } from '../analysis/lists.js';
import { blobFile, IN_USE_MS, referencesIn, storedBlobs } from './blobs.js';
import { chunksOf, DRAFT, replaceFile } from './files.js';
import { idIn, isChange, linesOf } from './journal.js';
import {
  folderOf,
  foldersOf,
  indexFile,
  namesIn,
  onDisk,
  sievesFile,
  snapshotFile,
  storeDir,
  storedIds,
  tallyFile,
  traceFile,
} from './layout.js';

export interface PruneOptions {
  /** The store. Default `SPANCAST_DIR`, else `.spancast`. */
  dir?: string;
  /** Removes the traces that were last written longer ago than this, scored or not. */
  olderThanMs?: number;
  /** Removes the oldest traces until the store is no larger than this. Those with a score go last. */
  maxBytes?: number;
  all?: boolean;
  /** Counts, and removes nothing. */
  dryRun?: boolean;
}

export interface Pruned {
  removed: number;
  kept: number;
  freedBytes: number;
  keptBytes: number;
}

/** File operations between two turns of the event loop. The thread pool is left to the application. */
const SLICE = 200;
/** The latest traces may fill this much of the limit before any scored one, or they could never get a score. */
const LATEST_SHARE = 0.1;
const SCORE_SPAN = `{"key":"${ATTR.kind}","value":{"stringValue":"score"}}`;

/** Work that pauses between slices. It can be run in the background, or to its end by a process that is exiting. */
export type Steps<Result> = Generator<void, Result>;

export async function inBackground<Result>(steps: Steps<Result>): Promise<Result> {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    await yieldToApplication();
  }
}

function* inSlices<Item>(items: Iterable<Item>, work: (item: Item) => void): Steps<void> {
  let count = 0;
  for (const item of items) {
    if (count++ % SLICE === 0) yield;
    work(item);
  }
}

interface Contents {
  readonly size: number;
  readonly scored: boolean;
  readonly blobs: readonly string[];
}

/** What each file was found to hold. A process that prunes again and again reads only those that are new. */
export type Seen = Map<string, Contents>;

/** A trace or a blob. */
interface Stored extends Contents {
  readonly id: string;
  readonly files: readonly string[];
  /** On the disk, with its lines in the caches. */
  bytes: number;
  readonly writtenMs: number;
}

function look(id: string, file: string, seen: Seen, more: Stored | undefined): Stored | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return more;
  let contents = seen.get(id);
  if (contents?.size !== stats.size || more) {
    const blobs = new Set<string>();
    let scored = false;
    for (const chunk of chunksOf(file)) {
      scored ||= chunk.includes(SCORE_SPAN);
      for (const blob of referencesIn(chunk)) blobs.add(blob);
    }
    contents = { size: stats.size, scored, blobs: [...blobs] };
    if (!more) seen.set(id, contents);
  }
  const [files, bytes] = [[...(more?.files ?? []), file], (more?.bytes ?? 0) + onDisk(stats.size)];
  return { ...contents, id, files, bytes, writtenMs: stats.mtimeMs };
}

/** What keeping `trace` adds to `kept`. */
function neededFor(trace: Stored, blobs: ReadonlyMap<string, Stored>, kept: ReadonlySet<Stored>): Stored[] {
  const needed = new Set(kept.has(trace) ? [] : [trace]);
  for (const { blobs: ids } of needed) {
    for (const blob of ids.map((id) => blobs.get(id))) if (blob && !kept.has(blob)) needed.add(blob);
  }
  return [...needed];
}

/** The traces and the blobs that stay. A blob counts toward the limit with the first trace that needs it. */
function choose(latestFirst: readonly Stored[], blobs: ReadonlyMap<string, Stored>, maxBytes: number): Set<Stored> {
  const kept = new Set<Stored>();
  let keptBytes = 0;
  const keepUpTo = (limit: number, traces: readonly Stored[]): boolean =>
    traces.every((trace) => {
      const needed = neededFor(trace, blobs, kept);
      const bytes = sum(needed, (stored) => stored.bytes);
      if (keptBytes + bytes > limit) return false;
      keptBytes += bytes;
      for (const stored of needed) kept.add(stored);
      return true;
    });
  keepUpTo(maxBytes * LATEST_SHARE, latestFirst);
  const scored = latestFirst.filter((trace) => trace.scored);
  if (keepUpTo(maxBytes, scored)) keepUpTo(maxBytes, latestFirst);
  return kept;
}

/** Leaves the last line of each trace or blob that stays. Readers see that the index is new, and check every trace. */
function rewriteCaches(dir: string): void {
  const [old, folder] = foldersOf(dir) as [string, string];
  const stay = new Set([old, folder].flatMap(storedIds).concat(storedBlobs(folder)));
  const caches = [indexFile(folder), sievesFile(folder)];
  const drafts = namesIn(folder)
    .map((name) => join(folder, name))
    .filter((file) => DRAFT.test(file) && [...caches, snapshotFile(folder)].includes(file.replace(DRAFT, '')));
  const unused = stay.size === 0 ? [...caches, tallyFile(folder)] : [];
  for (const file of [indexFile(old), tallyFile(old), snapshotFile(folder), ...drafts, ...unused])
    rmSync(file, { force: true });
  for (const file of caches.filter((cache) => existsSync(cache))) {
    const lines = new Map<string, Buffer>();
    for (const line of linesOf(file))
      if (!isChange(line) && stay.has(idIn(line))) lines.set(idIn(line), Buffer.from(line));
    replaceFile(file, [Buffer.concat([...lines.values()])]);
  }
}

/** Removes whole traces, and the blobs that no other needs. It touches no file but the store's own. */
export const pruneStore = (options: PruneOptions): Promise<Pruned> => inBackground(pruneSteps(options));

export function* pruneSteps(options: PruneOptions, seen: Seen = new Map()): Steps<Pruned> {
  const { olderThanMs, maxBytes, all = false, dryRun = false } = options;
  expectText('pruneStore()', 'dir', options.dir);
  expectNumber('pruneStore()', 'olderThanMs', olderThanMs, { min: 0 });
  expectNumber('pruneStore()', 'maxBytes', maxBytes, { min: 0 });
  if (olderThanMs === undefined && maxBytes === undefined && all !== true) {
    throw new ConfigError('INVALID_OPTION', 'pruneStore(): say what to remove, with olderThanMs, maxBytes or all.');
  }
  const dir = storeDir(options.dir);
  const folder = folderOf(dir);
  const startMs = Date.now();
  const [traces, blobs] = [new Map<string, Stored>(), new Map<string, Stored>()];
  const add = (found: Map<string, Stored>, id: string, file: string): void => {
    const stored = look(id, file, seen, found.get(id));
    if (stored) found.set(id, stored);
  };
  for (const one of foldersOf(dir)) yield* inSlices(storedIds(one), (id) => add(traces, id, traceFile(one, id)));
  yield* inSlices(storedBlobs(folder), (id) => add(blobs, id, blobFile(folder, id)));
  for (const cache of [indexFile(folder), sievesFile(folder)]) {
    yield* inSlices(linesOf(cache), (line) => {
      const stored = traces.get(idIn(line)) ?? blobs.get(idIn(line));
      if (stored) stored.bytes += line.length;
    });
  }

  const cutoffMs = startMs - (olderThanMs ?? Number.POSITIVE_INFINITY);
  const young = [...traces.values()].filter(({ writtenMs }) => all !== true && writtenMs > cutoffMs);
  young.sort((a, b) => b.writtenMs - a.writtenMs);
  const kept = choose(young, blobs, maxBytes ?? Number.POSITIVE_INFINITY);
  const keptBytes = sum([...traces.values(), ...blobs.values()], ({ bytes }) => bytes);
  const pruned = { removed: 0, kept: traces.size, freedBytes: 0, keptBytes };
  const lost = (found: Map<string, Stored>): Stored[] => [...found.values()].filter((one) => !kept.has(one));
  const writtenMs = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  function remove({ id, files, bytes }: Stored): void {
    for (const file of dryRun ? [] : files) rmSync(file, { force: true });
    seen.delete(id);
    pruned.freedBytes += bytes;
    pruned.keptBytes -= bytes;
  }
  yield* inSlices(lost(traces), (trace) => {
    // It may have got a score meanwhile.
    if (all !== true && writtenMs(traceFile(folder, trace.id)) > trace.writtenMs) {
      for (const stored of neededFor(trace, blobs, kept)) kept.add(stored);
      return;
    }
    remove(trace);
    pruned.removed++;
    pruned.kept--;
  });
  yield* inSlices(lost(blobs), (blob) => {
    if (all === true || writtenMs(blobFile(folder, blob.id)) < startMs - IN_USE_MS) remove(blob);
  });
  // Another process may have pruned them.
  for (const id of seen.keys()) if (!traces.has(id) && !blobs.has(id)) seen.delete(id);
  if (!dryRun && pruned.removed > 0) rewriteCaches(dir);
  return pruned;
}
