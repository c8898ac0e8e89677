// A call that the application makes itself, with any client: from its request to a `ModelCall`, and from the end of
// that to what the client reads.

import { AbortError, ConfigError, ModelError } from '../../errors/errors.js';
import { bounded, underConfiguredLimits } from '../../model/bounds.js';
import { type ModelCall, newCall } from '../../model/call.js';
import { callModel } from '../../model/chain.js';
import type { RawReply, Reply } from '../../model/model.js';
import { settingsIn } from '../../model/options.js';
import { markSpent } from '../../scope/retry.js';
import { holdOpen } from '../../scope/run-state.js';
import { currentScope, type RetryOptions, type Scope } from '../../scope/scope.js';
import { LinkedController, throwIfAborted } from '../../scope/signals.js';
import { digest, type Fields, stringOf } from '../../values/json.js';
import { wireModel } from '../wire/model.js';
import { isListed } from '../wire/providers.js';
import type { Server } from '../wire/server.js';
import { silenceClientSpan } from './client-span.js';
import type { Format } from './format.js';
import { type Framing, type Opened, Outlet } from './outlet.js';
import { type DirectRequest, describe, type Leftover, limitFields, sendDirect, type Transport } from './request.js';

/** How a direct call has failed. */
export interface Failure {
  readonly error: unknown;
  /** Whether the caller has stopped it, by its signal or by leaving its stream. */
  readonly byCaller: boolean;
  /** Whether the caller has been given part of a stream. */
  readonly started: boolean;
  /** The client's own error, live or replayed, where the request has failed with one. */
  readonly thrown: unknown;
}

/** What `fetch` rejects with when its caller stops it. */
export const abortOf = (signal: AbortSignal | undefined): unknown =>
  signal?.reason ?? new DOMException('Aborted', 'AbortError');

export interface Direct<Chunk> {
  readonly server: Server;
  readonly format: Format;
  /** It tells the endpoint in a recording. */
  readonly path: string;
  readonly body: Fields;
  readonly provider?: string;
  readonly deployment?: string;
  readonly signal: AbortSignal | undefined;
  readonly idleTimeoutMs?: number;
  /** A client that stands above Spancast sends again by its own rules. */
  readonly retry: RetryOptions | 'by the client' | undefined;
  readonly framing: Framing<Chunk>;
  readonly send: Transport;
  /** What the caller is to catch. */
  errorFor(failure: Failure): unknown;
}

export interface DirectCall<Chunk> {
  /** With the server's response, where there was one. */
  readonly opened: Promise<Opened<Chunk> & Pick<Leftover, 'response'>>;
  /** Settles when the reply is whole, which for a stream is later than `opened`. */
  readonly settled: Promise<unknown>;
  readonly controller: AbortController;
}

function modelCallOf(direct: Direct<unknown>, request: DirectRequest, scope: Scope): ModelCall {
  const { server, format, path, deployment } = direct;
  const { body } = request;
  const ambient = settingsIn(scope);
  const rest = Object.entries(body).filter(([field]) => field !== 'model' && !format.promptFields.includes(field));
  const limits = limitFields(body).map((field) => body[field] as number);
  // `params` complete the request's hash. The messages of some endpoints leave out some of `input`.
  const input = body.input === undefined ? undefined : digest(JSON.stringify(body.input));
  const name = stringOf(body.model) || deployment || 'unknown';
  const settings = {
    ...ambient,
    fallback: undefined,
    temperature: typeof body.temperature === 'number' ? body.temperature : undefined,
    maxTokens: limits.length > 0 ? Math.min(...limits) : format.operation === 'chat' ? ambient.maxTokens : undefined,
    idleTimeoutMs: direct.idleTimeoutMs ?? ambient.idleTimeoutMs,
    // A receipt is no answer to a later request.
    ...(body.background ? { cache: false } : {}),
    params: { ...Object.fromEntries(rest), direct: { path, deployment, input } },
  };
  const provider = direct.provider ?? (isListed(server) ? undefined : format.provider);
  const model = wireModel({ server, name, api: format.api, provider, send: (call) => sendDirect(request, call) });
  return newCall(scope, model, settings, {
    operation: format.operation,
    messages: format.messagesOf(body),
    // The caller reads events, not text.
    onText: body.stream ? () => {} : undefined,
    outlet: body.stream ? request.outlet : undefined,
    describe: (span, params = {}) => describe(span, format.describe(params)),
    retriedByCaller: direct.retry === 'by the client',
  });
}

async function downTheChain(direct: Direct<unknown>, request: DirectRequest, signal: AbortSignal): Promise<Reply> {
  const owner = `A direct call to ${direct.path}`;
  const call = (): Promise<Reply> =>
    bounded({ signal, retry: direct.retry === 'by the client' ? { attempts: 1 } : direct.retry }, owner, async () => {
      const scope = currentScope();
      throwIfAborted(scope.signal);
      return callModel(modelCallOf(direct, request, scope));
    });
  // Outside a run, the call is what the configured limits of a run apply to.
  return currentScope().run ? call() : underConfiguredLimits(owner, call);
}

/** What the caller is still to get of `reply`. It has no `raw` if a link has made or changed it. */
function restOf(reply: Reply, { format, body, outlet }: DirectRequest): RawReply {
  if (reply.raw) return outlet.started ? { events: [] } : reply.raw;
  if (format.written && !outlet.started) return format.written(reply, body);
  throw new ConfigError(
    'INVALID_OPTION',
    format.written
      ? 'A link has changed a reply that its caller has been streamed already. To hold the stream back until the link ' +
          'has the whole reply, pass on { ...call, onText: undefined }.'
      : 'A link has made or changed the reply to a call for embeddings, which holds no text. Give back what next() gave.',
  );
}

export function directCall<Chunk>(direct: Direct<Chunk>): DirectCall<Chunk> {
  const { format, send } = direct;
  const scope = currentScope();
  const controller = new LinkedController([direct.signal]);
  const outlet = new Outlet(direct.framing, () => controller.abort());
  const request: DirectRequest = {
    format,
    body: format.plain?.(direct.body) ?? direct.body,
    send,
    outlet,
    leftover: {},
  };
  silenceClientSpan();

  const deliver = (reply: Reply): string => {
    outlet.end(restOf(reply, request));
    return reply.text;
  };
  const fail = (error: unknown): never => {
    const { raw, thrown: live } = request.leftover;
    const byCaller = error instanceof AbortError && controller.signal.aborted;
    const thrown = error instanceof ModelError ? (live ?? error.cause) : undefined;
    const own = direct.errorFor({ error, byCaller, started: outlet.started, thrown });
    markSpent(scope, own);
    if (error instanceof ModelError && raw) outlet.end(raw);
    else outlet.fail(own);
    throw byCaller ? error : own;
  };
  const settled = downTheChain(direct, request, controller.signal)
    .finally(() => controller.unlink())
    .then(deliver)
    .catch(fail);
  // The caller hears of a failure through `opened` or the stream.
  settled.catch(() => {});
  if (request.body.stream) holdOpen(scope.step, settled);
  const opened = outlet.opened.then((what) => ({ ...what, response: request.leftover.response }));
  return { opened, settled, controller };
}
