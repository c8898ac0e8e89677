// A caller's two connections to one Redis, which all its remote members share.
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { EMPTY_SCOPE, entryOf, inScope } from '../../../sdk/src/internal.js';
import { isClient } from '../client.js';
import { Channels } from './channels.js';
import { type Connection, connect, loadBullmq, unref } from './connect.js';

export class Link {
  readonly channels: Channels;
  readonly #queues = new Map<string, Queue>();

  constructor(
    readonly client: Redis,
    subscriber: Redis,
    private readonly bullmq: typeof import('bullmq'),
  ) {
    this.channels = new Channels(subscriber);
    for (const one of [client, subscriber]) unref(one);
  }

  queue(name: string, prefix: string): Queue {
    // A queue that checks Redis as it starts would stay broken if that failed once. The workers check.
    const options = { prefix, skipWaitingForReady: true, skipVersionCheck: true, skipMetasUpdate: true };
    const open = (): Queue =>
      new this.bullmq.Queue(name, { connection: this.client, ...options }).on('error', () => {});
    return entryOf(this.#queues, `${prefix}:${name}`, open);
  }
}

const ofClients = new WeakMap<object, Promise<Link>>();
const ofOptions = new Map<string, Promise<Link>>();

async function open(connection: Connection): Promise<Link> {
  const bullmq = await loadBullmq();
  return new Link(...(await connect(connection)), bullmq);
}

export function linkTo(connection: Connection): Promise<Link> {
  const links = (isClient(connection) ? ofClients : ofOptions) as Map<unknown, Promise<Link>>;
  const key = isClient(connection) ? connection : JSON.stringify(connection);
  // A socket keeps the scope that it was opened in, and with it the books of a run that is long over.
  return entryOf(links, key, () => inScope(EMPTY_SCOPE, () => open(connection)));
}
