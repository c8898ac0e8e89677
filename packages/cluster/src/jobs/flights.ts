// The requests that an attempt has in flight under a budget. The budget charges those of a worker that dies in full, so
// the attempt that ends the job bills them. Redis says which of the two bills each, since a silent worker may come back.
// The hash has what each request has reserved, and taken:{id} for who billed a lost one.

import { type Billing, bill, type UsageEvent } from '../../../sdk/src/internal.js';
import { orderedScript, pairsOf, type RedisClient } from '../client.js';
import type { Board } from './board.js';

// ARGV: the request's id, and what it has reserved.
const takeOff = orderedScript<null>(`
local ms = redis.call('HGET', KEYS[2], 'keepMs')
if not ms then return end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('PEXPIRE', KEYS[1], ms)`);

// Says whether another attempt has billed the request as lost.
const land = orderedScript<number>(`
redis.call('HDEL', KEYS[1], ARGV[1])
return redis.call('HEXISTS', KEYS[1], 'taken:' .. ARGV[1])`);

// Gives the flights of other attempts that none has taken.
// ARGV: what leads the ids of the attempt that asks. The mark names it, so that a command that is sent twice gives the same.
const takeLost = orderedScript<string[]>(`
local lost = {}
for _, id in ipairs(redis.call('HKEYS', KEYS[1])) do
  if string.find(id, 'taken:', 1, true) ~= 1 and string.find(id, ARGV[1], 1, true) ~= 1 then
    redis.call('HSETNX', KEYS[1], 'taken:' .. id, ARGV[1])
    if redis.call('HGET', KEYS[1], 'taken:' .. id) == ARGV[1] then
      table.insert(lost, id)
      table.insert(lost, redis.call('HGET', KEYS[1], id))
    end
  end
end
return lost`);

export class Flights {
  readonly #ids = new WeakMap<UsageEvent, string>();
  readonly #own: string;
  /** The flights, then the call. */
  readonly #keys: readonly string[];
  #count = 0;
  #billed: Promise<unknown> | undefined;

  constructor(
    private readonly client: RedisClient,
    board: Board,
    key: string,
    attempt: string,
  ) {
    this.#own = `${attempt}:request `;
    this.#keys = [board.flightsOf(key), board.channelOf(key)];
  }

  /** Not waited for. While Redis is away nothing would be stored, so the request is billed as any other. */
  takeOff(reserved: UsageEvent): Billing | undefined {
    const { client } = this;
    if (client.status !== 'ready') return undefined;
    const id = this.#own + this.#count++;
    takeOff(client, this.#keys, [id, JSON.stringify(reserved)]).catch(() => {});
    return (event) => {
      if (event) this.#ids.set(event, id);
      const landed = land(client, this.#keys, [id]).catch(() => 0);
      this.#billed = landed.then((wasTaken) => event && wasTaken !== 1 && bill(event));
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
    return pairsOf(await takeLost(this.client, this.#keys, [this.#own])).map(([id, json]) => {
      const event: UsageEvent = JSON.parse(json);
      this.#ids.set(event, id);
      bill(event);
      return event;
    });
  }
}
