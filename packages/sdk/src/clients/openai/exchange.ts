// One HTTP request and its reply, under the caller's signal and a limit on silence.
import type { OpenAI } from 'openai';
import { MAX_DELAY_MS } from '../../errors/expect.js';
import type { Reply } from '../../model/model.js';
import { abortError, onAbort } from '../../scope/signals.js';
import { keepSecret, scrub } from '../../telemetry/secrets.js';
import type { Fields } from '../../values/json.js';
import { MAX_REPLY_LENGTH } from '../../values/loose-json.js';
import { type BodyListener, BodyParser } from './body.js';
import { type Bytes, bytesOf } from './bytes.js';
import { noteNoResponse, watchErrors } from './client-errors.js';
import { ReplyFault, toModelError } from './failure.js';
import { keysOf } from './keys.js';
import type { ReplyReader } from './reader.js';
import type { WireCall } from './wire-call.js';

/** The default limit on silence once output flows. Before that it is the client's timeout. */
const BETWEEN_CHUNKS_MS = 120_000;
/** How long a finished reply waits for its usage and the end of the stream. */
const AFTER_FINISH_MS = 5000;
/** How long a connection may stay open after `[DONE]`. */
const AFTER_DONE_MS = 250;

/** `reply` with no key in what spans hold even when they hold no content. The run learns the keys, for the rest. */
function withoutKeys(reply: Reply, { settings, secrets }: WireCall): Reply {
  const keys = keysOf(settings.client);
  const { id, model } = reply;
  if (secrets) for (const key of keys) keepSecret(secrets, key);
  if (!keys.some((key) => id?.includes(key) || model?.includes(key))) return reply;
  return { ...reply, id: id && scrub(id, keys), model: model && scrub(model, keys) };
}

export type Send = (client: OpenAI, options: Parameters<OpenAI['request']>[0] & Fields) => Promise<Response>;

// Not `create` or `post`: instrumentation patches those, ours too, and would count the tokens again.
const sendPlain: Send = (client, options) => client.request(options).asResponse();

/** It settles at once on an abort or a silence, whether or not the client's `fetch` obeys its signal. */
class Exchange implements BodyListener {
  #settled = false;
  readonly #controller = new AbortController();
  #bytes: Bytes | undefined;
  #stopListening: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #limitMs = 0;

  constructor(
    private readonly call: WireCall,
    private readonly reader: ReplyReader,
    private readonly resolve: (reply: Reply) => void,
    private readonly reject: (error: unknown) => void,
  ) {}

  start(path: string, body: Fields, send: Send): void {
    const { settings, request, progress } = this.call;
    const firstMs = this.#firstMs();
    progress.billable = true;
    this.#expect(firstMs);
    if (request.signal) this.#listen(request.signal);
    const { signal } = this.#controller;
    watchErrors(settings.client, signal);
    try {
      send(settings.client, { method: 'post', path, body, signal, maxRetries: 0, timeout: Math.ceil(firstMs) }).then(
        (response) => this.#receive(response),
        (error) => this.#failEarly(error),
      );
    } catch (error) {
      this.#failEarly(error);
    }
  }

  whole(response: unknown): void {
    this.reader.whole(response);
    this.#checkSize();
  }

  // Keep-alive comments never come here: a server that sends nothing else is silent.
  chunk(event: unknown): void {
    if (this.#settled) return;
    this.reader.chunk(event);
    this.#checkSize();
    if (this.#settled) return;
    const { settings, progress } = this.call;
    const betweenMs = settings.idleTimeoutMs ?? Math.min(settings.client.timeout, BETWEEN_CHUNKS_MS);
    if (this.reader.finished) this.#expect(Math.min(betweenMs, AFTER_FINISH_MS));
    else this.#expect(progress.received > 0 ? betweenMs : this.#firstMs());
  }

  #firstMs(): number {
    const { idleTimeoutMs, client } = this.call.settings;
    return idleTimeoutMs ?? client.timeout;
  }

  #listen(signal: AbortSignal): void {
    this.#stopListening = onAbort(signal, () => {
      if (this.#settle()) this.reject(abortError(signal));
      this.#close();
    });
  }

  /** Fails the request unless it is called again within `limitMs`. */
  #expect(limitMs: number): void {
    if (limitMs === this.#limitMs) {
      this.#timer?.refresh();
      return;
    }
    clearTimeout(this.#timer);
    this.#limitMs = limitMs;
    const silent = (): void => this.#fail(new ReplyFault('IDLE_TIMEOUT', `Nothing came for ${limitMs} ms.`));
    this.#timer = setTimeout(silent, Math.min(limitMs, MAX_DELAY_MS));
  }

  #checkSize(): void {
    if (this.call.progress.received <= MAX_REPLY_LENGTH) return;
    throw new ReplyFault('REPLY_TOO_LARGE', `The limit is ${MAX_REPLY_LENGTH} characters.`);
  }

  async #receive(response: Response): Promise<void> {
    const parser = new BodyParser(this);
    let lingering: NodeJS.Timeout | undefined;
    try {
      this.#bytes = bytesOf(response);
      if (this.#settled) return this.#close();
      for (let next = await this.#bytes.read(); !next.done; next = await this.#bytes.read()) {
        if (this.#settled) return this.#close();
        parser.add(next.value);
        // Leaving the loop would close a connection that is about to end by itself, and can be used again.
        if (parser.done) {
          this.#succeed();
          lingering = setTimeout(() => this.#close(), AFTER_DONE_MS).unref();
        }
      }
      if (!this.#settled) parser.end();
      this.#succeed();
    } catch (error) {
      this.#fail(error);
    } finally {
      clearTimeout(lingering);
    }
  }

  /** True for the first caller, who must give the outcome. */
  #settle(): boolean {
    if (this.#settled) return false;
    this.#settled = true;
    clearTimeout(this.#timer);
    this.#stopListening?.();
    return true;
  }

  #succeed(): void {
    if (!this.#settle()) return;
    try {
      this.resolve(withoutKeys(this.reader.reply(), this.call));
    } catch (error) {
      this.reject(toModelError(error, this.call));
    }
  }

  #failEarly(error: unknown): void {
    noteNoResponse(error);
    this.#fail(error);
  }

  #fail(error: unknown): void {
    // What fails after the finish reason costs the usage at most, unless the server takes the reply back.
    const harmless = this.reader.finished && !(error instanceof ReplyFault && error.kind !== 'IDLE_TIMEOUT');
    if (harmless) this.#succeed();
    else if (this.#settle()) this.reject(toModelError(error, this.call));
    this.#close();
  }

  #close(): void {
    this.#controller.abort();
    // A body that has failed fails again here.
    this.#bytes?.cancel().catch(() => {});
  }
}

export function exchange(
  call: WireCall,
  path: string,
  body: Fields,
  reader: ReplyReader,
  send: Send = sendPlain,
): Promise<Reply> {
  if (call.onText) body.stream = true;
  return new Promise((resolve, reject) => new Exchange(call, reader, resolve, reject).start(path, body, send));
}
