// The reports in the store. They hold prompts, so they are as private as the store, and do not pile up.
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

const folderOf = (store: string): string => join(store, 'spancast-report');

export const reportFile = (store: string, traceId: string): string =>
  join(folderOf(store), `${encodeURIComponent(traceId)}.html`);

/** Removes all but the `kept` that were written last. */
export function removeReports(store: string, kept = 0): void {
  const folder = folderOf(store);
  const reports = (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => /^(?:[0-9a-f]+|index)\.html$/.test(name))
    .map((name) => join(folder, name))
    .map((file) => ({ file, writtenMs: statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.writtenMs - a.writtenMs);
  for (const { file } of reports.slice(kept)) rmSync(file, { force: true });
}
