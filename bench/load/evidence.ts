// What is read once the workers are at rest.
import { join } from 'node:path';
import { Budget } from 'spancast';
import { redisBudgets } from 'spancast/redis';
import type { Ledgers } from './ledgers/ledgers.js';
import { limitOf, TENANTS, tenantOf } from './plan.js';
import type { Counts, Holdings } from './protocol.js';
import type { Scene } from './scene.js';
import { until } from './until.js';
import type { WorkerProcess } from './worker-process.js';

export interface Account {
  readonly tenant: string;
  readonly limit: number;
  /** By the model server. */
  readonly billed: number;
  /** In Redis. */
  readonly spent: number;
  readonly reserved: number;
}

export interface Life extends Counts {
  readonly name: string;
  readonly wasKilled: boolean;
  readonly delivered: number;
  /** Undefined for a worker with no store. */
  readonly stored: number | undefined;
}

export interface Rest {
  /** Jobs so far. */
  readonly dealt: number;
  /** By the name of each worker that is never killed. */
  readonly held: ReadonlyMap<string, Holdings | undefined>;
}

export interface Evidence {
  readonly ledgers: Ledgers;
  readonly accounts: readonly Account[];
  readonly lives: readonly Life[];
  /** The last is after all jobs. */
  readonly rests: readonly Rest[];
  readonly seconds: number;
}

const FLUSHES = 10;
/** A dead worker's reservations last for 30 s, and for as long again after a failover. */
const LAPSE_MS = 90_000;

/** Spans that were counted as lost to the collector. */
export const unsent = ({ dropped }: Counts): number =>
  Object.entries(dropped).reduce((sum, [reason, count]) => sum + (reason === 'store_failed' ? 0 : count), 0);

/** What each worker holds once its spans are delivered and its connections closed. */
export async function atRest({ fleet, ledgers, server, snapshots }: Scene, dealt: number): Promise<Rest> {
  ledgers.collector.state = 'up';
  const drain = async (worker: WorkerProcess): Promise<void> => {
    // A flush also ends when an export fails, as one may that began in an outage.
    for (let round = 0; round < FLUSHES; round++) {
      await worker.ask('flush');
      if (ledgers.collector.delivered.of(worker.settings.name) + unsent(worker.counts) >= worker.counts.ended) return;
    }
  };
  await Promise.all(fleet.living.map(drain));
  server.closeIdleConnections();
  const weigh = async (worker: WorkerProcess): Promise<[string, Holdings | undefined]> => {
    const { name } = worker.settings;
    return [name, await worker.ask('holdings', snapshots && join(snapshots, `${name}-${dealt}.heapsnapshot`))];
  };
  return { dealt, held: new Map(await Promise.all(fleet.lasting.map(weigh))) };
}

async function readAccounts({ redis, ledgers }: Scene, jobs: number): Promise<Account[]> {
  const budget = new Budget({ name: 'plan', tokens: 1, perTenant: true, store: redisBudgets(redis.client) });
  const read = async (tenant: string): Promise<Account> => {
    const { spent, reserved } = await budget.status(tenant);
    const billed = ledgers.model.tokensByTenant.of(tenant);
    return { tenant, limit: limitOf(tenant, jobs), billed, spent: spent.tokens, reserved: reserved.tokens };
  };
  let accounts: Account[] = [];
  await until(async () => {
    accounts = await Promise.all(Array.from({ length: TENANTS }, (_, index) => read(tenantOf(index))));
    return accounts.every(({ reserved }) => reserved === 0);
  }, LAPSE_MS);
  return accounts;
}

export async function gather(scene: Scene, jobs: number, earlier: readonly Rest[]): Promise<Omit<Evidence, 'seconds'>> {
  const { fleet, ledgers } = scene;
  const accounts = await readAccounts(scene, jobs);
  const rests = [...earlier, await atRest(scene, jobs)];
  await Promise.all(fleet.living.map((worker) => worker.ask('shutdown')));
  // The second reads what the first took away.
  ledgers.stores.sweep();
  ledgers.stores.sweep();
  const lives = fleet.all.map((worker): Life => {
    const { name, store } = worker.settings;
    return {
      ...worker.counts,
      name,
      wasKilled: worker.wasKilled,
      delivered: ledgers.collector.delivered.of(name),
      stored: store === undefined ? undefined : ledgers.stores.stored.of(name),
    };
  });
  return { ledgers, accounts, lives, rests };
}
