// The workers. Two live through the whole soak, and the third is killed and replaced.
import { join } from 'node:path';
import type { WorkerSettings } from './protocol.js';
import { WorkerProcess } from './worker-process.js';

/** `weight` is a worker's share of the jobs in hand. Content and the store cost most, so those workers get fewer. */
const SEATS = {
  plain: { weight: 4, hasStore: false, everywhere: true },
  storing: { weight: 1, hasStore: true, everywhere: false },
  victim: { weight: 1, hasStore: true, everywhere: false },
} as const;

export type Seat = keyof typeof SEATS;
export const ALL_SEATS = Object.keys(SEATS) as Seat[];

export interface FleetOptions extends Pick<WorkerSettings, 'url' | 'jobs'> {
  readonly seats: readonly Seat[];
  /** Jobs at work at once, in all workers. */
  readonly lanes: number;
  readonly program: string;
  readonly storesRoot: string;
  readonly maxQueuedSpans: number;
  redisPort: number;
}

export class Fleet {
  /** Every worker that there has been. */
  readonly all: WorkerProcess[] = [];
  readonly #seated = new Map<Seat, WorkerProcess>();

  constructor(private readonly options: FleetOptions) {}

  get living(): WorkerProcess[] {
    return this.all.filter(({ wasKilled }) => !wasKilled);
  }

  /** Those that live through the whole soak. */
  get lasting(): WorkerProcess[] {
    return this.options.seats.filter((seat) => seat !== 'victim').map((seat) => this.at(seat));
  }

  at(seat: Seat): WorkerProcess {
    const worker = this.#seated.get(seat);
    if (!worker) throw new Error(`This soak has no worker in the seat "${seat}".`);
    return worker;
  }

  async start(seat: Seat): Promise<void> {
    const { program, storesRoot, maxQueuedSpans, seats, ...shared } = this.options;
    const { weight, hasStore, everywhere } = SEATS[seat];
    const lanes = Math.ceil((shared.lanes * weight) / seats.reduce((sum, one) => sum + SEATS[one].weight, 0));
    const name = `${seat}-${this.all.length}`;
    const settings = { ...shared, name, lanes, everywhere, store: hasStore ? join(storesRoot, name) : undefined };
    const worker = new WorkerProcess(program, settings, { OTEL_BSP_MAX_QUEUE_SIZE: String(maxQueuedSpans) });
    this.all.push(worker);
    await worker.ready;
    this.#seated.set(seat, worker);
  }

  /** The worker with the least in hand for its size: another than `rather`, if there is one. */
  pick(rather?: WorkerProcess): WorkerProcess {
    const load = (worker: WorkerProcess): number =>
      worker === rather ? Number.MAX_VALUE : worker.inHand / worker.settings.lanes;
    const able = [...this.#seated.values()].filter(({ wasKilled }) => !wasKilled);
    return able.reduce((best, worker) => (load(worker) < load(best) ? worker : best));
  }

  async moveRedis(port: number): Promise<void> {
    this.options.redisPort = port;
    await Promise.all(this.living.map((worker) => worker.ready.then(() => worker.ask('moveRedis', port))));
  }
}
