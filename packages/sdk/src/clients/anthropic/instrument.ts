// Sends an Anthropic client's calls down the model chain, through the client's own middleware.
import { ConfigError } from '../../errors/errors.js';
import type { Fields } from '../../values/json.js';
import { intercept } from '../direct/intercept.js';
import { meterRequest, routeFor } from '../http/request.js';

type MiddlewareRequest = RequestInit & { url: string; headers: Headers };
type Middleware = (
  request: MiddlewareRequest,
  next: (request: MiddlewareRequest) => Promise<Response>,
) => Promise<Response>;

const METERED = Symbol.for('spancast.metered');

const metering: Middleware = (request, next) => {
  const { url, method, headers, body, signal } = request;
  const route = typeof body === 'string' ? routeFor(url, method) : undefined;
  const given = { url, headers, body: body as string, signal: signal ?? undefined };
  return (route && meterRequest(route, given, (changed) => next({ ...request, ...changed }))) ?? next(request);
};
Object.assign(metering, { [METERED]: true });

export function instrumentAnthropic(client: Fields): void {
  const { middleware } = client;
  if (!Array.isArray(middleware)) {
    throw new ConfigError(
      'INVALID_OPTION',
      'instrument() needs @anthropic-ai/sdk 0.101 or later. For an older one, use new Anthropic({ fetch: instrument(fetch) }).',
    );
  }
  if (!middleware.some((other) => METERED in other)) middleware.push(metering);
  // The client's own span would stand beside Spancast's as a second call. Its option is read only when it is made.
  client._tracer = undefined;
  intercept(client, 'withOptions', (withOptions, args) => {
    const copy = withOptions.apply(client, args) as Fields;
    instrumentAnthropic(copy);
    return copy;
  });
}
