import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ATTR, entryOf, messageOf, SpancastError } from '../../../sdk/src/internal.js';
import { isWork } from '../analysis/step.js';
import { withBlobs } from '../store/pieces.js';
import { openBytes } from './bytes.js';
import { translate } from './dialects/index.js';
import { gather, parseOnce } from './gather.js';
import type { Trace, TraceSource, TraceSummary } from './model.js';
import { MAX_WARNINGS } from './parse.js';
import { type Part, partsOf } from './parts.js';
import { isScore, scoresOn } from './scores.js';
import { summarize } from './summary.js';
import { latestFirst, latestRun, pickId, prefixOf } from './traces.js';

export function unreadable(path: string, cause: unknown): SpancastError {
  if (cause instanceof SpancastError) return cause;
  const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
  const message = missing ? `There is no file or folder ${path}.` : `Cannot read ${path}: ${messageOf(cause)}.`;
  return new SpancastError(missing ? 'TRACE_NOT_FOUND' : 'TRACE_UNREADABLE', message, { cause });
}

interface Found extends Pick<TraceSummary, 'traceId' | 'startMs' | 'fork' | 'spans' | 'plain'> {
  readonly parts: Part[];
}

interface Contents {
  readonly traces: Map<string, Found>;
  readonly warnings: string[];
}

/** Which parts of the file each trace is in. */
async function contentsOf(path: string): Promise<Contents> {
  const traces = new Map<string, Found>();
  const warnings: string[] = [];
  for (const part of partsOf(await openBytes(path), path)) {
    const parsed = parseOnce(part);
    warnings.push(...parsed.warnings.slice(0, MAX_WARNINGS - warnings.length));
    for (const span of parsed.spans) {
      const { traceId, startMs } = span;
      const found = entryOf(
        traces,
        traceId,
        (): Found => ({ traceId, startMs, fork: false, plain: true, spans: 0, parts: [] }),
      );
      if (found.parts.at(-1) !== part) found.parts.push(part);
      found.startMs = Math.min(found.startMs, startMs);
      found.fork ||= span.attributes[ATTR.fork] === true;
      if (found.plain && (isWork(translate(span)) || scoresOn(span).length > 0)) found.plain = undefined;
      if (!isScore(span)) found.spans++;
    }
  }
  if (traces.size > 0) return { traces, warnings };
  const wanted = 'Give a file of OTLP JSON, OTLP JSON lines or Jaeger JSON.';
  throw new SpancastError('TRACE_UNREADABLE', `${warnings[0] ?? ''} ${path} holds no span. ${wanted}`.trim());
}

/** A pipe has only one, since it can be read only once. */
async function versionOf(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() ? `${stats.size} ${stats.mtimeMs}` : '';
}

/**
 * A file of OTLP JSON or Jaeger JSON. Only the trace that is asked for is held. The file is looked through once, and
 * again for a later list if it has changed, as a collector's does.
 */
export function fileSource(path: string): TraceSource {
  let reading: Promise<Contents> | undefined;
  let listed: { version: string; summaries: Promise<TraceSummary[]> } | undefined;
  function read<T>(use: (contents: Contents) => T): Promise<T> {
    reading ??= contentsOf(path);
    return reading.then(use).catch((error) => Promise.reject(unreadable(path, error)));
  }
  function traceOf({ traceId, parts }: Found, warnings: string[] = []): Trace {
    const trace = gather(parts, traceId, parseOnce);
    if (!trace) throw new Error('it has changed since it was opened');
    // It may be a file of a store.
    return withBlobs({ ...trace, warnings }, dirname(path));
  }
  return {
    name: path,
    async list() {
      const version = await versionOf(path);
      if (listed?.version !== version) {
        if (listed) reading = undefined;
        const summaries = read(({ traces }) => latestFirst([...traces.values()].map((one) => summarize(traceOf(one)))));
        listed = { version, summaries };
      }
      return [...(await listed.summaries)];
    },
    load: (id) =>
      read(({ traces, warnings }) => {
        const prefix = prefixOf(id);
        const ids = (): string[] => (prefix ? [...traces.keys()] : latestRun(latestFirst([...traces.values()])));
        const found = traces.get(prefix ?? '') ?? (traces.get(pickId(ids(), prefix, path)) as Found);
        return traceOf(found, warnings);
      }),
  };
}
