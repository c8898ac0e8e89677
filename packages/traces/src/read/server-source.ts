// The query APIs of Jaeger and Tempo.

import { ATTR, type Fields, listOf, SpancastError, stringOf } from '../../../sdk/src/internal.js';
import type { ListOptions, Trace, TraceSource, TraceSummary } from './model.js';
import { Server, type ServerOptions } from './server.js';
import { summarize } from './summary.js';
import { latestFirst, latestRun, notFound, pickId, prefixOf } from './traces.js';
import { idOf, numberOf } from './values.js';

export type { ServerOptions };

/** How many traces a listing asks for at first: of each service in Jaeger, and in all in Tempo. */
const LIST_LIMIT = 100;
/** How far back a search looks by default. Jaeger's second API needs a start, and without one Tempo sees only minutes. */
const RECENT_MS = 2 * 86_400_000;
/** The clock of the machine that made a span may be ahead of this one's. */
const CLOCK_SKEW_MS = 60_000;
/** How many ids of one part of the time are sorted to find the latest. */
const TEMPO_SORT_LIMIT = 10_000;
const TEMPO_FIRST_RANGE_S = 120;
/** The longest time that Tempo searches at once, by default. */
const TEMPO_RANGE_S = 7 * 86_400;

/** Neither server has pages, nor says that it left traces out. So a full answer is asked for again, with a higher limit. */
async function search<Found>(find: (limit: number) => Promise<Found[]>, most: number): Promise<Found[]> {
  for (let limit = LIST_LIMIT; ; limit *= 10) {
    const found = await find(limit);
    if (limit >= most || found.length < limit) return found;
  }
}

/** Epoch milliseconds. */
type Range = readonly [start: number, end: number];

interface JaegerApi {
  readonly services: string;
  /** Undefined where the answer is not this API's. */
  namesIn(answer: Fields): unknown;
  search(service: string, range: Range, limit: number, tags: string | undefined): string;
}

const query = (fields: Record<string, string | number | undefined>): string =>
  Object.entries(fields)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeURIComponent(value)}`))
    .join('&');

/**
 * Jaeger up to 2.20 has the first, and later ones only the second. The first goes first since it never changed, while
 * the second's parameters had other names in those releases.
 */
const JAEGER_APIS: readonly JaegerApi[] = [
  {
    services: '/api/services',
    namesIn: (answer) => answer.data,
    search: (service, [start, end], limit, tags) =>
      `/api/traces?${query({ service, start: start * 1000, end: end * 1000, limit, tags })}`,
  },
  {
    services: '/api/v3/services',
    // An empty list is left out.
    namesIn: (answer) => (Object.keys(answer).length === 0 ? [] : answer.services),
    search: (service, [start, end], limit, tags) =>
      `/api/v3/traces?${query({
        'query.serviceName': service,
        'query.startTimeMin': new Date(start).toISOString(),
        'query.startTimeMax': new Date(end).toISOString(),
        'query.searchDepth': limit,
        'query.attributes': tags,
      })}`,
  },
];

/** Gives nothing where the server is no Jaeger. */
async function fromJaeger(server: Server, range: Range, { all, runId }: ListOptions): Promise<Trace[] | undefined> {
  const tags = runId && JSON.stringify({ [ATTR.runId]: runId });
  for (const api of JAEGER_APIS) {
    const answer = await server.json(api.services);
    const services = answer && api.namesIn(answer);
    if (services === undefined) continue;
    const traces: Trace[][] = [];
    for (const service of new Set([services].flat().map(stringOf).filter(Boolean))) {
      // Jaeger traces its own queries, and those would always be the latest.
      if (/^jaeger(-query|-all-in-one)?$/.test(service)) continue;
      const find = (limit: number): Promise<Trace[]> => server.traces(api.search(service, range, limit, tags));
      traces.push(await search(find, all ? Number.POSITIVE_INFINITY : LIST_LIMIT));
    }
    return traces.flat();
  }
  return undefined;
}

/** The time in parts that grow towards the past, the latest first, in epoch seconds. */
function* tempoRanges([start, end]: Range): Generator<Range> {
  const first = Math.floor(start / 1000);
  for (let [last, length] = [Math.ceil(end / 1000), TEMPO_FIRST_RANGE_S]; last > first; ) {
    yield [Math.max(first, last - length), last];
    last -= length;
    length = Math.min(length * 8, TEMPO_RANGE_S);
  }
}

/** Tempo gives the first traces that it finds, not the latest. So each part of the time is searched whole. */
async function fromTempo(server: Server, range: Range, { all, runId }: ListOptions): Promise<Trace[]> {
  const q = runId ? `{ span.${ATTR.runId} = ${JSON.stringify(runId)} }` : '{}';
  const starts = new Map<string | undefined, number>();
  for (const [start, end] of tempoRanges(range)) {
    const find = async (limit: number): Promise<Fields[]> => {
      const answer = await server.json(`/api/search?${query({ q, start, end, limit })}`);
      if (answer && ('traces' in answer || 'metrics' in answer)) return listOf(answer.traces);
      const fix = 'Give the address of the query API: port 16686 for Jaeger, 3200 for Tempo.';
      throw new SpancastError('TRACE_UNREADABLE', `${server.base} answers as neither Jaeger nor Tempo. ${fix}`);
    };
    for (const found of await search(find, all ? Number.POSITIVE_INFINITY : TEMPO_SORT_LIMIT)) {
      starts.set(idOf(found.traceID, 32), numberOf(found.startTimeUnixNano) || 0);
    }
    if (!all && starts.size >= LIST_LIMIT) break;
  }
  const latest = [...starts].sort(([, one], [, other]) => other - one).slice(0, all ? undefined : LIST_LIMIT);
  const traces: Trace[] = [];
  for (const [id] of latest) if (id) traces.push(...(await server.trace(id)));
  return traces;
}

async function findTraces(server: Server, options: ListOptions): Promise<Trace[]> {
  const { since, runId } = options;
  if (server.traceId && !runId) return server.trace(server.traceId);
  const now = Date.now();
  const range: Range = [Math.floor(Math.max(0, Math.min(since ?? now - RECENT_MS, now))), now + CLOCK_SKEW_MS];
  return (await fromJaeger(server, range, options)) ?? fromTempo(server, range, options);
}

/** A whole id finds any trace. A prefix and "the latest" see only the recent ones. */
export function serverSource(url: string, options: ServerOptions): TraceSource {
  const server = new Server(url, options);
  const find = async (options: ListOptions = {}): Promise<Map<string, Trace>> =>
    new Map((await findTraces(server, options)).map((trace) => [trace.traceId, trace]));
  const summaries = (traces: Map<string, Trace>): TraceSummary[] => latestFirst([...traces.values()].map(summarize));
  return {
    name: server.base,
    list: async (options) => summaries(await find(options)),
    async load(id) {
      const prefix = prefixOf(id) ?? server.traceId;
      if (prefix?.length === 32) {
        const [trace] = await server.trace(prefix);
        if (trace) return trace;
        throw notFound(prefix, server.base);
      }
      const traces = await find();
      const ids = prefix ? [...traces.keys()] : latestRun(summaries(traces));
      return traces.get(pickId(ids, prefix, server.base)) as Trace;
    },
  };
}
