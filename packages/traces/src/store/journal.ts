// The index: a line for each summary that a writer or a reader has made. It is only a cache, and needs no lock.
// An entry holds while its trace has the size that it notes. A line with an id alone says that the trace has changed.
import { crc32 } from 'node:zlib';
import type { TraceSummary } from '../read/model.js';
import { chunksOf } from './files.js';

/** Seeds each checksum. Raise it when a summary or a sieve changes, and every index is made anew. */
export const INDEX_VERSION = 8;
/** A trace that has been quiet for so long is not looked at again, unless the index says that it has changed. */
export const QUIET_MS = 60_000;
const ID_LENGTH = 32;
const JSON_START = ID_LENGTH + ' 01234567 '.length;

export interface Entry {
  readonly summary: TraceSummary;
  /** The size of the trace that was summed up. */
  readonly bytes: number;
}

const checksum = (json: string | Buffer): string => crc32(json, INDEX_VERSION).toString(16).padStart(8, '0');

export function lineOf(id: string, value: object): string {
  const json = JSON.stringify(value);
  return `${id} ${checksum(json)} ${json}\n`;
}

export const entryLine = (summary: TraceSummary, bytes: number): string => lineOf(summary.traceId, { summary, bytes });

export const changeLine = (traceId: string): string => `${traceId}\n`;

export const idIn = (line: Buffer): string => line.toString('latin1', 0, ID_LENGTH);
export const isChange = (line: Buffer): boolean => line.length === ID_LENGTH + 1;

/** Undefined for a line that has none, or is damaged. */
export function valueIn(line: Buffer): unknown {
  const json = line.subarray(JSON_START, -1);
  const isWhole = line.toString('latin1', ID_LENGTH + 1, JSON_START - 1) === checksum(json);
  return isWhole ? JSON.parse(json.toString()) : undefined;
}

export function entryIn(line: Buffer): Entry | undefined {
  const entry = valueIn(line) as Entry | undefined;
  if (entry) restore(entry.summary);
  return entry;
}

/** JSON leaves out what is undefined. */
function restore(summary: TraceSummary): void {
  for (const key of ['usd', 'tenant', 'conversationId'] as const) summary[key] ??= undefined;
  for (const work of summary.work) {
    for (const key of ['agent', 'role', 'version', 'name', 'usd'])
      (work as unknown as Record<string, unknown>)[key] ??= undefined;
  }
  summary.runs?.forEach(restore);
}

/** Each line with its line break, until the next is asked for. One that has none yet may still be being written. */
export function* linesOf(file: string, from = 0): Generator<Buffer> {
  for (const chunk of chunksOf(file, from)) {
    for (let start = 0, end = chunk.indexOf(0x0a) + 1; end > 0; start = end, end = chunk.indexOf(0x0a, end) + 1) {
      yield chunk.subarray(start, end);
    }
  }
}
