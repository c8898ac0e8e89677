// Keeps a row for each stored trace: from the snapshot, the lines of the index after it, and the traces themselves.
import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { sum } from '../analysis/lists.js';
import { readRange } from '../read/bytes.js';
import type { Trace, TraceSummary } from '../read/model.js';
import { summarize } from '../read/summary.js';
import { entryIn, entryLine, idIn, isChange, linesOf, QUIET_MS } from './journal.js';
import {
  append,
  cache,
  folderOf,
  foldersOf,
  indexFile,
  isMissing,
  snapshotFile,
  traceFile,
  unlessMissing,
} from './layout.js';
import { cellsOf, type Origin, Row, Words } from './row.js';
import { RowSet } from './row-set.js';
import { type Place, readSnapshot, writeSnapshot } from './snapshot.js';

/** A snapshot is written once it would spare the next reader so many lines and files. A small store has none. */
const SNAPSHOT_AFTER = 2000;
const LINES_AT_ONCE = 500;
const MARK_BYTES = 256;

export class StoreIndex {
  readonly #dir: string;
  readonly #index: string;
  readonly #read: (traceId: string) => Trace | undefined;
  #rows = new RowSet();
  #words = new Words();
  #place: Place | undefined;
  /** The work that has been done since the snapshot. */
  #unsaved = 0;

  constructor(dir: string, read: (traceId: string) => Trace | undefined) {
    this.#dir = dir;
    this.#index = indexFile(folderOf(dir));
    this.#read = read;
  }

  /** As the store is now, the latest first. */
  async rows(): Promise<Row[]> {
    const folders = foldersOf(this.#dir);
    // Another thread lists the files meanwhile.
    const listing = Promise.all(
      folders.map((folder) =>
        readdir(folder).catch((error): string[] | Promise<never> => (isMissing(error) ? [] : Promise.reject(error))),
      ),
    );
    const [[old = [], current = []]] = await Promise.all([listing, (async () => this.#resume())()]);
    // The index may have been written anew during the wait.
    this.#resume();
    this.#readLines();
    const doubtful = this.#rows.compare(old.concat(current));
    for (let from = 0; from < doubtful.length; from += LINES_AT_ONCE) {
      const lines = doubtful.slice(from, from + LINES_AT_ONCE).map((traceId) => this.#check(traceId, folders));
      if (!lines.some(Boolean)) continue;
      cache(this.#dir, () => append(this.#index, lines.join('')));
      // To learn where they landed.
      this.#readLines();
    }
    const rows = this.#rows.latestFirst();
    if (this.#unsaved >= SNAPSHOT_AFTER) {
      const byId = rows.toSorted((a, b) => (a.traceId < b.traceId ? -1 : 1));
      const snapshot = { place: this.#place as Place, words: this.#words, rows, byId };
      cache(this.#dir, () => writeSnapshot(snapshotFile(folderOf(this.#dir)), snapshot));
      this.#rows = new RowSet(rows, byId);
      this.#unsaved = 0;
    }
    return rows;
  }

  /** Undefined for a trace that has been pruned since. */
  summary(traceId: string): TraceSummary | undefined {
    const { at = 0, length = 0, bytes } = this.#rows.get(traceId) ?? {};
    const entry = length > 0 ? entryIn(this.#bytes(at, at + length)) : undefined;
    if (entry?.summary.traceId === traceId && entry.bytes === bytes) return entry.summary;
    const trace = this.#read(traceId);
    return trace && summarize(trace);
  }

  #bytes(start: number, end: number): Buffer {
    return unlessMissing(() => readRange(this.#index, start, end)) ?? Buffer.alloc(0);
  }

  #inode(): number | undefined {
    return statSync(this.#index, { throwIfNoEntry: false })?.ino;
  }

  #placeAt(offset: number, inode = this.#inode()): Place {
    const before = this.#bytes(Math.max(0, offset - MARK_BYTES), offset);
    return { offset, mark: offset === 0 ? '' : `${inode} ${before.length} ${crc32(before)}` };
  }

  /** Goes on from what this reader or an earlier one has read, unless the index has been written anew since. */
  #resume(): void {
    const holds = ({ offset, mark }: Place): boolean => this.#placeAt(offset).mark === mark;
    if (this.#place && holds(this.#place)) return;
    const found = readSnapshot(snapshotFile(folderOf(this.#dir)));
    const snapshot = found && holds(found.place) ? found : undefined;
    this.#place = snapshot?.place ?? this.#placeAt(0);
    this.#words = snapshot?.words ?? new Words();
    this.#rows = new RowSet(snapshot?.rows, snapshot?.byId);
  }

  #readLines(): void {
    // Taken first, so that an index which is replaced meanwhile is not taken for read.
    const inode = this.#inode();
    let at = (this.#place as Place).offset;
    let isDamaged = false;
    for (const line of linesOf(this.#index, at)) {
      const entry = entryIn(line);
      const known = this.#rows.get(entry?.summary.traceId ?? idIn(line));
      if (entry && entry.bytes >= (known?.bytes ?? 0)) {
        const row = this.#put(entry.summary, { at, length: line.length, bytes: entry.bytes });
        row.settled = known?.settled === true && known.length === 0 && known.bytes === entry.bytes;
      } else if (known) known.settled = false;
      isDamaged ||= !entry && !isChange(line);
      at += line.length;
      this.#unsaved++;
    }
    // The damage may hide any change.
    if (isDamaged) for (const row of this.#rows.latestFirst()) row.settled = false;
    this.#place = this.#placeAt(at, inode);
  }

  #put(summary: TraceSummary, origin: Origin): Row {
    const row = new Row(summary.traceId, cellsOf(summary, origin, this.#words), 0, this.#words);
    this.#rows.add(row);
    return row;
  }

  /** Compares a row with its files. Where it had to read them, it gives the line for the index. */
  #check(traceId: string, folders: readonly string[]): string {
    const files = folders.flatMap((folder) => statSync(traceFile(folder, traceId), { throwIfNoEntry: false }) ?? []);
    const bytes = sum(files, ({ size }) => size);
    const settled = files.every(({ mtimeMs }) => mtimeMs < Date.now() - QUIET_MS);
    const known = this.#rows.get(traceId);
    if (settled && !known?.settled) this.#unsaved++;
    if (known?.bytes === bytes) {
      known.settled = settled;
      return '';
    }
    const trace = this.#read(traceId);
    this.#rows.delete(traceId);
    if (!trace) return '';
    const summary = summarize(trace);
    this.#put(summary, { at: 0, length: 0, bytes }).settled = settled;
    // A run that is going on would add a line at each look.
    return settled || summary.outcome !== 'unfinished' ? entryLine(summary, bytes) : '';
  }
}
