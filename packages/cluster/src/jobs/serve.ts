import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Job, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import {
  type AnyMember,
  type BudgetAlert,
  checkVersion,
  EMPTY_SCOPE,
  expectFunction,
  expectKnown,
  expectNumber,
  functionOf,
  inScope,
  MAX_DELAY_MS,
  type Members,
  memberList,
  messageOf,
  type NetworkAgent,
  reportFault,
} from '../../../sdk/src/internal.js';
import { checkPrefix, DEFAULT_PREFIX, healthOf, whyUnreached } from '../client.js';
import { Board } from './board.js';
import { Channels, LOOK } from './channels.js';
import { type Connection, checkConnection, checkName, closerOf, connect, loadBullmq } from './connect.js';
import { type Ticket, VERSION } from './format.js';
import type { Assignment, Workplace } from './tenure.js';
import { Work } from './work.js';

export interface ServeOptions {
  /** Redis Cluster is refused. The tests run against Redis 8, with and without Sentinel; Valkey has not been run. */
  connection: Connection;
  /**
   * Leads every key, and must be that of `remote`. Default `spancast`. A BullMQ dashboard takes `{prefix}:bull`, where
   * a job holds only the key of its call.
   */
  prefix?: string;
  /** Jobs at once, for each name. A member that calls its own name needs one for each level. Default 10. */
  concurrency?: number;
  /**
   * How long a worker may be silent before its jobs move to another, which they do within twice that. Keep it above the
   * longest time that your code blocks the event loop. A worker that was only slow stops at its next step. Default
   * 30,000 ms.
   */
  failoverMs?: number;
  /**
   * How often a job may lose its worker before it fails with `JOB_STALLED`, since it may be what kills them. Default 3.
   */
  maxStalls?: number;
  /**
   * Gets the alerts of budgets that came with a started run, whose starter may be gone. A `Budget` that this worker
   * holds too tells its own `onAlert` instead. Default: they go to the budget's `onAlert` in the process that started the
   * run, which keeps its last 10,000 handlers. Where that has ended or has none, they are a warning.
   */
  onAlert?: (alert: BudgetAlert) => unknown;
}

export interface Serving {
  /** Resolves once jobs are taken. While Redis cannot be reached, it waits and warns. */
  readonly ready: Promise<void>;
  /**
   * Takes no more jobs, and gives those in hand `graceMs` (default 20,000) to finish. It then aborts them and hands
   * them to other workers, which is no stall. That takes up to 5 s more, for a tool with an effect to end.
   *
   * Once a name's last worker has closed, a new call waits `waitMs` for another. A call made during the grace, or
   * within `failoverMs` of a worker's death, is queued and waits `outageMs`.
   */
  close(options?: { graceMs?: number }): Promise<void>;
}

type Settings = Required<Omit<ServeOptions, 'onAlert'>> & Pick<ServeOptions, 'onAlert'>;
type Bullmq = typeof import('bullmq');

/** How long jobs have to stop once they are told to, before the connections are cut. */
const STOP_MS = 5000;
/** How often a worker at most looks for a cancellation whose message it has missed. */
const POLL_MS = 5000;

const report = (error: unknown): void => reportFault(error, 'worker');

/** Takes the errors of all a worker's connections, each of which fails at each attempt, and reports an outage once. */
function troubleReporter(client: Redis): (error: Error) => void {
  let told = false;
  client.on('ready', () => {
    told = false;
  });
  return (error) => {
    if (client.status === 'ready') return report(new Error(`Trouble with Redis: ${messageOf(error)}`));
    // Another connection may fail first, when the cause is not yet known.
    if (told || !healthOf(client).trouble) return;
    told = true;
    report(new Error(`No jobs are taken while Redis cannot be reached${whyUnreached(client)}`));
  };
}

/** Waits for `work`, but no longer than `ms`. */
function waitAtMost(work: Promise<unknown>, ms: number): Promise<unknown> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

class Server {
  readonly #place: Workplace;
  readonly #inHand = new Map<Work, Promise<unknown>>();
  readonly #workers: Worker<Ticket>[];
  readonly #timer: NodeJS.Timeout;
  readonly #disconnect: () => void;
  readonly #announce: () => Promise<unknown>;
  readonly ready: Promise<unknown>;
  #closing = false;
  #withdrawn = false;

  constructor(
    members: ReturnType<typeof memberList>,
    { prefix, concurrency, failoverMs, maxStalls, onAlert }: Settings,
    clients: [Redis, Redis],
    private readonly bullmq: Bullmq,
  ) {
    const [client, subscriber] = clients;
    this.#disconnect = closerOf(clients);
    const onTrouble = troubleReporter(client);
    for (const one of clients) one.on('error', onTrouble);
    const board = new Board(client, prefix);
    this.#place = { client, board, maxStalls, onAlert };
    // A worker may go silent just before it would renew a job's lock, so a lock lasts that much longer.
    const lockRenewTime = Math.ceil(failoverMs / 4);
    const options = {
      connection: client,
      prefix: board.queuePrefix,
      concurrency,
      lockRenewTime,
      lockDuration: failoverMs + lockRenewTime,
      stalledInterval: Math.ceil(failoverMs / 3),
      // A job that BullMQ gave up on would leave its caller with no result, so `Work` keeps this limit.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
    };
    this.#workers = members.map(({ name, member }) => {
      const handle = functionOf(member) as Assignment['handle'];
      const take = (job: Job<Ticket>): Promise<void> => this.#take(name, handle, job);
      return new bullmq.Worker<Ticket>(name, take, options)
        .on('error', onTrouble)
        .on('failed', (_job, error) => report(error));
    });
    const names = members.map(({ name }) => name);
    const id = randomUUID();
    this.#announce = () => board.announce(id, names, this.#withdrawn ? 0 : failoverMs);
    const { subscribed } = new Channels(subscriber).listen(board.workersChannel, (key) => this.#check(key));
    const beat = (): void => {
      if (client.status !== 'ready') return;
      this.#announce().catch(report);
      this.#check(LOOK);
    };
    this.#timer = setInterval(beat, Math.min(POLL_MS, failoverMs / 3));
    this.ready = Promise.all([subscribed, this.#announce(), ...this.#workers.map((worker) => worker.waitUntilReady())]);
  }

  async close(graceMs: number): Promise<void> {
    this.#closing = true;
    // BullMQ's own wait for the jobs in hand cannot be cut short, and never ends while Redis is away.
    await Promise.all(this.#workers.map((worker) => worker.pause(true)));
    await waitAtMost(Promise.allSettled(this.#inHand.values()), graceMs);
    // Not before the grace, in which calls still queue for a successor. If this is lost, the names run out.
    this.#withdrawn = true;
    this.#announce().catch(() => {});
    for (const work of this.#inHand.keys()) work.leave();
    await waitAtMost(this.#drained(), STOP_MS);
    clearInterval(this.#timer);
    await waitAtMost(Promise.all(this.#workers.map((worker) => worker.close(true))), STOP_MS);
    this.#disconnect();
  }

  /** Resolves once no job is in hand, and Redis has all that BullMQ had to say of them. */
  async #drained(): Promise<void> {
    const { client } = this.#place;
    do {
      await Promise.allSettled(this.#inHand.values());
      await setImmediate();
      if (client.status === 'ready') await client.ping().catch(report);
    } while (this.#inHand.size > 0);
  }

  async #take(name: string, handle: Assignment['handle'], job: Job<Ticket>): Promise<void> {
    checkVersion(job.data?.version, `A job of "${name}"`, VERSION);
    const work = new Work(this.#place, {
      key: job.data.key,
      job: job.id as string,
      number: job.attemptsStarted,
      name,
      handle,
      stalls: job.stalledCounter,
      queuedMs: Math.max(0, Date.now() - job.timestamp),
    });
    if (this.#closing) work.leave();
    const done = work.run().then(async (ending) => {
      if (ending === 'leaving') await job.moveToWait(job.token);
      return ending;
    });
    this.#inHand.set(work, done);
    const ending = await done.finally(() => this.#inHand.delete(work));
    // This tells BullMQ that the job is neither done nor failed.
    if (ending === 'leaving' || ending === 'moved') throw new this.bullmq.WaitingError();
  }

  #check(key: string): void {
    for (const work of this.#inHand.keys()) if (key === LOOK || key === work.job.key) work.check().catch(report);
  }
}

function settingsOf(options: ServeOptions): Settings {
  const owner = 'serve()';
  expectKnown(owner, options, ['connection', 'prefix', 'concurrency', 'failoverMs', 'maxStalls', 'onAlert']);
  const { connection, prefix = DEFAULT_PREFIX, concurrency = 10, failoverMs = 30_000 } = options;
  const { maxStalls = 3, onAlert } = options;
  checkConnection(connection, owner);
  checkPrefix(prefix, owner);
  expectNumber(owner, 'concurrency', concurrency, { min: 1, whole: true });
  expectNumber(owner, 'failoverMs', failoverMs, { min: 500, max: MAX_DELAY_MS, whole: true });
  expectNumber(owner, 'maxStalls', maxStalls, { min: 0, whole: true });
  expectFunction(owner, 'onAlert', onAlert);
  return { connection, prefix, concurrency, failoverMs, maxStalls, onAlert };
}

/**
 * Runs `members` for whoever calls their names with `remote`, until `close()`. It adds no signal handler. A name has up
 * to 100 letters, digits, `_`, `.` and `-`. Without bullmq or ioredis it fails with `MISSING_PEER`.
 *
 * This process's `configure()` applies to each job: its client, links, timeout, concurrency and budgets. A `Budget` in
 * memory counts this worker alone, and one in a folder this machine.
 *
 * A worker waits for a Redis that is away, and tells `onFault` once for each outage. Other trouble with Redis goes
 * there too.
 *
 * A job has exactly one result. Each reply and tool result is in Redis before the member sees it, so a job that moves
 * runs your code again, but no finished call. Reworks, trials and resumes treat its effects as local ones.
 *
 * | when | then |
 * |---|---|
 * | Redis restarts | Jobs and those who wait for them go on, if it is back within `outageMs`. No model call is sent unreserved meanwhile. A new remote call waits `waitMs`, and a caller's own model call its budget store's `timeoutMs`. A power cut can lose the last second, whose calls then run again, unless Redis has `appendfsync always`. |
 * | A replica takes over, through Sentinel or one address | Stores and workers connect anew: at once if the old primary refuses writes or has crashed, and after 10 to 35 s if it is silent. What the replica had not received is lost, as in a power cut. |
 * | A round of a task is given up on while Redis is away | The next round first cancels that job and reads what it has done. It fails with `REDIS_UNAVAILABLE` while it cannot, and with `JOB_LOST` if Redis has lost the job. |
 */
export function serve(members: Readonly<Record<string, AnyMember | NetworkAgent>>, options: ServeOptions): Serving {
  const list = memberList(members as Members, 'serve()');
  for (const { name } of list) checkName(name, 'serve()');
  const settings = settingsOf(options);
  const server = inScope(EMPTY_SCOPE, async () => {
    const bullmq = await loadBullmq();
    return new Server(list, settings, await connect(settings.connection), bullmq);
  });
  let closed: Promise<void> | undefined;
  return {
    ready: server
      .then(({ ready }) => ready)
      .then(
        () => {},
        (error) => {
          if (!closed) throw error;
        },
      ),
    async close(own = {}) {
      expectKnown('close()', own, ['graceMs']);
      const { graceMs = 20_000 } = own;
      expectNumber('close()', 'graceMs', graceMs, { min: 0, max: MAX_DELAY_MS });
      closed ??= server.then(
        (started) => started.close(graceMs),
        () => {},
      );
      return closed;
    },
  };
}
