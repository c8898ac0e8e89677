// What a client reads in the place of its server's reply, be that live, cached or replayed.
import { AsyncResource } from 'node:async_hooks';
import type { UnderlyingSource } from 'node:stream/web';
import type { RawReply } from '../../model/model.js';

export type Opened<Chunk> = { readonly body: unknown } | { readonly stream: ReadableStream<Chunk> };

/** How a stream's events reach its reader. */
export interface Framing<Chunk> {
  event(event: unknown): Chunk;
  readonly last?: Chunk;
}

export class Outlet<Chunk = unknown> {
  /** Settles with the whole body, or with the first event of a stream: until then the call can be retried. */
  readonly opened: Promise<Opened<Chunk>>;
  /** The events of a stream so far. */
  readonly sent: unknown[] = [];
  #resolve!: (opened: Opened<Chunk>) => void;
  #reject!: (error: unknown) => void;
  #chunks: ReadableStreamDefaultController<Chunk> | undefined;
  /** A pipe runs its reader's code within `enqueue`, and the model calls which that makes are the caller's. */
  readonly #caller = new AsyncResource('spancast');
  #open = true;
  #readerWaits = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(
    private readonly framing: Framing<Chunk>,
    private readonly onCancel: () => void,
  ) {
    this.opened = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  get started(): boolean {
    return this.#chunks !== undefined;
  }

  event(event: unknown): void {
    this.sent.push(event);
    this.#caller.runInAsyncScope(() => this.#write(this.framing.event(event)));
  }

  /** Sends `rest`, and ends the reply. */
  end(rest: RawReply): void {
    if (!this.started && 'body' in rest) {
      this.#resolve(rest);
      return;
    }
    for (const event of 'events' in rest ? rest.events : [rest.body]) this.event(event);
    this.#write(this.framing.last);
    if (this.#open) this.#chunks?.close();
  }

  fail(error: unknown): void {
    this.#reject(error);
    this.#failure = { error };
    this.#failOnceRead();
  }

  // A stream that fails drops what it has queued, so it fails only when its reader has had all of it.
  #failOnceRead(): void {
    if (this.#failure && this.#readerWaits) this.#chunks?.error(this.#failure.error);
  }

  #write(chunk: Chunk | undefined): void {
    if (!this.#chunks) this.#resolve({ stream: this.#stream() });
    this.#readerWaits = false;
    if (this.#open && chunk !== undefined) this.#chunks?.enqueue(chunk);
  }

  #stream(): ReadableStream<Chunk> {
    return new ReadableStream<Chunk>(
      {
        start: (chunks) => {
          this.#chunks = chunks;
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
}

/** A stream that fails once `first`, if there is one, has been read. */
export function failedStream<Chunk>(error: unknown, first?: Chunk): ReadableStream<Chunk> {
  const source: UnderlyingSource<Chunk> = {
    start: (chunks) => first && chunks.enqueue(first),
    pull: (chunks) => void setImmediate(() => chunks.error(error)),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
