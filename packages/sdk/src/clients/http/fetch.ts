// A `fetch` whose model calls go down the model chain.
import type { Pay } from '../../model/feature.js';
import { INSTRUMENTED } from '../direct/intercept.js';
import { admissionOf, sendAdmitted } from './passing.js';
import { refuse } from './refusal.js';
import { fetchCall, type Send } from './request.js';
import { mayBeCall, mayBeJson } from './routes.js';

export type Fetch = typeof fetch;
type Input = Parameters<Fetch>[0];

async function bodyOf(request: Request | undefined, body: RequestInit['body']): Promise<string> {
  if (typeof body === 'string') return body;
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return new TextDecoder().decode(body as Uint8Array);
  return body === undefined && request ? request.clone().text() : '';
}

async function throughChain(send: Fetch, url: string, input: Input, init: RequestInit | undefined): Promise<Response> {
  const whole = input instanceof Request ? input : undefined;
  const headers = new Headers(init?.headers ?? whole?.headers);
  const body = mayBeJson(headers) ? await bodyOf(whole, init?.body) : '';
  const request = { url, headers, body, signal: init?.signal ?? whole?.signal };
  const inputFor = (to: string): Input => (to === url ? input : whole ? new Request(to, whole.clone()) : to);
  const sendChanged: Send = ({ url: to, ...changed }) => send(inputFor(to), { ...init, ...changed });
  return fetchCall(request, sendChanged) ?? send(input, init);
}

export function meteredFetch(send: Fetch): Fetch {
  if (INSTRUMENTED in send) return send;
  const metered: Fetch = (input, init) => {
    const whole = input instanceof Request ? input : undefined;
    const url = whole?.url ?? String(input);
    const [method, headers] = [init?.method ?? whole?.method, init?.headers ?? whole?.headers];
    if (mayBeCall(url, method)) return throughChain(send, url, input, init);
    const given = { body: init?.body, signal: init?.signal ?? whole?.signal };
    const pass = (pay: Pay | undefined): Promise<Response> =>
      sendAdmitted(pay, url, given, (sent) => send(input, sent === given ? init : { ...init, ...sent }));
    const refused = (error: unknown): Response => refuse(error, undefined, { headers: new Headers(headers) });
    return admissionOf(url, method, headers, init?.body)?.then(pass, refused) ?? send(input, init);
  };
  // Runtimes and frameworks hang things on their `fetch`.
  return Object.assign(metered, send, { [INSTRUMENTED]: true });
}
