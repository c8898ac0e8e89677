import { join } from 'node:path';
import { conda, run } from './install.js';
import { HOST, type Restartable, type Server, startServer } from './process.js';

export interface RedisServer extends Server, Restartable {
  host: string;
  port: number;
}

export const redisBin = (): Promise<string> => conda('redis-server=8.8.0');

/** With `appendOnly`, every acknowledged write survives `kill()` and `restart()`. Without it, none does. */
export async function startRedis({ appendOnly = false }: { appendOnly?: boolean } = {}): Promise<RedisServer> {
  const bin = await redisBin();
  const { ports, ...server } = await startServer({
    program: join(bin, 'redis-server'),
    args: ({ main }) => [
      ...['--bind', HOST, '--port', `${main}`, '--save', ''],
      ...['--appendonly', appendOnly ? 'yes' : 'no', '--appendfsync', 'always'],
    ],
    // The port opens before the data is loaded, and PONG comes only after.
    ready: async ({ main }) =>
      (await run(join(bin, 'redis-cli'), ['-h', HOST, '-p', `${main}`, 'ping'])).startsWith('PONG'),
  });
  return { ...server, url: `redis://${HOST}:${ports.main}`, host: HOST, port: ports.main };
}
