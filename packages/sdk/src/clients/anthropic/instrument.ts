// Sends an Anthropic client's calls down the model chain, through the client's own middleware.
import { ConfigError } from '../../errors/errors.js';
import type { Pay } from '../../model/feature.js';
import type { Fields } from '../../values/json.js';
import { INSTRUMENTED, instrumentCopies } from '../direct/intercept.js';
import { admissionOf, sendAdmitted } from '../http/passing.js';
import { fetchCall } from '../http/request.js';
import { mayBeCall } from '../http/routes.js';

type MiddlewareRequest = RequestInit & { url: string; headers: Headers };
type Middleware = (
  request: MiddlewareRequest,
  next: (request: MiddlewareRequest) => Promise<Response>,
) => Promise<Response>;

const metering: Middleware = (request, next) => {
  const { url, method, headers, body, signal } = request;
  if (typeof body !== 'string' || !mayBeCall(url, method)) {
    const pass = (pay: Pay | undefined): Promise<Response> =>
      sendAdmitted(pay, url, { body, signal }, (sent) => next({ ...request, ...sent }));
    return admissionOf(url, method, headers, body)?.then(pass) ?? next(request);
  }
  const given = { url, headers, body, signal: signal ?? undefined };
  return fetchCall(given, (changed) => next({ ...request, ...changed })) ?? next(request);
};
Object.assign(metering, { [INSTRUMENTED]: true });

export function instrumentAnthropic(client: Fields): void {
  const { middleware } = client;
  if (!Array.isArray(middleware)) {
    throw new ConfigError(
      'INVALID_OPTION',
      'instrument() needs @anthropic-ai/sdk 0.101 or later. For an older one, use new Anthropic({ fetch: instrument(fetch) }).',
    );
  }
  if (!middleware.some((other) => INSTRUMENTED in other)) middleware.push(metering);
  // The client's own span would stand beside Spancast's as a second call. Its option is read only when it is made.
  client._tracer = undefined;
  instrumentCopies(client, instrumentAnthropic);
}
