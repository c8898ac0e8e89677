// Where a model's requests go, and as whom, whichever client makes them.
import { MAX_DELAY_MS } from '../../errors/expect.js';
import { keepSecret } from '../../telemetry/secrets.js';
import { setBounded } from '../../values/bounded-map.js';
import type { Fields } from '../../values/json.js';
import { type Connection, signalOf } from './connection.js';

/** One object for each client or account, since budgets and rate limits learn by it. */
export interface Server {
  readonly baseURL: string;
  /** How long the client waits for a reply. */
  readonly timeoutMs: number;
  /** Holds the client's error classes by name. */
  readonly errorClasses?: object;
  keys(): readonly string[];
  /** Equal for clients that sign in alike. */
  account(): string;
  /** A request to the same host that is no model call. Without a body it is a GET. */
  request(url: string, body: Fields | undefined, connection: Connection): Promise<Response>;
}

type Entry = readonly unknown[];

const carriesKey = ([name, value]: Entry): boolean =>
  typeof value === 'string' && /auth|key|token|secret/i.test(`${name}`) && !/idempotency/i.test(`${name}`);

/** The keys among headers or a query, in each form in which a server may echo one. */
export function keysAmong(entries: readonly Entry[]): string[] {
  const keys: string[] = [];
  for (const [, value] of entries.filter(carriesKey)) {
    const key = `${value}`.trim().replace(/^(Bearer|Basic) /i, '');
    for (const form of [key, encodeURIComponent(key), JSON.stringify(key).slice(1, -1)]) keepSecret(keys, form);
  }
  return keys;
}

function newServer(id: string, baseURL: string, headers: [string, string][], keys: readonly string[]): Server {
  return {
    baseURL,
    timeoutMs: MAX_DELAY_MS,
    keys: () => keys,
    account: () => id,
    request: (url, body, connection) =>
      fetch(url, {
        method: body ? 'POST' : 'GET',
        headers,
        body: body && JSON.stringify(body),
        signal: signalOf(connection),
      }),
  };
}

const known = new Map<string, Server>();

/** The server of a client of which only the requests are seen. That client has its own timeout. */
export function serverAt(baseURL: string, headers: readonly Entry[], query: readonly Entry[] = []): Server {
  const signing = headers.filter(carriesKey) as [string, string][];
  const id = JSON.stringify([baseURL, signing, query.filter(carriesKey)]);
  const server = known.get(id) ?? newServer(id, baseURL, signing, keysAmong([...signing, ...query]));
  setBounded(known, id, server);
  return server;
}
