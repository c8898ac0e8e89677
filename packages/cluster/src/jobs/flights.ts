// The requests that an attempt has in flight under a budget. The budget charges those of a worker that dies in full, so
// the attempt that ends the job bills them. Redis says which of the two bills each, since a silent worker may come back.

import { type Billing, bill, type UsageEvent } from '../../../sdk/src/internal.js';
import type { RedisClient } from '../client.js';
import type { Board } from './board.js';

export class Flights {
  readonly #ids = new WeakMap<UsageEvent, string>();
  readonly #own: string;
  #count = 0;
  #billed: Promise<unknown> | undefined;

  constructor(
    private readonly place: { readonly client: RedisClient; readonly board: Board },
    private readonly key: string,
    attempt: string,
  ) {
    this.#own = `${attempt}:request `;
  }

  /** Not waited for. While Redis is away nothing would be stored, so the request is billed as any other. */
  takeOff(reserved: UsageEvent): Billing | undefined {
    const { client, board } = this.place;
    if (client.status !== 'ready') return undefined;
    const id = this.#own + this.#count++;
    board.takeOff(this.key, id, JSON.stringify(reserved)).catch(() => {});
    return (event) => {
      if (event) this.#ids.set(event, id);
      const landed = board.land(this.key, id).catch(() => false);
      this.#billed = landed.then((wasTaken) => event && !wasTaken && bill(event));
    };
  }

  /** A charge is noted under the id of its flight, so that it is booked once, whoever writes it. */
  idOf(charge: UsageEvent): string | undefined {
    return this.#ids.get(charge);
  }

  /** Resolves once the requests that have ended are billed. Redis answers them in order. */
  get billed(): Promise<unknown> | undefined {
    return this.#billed;
  }

  /** Bills what earlier attempts have left in flight, and gives it. */
  async billLost(): Promise<UsageEvent[]> {
    return (await this.place.board.takeLost(this.key, this.#own)).map(([id, json]) => {
      const event: UsageEvent = JSON.parse(json);
      this.#ids.set(event, id);
      bill(event);
      return event;
    });
  }
}
