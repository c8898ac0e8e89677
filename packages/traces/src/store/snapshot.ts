// The rows that a reader made of the index, so that the next reads only the lines after them.
// The file is a checksum, the count of cells, the cells, and the rest as JSON.
import { readFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { sum } from '../analysis/lists.js';
import { replaceFile } from './files.js';
import { INDEX_VERSION } from './journal.js';
import { Row, Words } from './row.js';

const HEAD_BYTES = 8;

/** How far an index has been read, and what tells it from one that has been written anew since. */
export interface Place {
  readonly offset: number;
  readonly mark: string;
}

export interface Snapshot {
  readonly place: Place;
  readonly words: Words;
  /** The latest first. */
  readonly rows: readonly Row[];
  readonly byId: readonly Row[];
}

interface Rest {
  readonly place: Place;
  readonly words: string[];
  readonly ids: string[];
  /** Places in `ids`. */
  readonly byId: number[];
  readonly unsettled: number[];
}

export function writeSnapshot(file: string, { place, words, rows, byId }: Snapshot): void {
  const cells = new Float64Array(sum(rows, ({ size }) => size));
  let start = 0;
  for (const row of rows) {
    row.copyTo(cells, start);
    start += row.size;
  }
  const unsettled = rows.flatMap(({ settled }, index) => (settled ? [] : [index]));
  const places = new Map(rows.map((row, index) => [row, index]));
  const ids = rows.map(({ traceId }) => traceId);
  const rest: Rest = { place, words: words.list, ids, byId: byId.map((row) => places.get(row) as number), unsettled };
  const [count, ...parts] = [new Uint32Array([cells.length]).buffer, cells.buffer].map((bytes) => Buffer.from(bytes));
  const body = [count as Buffer, ...parts, Buffer.from(JSON.stringify(rest))];
  const checksum = body.reduce((value, part) => crc32(part, value), INDEX_VERSION);
  replaceFile(file, [Buffer.from(new Uint32Array([checksum]).buffer), ...body]);
}

/** Undefined where there is none, or it is damaged. */
export function readSnapshot(file: string): Snapshot | undefined {
  try {
    const bytes = readFileSync(file);
    const [checksum, count = 0] = new Uint32Array(bytes.buffer, bytes.byteOffset, 2);
    if (checksum !== crc32(bytes.subarray(4), INDEX_VERSION)) return undefined;
    const cells = new Float64Array(bytes.buffer, bytes.byteOffset + HEAD_BYTES, count);
    const rest = JSON.parse(bytes.toString('utf8', HEAD_BYTES + cells.byteLength)) as Rest;
    const words = new Words(rest.words);
    let start = 0;
    const rows = rest.ids.map((traceId) => {
      const row = new Row(traceId, cells, start, words);
      start += row.size;
      row.settled = true;
      return row;
    });
    for (const index of rest.unsettled) (rows[index] as Row).settled = false;
    return { place: rest.place, words, rows, byId: rest.byId.map((index) => rows[index] as Row) };
  } catch {
    return undefined;
  }
}
