// A Redis and its replica, which take turns as the primary.
import { Redis } from 'ioredis';
import { type RedisServer, startRedis } from '../../test/support/servers/redis.js';
import { until } from './until.js';

const SYNC_MS = 120_000;

interface Node {
  readonly server: RedisServer;
  readonly admin: Redis;
}

async function startNode(): Promise<Node> {
  const server = await startRedis();
  const admin = new Redis(server.url, { retryStrategy: () => 50, maxRetriesPerRequest: null });
  return { server, admin: admin.on('error', () => {}) };
}

export class RedisPair {
  /** The conductor's own connection, which follows the primary as the workers' do. */
  readonly client: Redis;

  private constructor(
    private primary: Node,
    private replica: Node,
  ) {
    this.client = new Redis({ host: primary.server.host, port: this.port, maxRetriesPerRequest: null });
  }

  static async start(): Promise<RedisPair> {
    const pair = new RedisPair(...(await Promise.all([startNode(), startNode()])));
    await pair.#follow();
    return pair;
  }

  get port(): number {
    return this.primary.server.port;
  }

  /**
   * The primary's connections are cut with commands in flight, and it is killed once the replica has all that it did.
   * So answers are lost and commands are sent again, but no write is lost: Spancast promises nothing of one that is.
   */
  async failOver(moveAddress: (port: number) => Promise<void>): Promise<void> {
    const { primary, replica } = this;
    this.client.options.port = replica.server.port;
    await moveAddress(replica.server.port);
    await primary.admin.call('CLIENT', 'KILL', 'TYPE', 'normal');
    await this.#caughtUp();
    await primary.server.kill();
    await replica.admin.replicaof('NO', 'ONE');
    [this.primary, this.replica] = [replica, primary];
    await primary.server.restart();
    await this.#follow();
  }

  async stop(): Promise<void> {
    for (const client of [this.client, this.primary.admin, this.replica.admin]) client.disconnect();
    await Promise.all([this.primary.server.stop(), this.replica.server.stop()]);
  }

  async #follow(): Promise<void> {
    await this.primary.admin.config('SET', 'repl-diskless-sync-delay', '0');
    await this.replica.admin.replicaof(this.primary.server.host, this.port);
    await this.#caughtUp();
  }

  async #caughtUp(): Promise<void> {
    const mark = String(await this.primary.admin.incr('mark'));
    const hasMark = async (): Promise<boolean> => (await this.replica.admin.get('mark').catch(() => '')) === mark;
    if (!(await until(hasMark, SYNC_MS))) throw new Error('The replica of Redis did not catch up.');
  }
}
