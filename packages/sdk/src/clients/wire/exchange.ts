// One HTTP request and its reply, under the caller's signal and a limit on silence.
import { MAX_DELAY_MS } from '../../errors/expect.js';
import type { Reply } from '../../model/model.js';
import { abortError, onAbort } from '../../scope/signals.js';
import { keepSecret, scrub } from '../../telemetry/secrets.js';
import { MAX_REPLY_LENGTH } from '../../values/loose-json.js';
import { BodyParser } from './body.js';
import { bytesOf, type Connection } from './connection.js';
import { ReplyFault, toModelError } from './failure.js';
import { billInHeaders, type ReplyReader } from './reader.js';
import type { WireCall } from './wire-call.js';

/** The default limit on silence once output flows. Before that it is the client's timeout. */
const BETWEEN_CHUNKS_MS = 120_000;
/** How long a finished reply waits for its usage and the end of the stream. */
const AFTER_FINISH_MS = 5000;
/** How long a connection may stay open after `[DONE]`. */
const AFTER_DONE_MS = 250;

/** Makes the request. It is given up on after `timeoutMs` of silence. */
export type Post = (connection: Connection, timeoutMs: number) => Promise<Response>;

/** `reply` with no key in what spans hold even when they hold no content. The run learns the keys, for the rest. */
function withoutKeys(reply: Reply, { settings, secrets }: WireCall): Reply {
  const keys = settings.server.keys();
  const { id, model } = reply;
  if (secrets) for (const key of keys) keepSecret(secrets, key);
  return { ...reply, id: id && scrub(id, keys), model: model && scrub(model, keys) };
}

/** It settles at once on an abort or a silence, whether or not the client's `fetch` obeys its signal. */
class Exchange implements Connection {
  #isSettled = false;
  #isClosed = false;
  readonly #closers: (() => void)[] = [];
  #timer: NodeJS.Timeout | undefined;
  #limitMs: number | undefined;
  #unlink: (() => void) | undefined;
  #headers: Headers | undefined;

  constructor(
    private readonly call: WireCall,
    private readonly reader: ReplyReader,
    private readonly resolve: (reply: Reply) => void,
    private readonly reject: (error: unknown) => void,
  ) {}

  get #firstMs(): number {
    const { server, idleTimeoutMs } = this.call.settings;
    return idleTimeoutMs ?? server.timeoutMs;
  }

  start(post: Post): void {
    const { request, progress } = this.call;
    progress.billable = true;
    this.#expect(this.#firstMs);
    this.#unlink = request.signal && onAbort(request.signal, () => this.#fail(undefined));
    post(this, Math.ceil(this.#firstMs)).then(
      (response) => this.#receive(response),
      (error) => this.#fail(error),
    );
  }

  onClose(close: () => void): void {
    if (this.#isClosed) close();
    else this.#closers.push(close);
  }

  #hangUp(): void {
    this.#isClosed = true;
    for (const close of this.#closers.splice(0)) close();
  }

  /** Fails the request unless it is called again within `limitMs`. */
  #expect(limitMs: number): void {
    if (limitMs === this.#limitMs) {
      this.#timer?.refresh();
      return;
    }
    this.#limitMs = limitMs;
    const silent = (): void => this.#fail(new ReplyFault('IDLE_TIMEOUT', `Nothing came for ${limitMs} ms.`));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(silent, Math.min(limitMs, MAX_DELAY_MS));
  }

  // Keep-alive comments never come here: a server that sends nothing else is silent.
  #take(kind: 'whole' | 'chunk', value: unknown): void {
    const { reader } = this;
    const { settings, progress } = this.call;
    if (this.#isSettled) return;
    reader[kind](value);
    if (progress.received > MAX_REPLY_LENGTH) {
      throw new ReplyFault('REPLY_TOO_LARGE', `The limit is ${MAX_REPLY_LENGTH} characters.`);
    }
    if (kind === 'whole' || this.#isSettled) return;
    const betweenMs = settings.idleTimeoutMs ?? Math.min(settings.server.timeoutMs, BETWEEN_CHUNKS_MS);
    if (reader.finished) this.#expect(Math.min(betweenMs, AFTER_FINISH_MS));
    else this.#expect(progress.received > 0 ? betweenMs : this.#firstMs);
  }

  async #receive(response: Response): Promise<void> {
    try {
      this.#headers = response.headers;
      const bytes = bytesOf(response);
      // A body that has failed fails again here.
      this.onClose(() => void bytes.cancel().catch(() => {}));
      const parser = new BodyParser((kind, value) => this.#take(kind, value));
      while (!parser.done && !this.#isSettled) {
        const next = await bytes.read();
        if (next.done) break;
        parser.add(next.value);
      }
      if (!parser.done && !this.#isSettled) parser.end();
      this.#succeed();
      if (!parser.done) return;
      // The connection is about to end by itself, and can then be used again.
      const lingering = setTimeout(() => this.#hangUp(), AFTER_DONE_MS).unref();
      if ((await bytes.read()).done) clearTimeout(lingering);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** True for the first caller, who must give the outcome. */
  #settle(): boolean {
    if (this.#isSettled) return false;
    this.#isSettled = true;
    clearTimeout(this.#timer);
    this.#unlink?.();
    return true;
  }

  #succeed(): void {
    if (!this.#settle()) return;
    try {
      this.resolve(withoutKeys(Object.assign(this.reader.reply(), billInHeaders(this.#headers)), this.call));
    } catch (error) {
      this.reject(toModelError(error, this.call));
    }
  }

  #fail(error: unknown): void {
    const { signal } = this.call.request;
    // What fails after the finish reason costs the usage at most, unless the server takes the reply back.
    const harmless = this.reader.finished && !(error instanceof ReplyFault && error.kind !== 'IDLE_TIMEOUT');
    if (harmless && !signal?.aborted) this.#succeed();
    else if (this.#settle()) this.reject(signal?.aborted ? abortError(signal) : toModelError(error, this.call));
    this.#hangUp();
  }
}

export function exchange(call: WireCall, reader: ReplyReader, post: Post): Promise<Reply> {
  return new Promise((resolve, reject) => new Exchange(call, reader, resolve, reject).start(post));
}
