// Runs workers side by side. They take short turns, one at a time, so that a slow spell of the machine falls on all.
import { fork } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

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

export interface Pace {
  /** The most CPU time that a repeated job is warmed for. It gets a quarter of this at least. */
  readonly warmUpS: number;
  /** The CPU time of one turn. */
  readonly turnMs: number;
  /** A worker that has had this long sits out the remaining turns. */
  readonly allowanceS: number;
}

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
  { warmUpS, turnMs }: Pace,
): { next: () => Promise<Turn>; turn: () => void; stop: () => Promise<void> } {
  const store = mkdtempSync(join(tmpdir(), 'spancast-bench-'));
  const worker = fork('main.mjs', args, {
    cwd: folder,
    env: { ...ENV, SPANCAST_DIR: store, WARM_UP_S: `${warmUpS}`, TURN_MS: `${turnMs}` },
    execPath: node,
    execArgv: ['--expose-gc'],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const gone = new Promise((resolve) => worker.on('exit', resolve)).then(() => rmSync(store, { recursive: true }));
  const failed = new Promise<never>((_, reject) => {
    worker.on('exit', (code) => code === 0 || reject(new Error(`"${args.join(' ')}" failed in ${folder}.`)));
  });
  return {
    next: () => Promise.race([new Promise<Turn>((resolve) => worker.once('message', resolve)), failed]),
    turn: () => worker.send('turn'),
    stop() {
      worker.disconnect();
      return gone;
    },
  };
}

function meanOf(turns: readonly Turn[]): Figure {
  const [first] = turns;
  if (typeof first?.value === 'string') return first.value;
  const operations = turns.reduce((sum, { count = 1 }) => sum + count, 0);
  return turns.reduce((sum, { value, count = 1 }) => sum + Number(value) * count, 0) / operations;
}

/** Each entry's figure: the mean of all its operations. */
export async function runHeat(node: string, entries: readonly Entry[], turns: number, pace: Pace): Promise<Figure[]> {
  const workers = entries.map((entry) => ({ ...start(node, entry, pace), taken: [] as Turn[], usedMs: 0 }));
  // They warm up together, since nothing is measured until all are ready.
  await Promise.all(workers.map((worker) => worker.next()));
  for (let turn = 0; turn < turns; turn++) {
    for (const worker of workers.filter(({ usedMs }) => usedMs < pace.allowanceS * 1000)) {
      const startedAt = performance.now();
      worker.turn();
      worker.taken.push(await worker.next());
      worker.usedMs += performance.now() - startedAt;
    }
  }
  await Promise.all(workers.map((worker) => worker.stop()));
  return workers.map(({ taken }) => meanOf(taken));
}
