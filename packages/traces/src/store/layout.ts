// The store on disk: {dir}/traces-v2/{trace id}.jsonl, with the long texts in blobs/ and an index beside them.
// Format 1 is the same with no blobs, in traces-v1. It is read and pruned, and a trace may have a file in both.
import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';

/** The versions of the store's format, the oldest first. */
export const FOLDERS = ['traces-v1', 'traces-v2'] as const;
const TRACE_FILE = /^[0-9a-f]{32}\.jsonl$/;
/** A file takes whole blocks of the disk. Counting them also bounds the number of files. */
export const BLOCK_BYTES = 4096;

export const onDisk = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/** The folder of a format stands for its store. */
export function storeDir(dir?: string): string {
  const path = resolve(dir || process.env.SPANCAST_DIR || '.spancast');
  return FOLDERS.some((name) => name === basename(path)) ? dirname(path) : path;
}

/** Where today's format is written. */
export const folderOf = (dir: string): string => join(dir, FOLDERS[1]);
export const foldersOf = (dir: string): string[] => FOLDERS.map((name) => join(dir, name));
export const traceFile = (folder: string, traceId: string): string => `${folder}${sep}${traceId}.jsonl`;
export const indexFile = (folder: string): string => `${folder}${sep}index`;
export const snapshotFile = (folder: string): string => `${folder}${sep}snapshot`;
export const sievesFile = (folder: string): string => `${folder}${sep}sieves`;
/** Its size counts what all processes have written since the store was last pruned. */
export const tallyFile = (folder: string): string => `${folder}${sep}tally`;
const ignoreFile = (folder: string): string => `${folder}${sep}.gitignore`;

export const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ENOENT';

/** Another process may prune a file at any time. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export const namesIn = (folder: string): string[] =>
  statSync(folder, { throwIfNoEntry: false }) ? readdirSync(folder) : [];

export const isTraceFile = (name: string): boolean => TRACE_FILE.test(name);

export const storedIds = (folder: string): string[] =>
  namesIn(folder)
    .filter(isTraceFile)
    .map((name) => name.slice(0, 32));

/** The .gitignore stands in our own folder, since `dir` may be one that holds the user's files. */
export function createFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!existsSync(ignoreFile(folder))) writeFileSync(ignoreFile(folder), '*\n');
}

/** One write in append mode, so that the lines of several processes never mix. `ax` refuses a file that exists. */
export function append(file: string, data: string | Buffer, flag: 'a' | 'ax' = 'a'): void {
  appendFileSync(file, data, { mode: 0o600, flag });
}

/** For a reader's caches. It makes no file in a folder that it was merely shown, only in a store that a writer made. */
export function cache(dir: string, write: () => void): void {
  try {
    if (!existsSync(ignoreFile(folderOf(dir)))) {
      if (!foldersOf(dir).some((folder) => existsSync(ignoreFile(folder)))) return;
      createFolder(folderOf(dir));
    }
    write();
  } catch {
    // A store that cannot be written to is read all the same, only more slowly.
  }
}
