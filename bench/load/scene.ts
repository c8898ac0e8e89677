// Sets up the servers and the workers of one soak, and takes them down again.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import type { Server } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { redisRecordings } from 'spancast/redis';
import { bundleWorker, type Patch } from './bundle.js';
import { Customers } from './customers.js';
import { Fleet, type Seat } from './fleet.js';
import { Ledgers } from './ledgers/ledgers.js';
import { type Job, jobOf, type Kind, TENANTS } from './plan.js';
import { RedisPair } from './redis-pair.js';

export interface SceneOptions {
  readonly jobs: number;
  readonly atOnce: number;
  readonly seed: number;
  readonly seats: readonly Seat[];
  readonly patches: readonly Patch[];
  /** A folder for a heap snapshot of each worker at each rest. */
  readonly snapshots?: string;
}

export interface Scene extends Pick<SceneOptions, 'snapshots'> {
  readonly fleet: Fleet;
  readonly ledgers: Ledgers;
  readonly server: Server;
  readonly redis: RedisPair;
  readonly customers: Customers;
  /** Each fault comes once in this many jobs. */
  readonly cycleJobs: number;
  /** What has to end before the workers are at rest. */
  readonly pending: Promise<unknown>[];
  /** A job beside those of the plan, for a tenant with an ample budget. */
  extraJob(kind: Kind): Job;
}

const MAX_CYCLE_JOBS = 50_000;
const SWEEP_MS = 2000;

export async function withScene<T>(options: SceneOptions, play: (scene: Scene) => Promise<T>): Promise<T> {
  const { jobs, atOnce, seed, seats, patches, snapshots } = options;
  if (snapshots) mkdirSync(snapshots, { recursive: true });
  const folder = mkdtempSync(join(tmpdir(), 'spancast-load-'));
  const removeFolder = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  process.once('exit', removeFolder);
  const storesRoot = join(folder, 'stores');
  mkdirSync(storesRoot);

  const program = await bundleWorker(folder, patches);
  const redis = await RedisPair.start();
  const ledgers = new Ledgers(seed, storesRoot);
  const { server, url } = await ledgers.listen();
  const cycleJobs = Math.min(jobs, MAX_CYCLE_JOBS);
  // Few enough that jobs wait in each queue, and that the spans of one outage of the collector do not fit.
  const [lanes, maxQueuedSpans] = [Math.ceil(atOnce / 4), Math.ceil(cycleJobs / 8)];
  const fleet = new Fleet({ program, storesRoot, url, jobs, seats, lanes, maxQueuedSpans, redisPort: redis.port });
  const customers = new Customers(fleet, ledgers, redisRecordings(redis.client));
  const sweeper = setInterval(() => ledgers.stores.sweep(), SWEEP_MS);
  let extras = Math.ceil(jobs / TENANTS) * TENANTS;
  const extraJob = (kind: Kind): Job => {
    extras += 5;
    return jobOf(extras, kind, extras);
  };
  try {
    await Promise.all(seats.map((seat) => fleet.start(seat)));
    return await play({ fleet, ledgers, server, redis, customers, cycleJobs, snapshots, pending: [], extraJob });
  } finally {
    clearInterval(sweeper);
    for (const worker of fleet.living) worker.end();
    server.close().closeAllConnections();
    await redis.stop();
    process.off('exit', removeFolder);
    removeFolder();
  }
}
