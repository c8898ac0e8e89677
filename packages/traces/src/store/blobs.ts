// The files that recordings refer to, such as photos. Each is `{digest}.blob` beside the traces, however many have it.
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMissing } from './layout.js';

/** With those that a process was killed in writing. */
const BLOB_FILE = /^[0-9a-f]{32}\.blob(?:\.[0-9a-f-]{36})?$/;

const blobFile = (folder: string, id: string): string => join(folder, `${id}.blob`);

/** Gives the bytes that it wrote. One that is there already gets a new date, so that pruning goes by its last use. */
export function keepBlob(folder: string, id: string, json: string): number {
  const file = blobFile(folder, id);
  try {
    utimesSync(file, new Date(), new Date());
    return 0;
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  const draft = `${file}.${randomUUID()}`;
  writeFileSync(draft, json, { mode: 0o600 });
  renameSync(draft, file);
  return json.length;
}

export function readBlob(folder: string, id: string): string | undefined {
  try {
    return readFileSync(blobFile(folder, id), 'utf8');
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export function blobFiles(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })) return [];
  return readdirSync(folder).flatMap((name) => (BLOB_FILE.test(name) ? [join(folder, name)] : []));
}
