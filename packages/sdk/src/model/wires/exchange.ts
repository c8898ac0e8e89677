// One HTTP request and its reply, under the caller's signal and a limit on silence.
import type { OpenAI } from 'openai';
import { keepSecret, scrub } from '../../core/secrets.js';
import { MAX_DELAY_MS } from '../../core/settings.js';
import { abortError, onAbort } from '../../core/signals.js';
import type { Reply, TracedCall } from '../call.js';
import { MAX_REPLY_LENGTH } from '../loose-json.js';
import { BodyParser } from './body.js';
import { keepErrorBodies, ReplyFault, toModelError } from './failure.js';
import { keysOf } from './keys.js';
import type { Fields, ReplyReader } from './reader.js';

/** The default limit on silence once output flows. Before that it is the client's timeout. */
const BETWEEN_CHUNKS_MS = 120_000;
/** How long a finished reply waits for its usage and the end of the stream. */
const AFTER_FINISH_MS = 5000;
/** How long a connection may stay open after `[DONE]`. */
const AFTER_DONE_MS = 250;

/** Calls `onSilence` when `expect` has not been called for as long as it was last told. */
class Silence {
  #timer: NodeJS.Timeout | undefined;
  #limitMs = 0;

  constructor(private readonly onSilence: (limitMs: number) => void) {}

  expect(limitMs: number): void {
    if (limitMs === this.#limitMs) {
      this.#timer?.refresh();
      return;
    }
    this.stop();
    this.#limitMs = limitMs;
    this.#timer = setTimeout(this.onSilence, Math.min(limitMs, MAX_DELAY_MS), limitMs);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}

/** `reply` with no key in what spans hold even when they hold no content. The run learns the keys, for the rest. */
function withoutKeys(reply: Reply, { settings, scope }: TracedCall): Reply {
  const keys = keysOf(settings.client);
  const { id, model } = reply;
  if (scope.run) for (const key of keys) keepSecret(scope.run.secrets, key);
  if (!keys.some((key) => id?.includes(key) || model?.includes(key))) return reply;
  return { ...reply, id: id && scrub(id, keys), model: model && scrub(model, keys) };
}

export type Send = (client: OpenAI, options: Parameters<OpenAI['request']>[0] & Fields) => Promise<Response>;

// Not `create` or `post`: instrumentation patches those, ours too, and would count the tokens again.
const sendPlain: Send = (client, options) => client.request(options).asResponse();

export function exchange(
  call: TracedCall,
  path: string,
  body: Fields,
  reader: ReplyReader,
  send: Send = sendPlain,
): Promise<Reply> {
  const { settings, scope, progress, onText } = call;
  const { client, idleTimeoutMs } = settings;
  const firstMs = idleTimeoutMs ?? client.timeout;
  const betweenMs = idleTimeoutMs ?? Math.min(client.timeout, BETWEEN_CHUNKS_MS);
  const controller = new AbortController();
  if (onText) body.stream = true;
  keepErrorBodies(client);

  // It settles at once on an abort or a silence, whether or not the client's `fetch` obeys its signal.
  return new Promise((resolve, reject) => {
    let settled = false;
    let stopListening: (() => void) | undefined;
    const settle = (outcome: () => void): void => {
      if (settled) return;
      settled = true;
      silence.stop();
      stopListening?.();
      try {
        outcome();
      } catch (error) {
        reject(toModelError(error, call));
      }
    };
    const succeed = (): void => settle(() => resolve(withoutKeys(reader.reply(), call)));
    const fail = (error: unknown): void => {
      // What fails after the finish reason costs the usage at most, unless the server takes the reply back.
      const harmless = reader.finished && !(error instanceof ReplyFault && error.kind !== 'IDLE_TIMEOUT');
      if (harmless) succeed();
      else settle(() => reject(toModelError(error, call)));
      controller.abort();
    };
    const silence = new Silence((limitMs) => fail(new ReplyFault('IDLE_TIMEOUT', `Nothing came for ${limitMs} ms.`)));

    const checkSize = (): void => {
      if (progress.received <= MAX_REPLY_LENGTH) return;
      throw new ReplyFault('REPLY_TOO_LARGE', `The limit is ${MAX_REPLY_LENGTH} characters.`);
    };
    const parser = new BodyParser({
      whole(response) {
        reader.whole(response);
        checkSize();
      },
      // Keep-alive comments never come here: a server that sends nothing else is silent.
      chunk(event) {
        if (settled) return;
        reader.chunk(event);
        checkSize();
        if (settled) return;
        if (reader.finished) silence.expect(Math.min(betweenMs, AFTER_FINISH_MS));
        else silence.expect(progress.received > 0 ? betweenMs : firstMs);
      },
    });

    const receive = async (): Promise<void> => {
      const options = { body, signal: controller.signal, maxRetries: 0, timeout: Math.ceil(firstMs) };
      const response = await send(client, { method: 'post', path, ...options });
      let lingering: NodeJS.Timeout | undefined;
      for await (const bytes of (response.body ?? []) as AsyncIterable<Uint8Array>) {
        if (settled) return;
        parser.add(bytes);
        // Leaving the loop would close a connection that is about to end by itself, and can be used again.
        if (parser.done) {
          succeed();
          lingering = setTimeout(() => controller.abort(), AFTER_DONE_MS).unref();
        }
      }
      clearTimeout(lingering);
      if (!settled) parser.end();
    };

    progress.billable = true;
    silence.expect(firstMs);
    const { signal } = scope;
    stopListening =
      signal &&
      onAbort(signal, () => {
        settle(() => reject(abortError(signal)));
        controller.abort();
      });
    receive().then(succeed, fail);
  });
}
