// Reaches the clients that kept Node's `fetch` when they were made. That one asks the global dispatcher at each call.

import { buffer, text } from 'node:stream/consumers';
import { ReadableStream } from 'node:stream/web';
import type { Pay } from '../../model/feature.js';
import { type Fields, isFields } from '../../values/json.js';
import type { Fetch } from './fetch.js';
import { admissionOf, sendAdmitted } from './passing.js';
import { refuse } from './refusal.js';
import { fetchCall } from './request.js';
import { dropTransportHeaders } from './response.js';
import { mayBeCall, mayBeJson } from './routes.js';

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
    .map((line) => Buffer.from(line, 'latin1'));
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

  const send = (url: string, init: RequestInit): Promise<Response> =>
    plainFetch(url, { method: 'POST', ...init, ...({ dispatcher: direct } as object) });

  dispatcher.dispatch = (options, handler) => {
    const url = `${options.origin}${options.path}`;
    const isFetch = 'onHeaders' in handler && isFields(options.headers) && 'sec-fetch-mode' in options.headers;
    const pass = (): boolean => direct.dispatch(options, handler);
    if (!isFetch || !options.body || !isCovered()) return pass();
    const [method, headers] = [String(options.method), new Headers(options.headers as Record<string, string>)];
    const upload = options.body as AsyncIterable<Uint8Array>;
    const controller = new AbortController();
    const { signal } = controller;

    async function answer(response: Response | Promise<Response>): Promise<void> {
      // In this order, since `onError` takes off the latest listener.
      handler.onConnect(failBody);
      handler.onConnect((reason) => controller.abort(reason));
      return handOver(await response, handler);
    }
    async function meter(): Promise<unknown> {
      const bytes = await buffer(upload);
      const request = { url, headers, body: bytes.toString(), signal };
      const response = fetchCall(request, ({ url: to, ...changed }) => send(to, changed));
      return response ? answer(response) : direct.dispatch({ ...options, body: bytes }, handler);
    }
    async function admitted(pay: Pay | undefined): Promise<unknown> {
      if (!pay) return pass();
      const isJson = headers.get('content-type')?.startsWith('application/json');
      const given = isJson ? await text(upload) : (ReadableStream.from(upload) as RequestInit['body']);
      const init = { headers, duplex: 'half', redirect: 'manual' } as const;
      return answer(sendAdmitted(pay, url, { body: given, signal }, (sent) => send(url, { ...init, ...sent })));
    }
    const answering =
      mayBeCall(url, method) && mayBeJson(headers)
        ? meter()
        : admissionOf(url, method, headers)?.then(admitted, (error) => answer(refuse(error, undefined, { headers })));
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
