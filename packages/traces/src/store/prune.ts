import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { setImmediate as yieldToApplication } from 'node:timers/promises';
import { ConfigError, expectNumber, expectText } from '../../../sdk/src/internal.js';
import { folderOf, indexedId, indexFile, isMissing, storeDir, storedIds, tallyFile, traceFile } from './layout.js';

export interface PruneOptions {
  /** The store. Default `SPANCAST_DIR`, else `.spancast`. */
  dir?: string;
  /** Removes the traces that were last written longer ago than this. */
  olderThanMs?: number;
  /** Removes the oldest traces until the store is no larger than this. */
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

/** A file takes whole blocks of the disk. Counting them also bounds the number of files. */
export const BLOCK_BYTES = 4096;
/** File operations between two turns of the event loop. The thread pool is left to the application. */
const SLICE = 200;

/** Work that pauses between slices. It can be run in the background, or to its end by a process that is exiting. */
export type Steps<Result> = Generator<void, Result>;

export async function inBackground<Result>(steps: Steps<Result>): Promise<Result> {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    await yieldToApplication();
  }
}

function* inSlices<Item>(items: readonly Item[], work: (item: Item) => void): Steps<void> {
  for (const [index, item] of items.entries()) {
    if (index % SLICE === 0) yield;
    work(item);
  }
}

function readIndex(folder: string): Map<string, string> {
  try {
    const lines = readFileSync(indexFile(folder), 'utf8').split('\n');
    return new Map(lines.map((line) => [indexedId(line), `${line}\n`]));
  } catch (error) {
    if (isMissing(error)) return new Map();
    throw error;
  }
}

/** Removes whole traces, the oldest first. It touches no file but the store's own. */
export const pruneStore = (options: PruneOptions): Promise<Pruned> => inBackground(pruneSteps(options));

export function* pruneSteps(options: PruneOptions): Steps<Pruned> {
  const { dir, olderThanMs, maxBytes, all = false, dryRun = false } = options;
  expectText('pruneStore()', 'dir', dir);
  expectNumber('pruneStore()', 'olderThanMs', olderThanMs, { min: 0 });
  expectNumber('pruneStore()', 'maxBytes', maxBytes, { min: 0 });
  if (olderThanMs === undefined && maxBytes === undefined && all !== true) {
    throw new ConfigError('INVALID_OPTION', 'pruneStore(): say what to remove, with olderThanMs, maxBytes or all.');
  }
  const folder = folderOf(storeDir(dir));
  const index = readIndex(folder);
  const files: { traceId: string; bytes: number; writtenMs: number }[] = [];
  yield* inSlices(storedIds(folder), (traceId) => {
    const stats = statSync(traceFile(folder, traceId), { throwIfNoEntry: false });
    if (!stats) return;
    const bytes = Math.ceil(stats.size / BLOCK_BYTES) * BLOCK_BYTES + (index.get(traceId)?.length ?? 0);
    files.push({ traceId, bytes, writtenMs: stats.mtimeMs });
  });
  files.sort((a, b) => a.writtenMs - b.writtenMs);

  const totalBytes = files.reduce((sum, file) => sum + file.bytes, 0);
  const cutoffMs = Date.now() - (olderThanMs ?? Number.POSITIVE_INFINITY);
  let keptBytes = totalBytes;
  let removed = 0;
  for (const file of files) {
    if (all !== true && file.writtenMs > cutoffMs && keptBytes <= (maxBytes ?? keptBytes)) break;
    keptBytes -= file.bytes;
    removed++;
  }
  const kept = files.length - removed;
  if (!dryRun && removed > 0) {
    yield* inSlices(files.slice(0, removed), ({ traceId }) => rmSync(traceFile(folder, traceId), { force: true }));
    // Read again, for the entries that were added meanwhile.
    const entries = readIndex(folder);
    const lines = storedIds(folder).map((traceId) => entries.get(traceId) ?? '');
    if (lines.length > 0) writeFileSync(indexFile(folder), lines.join(''), { mode: 0o600 });
    else for (const file of [indexFile(folder), tallyFile(folder)]) rmSync(file, { force: true });
  }
  return { removed, kept, freedBytes: totalBytes - keptBytes, keptBytes };
}
