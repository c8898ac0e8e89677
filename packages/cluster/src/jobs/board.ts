// Where calls stand in Redis, format 1. BullMQ queues a ticket for each, and moves it when a worker dies.
//   {prefix}:jobs:1:call:{key}   a hash: call, job, tenant, keepMs, then shared, sharedWithin, attempt, note:{id}, reply:{id}, cancel and result
//   {prefix}:jobs:1:lines:{key}  a list: the recording that the job resumes from
//   {prefix}:jobs:1:flights:{key}  a hash, which flights.ts keeps
//   {prefix}:jobs:1:served       a sorted set of names, scored by when their workers count as gone
//   {prefix}:jobs:1:served:{name}  the same of one name's workers, so that one that leaves knows whether it is the last
// `job` and `attempt` name the one worker that may write lines and the result. One that lost its job finds out here.
import { LUA_NOW, orderedScript, pairsOf, type RedisClient, script } from '../client.js';
import { type Note, parse, type Result } from './format.js';

const NOTE = 'note:';

const KEEP = `
local function keep()
  local ms = redis.call('HGET', KEYS[1], 'keepMs')
  redis.call('PEXPIRE', KEYS[1], ms)
  redis.call('PEXPIRE', KEYS[2], ms)
end`;

// ARGV: job, call, tenant, keepMs, how, the workers' channel, key.
const post = script<[job: string, call?: string, tenant?: string]>(`${KEEP}
local old = redis.call('HMGET', KEYS[1], 'job', 'result', 'tenant', 'cancel')
if old[1] == ARGV[1] then return {old[1]} end
local stays = {once = true, again = not old[2], answer = not old[2] or old[4]}
if old[1] and stays[ARGV[5]] then
  return {old[1], redis.call('HGET', KEYS[1], 'call'), old[3]}
end
if ARGV[5] == 'afresh' or ARGV[5] == 'once' then redis.call('DEL', KEYS[1], KEYS[2]) end
redis.call('HDEL', KEYS[1], 'attempt', 'cancel', 'result')
redis.call('HSET', KEYS[1], 'job', ARGV[1], 'call', ARGV[2], 'tenant', ARGV[3], 'keepMs', ARGV[4])
keep()
if old[1] then redis.call('PUBLISH', ARGV[6], ARGV[7]) end
return {ARGV[1]}`);

// ARGV: name, what leads BullMQ's job keys, whether to give the notes of an unfinished call.
const look = script<[served: number, queued: number, fields: string[]]>(`${LUA_NOW}
local state, fields = redis.call('HMGET', KEYS[1], 'job', 'result'), {}
local all = state[2] or ARGV[3] == '1'
for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
  if field ~= 'call' and (all or string.sub(field, 1, ${NOTE.length}) ~= '${NOTE}') then
    table.insert(fields, field)
    table.insert(fields, redis.call('HGET', KEYS[1], field))
  end
end
local served = tonumber(redis.call('ZSCORE', KEYS[2], ARGV[1]) or 0) > now
return {served and 1 or 0, state[1] and redis.call('EXISTS', ARGV[2] .. state[1]) or 0, fields}`);

// ARGV: job, the result of a job that has not begun, the workers' channel, key.
const cancel = script<string | null>(`
local job = redis.call('HGET', KEYS[1], 'job')
if job ~= ARGV[1] then return job end
redis.call('HSET', KEYS[1], 'cancel', 1)
if redis.call('HEXISTS', KEYS[1], 'attempt') == 0 then redis.call('HSETNX', KEYS[1], 'result', ARGV[2]) end
redis.call('PUBLISH', ARGV[3], ARGV[4])
redis.call('PUBLISH', KEYS[1], '')`);

const remove = script<null>(`
if redis.call('HGET', KEYS[1], 'job') ~= ARGV[1] then return end
redis.call('DEL', KEYS[1])
if ARGV[2] == '1' then redis.call('DEL', KEYS[2]) end`);

// ARGV: job, the letter's number, the reply, the workers' channel, key.
const reply = script<null>(`
if redis.call('HGET', KEYS[1], 'job') ~= ARGV[1] then return end
redis.call('HSET', KEYS[1], 'reply:' .. ARGV[1] .. ':' .. ARGV[2], ARGV[3])
redis.call('PUBLISH', ARGV[4], ARGV[5])`);

// The scripts of a worker. ARGV begins with the job and the attempt.
const STANDING = `
local state = redis.call('HMGET', KEYS[1], 'job', 'attempt', 'result', 'cancel')
local standing = state[4] and 'cancelled' or 'ours'
if state[1] ~= ARGV[1] or state[3] then standing = 'over'
elseif tonumber(state[2] or 0) > tonumber(ARGV[2]) then standing = 'moved' end
local ours = standing == 'ours' or standing == 'cancelled'`;

// Then the numbers of the letters whose replies are wanted.
const check = script<[Standing, ...(string | null)[]]>(`${STANDING}
local found = {standing}
for i = 3, #ARGV do found[i - 1] = redis.call('HGET', KEYS[1], 'reply:' .. ARGV[1] .. ':' .. ARGV[i]) end
return found`);

const begin = script<[Standing, call?: string, lines?: string[], hasFlights?: number]>(`${KEEP}${STANDING}
if not ours then return {standing} end
redis.call('HSET', KEYS[1], 'attempt', ARGV[2])
keep()
return {standing, redis.call('HGET', KEYS[1], 'call'), redis.call('LRANGE', KEYS[2], 0, -1), redis.call('EXISTS', KEYS[3])}`);

// Then a line, a result, and pairs of notes. A note is taken from any worker, since its call was paid for.
const write = orderedScript<Standing>(`${KEEP}${STANDING}
if not state[1] then return standing end
for i = 5, #ARGV, 2 do redis.call('HSET', KEYS[1], '${NOTE}' .. ARGV[i], ARGV[i + 1]) end
if ours and ARGV[3] ~= '' then redis.call('RPUSH', KEYS[2], ARGV[3]) end
if ours and ARGV[4] ~= '' then
  redis.call('HSET', KEYS[1], 'result', ARGV[4])
  redis.call('PUBLISH', KEYS[1], '')
end
keep()
return standing`);

// Then the line that says that an effect starts. A job that is cancelled starts none.
const startEffect = orderedScript<Standing>(`${KEEP}${STANDING}
if standing ~= 'ours' then return standing end
redis.call('RPUSH', KEYS[2], ARGV[3])
keep()
return standing`);

// KEYS: the names, then each name's workers. ARGV: the worker, how long it counts as there, then each name.
// Ordered, or a worker's last announcement could overtake its withdrawal.
const announce = orderedScript<null>(`${LUA_NOW}
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
for i = 2, #KEYS do
  redis.call('ZADD', KEYS[i], now + ARGV[2], ARGV[1])
  redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', now)
  local last = redis.call('ZRANGE', KEYS[i], -1, -1, 'WITHSCORES')[2]
  if last then
    redis.call('ZADD', KEYS[1], last, ARGV[i + 1])
    redis.call('PEXPIREAT', KEYS[i], last)
  else
    redis.call('ZREM', KEYS[1], ARGV[i + 1])
  end
end`);

const served = script<string[]>(`${LUA_NOW} return redis.call('ZRANGEBYSCORE', KEYS[1], now, '+inf')`);
const share = script<null>(`if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], ARGV[1], 1) end`);
const callOf = script<string | null>(`return redis.call('HGET', KEYS[1], 'call')`);
const linesOf = script<string[]>(`return redis.call('LRANGE', KEYS[2], 0, -1)`);

/** `moved`: a later attempt has the job. `over`: it has a result, another job has taken its place, or it is gone. */
export type Standing = 'ours' | 'cancelled' | 'moved' | 'over';

export interface Attempt {
  readonly key: string;
  readonly job: string;
  readonly number: number;
}

export interface Posting {
  readonly key: string;
  readonly job: string;
  readonly call: string;
  readonly tenant: string | undefined;
  readonly keepMs: number;
  /**
   * What becomes of an earlier call with this key. `afresh` forgets it, and `resume` takes over its recording.
   * `once` leaves it be, `again` does so unless it has ended, and `answer` unless it has ended with no cancellation.
   */
  readonly how: 'afresh' | 'resume' | 'once' | 'again' | 'answer';
}

export interface Posted {
  readonly job: string;
  /** Only where an earlier call stands. */
  readonly earlier?: { readonly call: string; readonly tenant: string | undefined };
}

export interface CallState {
  /** Undefined where Redis has no such call. */
  readonly job: string | undefined;
  readonly tenant: string | undefined;
  /** Of a started run: whether another tenant has one with the same id. */
  readonly isShared: boolean;
  /** The same of another conversation of its tenant. */
  readonly isSharedWithin: boolean;
  readonly begun: boolean;
  /** Whether its job has been told to stop, before or after it had its result. */
  readonly isCancelled: boolean;
  /** Whether BullMQ has its job, and whether a worker serves its name. */
  readonly queued: boolean;
  readonly served: boolean;
  readonly result: Result | undefined;
  readonly notes: readonly (Note & { readonly id: string })[];
}

const tenantOf = (json: string | undefined): string | undefined => JSON.parse(json ?? 'null') ?? undefined;

export class Board {
  /** Tells workers of a call that was cancelled, taken over or sent a reply. */
  readonly workersChannel: string;
  readonly queuePrefix: string;
  readonly #base: string;

  constructor(
    private readonly client: RedisClient,
    prefix: string,
  ) {
    this.#base = `${prefix}:jobs:1`;
    this.workersChannel = `${this.#base}:workers`;
    this.queuePrefix = `${prefix}:bull`;
  }

  /** Tells a call's callers of its news and its end. */
  channelOf(key: string): string {
    return `${this.#base}:call:${key}`;
  }

  /** Tells one handler of a starter's of its budgets' alerts. */
  alertsChannel(id: string): string {
    return `${this.#base}:alerts:${id}`;
  }

  flightsOf(key: string): string {
    return `${this.#base}:flights:${key}`;
  }

  async post({ key, job, call, tenant, keepMs, how }: Posting): Promise<Posted> {
    const args = [job, call, JSON.stringify(tenant ?? null), keepMs, how, this.workersChannel, key];
    const [standing, earlier, whose] = await post(this.client, this.#keys(key), args);
    return { job: standing, earlier: earlier === undefined ? undefined : { call: earlier, tenant: tenantOf(whose) } };
  }

  async look(name: string, key: string, withNotes = false): Promise<CallState> {
    const args = [name, `${this.queuePrefix}:${name}:`, Number(withNotes)];
    const [isServed, queued, flat] = await look(this.client, [this.channelOf(key), `${this.#base}:served`], args);
    const pairs = pairsOf(flat);
    const { job, tenant, shared, sharedWithin, attempt, cancel: cancelled, result } = Object.fromEntries(pairs);
    return {
      job,
      tenant: tenantOf(tenant),
      isShared: shared !== undefined,
      isSharedWithin: sharedWithin !== undefined,
      begun: attempt !== undefined,
      isCancelled: cancelled !== undefined,
      queued: queued === 1,
      served: isServed === 1,
      result: result === undefined ? undefined : parse<Result>(result, `The result of "${name}"`),
      notes: pairs
        .filter(([field]) => field.startsWith(NOTE))
        .map(([field, note]) => ({ ...JSON.parse(note), id: field.slice(NOTE.length) })),
    };
  }

  /** Gives the job that has taken this one's place, if one has. */
  cancel(key: string, job: string, unbegun: Result): Promise<string | null> {
    return cancel(this.client, this.#keys(key), [job, JSON.stringify(unbegun), this.workersChannel, key]);
  }

  remove(key: string, job: string, withRecording: boolean): Promise<unknown> {
    return remove(this.client, this.#keys(key), [job, Number(withRecording)]);
  }

  markShared(key: string, as: 'shared' | 'sharedWithin'): Promise<unknown> {
    return share(this.client, this.#keys(key), [as]);
  }

  call(key: string): Promise<string | null> {
    return callOf(this.client, this.#keys(key));
  }

  lines(key: string): Promise<string[]> {
    return linesOf(this.client, this.#keys(key));
  }

  served(): Promise<string[]> {
    return served(this.client, [`${this.#base}:served`]);
  }

  /** Says that `worker` serves `names` for the next `forMs`. With 0, it serves them no more. */
  announce(worker: string, names: readonly string[], forMs: number): Promise<unknown> {
    const all = `${this.#base}:served`;
    return announce(this.client, [all, ...names.map((name) => `${all}:${name}`)], [worker, forMs, ...names]);
  }

  reply(key: string, job: string, letter: number, json: string): Promise<unknown> {
    return reply(this.client, this.#keys(key), [job, letter, json, this.workersChannel, key]);
  }

  /** The attempt's standing, and the reply to each of `letters` that has one. */
  check({ key, job, number }: Attempt, letters: readonly number[]): Promise<[Standing, ...(string | null)[]]> {
    return check(this.client, this.#keys(key), [job, number, ...letters]);
  }

  async begin({
    key,
    job,
    number,
  }: Attempt): Promise<{ standing: Standing; call: string; lines: string[]; hasFlights: boolean }> {
    const keys = [...this.#keys(key), this.flightsOf(key)];
    const [standing, call = '', lines = [], flights] = await begin(this.client, keys, [job, number]);
    return { standing, call, lines, hasFlights: flights === 1 };
  }

  write({ key, job, number }: Attempt, notes: readonly string[], line = '', result = ''): Promise<Standing> {
    return write(this.client, this.#keys(key), [job, number, line, result, ...notes]);
  }

  startEffect({ key, job, number }: Attempt, line: string): Promise<Standing> {
    return startEffect(this.client, this.#keys(key), [job, number, line]);
  }

  #keys(key: string): string[] {
    return [this.channelOf(key), `${this.#base}:lines:${key}`];
  }
}
