// A response's body, from whichever `fetch` the client was given.

export interface Bytes {
  read(): Promise<{ done: true } | { done?: false; value: Uint8Array }>;
  /** Closes the connection, even while a read is waiting. */
  cancel(): Promise<void>;
}

/** `node-fetch` gives one of Node's own streams. */
type NodeBody = AsyncIterable<Uint8Array> & { destroy?(): void };

export function bytesOf({ body }: Response): Bytes {
  // A reader costs much less than the stream's iterator.
  if (typeof body?.getReader === 'function') return body.getReader();
  const stream = body as NodeBody | null;
  const chunks = stream?.[Symbol.asyncIterator]();
  return {
    read: async () => chunks?.next() ?? { done: true },
    cancel: async () => stream?.destroy?.(),
  };
}
