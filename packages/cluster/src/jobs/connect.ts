// Loads the optional peers, and opens connections of Spancast's own.
import type { Redis, RedisOptions } from 'ioredis';
import { ConfigError, invalid, isFields } from '../../../sdk/src/internal.js';
import { isClient, leaveReplicas } from '../client.js';

/** A `redis://` URL, ioredis options, or an ioredis client, whose options are copied and which is left as it is. */
export type Connection = string | RedisOptions | Redis;

const NAME = /^[\w.-]{1,100}$/;

/** A command waits through an outage, whatever the user's own client does. Callers set their own bounds. */
const PATIENT = {
  lazyConnect: false,
  maxRetriesPerRequest: null,
  enableOfflineQueue: true,
  autoResendUnfulfilledCommands: true,
  autoResubscribe: true,
  commandTimeout: undefined,
  // Gives up on a machine that is gone. It is longer than the 10 s that BullMQ's commands may block.
  socketTimeout: 15_000,
  retryStrategy: (attempt: number): number => Math.min(attempt * 100, 1000),
  // BullMQ and the board compare Redis's replies with numbers.
  stringNumbers: false,
} satisfies RedisOptions;

function missing(name: string): (cause: unknown) => never {
  return (cause) => {
    const message = `spancast/bullmq could not load the ${name} package. Run: npm install bullmq ioredis`;
    throw new ConfigError('MISSING_PEER', message, { cause });
  };
}

export const loadBullmq = (): Promise<typeof import('bullmq')> => import('bullmq').catch(missing('bullmq'));

export function checkName(name: unknown, owner: string): void {
  if (typeof name === 'string' && NAME.test(name)) return;
  throw invalid(owner, 'a name', 'up to 100 letters, digits and . _ -', name);
}

export function checkConnection(connection: Connection, owner: string): void {
  const isText = typeof connection === 'string';
  const usable = isText ? /^rediss?:\/\//.test(connection) && URL.canParse(connection) : isFields(connection);
  const foreign = usable && !isText && !isClient(connection) && 'duplicate' in connection;
  if (!usable || foreign) {
    // A URL is not shown, since it may hold a password.
    throw invalid(
      owner,
      'connection',
      'a redis:// URL, ioredis options or an ioredis client',
      isText ? '…' : connection,
    );
  }
  if (isText) return;
  if ((connection as Redis).isCluster) {
    throw new ConfigError('INVALID_OPTION', `${owner} does not run on Redis Cluster. Use one primary, or Sentinel.`);
  }
  if ((isClient(connection) ? (connection as Redis).options : (connection as RedisOptions)).keyPrefix) {
    throw new ConfigError('INVALID_OPTION', `${owner}: BullMQ cannot use ioredis's keyPrefix. Use the prefix option.`);
  }
}

/** Two new clients: one for commands, and one that subscribes. */
export async function connect(connection: Connection): Promise<[Redis, Redis]> {
  let client: Redis;
  if (isClient(connection)) client = (connection as Redis).duplicate(PATIENT);
  else {
    const { Redis: Client } = await import('ioredis').catch(missing('ioredis'));
    // BullMQ's own options have a `url`, which ioredis would pass over for localhost.
    const { url, ...options } = (typeof connection === 'string' ? { url: connection } : connection) as { url?: string };
    client = url ? new Client(url, { ...options, ...PATIENT }) : new Client({ ...options, ...PATIENT });
  }
  const clients: [Redis, Redis] = [client, client.duplicate()];
  // BullMQ's copies get the options, and with them this.
  for (const one of clients) leaveReplicas(one, () => true);
  return clients;
}

/** Lets the process end while `client` is open. Whoever waits for an answer holds it with a timer. */
export function unref(client: Redis): void {
  client.on('connect', () => client.stream.unref());
  // ioredis has no option for this timer.
  client.on('reconnecting', () => (Reflect.get(client, 'reconnectTimeout') as NodeJS.Timeout | null)?.unref());
}

/**
 * Gives the function that ends `clients` for good, with the copies that BullMQ makes of them. A worker of BullMQ's that
 * is closed while Redis is away would connect again, and keep the process alive.
 */
export function closerOf(clients: readonly Redis[]): () => void {
  const all = [...clients];
  for (const client of clients) {
    const duplicate = client.duplicate.bind(client);
    client.duplicate = ((options?: RedisOptions) => {
      const copy = duplicate(options).on('error', () => {});
      all.push(copy);
      return copy;
    }) as Redis['duplicate'];
  }
  return () => {
    for (const client of all) {
      client.connect = () => Promise.reject(new Error('Connection is closed.'));
      client.options.retryStrategy = () => null;
      client.disconnect();
    }
  };
}
