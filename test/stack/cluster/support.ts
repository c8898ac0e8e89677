import assert from 'node:assert/strict';
import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { after, afterEach, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { type Members, memoryRecordings, type RecordingStore } from 'spancast';
import { type RemoteOptions, remote, type ServeOptions, type Serving, serve } from 'spancast/bullmq';
import type { SpanRecorder } from 'spancast/testing';
import { currentScope } from '../../../packages/sdk/src/scope/scope.js';
import { abortError } from '../../../packages/sdk/src/scope/signals.js';
import { type RedisServer, startRedis } from '../../support/servers/redis.js';
import { recordEachTest } from '../../support/setup.js';

/** A Redis and a client of it, which both end with the test file. */
export async function useRedis(options?: { appendOnly: boolean }): Promise<{ server: RedisServer; redis: Redis }> {
  const server = await startRedis(options);
  const redis = new Redis(server.url, { retryStrategy: () => 50, maxRetriesPerRequest: null }).on('error', () => {});
  after(async () => {
    redis.disconnect();
    await server.stop();
  });
  return { server, redis };
}

/** Waits for a condition, never for a time, so that a busy machine only makes a test slower. */
export async function until(condition: () => unknown, what = String(condition)): Promise<void> {
  const deadline = Date.now() + 90_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `It never came true: ${what}`);
    await sleep(10);
  }
}

/** As `recordEachTest`, with time for a worker to hear that its job is over, which its caller may know first. */
export function recordFleetTests(): SpanRecorder {
  afterEach(() => until(() => recorder.open.length === 0, 'all spans have ended'));
  const recorder = recordEachTest();
  return recorder;
}

const children = new Set<ChildProcess>();
after(() => {
  for (const child of children) child.kill('SIGKILL');
});

export interface Child {
  readonly process: ChildProcess;
  /** What it has sent since it said that it was ready. */
  readonly messages: unknown[];
  readonly exited: Promise<unknown[]>;
}

/** Starts a program of this folder, and waits for its first message. */
export async function startChild(file: string, env: Record<string, string>): Promise<Child> {
  const child = fork(fileURLToPath(new URL(file, import.meta.url)), {
    execArgv: ['--import', 'tsx'],
    env: { PATH: process.env.PATH, ...env },
  });
  children.add(child);
  const exited = once(child, 'exit');
  const first = await Promise.race([once(child, 'message').then(() => 'ready'), exited]);
  assert.equal(first, 'ready', `${file} ended before it was ready`);
  const messages: unknown[] = [];
  child.on('message', (message) => messages.push(message));
  return { process: child, messages, exited };
}

/** A chat completion that reports this usage. */
export function completion(content: string, inputTokens = 10, outputTokens = 5): string {
  return JSON.stringify({
    id: 'c',
    model: 'scripted',
    choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content } }],
    usage: { prompt_tokens: inputTokens, completion_tokens: outputTokens },
  });
}

export const JSON_HEADERS = { 'content-type': 'application/json' };

/** Serves `members` in this process under a prefix of their own, until the test ends. */
export function useFleet(t: TestContext, connection: string, members: Members, options: Partial<ServeOptions> = {}) {
  const shared = { connection, prefix: options.prefix ?? randomUUID() };
  const addWorker = (own = members): Serving => {
    const worker = serve(own, { ...shared, ...options });
    t.after(() => worker.close({ graceMs: 0 }));
    return worker;
  };
  return {
    ...shared,
    addWorker,
    worker: addWorker(),
    call: (name: string, own: Partial<RemoteOptions> = {}) => remote(name, { ...shared, waitMs: 60_000, ...own }),
  };
}

/** Resolves when the run around the call is aborted. */
export async function aborted(): Promise<never> {
  const signal = currentScope().signal as AbortSignal;
  if (!signal.aborted) await once(signal, 'abort');
  throw abortError(signal);
}

/** Every key and value that Redis holds, as one text. */
export async function everythingIn(redis: Redis, pattern = '*'): Promise<string> {
  const read = {
    string: ['GET'],
    hash: ['HGETALL'],
    list: ['LRANGE', 0, -1],
    zset: ['ZRANGE', 0, -1],
    set: ['SMEMBERS'],
    stream: ['XRANGE', '-', '+'],
  };
  const all = [];
  for (const key of await redis.keys(pattern)) {
    const [command, ...args] = read[(await redis.type(key)) as keyof typeof read] ?? ['EXISTS'];
    all.push(key, await redis.call(command as string, key, ...args));
  }
  return JSON.stringify(all);
}

/** The store as a caller that died just now would leave it, once its lease has run out. */
export async function leftBy({ recordings, runId }: { recordings: RecordingStore; runId: string }) {
  const left = memoryRecordings();
  for (const text of await recordings.read(runId)) {
    const line = JSON.parse(text);
    await left.append(runId, JSON.stringify({ ...line, lease: line.lease && { ...line.lease, at: 0 } }));
  }
  return left;
}
