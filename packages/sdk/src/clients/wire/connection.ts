// A request's connection and its response's bytes, whichever `fetch` has made it.

/** Of an error's body, this much is read, for at most this long. The client would read it to its end. */
const MAX_ERROR_BYTES = 1_000_000;
export const ERROR_BODY_MS = 2000;

export interface Bytes {
  read(): Promise<{ done: true } | { done?: false; value: Uint8Array }>;
  /** Closes the connection, even while a read is waiting. */
  cancel(): Promise<void>;
}

/** A response's body, from whichever `fetch` the client was given. `node-fetch` gives one of Node's own streams. */
export function bytesOf({ body }: Response): Bytes {
  if (typeof body?.getReader === 'function') return body.getReader();
  const stream = body as (AsyncIterable<Uint8Array> & { destroy?(): void }) | null;
  const chunks = stream?.[Symbol.asyncIterator]();
  return { read: async () => chunks?.next() ?? { done: true }, cancel: async () => stream?.destroy?.() };
}

/** The start of a body: what has come when it ends, breaks or meets a bound. */
export async function startOf(response: Response, waitMs: number): Promise<string> {
  const bytes = bytesOf(response);
  const pieces: Uint8Array[] = [];
  const close = (): void => void bytes.cancel().catch(() => {});
  const timer = setTimeout(close, waitMs);
  for (let size = 0; size < MAX_ERROR_BYTES; ) {
    const next = await bytes.read().catch(() => undefined);
    if (!next || next.done) break;
    pieces.push(next.value);
    size += next.value.length;
  }
  clearTimeout(timer);
  close();
  return new TextDecoder().decode(Buffer.concat(pieces).subarray(0, MAX_ERROR_BYTES));
}

/** A request that may be given up on. */
export interface Connection {
  /** Calls `close` when it is, or at once if it has been. */
  onClose(close: () => void): void;
}

export function signalOf(connection: Connection): AbortSignal {
  const controller = new AbortController();
  connection.onClose(() => controller.abort());
  return controller.signal;
}
