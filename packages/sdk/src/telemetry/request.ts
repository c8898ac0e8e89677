// One trace for an HTTP request, in an application that has no HTTP instrumentation to give it one.
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { ServerResponse } from 'node:http';
import { type Context, context, INVALID_SPAN_CONTEXT, ROOT_CONTEXT, type Span, trace } from '@opentelemetry/api';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { ATTR } from './names.js';
import { activeTracer, type LazySpan, OPEN, OpenSpan } from './span.js';

class ErrorResponse extends Error {
  constructor(readonly code: number) {
    super(`The request was answered with HTTP ${code}.`);
  }
}

/** Its span opens only when another needs it as a parent, so a request that traces nothing leaves no trace. */
class Request {
  readonly #startedAt = performance.now();
  #response: ServerResponse | undefined;
  #scope: Scope | undefined;
  #span: OpenSpan | undefined;

  constructor(response: ServerResponse) {
    this.#response = response;
    response.once('close', () => this.end());
  }

  /** Only the first to ask gets it: a later one may be a queue's job that this request merely woke. */
  claim(scope: Scope): boolean {
    if (this.#scope || !this.#response) return false;
    this.#scope = scope;
    return true;
  }

  open(): Span | undefined {
    const [scope, startedAt] = [this.#scope, this.#startedAt];
    if (!scope || !this.#response) return undefined;
    const attributes = { [ATTR.httpMethod]: this.#response.req.method };
    this.#span ??= context.with(
      ROOT_CONTEXT,
      () => new OpenSpan({ kind: 'function', name: 'request', attributes, scope, startedAt }),
    );
    return this.#span.enter(() => trace.getActiveSpan());
  }

  end(): void {
    const status = this.#response?.headersSent ? this.#response.statusCode : undefined;
    this.#span?.set({ [ATTR.httpStatus]: status });
    if (status && status >= 400) this.#span?.end(true, new ErrorResponse(status));
    else this.#span?.end(false, undefined);
    // A timer or a connection that the request made keeps this object.
    this.#response = this.#scope = this.#span = undefined;
  }
}

const requests = shared('requests', () => {
  const storage = new AsyncLocalStorage<Request>();
  subscribe('http.server.request.start', (message) => {
    if (activeTracer()) storage.enterWith(new Request((message as { response: ServerResponse }).response));
  });
  return storage;
});

/** Any library's tracer asks the active span for its ids, and so opens the request's. */
function lazySpan(request: Request): LazySpan {
  return Object.assign(trace.wrapSpanContext(INVALID_SPAN_CONTEXT), {
    [OPEN]: () => request.open(),
    spanContext: () => request.open()?.spanContext() ?? INVALID_SPAN_CONTEXT,
  });
}

/** The caller's context. In a request that has no span yet, all that starts in it will share one. */
export function requestContext(scope: Scope): Context {
  const [active, request] = [context.active(), requests.getStore()];
  return !trace.getSpan(active) && request?.claim(scope) ? trace.setSpan(active, lazySpan(request)) : active;
}

/** Ends the span of the caller's request now, if it has one, so that a flush can deliver it. */
export function endRequestSpan(): void {
  requests.getStore()?.end();
}
