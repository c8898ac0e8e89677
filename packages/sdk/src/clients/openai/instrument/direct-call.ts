// One direct call: from the client's request to a `ModelCall`, and from its end to what the client would have given.

import type { OpenAI } from 'openai';
import { AbortError, ModelError } from '../../../errors/errors.js';
import { bounded, underConfiguredLimits } from '../../../model/bounds.js';
import type { ModelCall } from '../../../model/call.js';
import { newCall } from '../../../model/call.js';
import { callModel } from '../../../model/chain.js';
import type { Reply } from '../../../model/model.js';
import { settingsIn } from '../../../model/options.js';
import { config } from '../../../scope/config.js';
import { settlesWith } from '../../../scope/follow.js';
import { markSpent } from '../../../scope/retry.js';
import { currentScope, type RetryOptions, type Scope } from '../../../scope/scope.js';
import { linkedController, throwIfAborted } from '../../../scope/signals.js';
import { digest, type Fields, fieldsOf, isFields, stringOf } from '../../../values/json.js';
import { openaiModel } from '../model.js';
import { type Direct, limitFields, restOf, sendDirect } from './direct-wire.js';
import type { Endpoint } from './endpoints.js';
import { Outlet } from './outlet.js';

export interface DirectCall {
  /** What an `APIPromise` is made of. */
  readonly props: Promise<Fields>;
  /** Settles when the reply is whole, which for a stream is later than the promise. */
  readonly settled: Promise<unknown>;
  /** Takes what the client has made of the response, and gives what the caller gets. */
  adopt(value: unknown): unknown;
}

const numberOf = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

function modelCallOf(client: OpenAI, direct: Direct, scope: Scope): ModelCall {
  const { endpoint, path, body, options } = direct;
  const ambient = settingsIn(scope);
  const { model, messages: _messages, instructions: _instructions, input, ...rest } = body;
  const deployment = stringOf(fieldsOf(client).deploymentName) || undefined;
  const limits = limitFields(body).map((field) => body[field] as number);
  // `params` complete the request's hash. The messages of other endpoints than chat leave out some of `input`.
  const inputDigest = input === undefined ? undefined : digest(JSON.stringify(input));
  const name = stringOf(model) || deployment || 'unknown';
  const settings = {
    ...ambient,
    fallback: undefined,
    temperature: numberOf(body.temperature),
    maxTokens: limits.length > 0 ? Math.min(...limits) : endpoint.api && ambient.maxTokens,
    idleTimeoutMs: numberOf(options.timeout) ?? ambient.idleTimeoutMs,
    // A receipt is no answer to a later request.
    ...(body.background ? { cache: false } : {}),
    params: { ...rest, direct: { path, deployment, input: inputDigest } },
  };
  const own = openaiModel(client, name, endpoint.api, (call) => sendDirect(direct, call));
  return newCall(scope, own, settings, {
    operation: endpoint.operation,
    messages: endpoint.messagesOf(body),
    // The caller reads events, not text.
    onText: body.stream ? () => {} : undefined,
    outlet: body.stream ? direct.outlet : undefined,
  });
}

/** The nearest number of attempts: the request's, then that of Spancast's policy, then the client's. */
function retryOf(client: OpenAI, options: Fields, scope: Scope): RetryOptions | undefined {
  let policy = config().retry?.attempts;
  for (let state = scope.retry; state; state = state.parent) policy ??= state.options.attempts;
  const retries = numberOf(options.maxRetries) ?? (policy === undefined ? client.maxRetries : undefined);
  return retries === undefined ? undefined : { attempts: retries + 1 };
}

function send(client: OpenAI, direct: Direct, signal: AbortSignal): Promise<Reply> {
  const scope = currentScope();
  const owner = `A direct call to ${direct.path}`;
  const call = (): Promise<Reply> =>
    bounded({ signal, retry: retryOf(client, direct.options, scope) }, owner, async () => {
      const inner = currentScope();
      throwIfAborted(inner.signal);
      return callModel(modelCallOf(client, direct, inner));
    });
  // Outside a run, the call is what the configured limits of a run apply to.
  return scope.run ? call() : underConfiguredLimits(owner, call);
}

/** The error that the client would have thrown. Where it has none, as for a spent budget, Spancast's stands. */
function clientError(error: unknown, client: OpenAI, { leftover, outlet }: Direct, byCaller: boolean): unknown {
  const errors = client.constructor as typeof OpenAI;
  if (byCaller) return outlet.started ? new DOMException('Aborted', 'AbortError') : new errors.APIUserAbortError();
  if (!(error instanceof ModelError)) return error;
  if (error.code === 'IDLE_TIMEOUT') return new errors.APIConnectionTimeoutError();
  return leftover.thrown ?? error.cause ?? error;
}

/** A copy, since the call may wait for its turn while the caller adds to its list of messages. */
function snapshot(body: unknown): Fields {
  const entries = Object.entries(fieldsOf(body));
  return Object.fromEntries(entries.map(([key, value]) => [key, Array.isArray(value) ? [...value] : value]));
}

export function directCall(
  client: OpenAI,
  endpoint: Endpoint,
  path: string,
  given: Fields | PromiseLike<Fields>,
): DirectCall {
  let streamed = false;
  let cancellation: AbortError | undefined;

  function start(options: Fields): { props: Promise<Fields>; settled: Promise<unknown> } {
    const scope = currentScope();
    const { controller, unlink } = linkedController((options.signal as AbortSignal | null) ?? undefined);
    const outlet = new Outlet(() => controller.abort());
    const direct: Direct = { endpoint, path, body: snapshot(options.body), options, outlet, leftover: {} };
    streamed = Boolean(options.stream);

    const deliver = (reply: Reply): string => {
      outlet.end(restOf(reply, direct));
      return reply.text;
    };
    const fail = (error: unknown): never => {
      const byCaller = error instanceof AbortError && controller.signal.aborted;
      if (error instanceof AbortError && !byCaller) cancellation = error;
      const thrown = clientError(error, client, direct, byCaller);
      markSpent(scope, thrown);
      if (error instanceof ModelError && direct.leftover.raw) outlet.end(direct.leftover.raw);
      else outlet.fail(thrown);
      throw byCaller ? error : thrown;
    };
    const settled = (async () => send(client, direct, controller.signal))().finally(unlink).then(deliver).catch(fail);
    const known = { options: { method: 'post', path, ...options }, controller, startTime: Date.now() };
    return { props: outlet.response.then((response) => ({ ...known, response, requestLogID: 'spancast' })), settled };
  }

  const started = Promise.resolve(given).then(start);
  const settled = started.then((call) => call.settled);
  // The caller hears of a failure through the promise or the stream.
  settled.catch(() => {});
  return {
    props: started.then((call) => call.props),
    settled,
    adopt(value) {
      if (!streamed || !isFields(value)) return value;
      // The client ends a stream in silence on any abort. A cancelled run must not pass for a short answer.
      const events = (value.iterator as () => AsyncGenerator<unknown>).bind(value);
      value.iterator = async function* iterator(): AsyncGenerator<unknown> {
        yield* events();
        if (cancellation) throw cancellation;
      };
      return settlesWith(value, settled);
    },
  };
}
