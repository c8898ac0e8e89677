// The rows of a store by id. A map of 100,000 ids takes a third of a second to build and to compare with the files, so
// the rows of the snapshot come sorted, and only those since are in a map.
import { isTraceFile } from './layout.js';
import type { Row } from './row.js';

export class RowSet {
  readonly #saved: readonly Row[];
  readonly #byId: readonly Row[];
  readonly #outdated = new Set<Row>();
  readonly #later = new Map<string, Row>();

  /** The same rows, the latest first and by id. */
  constructor(saved: readonly Row[] = [], byId: readonly Row[] = []) {
    this.#saved = saved;
    this.#byId = byId;
  }

  #find(traceId: string): Row | undefined {
    let [low, high] = [0, this.#byId.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#byId[middle] as Row).traceId < traceId) low = middle + 1;
      else high = middle;
    }
    const row = this.#byId[low];
    return row?.traceId === traceId && !this.#outdated.has(row) ? row : undefined;
  }

  get(traceId: string): Row | undefined {
    return this.#later.get(traceId) ?? this.#find(traceId);
  }

  delete(traceId: string): void {
    const saved = this.#find(traceId);
    if (saved) this.#outdated.add(saved);
    this.#later.delete(traceId);
  }

  add(row: Row): void {
    this.delete(row.traceId);
    this.#later.set(row.traceId, row);
  }

  latestFirst(): Row[] {
    const saved = this.#outdated.size > 0 ? this.#saved.filter((row) => !this.#outdated.has(row)) : this.#saved;
    const rows = saved.concat([...this.#later.values()]);
    return this.#later.size > 0 ? rows.sort((a, b) => b.startMs - a.startMs || (a.traceId < b.traceId ? 1 : -1)) : rows;
  }

  /**
   * Drops the rows that have no file among `names`, and gives the traces that are new or may have changed. So is one
   * with a file in both formats: a writer that begins the second cannot know of the first.
   */
  compare(names: string[]): string[] {
    const doubtful = new Set<string>();
    let at = 0;
    for (const name of names.filter(isTraceFile).sort()) {
      let row = this.#byId[at];
      for (; row && row.traceId < name && !name.startsWith(row.traceId); row = this.#byId[++at])
        this.#outdated.add(row);
      const own = row && row.traceId < name ? this.#byId[at++] : undefined;
      if (!own?.settled || this.#outdated.has(own)) doubtful.add(name.slice(0, 32));
    }
    for (const row of this.#byId.slice(at)) this.#outdated.add(row);
    for (const traceId of this.#later.keys()) if (!doubtful.has(traceId)) this.#later.delete(traceId);
    return [...doubtful];
  }
}
