// A `fetch` whose model calls go down the model chain.
import { refuse } from './refusal.js';
import { meterRequest, routeFor } from './request.js';
import type { Route } from './routes.js';

export type Fetch = typeof fetch;
type Input = Parameters<Fetch>[0];

const METERED = Symbol.for('spancast.metered');

async function bodyOf(request: Request | undefined, body: RequestInit['body']): Promise<string> {
  if (typeof body === 'string') return body;
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return new TextDecoder().decode(body as Uint8Array);
  return body === undefined && request ? request.clone().text() : '';
}

async function throughChain(
  send: Fetch,
  route: Route,
  url: string,
  input: Input,
  init: RequestInit | undefined,
): Promise<Response> {
  const whole = input instanceof Request ? input : undefined;
  const headers = new Headers(init?.headers ?? whole?.headers);
  const request = { url, headers, body: await bodyOf(whole, init?.body), signal: init?.signal ?? whole?.signal };
  const metered = meterRequest(route, request, (changed) => send(input, { ...init, ...changed }));
  return metered?.catch((error) => refuse(error, route, request)) ?? send(input, init);
}

export function meteredFetch(send: Fetch): Fetch {
  if (METERED in send) return send;
  const metered: Fetch = (input, init) => {
    const whole = input instanceof Request ? input : undefined;
    const url = whole?.url ?? String(input);
    const route = routeFor(url, init?.method ?? whole?.method);
    return route && URL.canParse(url) ? throughChain(send, route, url, input, init) : send(input, init);
  };
  // Runtimes and frameworks hang things on their `fetch`.
  return Object.assign(metered, send, { [METERED]: true });
}
