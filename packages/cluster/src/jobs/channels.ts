import type { Redis } from 'ioredis';
import { entryOf } from '../../../sdk/src/internal.js';

/** An empty message says: look at the call's state again. */
export const LOOK = '';

type Listener = (message: string) => void;

/** Pub/sub on one connection. A message can be lost, so it only hastens what polling would find. */
export class Channels {
  readonly #listeners = new Map<string, Set<Listener>>();

  constructor(private readonly client: Redis) {
    client.on('message', (channel: string, message: string) => this.#tell(channel, message));
    client.on('ready', () => {
      for (const channel of this.#listeners.keys()) this.#tell(channel, LOOK);
    });
  }

  /** `subscribed` resolves once messages arrive, and never rejects. */
  listen(channel: string, listener: Listener): { readonly subscribed: Promise<unknown>; stop(): void } {
    const listeners = entryOf(this.#listeners, channel, () => new Set()).add(listener);
    return {
      subscribed: this.client.subscribe(channel).catch(() => {}),
      stop: () => {
        if (!listeners.delete(listener) || listeners.size > 0) return;
        this.#listeners.delete(channel);
        this.client.unsubscribe(channel).catch(() => {});
      },
    };
  }

  #tell(channel: string, message: string): void {
    for (const listener of this.#listeners.get(channel) ?? []) listener(message);
  }
}
