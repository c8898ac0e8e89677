// The store on disk: {dir}/traces-v1/{trace id}.jsonl, and an index of summaries beside them.
// The index is only a cache. An entry holds while its file has the size that it notes, so no writer needs a lock.
import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import type { TraceSummary } from '../read/model.js';

/** The version of the store's format. */
export const FOLDER = 'traces-v1';
const TRACE_FILE = /^[0-9a-f]{32}\.jsonl$/;

export interface IndexEntry extends TraceSummary {
  bytes: number;
}

export function storeDir(dir?: string): string {
  return resolve(dir || process.env.SPANCAST_DIR || '.spancast');
}

export const folderOf = (dir: string): string => join(dir, FOLDER);
export const traceFile = (folder: string, traceId: string): string => `${folder}${sep}${traceId}.jsonl`;
export const indexFile = (folder: string): string => `${folder}${sep}index`;
/** Its size counts what all processes have written since the store was last pruned. */
export const tallyFile = (folder: string): string => `${folder}${sep}tally`;

export const indexLine = (summary: TraceSummary, bytes: number): string => `${JSON.stringify({ ...summary, bytes })}\n`;

/** The id in a line of the index, without parsing it. */
export const indexedId = (line: string): string => line.slice('{"traceId":"'.length, '{"traceId":"'.length + 32);

export const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ENOENT';

export function storedIds(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })) return [];
  return readdirSync(folder).flatMap((name) => (TRACE_FILE.test(name) ? [name.slice(0, 32)] : []));
}

/** The .gitignore stands in our own folder, since `dir` may be one that holds the user's files. */
export function createFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const ignore = join(folder, '.gitignore');
  if (!existsSync(ignore)) writeFileSync(ignore, '*\n');
}

/** One write in append mode, so that the lines of several processes never mix. */
export function append(file: string, data: string | Buffer): void {
  appendFileSync(file, data, { mode: 0o600 });
}
