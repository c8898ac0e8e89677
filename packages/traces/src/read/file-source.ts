import { readFile, stat } from 'node:fs/promises';
import { messageOf, SpancastError } from '../../../sdk/src/internal.js';
import type { Trace, TraceSource, TraceSummary } from './model.js';
import { MAX_INPUT_BYTES, parseSpans, tooLarge } from './parse.js';
import { summarize } from './summary.js';
import { latestFirst, pickId, prefixOf, toTraces } from './traces.js';

export function unreadable(path: string, cause: unknown): SpancastError {
  if (cause instanceof SpancastError) return cause;
  const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
  const message = missing ? `There is no file or folder ${path}.` : `Cannot read ${path}: ${messageOf(cause)}.`;
  return new SpancastError(missing ? 'TRACE_NOT_FOUND' : 'TRACE_UNREADABLE', message, { cause });
}

async function readTraces(path: string): Promise<Map<string, Trace>> {
  if ((await stat(path)).size > MAX_INPUT_BYTES) throw tooLarge(path);
  const parsed = parseSpans(await readFile(path), path);
  if (parsed.spans.length > 0) return new Map(toTraces(parsed).map((trace) => [trace.traceId, trace]));
  const wanted = 'Give a file of OTLP JSON, OTLP JSON lines or Jaeger JSON.';
  throw new SpancastError('TRACE_UNREADABLE', `${parsed.warnings[0] ?? ''} ${path} holds no span. ${wanted}`.trim());
}

/** A file of OTLP JSON or Jaeger JSON. It is read once. */
export function fileSource(path: string): TraceSource {
  let reading: Promise<Map<string, Trace>> | undefined;
  const traces = (): Promise<Map<string, Trace>> => {
    reading ??= readTraces(path).catch((error) => Promise.reject(unreadable(path, error)));
    return reading;
  };
  const list = async (): Promise<TraceSummary[]> => latestFirst([...(await traces()).values()].map(summarize));
  return {
    name: path,
    list,
    async load(id) {
      const prefix = prefixOf(id);
      const byId = await traces();
      if (prefix?.length === 32 && byId.has(prefix)) return byId.get(prefix) as Trace;
      const ids = prefix ? [...byId.keys()] : (await list()).map(({ traceId }) => traceId);
      return byId.get(pickId(ids, prefix, path)) as Trace;
    },
  };
}
