// The query APIs of Jaeger and Tempo. Both serve a trace at /api/traces/{id}.
import { unescape as percentDecode } from 'node:querystring';
import { messageOf, SpancastError } from '../../../sdk/src/internal.js';
import type { Trace, TraceSource, TraceSummary } from './model.js';
import { MAX_INPUT_BYTES, parseSpans, tooLarge } from './parse.js';
import { summarize } from './summary.js';
import { latestFirst, notFound, pickId, prefixOf, toTraces } from './traces.js';
import { idOf, objectOf, objectsOf, parseJson } from './values.js';

export interface ServerOptions {
  /** Sent with each request, such as `Authorization` or Tempo's `X-Scope-OrgID`. */
  headers?: Readonly<Record<string, string>>;
  /** For each request. Default 30,000. */
  timeoutMs?: number;
}

/** How many traces a listing asks for: of each service in Jaeger, and in all in Tempo. */
const LIST_LIMIT = 100;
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
    return objectOf(parseJson(String(await this.get(path))));
  }
}

async function recentTraces(server: Server): Promise<Trace[]> {
  if (server.traceId) return server.traces(`/api/traces/${server.traceId}`);
  const traces: Trace[] = [];
  const jaeger = await server.json('/api/services');
  if ('data' in jaeger) {
    const services = Array.isArray(jaeger.data) ? jaeger.data.map(String) : [];
    // Jaeger traces its own queries, and those would always be the latest.
    for (const service of services.filter((name) => !/^jaeger(-query|-all-in-one)?$/.test(name))) {
      traces.push(...(await server.traces(`/api/traces?service=${encodeURIComponent(service)}&limit=${LIST_LIMIT}`)));
    }
    return traces;
  }
  const tempo = await server.json(`/api/search?limit=${LIST_LIMIT}`);
  if (!('traces' in tempo || 'metrics' in tempo)) {
    const fix = 'Give the address of the query API: port 16686 for Jaeger, 3200 for Tempo.';
    throw new SpancastError('TRACE_UNREADABLE', `${server.base} answers as neither Jaeger nor Tempo. ${fix}`);
  }
  for (const found of objectsOf(tempo.traces)) {
    const traceId = idOf(found.traceID, 32);
    if (traceId) traces.push(...(await server.traces(`/api/traces/${traceId}`)));
  }
  return traces;
}

/** A whole id finds any trace. A listing, a prefix and "the latest" see only the recent ones. */
export function serverSource(url: string, options: ServerOptions): TraceSource {
  const server = new Server(url, options);
  const recent = async (): Promise<Map<string, Trace>> =>
    new Map((await recentTraces(server)).map((trace) => [trace.traceId, trace]));
  const summaries = (traces: Map<string, Trace>): TraceSummary[] => latestFirst([...traces.values()].map(summarize));
  return {
    name: server.base,
    list: async () => summaries(await recent()),
    async load(id) {
      const prefix = prefixOf(id) ?? server.traceId;
      if (prefix?.length === 32) {
        const [trace] = await server.traces(`/api/traces/${prefix}`);
        if (trace) return trace;
        throw notFound(prefix, server.base);
      }
      const traces = await recent();
      const ids = summaries(traces).map(({ traceId }) => traceId);
      return traces.get(pickId(ids, prefix, server.base)) as Trace;
    },
  };
}
