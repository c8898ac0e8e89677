// A file of any size as plain bytes, which can be read at any place and as often as needed.
import { randomUUID } from 'node:crypto';
import { closeSync, createReadStream, openSync, readSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip, constants as zlib } from 'node:zlib';
import { encodingOf, messageOf, SpancastError } from '../../../sdk/src/internal.js';
import { MAX_INPUT_BYTES, tooLarge } from './parse.js';

/** More than this is unpacked into a file that has no name. */
const IN_MEMORY_BYTES = 16_000_000;
const CHUNK_BYTES = 1024 * 1024;

export interface Bytes {
  readonly size: number;
  read(start: number, end: number): Buffer;
}

function readAt(descriptor: number, start: number, end: number): Buffer {
  const buffer = Buffer.allocUnsafe(end - start);
  return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, start));
}

export function readRange(file: string, start: number, end: number): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    return readAt(descriptor, start, end);
  } finally {
    closeSync(descriptor);
  }
}

export const bytesOf = (file: string, size = statSync(file).size): Bytes => ({
  size,
  read: (start, end) => readRange(file, start, Math.min(end, size)),
});

const scratchFiles = new FinalizationRegistry(closeSync);

function scratchFile(): number {
  const file = join(tmpdir(), `spancast-${randomUUID()}`);
  const descriptor = openSync(file, 'wx+', 0o600);
  rmSync(file);
  return descriptor;
}

const isGzip = (head: Buffer): boolean => head[0] === 0x1f && head[1] === 0x8b;

/** Puts `change` before a stream whose first bytes call for it. */
async function* where(
  chunks: AsyncIterable<Buffer>,
  change: (head: Buffer, chunks: AsyncIterable<Buffer>) => AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  const rest = chunks[Symbol.asyncIterator]();
  const { value: head } = await rest.next();
  if (!head) return;
  async function* again(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  yield* change(head, again());
}

/** The sync flush gives what there is of an archive that was cut short. Errors come out of the stream itself. */
const gunzipped = (head: Buffer, chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> =>
  isGzip(head)
    ? pipeline(chunks, createGunzip({ finishFlush: zlib.Z_SYNC_FLUSH, chunkSize: CHUNK_BYTES }), () => {})
    : chunks;

const isWide = (head: Buffer): boolean => encodingOf(head.subarray(0, 2)).startsWith('utf-16');

async function* narrowed(head: Buffer, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const decoder = isWide(head) ? new TextDecoder(encodingOf(head)) : undefined;
  for await (const chunk of chunks) yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
}

async function unpacked(file: string): Promise<Bytes> {
  const held: Buffer[] = [];
  let size = 0;
  let descriptor: number | undefined;
  const bytes = { size, read: (start: number, end: number) => readAt(descriptor as number, start, end) };
  for await (const chunk of where(where(createReadStream(file), gunzipped), narrowed)) {
    size += chunk.length;
    if (size > MAX_INPUT_BYTES) throw tooLarge(file);
    held.push(chunk);
    if (size <= IN_MEMORY_BYTES) continue;
    if (descriptor === undefined) {
      descriptor = scratchFile();
      scratchFiles.register(bytes, descriptor);
    }
    for (const part of held.splice(0)) writeFileSync(descriptor, part);
  }
  if (descriptor !== undefined) return Object.assign(bytes, { size });
  const whole = Buffer.concat(held);
  return { size, read: (start, end) => whole.subarray(start, end) };
}

/** The file's JSON in an encoding that keeps ASCII as it is. It may be gzipped, in UTF-16, or a pipe. */
export async function openBytes(file: string): Promise<Bytes> {
  const stats = statSync(file);
  if (stats.size > MAX_INPUT_BYTES) throw tooLarge(file);
  const head = stats.isFile() ? readRange(file, 0, 2) : undefined;
  if (head && !isGzip(head) && !isWide(head)) return bytesOf(file, stats.size);
  return unpacked(file).catch((cause) => {
    if (!String(cause.code).startsWith('Z_')) throw cause;
    throw new SpancastError('TRACE_UNREADABLE', `${file} is a damaged gzip file (${messageOf(cause)}).`, { cause });
  });
}
