// Sends a request through the user's client, and learns what its errors do not tell, without changing the client.
import type { OpenAI } from 'openai';
import { entryOf } from '../../values/collections.js';
import { type Fields, fieldsOf } from '../../values/json.js';
import { type Connection, ERROR_BODY_MS, signalOf, startOf } from '../wire/connection.js';
import { failUnsent, noteBody } from '../wire/notes.js';

export const fetchesKey = (client: OpenAI): boolean => typeof fieldsOf(fieldsOf(client)._options).apiKey === 'function';

/** Has the client take a step of the request, and gives what it goes on with. */
type Watcher = (take: () => unknown, args: unknown[], client: OpenAI) => unknown;

// The reading ends well within the limit on silence, so that a refusal is not taken for silence.
function boundErrorBody(response: Response, silenceMs: number): Response {
  if (response.ok || !response.body) return response;
  const value = (): Promise<string> => startOf(response, Math.min(ERROR_BODY_MS, silenceMs / 2));
  return Object.defineProperty(response, 'text', { value, configurable: true });
}

/**
 * Stands on a request's options, and then hidden on what is given to `fetch`. A connection aborts the client's own
 * controller, since a signal in the options costs the client as much again as the whole request. It is given by a
 * function, so that the client's log does not show it, and what the client holds on to does not keep the call.
 */
const CONNECTION = Symbol('connection');

type Connected = { [CONNECTION]?: () => Connection | undefined } | undefined;

const prepareRequest: Watcher = (take, [init, context]) => {
  const value = (fieldsOf(context).options as Connected)?.[CONNECTION];
  if (value) Object.defineProperty(init, CONNECTION, { value, configurable: true });
  return take();
};

const fetching: Watcher = (take, [, init, silenceMs, controller]) => {
  const connection = (init as Connected)?.[CONNECTION]?.();
  if (controller instanceof AbortController) {
    connection?.onClose(() => controller.abort());
    controller.signal.throwIfAborted();
  } else if (connection) Object.assign(init as object, { signal: signalOf(connection) });
  return Promise.resolve(take()).then((response) => boundErrorBody(response as Response, Number(silenceMs)));
};

/** The steps that the library's `request` takes, in any of its versions. */
const STEPS: Readonly<Record<string, Watcher>> = {
  // What fetches a key may throw anything, such as another server's refusal. Only where it arose tells what it means.
  prepareOptions: (take) => Promise.resolve(take()).catch((error) => failUnsent(error, 'KEY_UNAVAILABLE')),
  buildRequest: (take, _args, client) =>
    Promise.resolve(take()).catch((error) => {
      const isMalformed = fieldsOf(error).name === 'TypeError' && !error.cause;
      const signsIn = fetchesKey(client) || fieldsOf(client)._workloadIdentityAuth;
      return failUnsent(error, signsIn && !isMalformed ? 'KEY_UNAVAILABLE' : undefined);
    }),
  prepareRequest,
  fetchWithAuth: fetching,
  fetchWithTimeout: fetching,
  shouldRetry: (take) => take(),
  makeStatusError: (take, [, json, text]) => {
    const error = take() as object;
    noteBody(error, json ?? text);
    return error;
  },
};

/**
 * A blank client of the same library, which reads `client`'s settings, has `client` take each step, and watches.
 * A copy by `withOptions` would not do: it loses Azure's deployment and a subclass's state.
 */
function newCourier(client: OpenAI): OpenAI {
  let base: Fields = fieldsOf(client);
  while (fieldsOf(Object.getPrototypeOf(base)).request) base = Object.getPrototypeOf(base);
  const own = fieldsOf(client);
  // A client that replaces the request as a whole, or binds it to a certificate, must make it itself.
  const replaced = base === own || own.request !== base.request || own.makeRequest !== base.makeRequest;
  if (replaced || fieldsOf(own._workloadIdentityAuth).runRequest) return client;
  const Library = base.constructor as typeof OpenAI;
  const courier = new Library({ apiKey: 'none', dangerouslyAllowBrowser: true, logLevel: 'off' });
  for (const key of Object.keys(courier)) Reflect.deleteProperty(courier, key);
  for (const [step, watch] of Object.entries(STEPS)) {
    const take = (args: unknown[]): unknown => (own[step] as (...args: unknown[]) => unknown).apply(client, args);
    Reflect.set(courier, step, (...args: unknown[]) => watch(() => take(args), args, client));
  }
  return Object.setPrototypeOf(courier, client);
}

const couriers = new WeakMap<OpenAI, OpenAI>();

export type RequestOptions = Parameters<OpenAI['request']>[0] & Fields;

// Once it has sent, the client throws only errors with a `status` field.
const failed = (error: unknown): never =>
  failUnsent(error, 'status' in fieldsOf(error) ? undefined : 'REQUEST_NOT_SENT');

export function send(client: OpenAI, options: RequestOptions, connection: Connection): Promise<Response> {
  try {
    const courier = entryOf(couriers, client, () => newCourier(client));
    let waiting: Connection | undefined = connection;
    (options as NonNullable<Connected>)[CONNECTION] = () => waiting;
    const given = courier === client ? { ...options, signal: signalOf(connection) } : options;
    const received = (response: Response): Response => {
      waiting = undefined;
      return response;
    };
    // Not `create` or `post`: instrumentation patches those, ours too, and would count the tokens again.
    return courier.request(given).asResponse().then(received, failed);
  } catch (error) {
    return Promise.reject(error).catch(failed);
  }
}
