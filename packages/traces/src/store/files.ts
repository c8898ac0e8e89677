import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { unlessMissing } from './layout.js';

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/** What ends the name of a file that is being written, or whose writer was killed. */
export const DRAFT = /\.[0-9a-f-]{36}$/;

/** Readers see the old file or the new one, never a part. */
export function replaceFile(file: string, parts: Iterable<string | Uint8Array>): void {
  const draft = `${file}.${randomUUID()}`;
  const descriptor = openSync(draft, 'w', 0o600);
  try {
    try {
      for (const part of parts) writeFileSync(descriptor, part);
    } finally {
      closeSync(descriptor);
    }
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

let spare: Buffer | undefined;

/** Runs of whole lines from the byte `from` on, in a buffer that is used again. A file that is missing has none. */
export function* chunksOf(file: string, from = 0): Generator<Buffer> {
  const descriptor = unlessMissing(() => openSync(file, 'r'));
  if (descriptor === undefined) return;
  // A search reads 100,000 small files, and a buffer for each would take longer than that.
  const first = spare ?? Buffer.allocUnsafe(CHUNK_BYTES);
  spare = undefined;
  try {
    for (let [buffer, filled, position] = [first, 0, from]; ; ) {
      if (filled === buffer.length) buffer = Buffer.concat([buffer], buffer.length * 2);
      const read = readSync(descriptor, buffer, filled, buffer.length - filled, position);
      filled += read;
      position += read;
      const isLast = filled < buffer.length;
      const end = isLast ? filled : buffer.lastIndexOf(NEWLINE) + 1;
      if (end > 0) yield buffer.subarray(0, end);
      if (isLast) return;
      filled = buffer.copy(buffer, 0, end, filled);
    }
  } finally {
    spare = first;
    closeSync(descriptor);
  }
}
