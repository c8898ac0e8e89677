// The query APIs of Jaeger and Tempo. Both serve a trace at /api/traces/{id}.

import { unescape as percentDecode } from 'node:querystring';
import { fieldsOf, listOf, messageOf, parseJson, SpancastError } from '../../../sdk/src/internal.js';
import type { ListOptions, Trace, TraceSource, TraceSummary } from './model.js';
import { MAX_INPUT_BYTES, parseSpans, tooLarge } from './parse.js';
import { summarize } from './summary.js';
import { latestFirst, notFound, pickId, prefixOf, toTraces } from './traces.js';
import { idOf } from './values.js';

export interface ServerOptions {
  /** Sent with each request, such as `Authorization` or Tempo's `X-Scope-OrgID`. */
  headers?: Readonly<Record<string, string>>;
  /** Milliseconds for each request. Default 30,000. */
  timeoutMs?: number;
}

/** How many traces a listing asks for at first: of each service in Jaeger, and in all in Tempo. */
const LIST_LIMIT = 100;
/** The longest time that Tempo searches at once, by default. */
const TEMPO_RANGE_S = 7 * 86_400;
/** The end of a URL that was copied from the browser or from a call of the API. */
const PAGE = /\/(?:(?:api\/(?:v[23]\/)?traces|trace)\/([0-9a-f]{1,32})|api\/traces|(?:api\/)?search|api)?\/?$/i;

class Server {
  readonly base: string;
  /** The trace that the URL itself names. */
  readonly traceId: string | undefined;
  readonly #headers: Record<string, string>;
  readonly #timeoutMs: number;

  constructor(address: string, { headers, timeoutMs = 30_000 }: ServerOptions) {
    if (!URL.canParse(address)) {
      throw new SpancastError('TRACE_UNREADABLE', 'The URL is not valid. Give one such as http://localhost:16686.');
    }
    const { origin, pathname, username, password } = new URL(address);
    // Unlike decodeURIComponent, it leaves a lone % in a password as it is.
    const login = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64');
    this.base = origin + pathname.replace(PAGE, '');
    this.traceId = idOf(PAGE.exec(pathname)?.[1], 32);
    this.#headers = { accept: 'application/json', ...(username && { authorization: `Basic ${login}` }), ...headers };
    this.#timeoutMs = timeoutMs;
  }

  /** The body, or nothing for a 404. */
  async get(path: string): Promise<Buffer | undefined> {
    const url = this.base + path;
    try {
      const signal = AbortSignal.timeout(this.#timeoutMs);
      // A redirect would carry the headers to a server that the user did not name.
      const response = await fetch(url, { headers: this.#headers, signal, redirect: 'manual' });
      if (!response.ok) {
        await response.body?.cancel();
        if (response.status === 404) return undefined;
        throw new Error(`it answered ${response.status}`);
      }
      const chunks: Uint8Array[] = [];
      let size = 0;
      for await (const chunk of response.body ?? []) {
        size += chunk.length;
        if (size > MAX_INPUT_BYTES) throw tooLarge(url);
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } catch (cause) {
      if (cause instanceof SpancastError) throw cause;
      const reason = messageOf((cause as Error).cause ?? cause) || messageOf(cause);
      throw new SpancastError('TRACE_UNREADABLE', `Cannot read ${url}: ${reason}. Check the URL and its login.`, {
        cause,
      });
    }
  }

  async traces(path: string): Promise<Trace[]> {
    const body = await this.get(path);
    return body ? toTraces(parseSpans(body, this.base)) : [];
  }

  async json(path: string): Promise<Record<string, unknown>> {
    return fieldsOf(parseJson(String(await this.get(path))));
  }
}

/** Neither server has pages, nor says that it left traces out. So a full answer is asked for again, with a higher limit. */
async function search<Found>(all: boolean, find: (limit: number) => Promise<Found[]>): Promise<Found[]> {
  for (let limit = LIST_LIMIT; ; limit *= 10) {
    const found = await find(limit);
    if (!all || found.length < limit) return found;
  }
}

async function fromJaeger(server: Server, services: string[], { all = false, since }: ListOptions): Promise<Trace[]> {
  const traces: Trace[][] = [];
  const start = since === undefined ? '' : `&start=${Math.floor(since * 1000)}`;
  // Jaeger traces its own queries, and those would always be the latest.
  for (const service of services.filter((name) => !/^jaeger(-query|-all-in-one)?$/.test(name))) {
    const path = `/api/traces?service=${encodeURIComponent(service)}`;
    traces.push(await search(all, (limit) => server.traces(`${path}&limit=${limit}${start}`)));
  }
  return traces.flat();
}

/** The parts of a query that cover the time from `since` until now. */
function tempoRanges(since: number | undefined): string[] {
  if (since === undefined) return [''];
  const ranges: string[] = [];
  const first = Math.floor(since / 1000);
  for (let end = Math.ceil(Date.now() / 1000); end > first; end -= TEMPO_RANGE_S) {
    ranges.push(`&start=${Math.max(first, end - TEMPO_RANGE_S)}&end=${end}`);
  }
  return ranges;
}

async function fromTempo(server: Server, { all = false, since }: ListOptions): Promise<Trace[]> {
  const ids = new Set<string | undefined>();
  for (const range of tempoRanges(since)) {
    const found = await search(all, async (limit) => {
      const answer = await server.json(`/api/search?limit=${limit}${range}`);
      if ('traces' in answer || 'metrics' in answer) return listOf(answer.traces);
      const fix = 'Give the address of the query API: port 16686 for Jaeger, 3200 for Tempo.';
      throw new SpancastError('TRACE_UNREADABLE', `${server.base} answers as neither Jaeger nor Tempo. ${fix}`);
    });
    for (const { traceID } of found) ids.add(idOf(traceID, 32));
    if (!all && ids.size >= LIST_LIMIT) break;
  }
  const traces: Trace[] = [];
  for (const id of ids) if (id) traces.push(...(await server.traces(`/api/traces/${id}`)));
  return traces;
}

async function findTraces(server: Server, options: ListOptions): Promise<Trace[]> {
  if (server.traceId) return server.traces(`/api/traces/${server.traceId}`);
  const jaeger = await server.json('/api/services');
  if (!('data' in jaeger)) return fromTempo(server, options);
  return fromJaeger(server, Array.isArray(jaeger.data) ? jaeger.data.map(String) : [], options);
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
        const [trace] = await server.traces(`/api/traces/${prefix}`);
        if (trace) return trace;
        throw notFound(prefix, server.base);
      }
      const traces = await find();
      const ids = summaries(traces).map(({ traceId }) => traceId);
      return traces.get(pickId(ids, prefix, server.base)) as Trace;
    },
  };
}
