import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { SpancastError } from '../../../sdk/src/core/errors.js';
import {
  append,
  FOLDER,
  folderOf,
  type IndexEntry,
  indexFile,
  indexLine,
  isMissing,
  storedIds,
  traceFile,
} from '../store/layout.js';
import { unreadable } from './file-source.js';
import type { Trace, TraceSource, TraceSummary } from './model.js';
import { MAX_INPUT_BYTES, parseSpans, tooLarge } from './parse.js';
import { summarize } from './summary.js';
import { latestFirst, notFound, pickId, prefixOf, toTraces } from './traces.js';
import { isObject, parseJson } from './values.js';

/** Another process may prune a file at any time. */
function readIfThere(file: string): Buffer {
  try {
    if (statSync(file).size > MAX_INPUT_BYTES) throw tooLarge(file);
    return readFileSync(file);
  } catch (error) {
    if (isMissing(error)) return Buffer.alloc(0);
    throw error;
  }
}

function readTrace(folder: string, traceId: string): Trace | undefined {
  const file = traceFile(folder, traceId);
  return toTraces(parseSpans(readIfThere(file), file)).find((trace) => trace.traceId === traceId);
}

function readIndex(folder: string): Map<string, IndexEntry> {
  const entries = readIfThere(indexFile(folder)).toString().split('\n').map(parseJson).filter(isObject);
  return new Map((entries as unknown as IndexEntry[]).map((entry) => [entry.traceId, entry]));
}

function listStore(folder: string, ids: string[]): TraceSummary[] {
  const index = readIndex(folder);
  const found: { summary: TraceSummary; writtenMs: number }[] = [];
  let newLines = '';
  for (const traceId of ids) {
    const stats = statSync(traceFile(folder, traceId), { throwIfNoEntry: false });
    if (!stats) continue;
    const entry = index.get(traceId);
    if (entry?.bytes === stats.size) {
      const { bytes: _bytes, ...summary } = entry;
      found.push({ summary: { ...summary, usd: entry.usd, tenant: entry.tenant }, writtenMs: stats.mtimeMs });
      continue;
    }
    const trace = readTrace(folder, traceId);
    if (!trace) continue;
    const summary = summarize(trace);
    found.push({ summary, writtenMs: stats.mtimeMs });
    newLines += indexLine(summary, stats.size);
  }
  try {
    // Only where the store keeps an index: a reader makes no file in a folder that it was merely shown.
    if (newLines && existsSync(indexFile(folder))) append(indexFile(folder), newLines);
  } catch {
    // A store that cannot be written to is listed all the same, only more slowly.
  }
  return latestFirst(found.sort((a, b) => a.writtenMs - b.writtenMs).map(({ summary }) => summary));
}

function idsIn(dir: string, folder: string): string[] {
  const ids = storedIds(folder);
  if (ids.length > 0 || !existsSync(dir)) return ids;
  const newer = readdirSync(dir).find((name) => /^traces-v\d+$/.test(name) && name !== FOLDER);
  if (!newer) return ids;
  throw new SpancastError('NEWER_FORMAT', `${dir} was written by a newer Spancast (${newer}). Upgrade to read it.`);
}

/** The local store in `dir`. One that does not exist yet is empty. */
export function storeSource(dir: string): TraceSource {
  const folder = basename(dir) === FOLDER ? dir : folderOf(dir);
  async function attempt<T>(read: () => T): Promise<T> {
    try {
      return read();
    } catch (error) {
      throw unreadable(dir, error);
    }
  }
  function load(prefix: string | undefined): Trace {
    const whole = prefix?.length === 32 ? readTrace(folder, prefix) : undefined;
    if (whole) return whole;
    const stored = idsIn(dir, folder);
    const ids = prefix ? stored : listStore(folder, stored).map(({ traceId }) => traceId);
    const trace = readTrace(folder, pickId(ids, prefix, dir));
    if (!trace) throw notFound(prefix, dir);
    return trace;
  }
  return {
    name: dir,
    list: () => attempt(() => listStore(folder, idsIn(dir, folder))),
    load: (id) => attempt(() => load(prefixOf(id))),
  };
}
