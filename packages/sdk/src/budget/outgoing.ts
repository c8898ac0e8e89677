// Sees the model calls that a run makes around Spancast, among the requests that Node reports.
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { isSending } from '../model/sending.js';
import { currentScope, type Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { fieldsOf, parseAtAnyDepth } from '../values/json.js';
import { kindOf, type Seen } from './model-requests.js';

type Notice = (scope: Scope, address: string, canMeter: boolean) => void;

const listening = shared('listening for unmetered calls', (): { notice?: Notice } => ({}));

/** `body` as it is, with a look at it when it has been sent. */
async function* watched(body: AsyncIterable<Uint8Array>, look: (text: string) => void): AsyncGenerator<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) {
    // An upload is not held.
    if (chunks.length > 0 || Buffer.from(chunk.subarray(0, 64)).toString().trimStart().startsWith('{'))
      chunks.push(chunk);
    yield chunk;
  }
  look(Buffer.concat(chunks).toString());
}

/** Notices a request by its path. Gives the way to do so by its body, where the path leaves it open. */
function inspect(method: string, see: () => Seen): ((body: string) => void) | undefined {
  const scope = currentScope();
  if (method !== 'POST' || (!scope.run && scope.budgets.length === 0) || isSending()) return undefined;
  const seen = see();
  const path = seen.path.replace(/\?.*/, '');
  const kind = kindOf({ ...seen, path });
  if (!kind) return undefined;
  const { fits, canMeter } = kind;
  const notice = (): void => listening.notice?.(scope, seen.host + path, canMeter);
  return fits ? (body) => fits(fieldsOf(parseAtAnyDepth(body))) && notice() : void notice();
}

interface UndiciRequest {
  readonly method: string;
  readonly origin: string;
  readonly path: string;
  readonly headers: unknown;
  body: unknown;
}

function onFetch(message: unknown): void {
  const { request } = message as { request: UndiciRequest };
  const { method, origin, path, headers, body } = request;
  const look = inspect(method, () => ({
    host: String(origin).replace(/^\w+:\/\//, ''),
    path,
    headers: String(headers),
  }));
  if (look && Buffer.isBuffer(body)) look(body.toString());
  else if (look && Object(body)[Symbol.toStringTag] === 'AsyncGenerator')
    request.body = watched(body as AsyncIterable<Uint8Array>, look);
}

function onHttp(message: unknown): void {
  const { request } = message as { request: ClientRequest };
  const { method, host, path } = request;
  inspect(method, () => ({ host, path, headers: JSON.stringify(request.getHeaders()) }));
}

/** Once for the process. */
export function watchOutgoing(notice: Notice): void {
  if (listening.notice) return;
  listening.notice = notice;
  subscribe('undici:request:create', onFetch);
  subscribe('http.client.request.start', onHttp);
}
