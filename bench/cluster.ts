// Many machines: throughput by the number of workers, and what a shared reservation costs.
// node --import tsx bench/cluster.ts
import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpus, loadavg } from 'node:os';
import { Redis } from 'ioredis';
import { ask, Budget, each, role, run } from 'spancast';
import { remote, serve } from 'spancast/bullmq';
import { redisBudgets } from 'spancast/redis';
import { says, scriptedModel } from 'spancast/testing';
import { serveModel } from '../test/support/http-model.js';
import { startRedis } from '../test/support/servers/redis.js';

const LATENCY_MS = 2000;
const CONCURRENCY = 10;
const WAVES = 8;
const RESERVATIONS = 2500;

const cpuMs = (): number => (process.cpuUsage().user + process.cpuUsage().system) / 1000;

async function work(): Promise<void> {
  const { REDIS_URL = '', PREFIX } = process.env;
  const answer = role('You answer.', (question: string) => ask(question));
  await serve({ answer }, { connection: REDIS_URL, prefix: PREFIX, concurrency: CONCURRENCY }).ready;
  process.on('message', () => process.send?.(cpuMs())).on('disconnect', () => process.exit());
  process.send?.(0);
}

// In a process of its own, so that the caller's work does not add to its latency.
async function model(): Promise<void> {
  const { env } = await serveModel(scriptedModel(() => says('An answer.', { delayMs: LATENCY_MS })));
  process.on('disconnect', () => process.exit()).send?.(env);
}

async function redisCpuMs(redis: Redis): Promise<number> {
  const seconds = [...(await redis.info('cpu')).matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)];
  return 1000 * seconds.reduce((sum, [, value]) => sum + Number(value), 0);
}

async function workersCpuMs(workers: readonly ChildProcess[]): Promise<number> {
  const answers = workers.map((worker) => once(worker, 'message'));
  for (const worker of workers) worker.send('cpu');
  return (await Promise.all(answers)).reduce((sum, [ms]) => sum + ms, 0);
}

async function throughput(count: number, redis: Redis, env: Record<string, string>): Promise<void> {
  const prefix = randomUUID();
  const workers = Array.from({ length: count }, () =>
    fork(process.argv[1] as string, ['worker'], { env: { ...env, PREFIX: prefix } }),
  );
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  const team = each(remote<string, string>('answer', { connection: redis, prefix }));
  const budget = new Budget({ name: prefix, tokens: 1e12, store: redisBudgets(redis) });
  const go = (jobs: number): Promise<unknown> =>
    run(() => team(Array.from({ length: jobs }, (_, n) => `Question ${n}?`)), { budget });
  await go(count * CONCURRENCY * 2);

  const jobs = count * CONCURRENCY * WAVES;
  const [inWorkers, inRedis, start] = [await workersCpuMs(workers), await redisCpuMs(redis), performance.now()];
  const inCaller = cpuMs();
  await go(jobs);
  const perSecond = (jobs * 1000) / (performance.now() - start);
  const ideal = (count * CONCURRENCY * 1000) / LATENCY_MS;
  console.log(
    `${count} worker(s): ${perSecond.toFixed(1)} jobs/s, ${((100 * perSecond) / ideal).toFixed(0)}% of ${ideal}; CPU for a job: ` +
      `caller ${((cpuMs() - inCaller) / jobs).toFixed(1)} ms, ` +
      `worker ${(((await workersCpuMs(workers)) - inWorkers) / jobs).toFixed(1)} ms, ` +
      `Redis ${(((await redisCpuMs(redis)) - inRedis) / jobs).toFixed(2)} ms`,
  );
  for (const worker of workers) worker.disconnect();
}

async function reservations(budgets: number, redis: Redis): Promise<void> {
  const store = redisBudgets(redis);
  const accounts = Array.from({ length: budgets }, () => ({ key: randomUUID(), limit: { tokens: 1e12 } }));
  const pair = async (): Promise<number> => {
    const reservation = { id: randomUUID(), accounts, amount: { tokens: 5000, nanoUsd: 0 } };
    const start = performance.now();
    await store.reserve(reservation);
    await store.settle(reservation, { tokens: 500, nanoUsd: 0 });
    return performance.now() - start;
  };
  const lane = async (length: number): Promise<number[]> => {
    const times: number[] = [];
    while (times.length < length) times.push(await pair());
    return times.sort((a, b) => a - b);
  };
  const alone = await lane(RESERVATIONS);
  const [inRedis, start] = [await redisCpuMs(redis), performance.now()];
  await Promise.all(Array.from({ length: 100 }, () => lane(RESERVATIONS / 25)));
  const pairs = 4 * RESERVATIONS;
  console.log(
    `reserve and settle in ${budgets} budget(s): median ${alone[RESERVATIONS / 2]?.toFixed(2)} ms, ` +
      `p99 ${alone[RESERVATIONS * 0.99]?.toFixed(2)} ms; 100 at once: ` +
      `${((pairs * 1000) / (performance.now() - start)).toFixed(0)}/s, ` +
      `${(((await redisCpuMs(redis)) - inRedis) / pairs).toFixed(3)} ms of Redis CPU each`,
  );
}

async function measure(): Promise<void> {
  const server = await startRedis({ appendOnly: true });
  const redis = new Redis(server.url);
  await redis.config('SET', 'appendfsync', 'everysec');
  const provider = fork(process.argv[1] as string, ['model']);
  const [env] = await once(provider, 'message');
  const version = /redis_version:(\S+)/.exec(await redis.info('server'))?.[1];
  console.log(
    `${cpus().length} × ${cpus()[0]?.model}, load ${loadavg()[0]}, Node ${process.version}, Redis ${version}`,
  );
  for (const count of [1, 2, 4]) await throughput(count, redis, { ...env, REDIS_URL: server.url });
  for (const budgets of [1, 3]) await reservations(budgets, redis);
  redis.disconnect();
  provider.disconnect();
  await server.stop();
}

await ({ worker: work, model }[process.argv[2] ?? ''] ?? measure)();
