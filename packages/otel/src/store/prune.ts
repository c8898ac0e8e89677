import { rmSync, statSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { setImmediate as yieldToApplication } from 'node:timers/promises';
import { ConfigError } from '../../../sdk/src/core/errors.js';
import { expectNumber, expectText } from '../../../sdk/src/core/expect.js';
import { folderOf, indexedId, indexFile, isMissing, storeDir, storedIds, traceFile } from './layout.js';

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

async function inSlices<Item>(items: readonly Item[], work: (item: Item) => void): Promise<void> {
  for (const [index, item] of items.entries()) {
    if (index % SLICE === SLICE - 1) await yieldToApplication();
    work(item);
  }
}

async function readIndex(folder: string): Promise<Map<string, string>> {
  const text = await readFile(indexFile(folder), 'utf8').catch((error) =>
    isMissing(error) ? '' : Promise.reject(error),
  );
  return new Map(text.split('\n').map((line) => [indexedId(line), `${line}\n`]));
}

/** Removes whole traces, the oldest first. It touches no file but the store's own. */
export async function pruneStore(options: PruneOptions): Promise<Pruned> {
  const { dir, olderThanMs, maxBytes, all = false, dryRun = false } = options;
  expectText('pruneStore()', 'dir', dir);
  expectNumber('pruneStore()', 'olderThanMs', olderThanMs, { min: 0 });
  expectNumber('pruneStore()', 'maxBytes', maxBytes, { min: 0 });
  if (olderThanMs === undefined && maxBytes === undefined && all !== true) {
    throw new ConfigError('INVALID_OPTION', 'pruneStore(): say what to remove, with olderThanMs, maxBytes or all.');
  }
  const folder = folderOf(storeDir(dir));
  const index = await readIndex(folder);
  const files: { traceId: string; bytes: number; writtenMs: number }[] = [];
  await inSlices(storedIds(folder), (traceId) => {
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
    await inSlices(files.slice(0, removed), ({ traceId }) => rmSync(traceFile(folder, traceId), { force: true }));
    // Read again, for the entries that were added meanwhile.
    const entries = await readIndex(folder);
    const lines = storedIds(folder).map((traceId) => entries.get(traceId) ?? '');
    if (lines.length === 0) await rm(indexFile(folder), { force: true });
    else await writeFile(indexFile(folder), lines.join(''), { mode: 0o600 });
  }
  return { removed, kept, freedBytes: totalBytes - keptBytes, keptBytes };
}
