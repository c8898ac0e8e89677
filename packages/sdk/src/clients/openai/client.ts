// The client of a call: the one that is made if it names none, and the keys that one sends.
import { randomUUID } from 'node:crypto';
import type { OpenAI } from 'openai';
import { ConfigError } from '../../errors/errors.js';
import { shared } from '../../scope/shared.js';
import { entryOf } from '../../values/collections.js';
import { env } from '../../values/environment.js';
import { fieldsOf } from '../../values/json.js';
import { rowOf } from '../wire/providers.js';
import { keysAmong, type Server } from '../wire/server.js';
import { fetchesKey, send } from './send.js';
import { unwrapped } from './wrapper.js';

/** Its client is made at the first request, so that a replay needs no key. */
export interface Environment extends Server {
  readonly apiKey: string | undefined;
  client(): Promise<OpenAI>;
}

/** That of the library. */
const DEFAULT_TIMEOUT_MS = 600_000;

const latest = shared('environment', (): { environment?: Environment } => ({}));

/** The same object for as long as the variables stay the same. */
export function environment(): Environment {
  const [baseURL, apiKey] = [env('OPENAI_BASE_URL') ?? 'https://api.openai.com/v1', env('OPENAI_API_KEY')];
  if (latest.environment?.baseURL !== baseURL || latest.environment.apiKey !== apiKey)
    latest.environment = newEnvironment(baseURL, apiKey);
  return latest.environment;
}

export function checkBaseURL(baseURL: string, source: string): void {
  if (/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL)) return;
  // The value is not shown: it may be a key in the wrong place.
  throw new ConfigError('INVALID_BASE_URL', `${source} must be a whole URL, such as http://localhost:11434/v1.`);
}

async function createClient(baseURL: string, apiKey: string | undefined): Promise<OpenAI> {
  checkBaseURL(baseURL, 'OPENAI_BASE_URL');
  const library = await import('openai').catch((cause) => {
    throw new ConfigError('MISSING_PEER', 'The openai package could not be loaded. Run: npm install openai', { cause });
  });
  const provider = rowOf({ baseURL }).name;
  if (!apiKey && provider === 'openai') {
    throw new ConfigError(
      'MISSING_API_KEY',
      'There is no model to call. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server, ' +
        'or pass a client: configure({ client: new OpenAI({ baseURL, apiKey }) }).',
    );
  }
  const client = new library.OpenAI({
    baseURL,
    // The client insists on a key. A null header keeps this one from being sent.
    apiKey: apiKey ?? 'none',
    ...(apiKey ? {} : { defaultHeaders: { Authorization: null } }),
    ...(provider === 'openai' ? {} : { organization: null, project: null }),
  });
  // The CommonJS build sees the types of the library's other build.
  return client as unknown as OpenAI;
}

function newEnvironment(baseURL: string, apiKey: string | undefined): Environment {
  let [making, made] = [] as [Promise<OpenAI>?, OpenAI?];
  function client(): Promise<OpenAI> {
    making ??= createClient(baseURL, apiKey).then((created) => {
      made = created;
      return created;
    });
    return making;
  }
  return {
    baseURL,
    apiKey,
    client,
    timeoutMs: DEFAULT_TIMEOUT_MS,
    keys: () => (made ? signInOf(made).keys : [apiKey ?? '']),
    account: () => apiKey ?? '',
    request: async (...asked) => serverOf(await client()).request(...asked),
  };
}

interface SignIn {
  readonly apiKey: unknown;
  /** Every key that a client sends: its own, and those in its headers and query, as for a gateway. */
  readonly keys: readonly string[];
  /** Equal for clients that sign in alike. One that fetches its key when it sends is like no other. */
  readonly account: string;
}

const signIns = new WeakMap<OpenAI, SignIn>();
const standIns = new WeakMap<OpenAI, string>();

function entriesOf(holder: unknown): unknown[][] {
  // The client keeps headers as they were given, or as `{ values: Headers }` once it has merged them.
  const { values } = fieldsOf(holder);
  const source = typeof values === 'object' && values !== null ? values : (holder ?? {});
  return Symbol.iterator in Object(source) ? [...(source as Iterable<unknown[]>)] : Object.entries(source);
}

function signInOf(client: OpenAI): SignIn {
  // A client whose key is a function holds the latest one.
  const { apiKey } = client;
  const known = signIns.get(client);
  if (known && known.apiKey === apiKey) return known;
  const { defaultHeaders, defaultQuery } = fieldsOf(fieldsOf(client)._options);
  const keys = keysAmong([['key', apiKey], ...entriesOf(defaultHeaders), ...entriesOf(defaultQuery)]);
  const account =
    apiKey && !fetchesKey(client) ? JSON.stringify([apiKey, keys]) : entryOf(standIns, client, randomUUID);
  const signIn = { apiKey, keys, account };
  signIns.set(client, signIn);
  return signIn;
}

const servers = shared('openai servers', () => new WeakMap<OpenAI, Server>());

export function serverOf(client: OpenAI): Server {
  return entryOf(servers, client, () => ({
    get baseURL() {
      return client.baseURL;
    },
    get timeoutMs() {
      return client.timeout;
    },
    errorClasses: client.constructor,
    keys: () => signInOf(client).keys,
    account: () => signInOf(client).account,
    request: (path, body, connection) =>
      send(unwrapped(client), { method: body ? 'post' : 'get', path, body, maxRetries: 0 }, connection),
  }));
}
