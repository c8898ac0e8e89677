// Runs workers side by side. They take short turns, one at a time, so that a slow spell of the machine falls on all.
import { fork } from 'node:child_process';

// The workers inherit nothing, and every SDK's own reporting is off.
const ENV = {
  NODE_ENV: 'production',
  DO_NOT_TRACK: '1',
  MASTRA_TELEMETRY_DISABLED: '1',
  MASTRA_OFFLINE: '1',
  MASTRA_AUTO_REFRESH_PROVIDERS: 'false',
  MASTRA_AUTO_REFRESH_PRICING: 'false',
  LANGSMITH_TRACING: 'false',
};

/** A worker that has had this long sits out the remaining turns. */
const ALLOWANCE_MS = 30_000;

export type Figure = number | string;

export interface Entry {
  readonly folder: string;
  readonly args: readonly string[];
}

interface Turn {
  readonly value: Figure;
  /** Operations that `value` is the mean of. */
  readonly count?: number;
}

function start(
  node: string,
  { folder, args }: Entry,
): { next: () => Promise<Turn>; turn: () => void; stop: () => void } {
  const worker = fork('main.mjs', args, {
    cwd: folder,
    env: ENV,
    execPath: node,
    execArgv: ['--expose-gc'],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const failed = new Promise<never>((_, reject) => {
    worker.on('exit', (code) => code === 0 || reject(new Error(`"${args.join(' ')}" failed in ${folder}.`)));
  });
  return {
    next: () => Promise.race([new Promise<Turn>((resolve) => worker.once('message', resolve)), failed]),
    turn: () => worker.send('turn'),
    stop: () => worker.disconnect(),
  };
}

function meanOf(turns: readonly Turn[]): Figure {
  const [first] = turns;
  if (typeof first?.value === 'string') return first.value;
  const operations = turns.reduce((sum, { count = 1 }) => sum + count, 0);
  return turns.reduce((sum, { value, count = 1 }) => sum + Number(value) * count, 0) / operations;
}

/** Each entry's figure: the mean of all its operations. */
export async function runHeat(node: string, entries: readonly Entry[], turns: number): Promise<Figure[]> {
  const workers = [];
  for (const entry of entries) {
    const worker = start(node, entry);
    await worker.next();
    workers.push({ ...worker, taken: [] as Turn[], usedMs: 0 });
  }
  for (let turn = 0; turn < turns; turn++) {
    for (const worker of workers.filter(({ usedMs }) => usedMs < ALLOWANCE_MS)) {
      const startedAt = performance.now();
      worker.turn();
      worker.taken.push(await worker.next());
      worker.usedMs += performance.now() - startedAt;
    }
  }
  for (const worker of workers) worker.stop();
  return workers.map(({ taken }) => meanOf(taken));
}
