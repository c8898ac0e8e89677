import { randomUUID } from 'node:crypto';
import type { OpenAI } from 'openai';
import { keepSecret } from '../../telemetry/secrets.js';
import { fieldsOf } from '../../values/json.js';

const CARRIES_KEY = /auth|key|token|secret/i;

function entriesOf(holder: unknown): unknown[][] {
  // The client keeps headers as they were given, or as `{ values: Headers }` once it has merged them.
  const { values } = fieldsOf(holder);
  const source = typeof values === 'object' && values !== null ? values : (holder ?? {});
  return Symbol.iterator in Object(source) ? [...(source as Iterable<unknown[]>)] : Object.entries(source);
}

const known = new WeakMap<OpenAI, { apiKey: unknown; keys: string[] }>();

/** Every key that a client sends: its own, and those in its headers and query, as for a gateway. */
export function keysOf(client: OpenAI): readonly string[] {
  // A client whose key is a function holds the latest one.
  const { apiKey } = client;
  const cached = known.get(client);
  if (cached && cached.apiKey === apiKey) return cached.keys;
  const { defaultHeaders, defaultQuery } = fieldsOf(fieldsOf(client)._options);
  const others = [...entriesOf(defaultHeaders), ...entriesOf(defaultQuery)].filter(([name]) =>
    CARRIES_KEY.test(`${name}`),
  );
  const keys: string[] = [];
  for (const value of [apiKey, ...others.map(([, other]) => other)]) {
    if (typeof value !== 'string') continue;
    const key = value.trim().replace(/^(Bearer|Basic) /i, '');
    for (const form of [key, encodeURIComponent(key), JSON.stringify(key).slice(1, -1)]) keepSecret(keys, form);
  }
  known.set(client, { apiKey, keys });
  return keys;
}

const fetchesKey = (client: OpenAI): boolean => typeof fieldsOf(fieldsOf(client)._options).apiKey === 'function';

const isSubclass = (client: OpenAI): boolean =>
  Object.getPrototypeOf(Object.getPrototypeOf(client)) !== Object.prototype;

/** Whether the client may wait for its credentials before it sends. A subclass may do anything. */
export function signsInLate(client: OpenAI): boolean {
  const { _provider, _workloadIdentityAuth } = fieldsOf(client);
  return fetchesKey(client) || Boolean(_provider ?? _workloadIdentityAuth) || isSubclass(client);
}

const standIns = new WeakMap<OpenAI, string>();

/** Equal for clients that sign in alike. One that fetches its key when it sends is like no other. */
export function accountOf(client: OpenAI): readonly string[] {
  const { apiKey } = client;
  if (apiKey && !fetchesKey(client)) return [apiKey, ...keysOf(client)];
  const standIn = standIns.get(client) ?? randomUUID();
  standIns.set(client, standIn);
  return [standIn];
}
