// Recordings in Redis, format 1: {prefix}:recordings:1:{run id as JSON} is the list of a run's lines.

import { expectKnown, expectNumber, MAX_DELAY_MS, type RecordingStore } from '../../../sdk/src/internal.js';
import {
  checkClient,
  checkPrefix,
  DEFAULT_PREFIX,
  healthOf,
  inOrder,
  type RedisClient,
  script,
  within,
} from '../client.js';

export interface RedisRecordingsOptions {
  /** Leads every key. Default `spancast`. */
  prefix?: string;
  /** How long a recording is kept after its last call. An approval must come within it. Default seven days. */
  ttlMs?: number;
  /**
   * How long a run waits for Redis before it stops with `RECORDING_STORE_FAILED`. Default 30,000 ms, or 5,000 until the
   * client has connected.
   */
  timeoutMs?: number;
}

export const WEEK_MS = 7 * 86_400_000;
/** Long enough to ride out a restart. A Redis that has never answered is more likely not started, or elsewhere. */
const TIMEOUT_MS = 30_000;
const FIRST_TIMEOUT_MS = 5000;

// A line that is sent twice does no harm, since a recording holds each call once.
const append = script(`
for i = 2, #ARGV do redis.call('RPUSH', KEYS[1], ARGV[i]) end
redis.call('PEXPIRE', KEYS[1], ARGV[1])`);
const read = script<string[]>(`return redis.call('LRANGE', KEYS[1], 0, -1)`);
const firstLine = script<string | null>(`return redis.call('LINDEX', KEYS[1], 0)`);
// Sent twice, it must leave the run that has taken the id in between.
const remove = script(`if redis.call('LINDEX', KEYS[1], 0) == ARGV[1] then redis.call('DEL', KEYS[1]) end`);

const MAX_BATCH_LINES = 100;

/**
 * A store for `configure({ recordings })`, from which any process can replay or resume a run. It treats the client as
 * `redisBudgets` does. Redis holds every prompt and reply, which `redact` does not rewrite: at 10 kB a call, 1,000
 * calls a second take 36 GB for each hour of `ttlMs`, so give the store only to the runs that need it.
 */
export function redisRecordings(redis: RedisClient, options: RedisRecordingsOptions = {}): RecordingStore {
  const owner = 'redisRecordings()';
  checkClient(redis, owner);
  expectKnown(owner, options, ['prefix', 'ttlMs', 'timeoutMs']);
  const { prefix = DEFAULT_PREFIX, ttlMs = WEEK_MS, timeoutMs } = options;
  checkPrefix(prefix, owner);
  expectNumber(owner, 'ttlMs', ttlMs, { min: 1, whole: true });
  expectNumber(owner, 'timeoutMs', timeoutMs, { min: 1, max: MAX_DELAY_MS });
  const health = healthOf(redis);
  /** By run: the lines that wait for the command before them, and go together. */
  const batches = new Map<string, { readonly lines: string[]; done?: Promise<unknown> }>();

  function ask<T>(runId: string, command: (keys: string[]) => Promise<T>): Promise<T> {
    const key = `${prefix}:recordings:1:${JSON.stringify(runId)}`;
    const waitMs = timeoutMs ?? (health.hasConnected ? TIMEOUT_MS : FIRST_TIMEOUT_MS);
    return within(redis, waitMs, () => inOrder(redis, key, () => command([key])));
  }

  return {
    async append(runId, line) {
      const open = batches.get(runId);
      const batch = open && open.lines.length < MAX_BATCH_LINES ? open : { lines: [] as string[], done: undefined };
      const close = (): unknown => batches.get(runId) === batch && batches.delete(runId);
      batch.lines.push(line);
      batches.set(runId, batch);
      batch.done ??= ask(runId, (keys) => {
        close();
        return append(redis, keys, [ttlMs, ...batch.lines]);
      }).finally(close);
      await batch.done;
    },
    read: (runId) => ask(runId, (keys) => read(redis, keys)),
    async delete(runId, first) {
      batches.delete(runId);
      await ask(runId, async (keys) => {
        const line = first ?? (await firstLine(redis, keys));
        if (line !== null) await remove(redis, keys, [line]);
      });
    },
  };
}
