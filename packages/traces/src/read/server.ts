// The HTTP side of reading from Jaeger or Tempo.

import { unescape as percentDecode } from 'node:querystring';
import { type Fields, isFields, messageOf, parseJson, SpancastError } from '../../../sdk/src/internal.js';
import type { Trace } from './model.js';
import { MAX_INPUT_BYTES, parseSpans, tooLarge } from './parse.js';
import { toTraces } from './traces.js';
import { idOf } from './values.js';

export interface ServerOptions {
  /** Sent with each request, such as `Authorization` or Tempo's `X-Scope-OrgID`. */
  headers?: Readonly<Record<string, string>>;
  /** Milliseconds for each request. Default 30,000. */
  timeoutMs?: number;
}

/** The end of a URL that was copied from the browser or from a call of the API. */
const PAGE = /\/(?:(?:api\/(?:v[23]\/)?traces|trace)\/([0-9a-f]{1,32})|api\/traces|(?:api\/)?search|api)?\/?$/i;

export class Server {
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

  /** Tempo and Jaeger both serve the first path, but Jaeger promises only the second. */
  async trace(id: string): Promise<Trace[]> {
    const found = await this.traces(`/api/traces/${id}`);
    return found.length > 0 ? found : this.traces(`/api/v3/traces/${id}`);
  }

  async json(path: string): Promise<Fields | undefined> {
    const answer = parseJson(String(await this.get(path)));
    return isFields(answer) ? answer : undefined;
  }
}
