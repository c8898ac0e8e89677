import { statSync } from 'node:fs';
import { SpancastError } from '../../../sdk/src/internal.js';
import { CATALOG, type Catalog, type Catalogued } from '../query/catalog.js';
import {
  FOLDERS,
  folderOf,
  foldersOf,
  namesIn,
  storeDir,
  storedIds,
  traceFile,
  unlessMissing,
} from '../store/layout.js';
import { withBlobs } from '../store/pieces.js';
import type { Row } from '../store/row.js';
import { storeSearch } from '../store/search.js';
import { StoreIndex } from '../store/store-index.js';
import { bytesOf } from './bytes.js';
import { unreadable } from './file-source.js';
import { gather } from './gather.js';
import type { Trace } from './model.js';
import { type Part, partsOf } from './parts.js';
import { latestRun, notFound, pickId, prefixOf } from './traces.js';

function refuseNewer(dir: string): void {
  const newer = namesIn(dir).find((name) => Number(/^traces-v(\d+)$/.exec(name)?.[1]) > FOLDERS.length);
  if (!newer) return;
  throw new SpancastError('NEWER_FORMAT', `${dir} was written by a newer Spancast (${newer}). Upgrade to read it.`);
}

/** The local store in `path`. One that does not exist yet is empty. */
export function storeSource(path: string): Catalogued {
  const dir = storeDir(path);
  const folders = foldersOf(dir);

  function* partsOfTrace(traceId: string): Generator<Part> {
    for (const file of folders.map((folder) => traceFile(folder, traceId))) {
      const stats = statSync(file, { throwIfNoEntry: false });
      if (stats) yield* partsOf(bytesOf(file, stats.size), file);
    }
  }
  function readTrace(traceId: string): Trace | undefined {
    const trace = unlessMissing(() => gather(partsOfTrace(traceId), traceId));
    return trace && withBlobs(trace, folderOf(dir));
  }
  const index = new StoreIndex(dir, readTrace);

  async function catalog(): Promise<Catalog> {
    refuseNewer(dir);
    const rows = await index.rows();
    return {
      runs: rows,
      shared: rows.filter((row) => row.isShared),
      summary: ({ traceId }) => index.summary(traceId),
      search(words) {
        const says = storeSearch(dir, words);
        return (run) => says(run.traceId, (run as Row).bytes);
      },
    };
  }

  async function find(prefix: string | undefined): Promise<Trace> {
    const whole = prefix?.length === 32 ? readTrace(prefix) : undefined;
    if (whole) return whole;
    refuseNewer(dir);
    const ids = prefix ? [...new Set(folders.flatMap(storedIds))] : latestRun(await index.rows());
    const trace = readTrace(pickId(ids, prefix, dir));
    if (!trace) throw notFound(prefix, dir);
    return trace;
  }

  async function attempt<T>(read: () => Promise<T>): Promise<T> {
    try {
      return await read();
    } catch (error) {
      throw unreadable(dir, error);
    }
  }

  return {
    name: dir,
    list: () => attempt(async () => (await catalog()).runs.flatMap(({ traceId }) => index.summary(traceId) ?? [])),
    load: (id) => attempt(() => find(prefixOf(id))),
    [CATALOG]: () => attempt(catalog),
  };
}
