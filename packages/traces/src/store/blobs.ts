// What many spans and traces have in common: attachments, and the pieces of long texts. Each is one file, which is
// named by its digest. Spans and other blobs refer to it as `$blob:{digest}`, and it stays as long as one does.
import { mkdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { DRAFT, replaceFile } from './files.js';
import { createFolder, namesIn, onDisk, unlessMissing } from './layout.js';

export const BLOB_MARK = '$blob:';
export const DIGEST_LENGTH = 32;
/** Pruning spares a blob that was used this lately, since the span that refers to it may not be written yet. */
export const IN_USE_MS = 2000;
const DIGEST = /^[0-9a-f]{32}$/;

const blobFolder = (folder: string): string => join(folder, 'blobs');
export const blobFile = (folder: string, id: string): string => join(folder, 'blobs', id);

/** Gives the bytes of the disk that it took. */
export function keepBlob(folder: string, id: string, text: string): number {
  const file = blobFile(folder, id);
  const stats = statSync(file, { throwIfNoEntry: false });
  const size = Buffer.byteLength(text);
  // A power cut can leave a file empty.
  if (stats?.size === size) {
    const now = new Date();
    const isFresh = now.getTime() - stats.mtimeMs < IN_USE_MS / 4;
    if (isFresh || unlessMissing(() => utimesSync(file, now, now) ?? true)) return 0;
  }
  if (!unlessMissing(() => replaceFile(file, [text]) ?? true)) {
    createFolder(folder);
    mkdirSync(blobFolder(folder), { recursive: true, mode: 0o700 });
    replaceFile(file, [text]);
  }
  return onDisk(size);
}

export const readBlob = (folder: string, id: string): string | undefined =>
  DIGEST.test(id) ? unlessMissing(() => readFileSync(blobFile(folder, id), 'utf8')) : undefined;

/** With those that a process was killed in writing. */
export const storedBlobs = (folder: string): string[] =>
  namesIn(blobFolder(folder)).filter((name) => DIGEST.test(name.replace(DRAFT, '')));

export function* referencesIn(bytes: Buffer): Generator<string> {
  for (let at = bytes.indexOf(BLOB_MARK); at >= 0; at = bytes.indexOf(BLOB_MARK, at)) {
    at += BLOB_MARK.length;
    yield bytes.toString('latin1', at, at + DIGEST_LENGTH);
  }
}
