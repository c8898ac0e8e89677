// One HTTP request of any client, sent down the model chain if it is a model call.
import { ModelError } from '../../errors/errors.js';
import { messageOf } from '../../errors/message.js';
import { canonical, type Fields, fieldsOf, isFields, isTooDeep, MAX_JSON_DEPTH, parseJson } from '../../values/json.js';
import { tooDeep } from '../../values/text.js';
import { abortOf, directCall, type Failure } from '../direct/call.js';
import type { Transport } from '../direct/request.js';
import { ERROR_BODY_MS, signalOf, startOf } from '../wire/connection.js';
import { exchange } from '../wire/exchange.js';
import { serverAt } from '../wire/server.js';
import { refuse } from './refusal.js';
import { eventsOf, responseLike, responseOf } from './response.js';
import { addressedTo, type HttpRequest, type Route, routeOf } from './routes.js';

/** Sends the request with these in the place of its own. */
export type Send = (
  changed: Pick<HttpRequest, 'url' | 'headers' | 'body'> & { signal: AbortSignal },
) => Promise<Response>;

/** A response that is not ok, in the shape of the clients' errors. A recording keeps `status` and `error`. */
class HttpError extends Error {
  readonly status: number;
  readonly headers: Headers;
  readonly error: unknown;

  constructor(response: Response, text: string) {
    super(`HTTP ${response.status}`);
    this.status = response.status;
    this.headers = response.headers;
    this.error = parseJson(text) ?? text;
  }
}

/** Field by field, so that a prompt which is the very same is not written out to be compared. */
const isSameBody = (one: Fields, other: Fields): boolean =>
  Object.keys({ ...one, ...other }).every(
    (key) => one[key] === other[key] || canonical({ field: one[key] }) === canonical({ field: other[key] }),
  );

function transportOf(route: Route, request: HttpRequest, send: Send): Transport {
  const { implied = {}, given } = route;
  const headers = request.headers.has('content-length') ? new Headers(request.headers) : request.headers;
  headers.delete('content-length');
  return (call, plain, reader, leftover) =>
    exchange(call, reader, async (connection) => {
      const own = { ...plain, ...Object.fromEntries(Object.keys(implied).map((field) => [field, given[field]])) };
      // JSON has no word for some of what a caller may have written, such as a very large number.
      const body = isSameBody(own, given) ? request.body : JSON.stringify(own);
      const target = addressedTo(plain.model, route, { url: request.url, headers });
      const response = await send({ ...target, body, signal: signalOf(connection) }).catch((error) => {
        leftover.thrown = error;
        throw Object.assign(new Error('Connection error.', { cause: error }), { status: undefined });
      });
      leftover.response = response;
      if (response.ok) return response;
      leftover.thrown = new HttpError(response, await startOf(response, ERROR_BODY_MS));
      throw leftover.thrown;
    });
}

function errorFor({ error, byCaller, thrown }: Failure, signal: AbortSignal | undefined): unknown {
  if (byCaller) return abortOf(signal);
  // Clients end a stream in silence on any abort. A cancelled run must not pass for a short answer.
  if (!isFields(error) || error.name === 'AbortError') return new Error(messageOf(error), { cause: error });
  const isSilence = error instanceof ModelError && error.code === 'IDLE_TIMEOUT';
  return isSilence ? error : (thrown ?? error);
}

/**
 * A server's refusal is given as its response, live or replayed, so that the client retries it and words its error.
 * Spancast's refusals, and whatever a link throws, are given so that it does not.
 */
async function meterRequest(route: Route, request: HttpRequest, send: Send): Promise<Response> {
  const { format, path, implied, deployment, given } = route;
  const { headers, signal } = request;
  if (isTooDeep(given, MAX_JSON_DEPTH)) return refuse(tooDeep(MAX_JSON_DEPTH), route, request);
  const { origin, pathname, searchParams } = new URL(request.url);
  let failure: Failure;
  const { opened } = directCall({
    server: serverAt(origin + pathname.slice(0, -path.length), [...headers], [...searchParams]),
    format,
    path,
    deployment,
    body: { ...given, ...implied },
    signal,
    retry: 'by the client',
    framing: eventsOf(format),
    send: transportOf(route, request, send),
    errorFor: (found) => {
      failure = found;
      return errorFor(found, signal);
    },
  });
  return opened.then(responseOf, (thrown) => {
    const { status, headers, message, error = { error: { message } } } = fieldsOf(thrown);
    const failed = failure.error instanceof ModelError ? failure.error : undefined;
    if (!failed || typeof status !== 'number' || !(thrown === failed || 'error' in thrown)) {
      if (failure.byCaller || failed?.retryable) throw thrown;
      return refuse(thrown, route, request);
    }
    const source = { status, headers: headers as Headers | undefined, url: request.url };
    return typeof error === 'string'
      ? responseLike(source, error)
      : responseLike(source, JSON.stringify(error), 'application/json');
  });
}

/** What `fetch` is to give for a model call. Undefined for any other request. */
export function fetchCall(request: HttpRequest, send: Send): Promise<Response> | undefined {
  const route = routeOf(request);
  return route && meterRequest(route, request, send);
}
