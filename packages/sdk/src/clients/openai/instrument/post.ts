// One `post` of an `openai` client as a direct call, and its end as the client would have given it.
import type { OpenAI } from 'openai';
import { AbortError, ModelError } from '../../../errors/errors.js';
import { settlesWith } from '../../../scope/follow.js';
import { nearest } from '../../../scope/retry.js';
import { currentScope, type RetryOptions } from '../../../scope/scope.js';
import { type Fields, fieldsOf, isFields, stringOf } from '../../../values/json.js';
import { abortOf, directCall, type Failure } from '../../direct/call.js';
import type { Format } from '../../direct/format.js';
import type { Transport } from '../../direct/request.js';
import { eventsOf, responseOf } from '../../http/response.js';
import { exchange } from '../../wire/exchange.js';
import { serverOf } from '../client.js';
import { send } from '../send.js';

export interface Post {
  /** What an `APIPromise` is made of. */
  readonly props: Promise<Fields>;
  /** Settles when the reply is whole, which for a stream is later than the promise. */
  readonly settled: Promise<unknown>;
  /** Takes what the client has made of the response, and gives what the caller gets. */
  adopt(value: unknown): unknown;
}

const numberOf = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

/** The nearest number of attempts: the request's, then that of Spancast's policy, then the client's. */
function retryOf(client: OpenAI, options: Fields): RetryOptions | undefined {
  const policy = nearest(currentScope(), 'attempts');
  const retries = numberOf(options.maxRetries) ?? (policy === undefined ? client.maxRetries : undefined);
  return retries === undefined ? undefined : { attempts: retries + 1 };
}

/** The error that the client would have thrown. Where it has none, as for a spent budget, Spancast's stands. */
function clientError(client: OpenAI, { error, byCaller, started, thrown }: Failure): unknown {
  const errors = client.constructor as typeof OpenAI;
  if (byCaller) return started ? abortOf(undefined) : new errors.APIUserAbortError();
  if (error instanceof ModelError && error.code === 'IDLE_TIMEOUT') return new errors.APIConnectionTimeoutError();
  return thrown ?? error;
}

/** A copy, since the call may wait for its turn while the caller adds to its list of messages. */
function snapshot(body: unknown): Fields {
  const entries = Object.entries(fieldsOf(body));
  return Object.fromEntries(entries.map(([key, value]) => [key, Array.isArray(value) ? [...value] : value]));
}

/** Sends with the caller's request options, such as headers. */
const transportOf =
  (client: OpenAI, path: string, given: Fields): Transport =>
  (call, body, reader, leftover) =>
    exchange(call, reader, async (connection, timeout) => {
      const options = { method: 'post', path, body, maxRetries: 0, timeout } as const;
      try {
        leftover.response = await send(client, { ...given, signal: undefined, ...options }, connection);
        return leftover.response;
      } catch (error) {
        leftover.thrown = error;
        throw error;
      }
    });

export function post(client: OpenAI, format: Format, path: string, given: Fields | PromiseLike<Fields>): Post {
  let streamed = false;
  let cancellation: AbortError | undefined;

  function start(options: Fields): Pick<Post, 'props' | 'settled'> {
    streamed = Boolean(options.stream);
    const { opened, settled, controller } = directCall({
      server: serverOf(client),
      format,
      path,
      body: snapshot(options.body),
      deployment: stringOf(fieldsOf(client).deploymentName) || undefined,
      signal: (options.signal as AbortSignal | null) ?? undefined,
      idleTimeoutMs: numberOf(options.timeout),
      retry: retryOf(client, options),
      framing: eventsOf(format),
      send: transportOf(client, path, options),
      errorFor(failure) {
        if (failure.error instanceof AbortError && !failure.byCaller) cancellation = failure.error;
        return clientError(client, failure);
      },
    });
    const known = { options: { method: 'post', path, ...options }, controller, startTime: Date.now() };
    return {
      props: opened.then((what) => ({ ...known, response: responseOf(what), requestLogID: 'spancast' })),
      settled,
    };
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
      // Its `tee` and its helpers read by one of these ways or the other, as its version has it.
      for (const way of ['iterator', Symbol.asyncIterator]) {
        const events = (Reflect.get(value, way) as () => AsyncGenerator<unknown>).bind(value);
        Reflect.set(value, way, async function* iterator(): AsyncGenerator<unknown> {
          yield* events();
          if (cancellation) throw cancellation;
        });
      }
      return settlesWith(value, settled);
    },
  };
}
