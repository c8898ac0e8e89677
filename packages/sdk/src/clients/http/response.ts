// A direct call's reply as an HTTP response.
import { fieldsOf } from '../../values/json.js';
import type { DirectCall } from '../direct/call.js';
import type { Format } from '../direct/format.js';
import type { Framing } from '../direct/outlet.js';

/** They describe the server's bytes, and the body is decoded or written anew. */
const TRANSPORT_HEADERS = ['content-length', 'content-encoding', 'transfer-encoding'];
const EVENT_NAME = /^[\w.-]+$/;

const encoder = new TextEncoder();
const DONE = encoder.encode('data: [DONE]\n\n');

function serverSentEvent(event: unknown): Uint8Array {
  const { type } = fieldsOf(event);
  const name = typeof type === 'string' && EVENT_NAME.test(type) ? `event: ${type}\n` : '';
  return encoder.encode(`${name}data: ${JSON.stringify(event)}\n\n`);
}

export const eventsOf = ({ api }: Format): Framing<Uint8Array> => ({ event: serverSentEvent, last: api && DONE });

export function dropTransportHeaders(headers: Headers): Headers {
  for (const name of TRANSPORT_HEADERS) headers.delete(name);
  return headers;
}

/** `body` with the status, the headers and the URL of the server's response, where there was one. */
export function responseLike(
  source: Partial<Response> | undefined,
  body: string | ReadableStream<Uint8Array>,
  type?: string,
): Response {
  const { status, statusText, headers: given, url = '' } = source ?? {};
  const response = new Response(body, { status, statusText, headers: given });
  const headers = dropTransportHeaders(response.headers);
  if (type && !headers.get('content-type')?.startsWith(type)) headers.set('content-type', type);
  return Object.defineProperty(response, 'url', { value: url });
}

export function responseOf(opened: Awaited<DirectCall<Uint8Array>['opened']>): Response {
  return 'stream' in opened
    ? responseLike(opened.response, opened.stream, 'text/event-stream')
    : responseLike(opened.response, JSON.stringify(opened.body), 'application/json');
}
