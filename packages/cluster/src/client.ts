// Commands to Redis that end in bounded time, whatever the client's own retry settings.
import { createHash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { entryOf, invalid, messageOf } from '../../sdk/src/internal.js';

/** What Spancast uses of an ioredis client. */
export interface RedisClient {
  readonly status: string;
  connect(): Promise<unknown>;
  eval(script: string, keyCount: number, ...args: string[]): Promise<unknown>;
  evalsha(sha: string, keyCount: number, ...args: string[]): Promise<unknown>;
  on(event: 'error', listener: (error: Error) => void): unknown;
  on(event: 'ready', listener: () => void): unknown;
  once(event: 'ready', listener: () => void): unknown;
}

export const DEFAULT_PREFIX = 'spancast';

export function isClient(value: unknown): value is RedisClient {
  const { evalsha, status } = (value ?? {}) as Partial<RedisClient>;
  return typeof evalsha === 'function' && typeof status === 'string';
}

export function checkClient(value: unknown, owner: string): void {
  if (isClient(value)) return;
  // A string here is most likely a URL, which may hold a password.
  const shown = typeof value === 'string' ? '…' : value;
  throw invalid(owner, 'the first argument', 'an ioredis client (npm install ioredis), as in new Redis(url)', shown);
}

export function checkPrefix(prefix: unknown, owner: string): void {
  if (prefix === undefined || (typeof prefix === 'string' && /^[\w.:-]{1,100}$/.test(prefix))) return;
  throw invalid(owner, 'prefix', 'up to 100 letters, digits and . : _ -', prefix);
}

export interface Health {
  hasConnected: boolean;
  /** When Redis was last known to be away, by `performance.now()`. */
  awayAt: number;
  /** Why the client is not connected. Only the text is kept, since ioredis puts the password on a refusal of it. */
  trouble?: string;
  /** When a replica first and last refused a write, in the latest spell of such refusals. */
  replica?: { readonly since: number; readonly at: number };
}

const healths = new WeakMap<RedisClient, Health>();

/** What a primary answers once it has been made a replica. In Redis 6 a script's error only quotes it. */
const DEMOTED = /\b(READONLY|MASTERDOWN|UNBLOCKED)\b/;
/** How long the address may go on leading to a replica, as a DNS name does, before commands fail. */
const FAILOVER_MS = 60_000;
/** A connection that says nothing for this long leads to a machine that is gone, and TCP would need minutes to tell. */
const SILENCE_MS = 5000;

const isAtReplica = ({ replica }: Health): boolean => performance.now() - (replica?.at ?? -Infinity) < SILENCE_MS;

/**
 * A demoted primary keeps its connections open. This has `client` connect anew, and send the command again, if it is
 * one that `resends` takes. A refused write has changed nothing.
 */
export function leaveReplicas(client: RedisClient, resends: (command: string) => boolean): void {
  const health = healthOf(client);
  const { options = {} } = client as Partial<Redis>;
  const otherwise = options.reconnectOnError;
  options.reconnectOnError = (error) => {
    const command = (error as { command?: { name: string } }).command?.name ?? '';
    if (!DEMOTED.test(error.message) || !resends(command)) return otherwise?.(error) ?? false;
    // ioredis listens for the socket's end once for each refused command.
    (client as Partial<Redis>).stream?.setMaxListeners(0);
    const at = performance.now();
    const since = isAtReplica(health) ? (health.replica?.since ?? at) : at;
    health.replica = { since, at };
    return at - since < FAILOVER_MS ? 2 : 1;
  };
}

/** Follows `client` from the first call on. With a listener, ioredis no longer prints each attempt to connect. */
export function healthOf(client: RedisClient): Health {
  const known = healths.get(client);
  if (known) return known;
  const health: Health = { hasConnected: client.status === 'ready', awayAt: -Infinity };
  healths.set(client, health);
  leaveReplicas(client, (command) => command.startsWith('eval'));
  client.on('error', (error) => {
    // A host with several addresses, such as localhost, fails with an error for each and no message of its own.
    health.trouble = ((error as AggregateError).errors ?? [error]).map(messageOf).join(', ');
  });
  client.on('ready', () => {
    if (health.hasConnected || health.trouble) health.awayAt = performance.now();
    health.hasConnected = true;
    health.trouble = undefined;
  });
  return health;
}

/** Ends a sentence that says that `client` cannot reach Redis: the cause, and the fix. */
export function whyUnreached(client: RedisClient): string {
  const { trouble } = healthOf(client);
  return `${trouble ? ` (${trouble})` : ''}. Start Redis, or correct its address or password.`;
}

// One listener for each client, however many commands wait.
const waiters = new WeakMap<RedisClient, Set<() => void>>();

/** Calls `send` once the client is connected, in the order of the calls. Gives the function that calls it off. */
function whenReady(client: RedisClient, send: () => void): () => void {
  if (client.status === 'ready' && !waiters.has(client)) {
    send();
    return () => {};
  }
  if (client.status === 'wait') client.connect().catch(() => {});
  const waiting = waiters.get(client) ?? new Set();
  if (!waiters.has(client)) {
    waiters.set(client, waiting);
    client.once('ready', () => {
      waiters.delete(client);
      for (const waiter of waiting) waiter();
    });
  }
  waiting.add(send);
  return () => void waiting.delete(send);
}

function whyLate(client: RedisClient, timeoutMs: number): string {
  if (isAtReplica(healthOf(client))) {
    return `Redis took no write within ${timeoutMs} ms, since its address leads to a replica. Use that of the primary.`;
  }
  if (client.status === 'ready') return `Redis did not answer within ${timeoutMs} ms.`;
  return `Redis could not be reached within ${timeoutMs} ms${whyUnreached(client)}`;
}

const watched = new WeakSet<object>();

/** Has `client` connect anew, unless its connection, on which a command is overdue, soon shows life. */
function dropIfSilent(client: RedisClient): void {
  const { stream } = client as Partial<Redis>;
  if (!stream || client.status !== 'ready' || watched.has(stream)) return;
  watched.add(stream);
  const { bytesRead } = stream;
  const check = (): void => {
    watched.delete(stream);
    if (stream.bytesRead === bytesRead) stream.destroy();
  };
  setTimeout(() => setImmediate(check), SILENCE_MS).unref();
}

/**
 * Runs `command` when the client is connected, and fails after `timeoutMs`. Nothing is left in the client's offline
 * queue, where it would take effect long after its caller was told that it failed.
 */
export function within<T>(client: RedisClient, timeoutMs: number, command: () => Promise<T>): Promise<T> {
  if (client.status === 'end') return Promise.reject(new Error('The Redis client is closed.'));
  return new Promise((resolve, reject) => {
    let isSent = false;
    const giveUp = (): void => {
      callOff();
      healthOf(client).awayAt = performance.now();
      reject(new Error(whyLate(client, timeoutMs)));
      if (isSent) dropIfSilent(client);
    };
    // After a busy spell, timers run before the answers that came meanwhile are read.
    const timer = setTimeout(() => setImmediate(giveUp), timeoutMs);
    const callOff = whenReady(client, () => {
      isSent = true;
      command()
        .then(resolve, reject)
        .finally(() => {
          isSent = false;
          clearTimeout(timer);
        });
    });
  });
}

export type Script<Result> = (
  client: RedisClient,
  keys: readonly string[],
  args?: readonly (string | number)[],
) => Promise<Result>;

/** A Lua script. ioredis sends a command again after a lost connection, so each must be safe to run twice. */
export function script<Result>(source: string): Script<Result> {
  const sha = createHash('sha1').update(source).digest('hex');
  return async (client, keys, args = []) => {
    const all = [...keys, ...args.map(String)];
    try {
      return (await client.evalsha(sha, keys.length, ...all)) as Result;
    } catch (error) {
      if (!(error as Error).message?.startsWith('NOSCRIPT')) throw error;
      return (await client.eval(source, keys.length, ...all)) as Result;
    }
  };
}

/** Sets `now` in a script. Leases go by Redis's clock, so that those of the machines need not agree. */
export const LUA_NOW = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

/** The pairs of a hash, as a script gives them. */
export function pairsOf(flat: readonly string[]): [field: string, value: string][] {
  return Array.from(
    { length: flat.length / 2 },
    (_, index) => [flat[2 * index], flat[2 * index + 1]] as [string, string],
  );
}

const latest = new WeakMap<RedisClient, Map<string, Promise<unknown>>>();

/**
 * Calls `send` once what was sent before it for `key` has been answered. Commands that are out together can pass one
 * another, when some are sent again after a failover or since Redis had not cached their script.
 */
export function inOrder<T>(client: RedisClient, key: string, send: () => Promise<T>): Promise<T> {
  const byKey = entryOf(latest, client, () => new Map());
  const answer = byKey.get(key)?.then(send, send) ?? send();
  byKey.set(key, answer);
  const forget = (): unknown => byKey.get(key) === answer && byKey.delete(key);
  answer.then(forget, forget);
  return answer;
}

/** A script whose runs on one first key keep their order. */
export function orderedScript<Result>(source: string): Script<Result> {
  const run = script<Result>(source);
  return (client, keys, args) => inOrder(client, keys[0] as string, () => run(client, keys, args));
}
