// Reaches the clients that kept Node's `fetch` when they were made. That one asks the global dispatcher at each call.
import { buffer } from 'node:stream/consumers';
import { type Fields, isFields } from '../../values/json.js';
import { type Fetch, meteredFetch } from './fetch.js';
import { routeFor } from './request.js';
import { plainHeaders } from './response.js';

const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1');

/** How `fetch` listens to a request. */
interface Handler {
  onConnect(abort: (reason?: unknown) => void): void;
  onHeaders(status: number, headers: Buffer[], resume: () => void, statusText: string): unknown;
  onData(chunk: Uint8Array): unknown;
  onComplete(trailers: Buffer[]): void;
  onError(error: unknown): void;
}

interface Dispatcher {
  dispatch(options: Fields, handler: Handler): boolean;
}

async function answer(send: Fetch, url: string, { headers, body }: Fields, handler: Handler): Promise<void> {
  const controller = new AbortController();
  handler.onConnect((reason) => controller.abort(reason));
  const bytes = await buffer(body as AsyncIterable<Uint8Array>);
  const init = { method: 'POST', headers: headers as Record<string, string>, body: bytes, signal: controller.signal };
  const response = await send(url, init);
  const lines = [...plainHeaders(response.headers)].flat().map((text) => Buffer.from(text, 'latin1'));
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
export function meterDispatcher(plainFetch: Fetch): () => void {
  // Node makes its dispatcher when a part of `fetch` is first used.
  new Headers();
  const dispatcher: Dispatcher | undefined = Reflect.get(globalThis, GLOBAL_DISPATCHER);
  if (!dispatcher) return () => {};
  const { dispatch } = dispatcher;
  const direct = { dispatch: dispatch.bind(dispatcher) };
  const send = meteredFetch((input, init) => plainFetch(input, { ...init, dispatcher: direct as never }));
  dispatcher.dispatch = (options, handler) => {
    const url = `${options.origin}${options.path}`;
    const isFetch = 'onHeaders' in handler && isFields(options.headers) && 'sec-fetch-mode' in options.headers;
    if (!isFetch || !options.body || !routeFor(url, String(options.method))) return direct.dispatch(options, handler);
    answer(send, url, options, handler).catch((error) => handler.onError(error));
    return true;
  };
  return () => {
    dispatcher.dispatch = dispatch;
  };
}
