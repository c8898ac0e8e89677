import { closeSync, existsSync, fstatSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { isFields, parseJson, SpancastError } from '../../../sdk/src/internal.js';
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
import { type Parsed, parseSpans } from './parse.js';
import { summarize } from './summary.js';
import { latestFirst, notFound, pickId, prefixOf, toTraces } from './traces.js';

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/** Runs of whole lines, in one reused buffer, which is far quicker than holding a large file twice over. */
function* chunksOf(file: string): Generator<Buffer> {
  let descriptor: number;
  try {
    descriptor = openSync(file, 'r');
  } catch (error) {
    // Another process may prune a file at any time.
    if (isMissing(error)) return;
    throw error;
  }
  try {
    let buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, fstatSync(descriptor).size + 1));
    let filled = 0;
    for (;;) {
      if (filled === buffer.length) buffer = Buffer.concat([buffer], buffer.length * 2);
      const read = readSync(descriptor, buffer, filled, buffer.length - filled, null);
      filled += read;
      const end = read === 0 ? filled : buffer.lastIndexOf(NEWLINE, filled - 1) + 1;
      if (end > 0) yield buffer.subarray(0, end);
      if (read === 0) return;
      filled = buffer.copy(buffer, 0, end, filled);
    }
  } finally {
    closeSync(descriptor);
  }
}

function readTrace(folder: string, traceId: string): Trace | undefined {
  const file = traceFile(folder, traceId);
  const parts: Parsed[] = [];
  let line = 1;
  for (const chunk of chunksOf(file)) {
    parts.push(parseSpans(chunk, file, line));
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) line++;
  }
  const whole = { spans: parts.flatMap(({ spans }) => spans), warnings: parts.flatMap(({ warnings }) => warnings) };
  return toTraces(whole).find((trace) => trace.traceId === traceId);
}

function readIndex(folder: string): Map<string, IndexEntry> {
  const index = new Map<string, IndexEntry>();
  for (const chunk of chunksOf(indexFile(folder))) {
    const entries = chunk.toString().split('\n').map(parseJson).filter(isFields) as unknown as IndexEntry[];
    for (const entry of entries) index.set(entry.traceId, entry);
  }
  return index;
}

function listStore(folder: string, ids: string[]): TraceSummary[] {
  const index = readIndex(folder);
  const found: { summary: TraceSummary; writtenMs: number }[] = [];
  let newLines = '';
  for (const traceId of ids) {
    const stats = statSync(traceFile(folder, traceId), { throwIfNoEntry: false });
    if (!stats) continue;
    const entry = index.get(traceId);
    if (entry?.bytes === stats.size && entry.work) {
      const { bytes: _bytes, ...summary } = entry;
      found.push({
        summary: {
          ...summary,
          usd: entry.usd,
          tenant: entry.tenant,
          conversationId: entry.conversationId,
          work: entry.work.map((w) => ({
            ...w,
            agent: w.agent,
            role: w.role,
            version: w.version,
            name: w.name,
            usd: w.usd,
          })),
        },
        writtenMs: stats.mtimeMs,
      });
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
