// The HTTP response that the client reads in the place of the server's, be the reply live, cached or replayed.
import type { Reply } from '../../../model/model.js';
import { fieldsOf } from '../../../values/json.js';

/** They describe the server's bytes, and the body is written anew. */
const TRANSPORT_HEADERS = ['content-length', 'content-encoding', 'transfer-encoding'];
const EVENT_NAME = /^[\w.-]+$/;

const encoder = new TextEncoder();

export class Outlet {
  /** Settles with the whole body, or with the first event of a stream: until then the call can be retried. */
  readonly response: Promise<Response>;
  /** The server's latest response, where there is one. */
  source: Response | undefined;
  /** The events of a stream so far. */
  readonly sent: unknown[] = [];
  #resolve!: (response: Response) => void;
  #reject!: (error: unknown) => void;
  #events: ReadableStreamDefaultController<Uint8Array> | undefined;
  #open = true;
  #readerWaits = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(private readonly onCancel: () => void) {
    this.response = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  get started(): boolean {
    return this.#events !== undefined;
  }

  event(event: unknown): void {
    this.sent.push(event);
    const { type } = fieldsOf(event);
    const name = typeof type === 'string' && EVENT_NAME.test(type) ? `event: ${type}\n` : '';
    this.#write(`${name}data: ${JSON.stringify(event)}\n\n`);
  }

  /** Sends `rest`, and ends the response. */
  end(rest: NonNullable<Reply['raw']>): void {
    if (!this.started && 'body' in rest) {
      this.#respond(JSON.stringify(rest.body), 'application/json');
      return;
    }
    for (const event of 'events' in rest ? rest.events : [rest.body]) this.event(event);
    this.#write('data: [DONE]\n\n');
    if (this.#open) this.#events?.close();
  }

  fail(error: unknown): void {
    this.#reject(error);
    this.#failure = { error };
    this.#failOnceRead();
  }

  // A stream that fails drops what it has queued, so it fails only when its reader has had all of it.
  #failOnceRead(): void {
    if (this.#failure && this.#readerWaits) this.#events?.error(this.#failure.error);
  }

  #write(text: string): void {
    if (!this.#events) this.#respond(this.#stream(), 'text/event-stream');
    this.#readerWaits = false;
    if (this.#open) this.#events?.enqueue(encoder.encode(text));
  }

  #stream(): ReadableStream<Uint8Array> {
    return new ReadableStream(
      {
        start: (events) => {
          this.#events = events;
        },
        pull: () => {
          this.#readerWaits = true;
          this.#failOnceRead();
        },
        cancel: () => {
          this.#open = false;
          this.onCancel();
        },
      },
      { highWaterMark: 0 },
    );
  }

  #respond(body: string | ReadableStream<Uint8Array>, type: string): void {
    const { status, statusText, url = '' } = this.source ?? {};
    const headers = new Headers(this.source?.headers);
    for (const name of TRANSPORT_HEADERS) headers.delete(name);
    if (!headers.get('content-type')?.startsWith(type)) headers.set('content-type', type);
    const response = new Response(body, { status, statusText, headers });
    this.#resolve(Object.defineProperty(response, 'url', { value: url }));
  }
}
