// Reaches the clients that kept Node's `fetch` when they were made. That one asks the global dispatcher at each call.
import { buffer } from 'node:stream/consumers';
import { type Fields, isFields } from '../../values/json.js';
import { type Fetch, fetchCall } from './fetch.js';
import { refuse } from './refusal.js';
import { dropTransportHeaders } from './response.js';
import { admissionOf, mayBeCall, mayBeJson } from './routes.js';

const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1');

/** What `fetch` keeps of a request. Its `controller` is that of the response's body. */
interface Fetching {
  readonly controller?: Partial<ReadableStreamDefaultController>;
}

/** How `fetch` listens to a request. */
interface Handler {
  onConnect(abort: (this: Fetching | undefined, reason?: unknown) => void): void;
  onHeaders(status: number, headers: Buffer[], resume: () => void, statusText: string): unknown;
  onData(chunk: Uint8Array): unknown;
  onComplete(trailers: Buffer[]): void;
  onError(error: unknown): void;
}

interface Dispatcher {
  dispatch(options: Fields, handler: Handler): boolean;
}

/**
 * `fetch` wraps a body's error in a TypeError, which clients take for a lost connection. This listener is called
 * sooner, and fails the body with the error as it is. It is no public part of Node: without it, the wrapper is back.
 */
function failBody(this: Fetching | undefined, error: unknown): void {
  this?.controller?.error?.(error);
}

async function handOver(response: Response, handler: Handler): Promise<void> {
  const lines = [...dropTransportHeaders(new Headers(response.headers))]
    .flat()
    .map((text) => Buffer.from(text, 'latin1'));
  let resume = (): void => {};
  const whenRead = (): Promise<void> =>
    new Promise((resolve) => {
      resume = resolve;
    });
  handler.onHeaders(response.status, lines, () => resume(), response.statusText);
  for await (const chunk of response.body ?? []) if (handler.onData(chunk) === false) await whenRead();
  handler.onComplete([]);
}

/** Gives the function that undoes it. Other runtimes have no dispatcher. */
export function meterDispatcher(plainFetch: Fetch, isCovered = (): boolean => true): () => void {
  // Node makes its dispatcher when a part of `fetch` is first used.
  new Headers();
  const dispatcher: Dispatcher | undefined = Reflect.get(globalThis, GLOBAL_DISPATCHER);
  if (!dispatcher) return () => {};
  const { dispatch } = dispatcher;
  const direct = { dispatch: dispatch.bind(dispatcher) };

  async function answer(url: string, headers: Headers, options: Fields, handler: Handler): Promise<unknown> {
    const bytes = await buffer(options.body as AsyncIterable<Uint8Array>);
    const controller = new AbortController();
    const response = fetchCall(
      { url, headers, body: bytes.toString(), signal: controller.signal },
      ({ url: to, ...changed }) =>
        plainFetch(to, { method: 'POST', ...changed, ...({ dispatcher: direct } as object) }),
    );
    if (!response) return direct.dispatch({ ...options, body: bytes }, handler);
    // In this order, since `onError` takes off the latest listener.
    handler.onConnect(failBody);
    handler.onConnect((reason) => controller.abort(reason));
    return handOver(await response, handler);
  }

  dispatcher.dispatch = (options, handler) => {
    const url = `${options.origin}${options.path}`;
    const isFetch = 'onHeaders' in handler && isFields(options.headers) && 'sec-fetch-mode' in options.headers;
    const pass = (): boolean => direct.dispatch(options, handler);
    if (!isFetch || !options.body || !isCovered()) return pass();
    const [method, given] = [String(options.method), options.headers as Record<string, string>];
    const headers = mayBeCall(url, method) ? new Headers(given) : undefined;
    const refused = (error: unknown): Promise<void> => {
      handler.onConnect(failBody);
      handler.onConnect(() => {});
      return handOver(refuse(error, undefined, { headers: new Headers(given) }), handler);
    };
    const answering =
      headers && mayBeJson(headers)
        ? answer(url, headers, options, handler)
        : admissionOf(url, method, given)?.then(pass, refused);
    if (!answering) return pass();
    // A network's error has been wrapped by the inner `fetch`, and will be again.
    const fail = (error: unknown): void => handler.onError((error instanceof TypeError && error.cause) || error);
    answering.catch(fail);
    return true;
  };
  return () => {
    dispatcher.dispatch = dispatch;
  };
}
