import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onPath } from './install.js';

export const HOST = '127.0.0.1';
const READY_WITHIN_MS = 240_000;
const PORT_ATTEMPTS = 3;

export interface Server {
  url: string;
  /** What the server has printed so far. */
  log(): string;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
}

export interface Restartable {
  /** Ends the server as a crash would, and keeps its data. */
  kill(): Promise<void>;
  /** Kills the server if it runs, then starts it on the same ports and data. */
  restart(): Promise<void>;
}

type Ports<Name extends string> = Record<Name | 'main', number>;

interface Recipe<Name extends string> {
  program: string;
  /** Names for the free ports that it needs besides `main`. */
  ports?: Name[];
  /** Files to write into its working folder, which is new and temporary. */
  files?: Record<string, string>;
  args(ports: Ports<Name>): string[];
  env?(ports: Ports<Name>, folder: string): Record<string, string>;
  /** A path that answers 200 on the main port once it is ready, or a check of its own. */
  ready: string | ((ports: Ports<Name>) => Promise<boolean>);
}

const cleanups = new Set<() => void>();
process.on('exit', () => {
  for (const cleanup of cleanups) cleanup();
});

async function freePorts<Name extends string>(names: Name[]): Promise<Record<Name, number>> {
  // All are held at once, so that no two are the same.
  const held = names.map((name) => ({ name, server: createServer().listen(0, HOST) }));
  await Promise.all(held.map(({ server }) => once(server, 'listening')));
  const ports = held.map(({ name, server }) => [name, (server.address() as AddressInfo).port]);
  await Promise.all(held.map(({ server }) => once(server.close(), 'close')));
  return Object.fromEntries(ports);
}

async function answers(url: string): Promise<boolean> {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
  await response.arrayBuffer();
  return response.ok;
}

const isRunning = (child: ChildProcess): boolean => child.exitCode === null && child.signalCode === null;

/** A server that a test forgets to stop neither keeps the test's process alive nor outlives it. */
async function launch(command: string[], folder: string, env: NodeJS.ProcessEnv, log: string): Promise<ChildProcess> {
  const setpriv = onPath('setpriv');
  const [program = '', ...args] = setpriv ? [setpriv, '--pdeathsig', 'KILL', ...command] : command;
  const output = openSync(log, 'a');
  const child = spawn(program, args, { cwd: folder, env, stdio: ['ignore', output, output] });
  closeSync(output);
  await once(child, 'spawn');
  child.unref();
  return child;
}

/** Starts a program on free loopback ports and waits until it is ready. */
export async function startServer<Name extends string = never>(
  recipe: Recipe<Name>,
  attempt = 1,
): Promise<Server & Restartable & { ports: Ports<Name> }> {
  const name = basename(recipe.program);
  const ports = await freePorts<Name | 'main'>(['main', ...(recipe.ports ?? [])]);
  const url = `http://${HOST}:${ports.main}`;
  const folder = mkdtempSync(join(tmpdir(), `spancast-${name}-`));
  const logFile = join(folder, 'server.log');
  for (const [file, text] of Object.entries(recipe.files ?? {})) writeFileSync(join(folder, file), text);
  let child: ChildProcess | undefined;
  let lastLog = '';

  const log = (): string => (cleanups.has(cleanup) ? readFileSync(logFile, 'utf8') : lastLog);
  const isReady = (): Promise<boolean> =>
    (typeof recipe.ready === 'string' ? answers(url + recipe.ready) : recipe.ready(ports)).catch(() => false);

  function cleanup(): void {
    lastLog = log();
    cleanups.delete(cleanup);
    child?.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }

  async function kill(): Promise<void> {
    if (!child || !isRunning(child)) return;
    child.ref();
    child.kill('SIGKILL');
    await once(child, 'exit');
  }

  async function restart(): Promise<void> {
    await kill();
    const env = { ...process.env, ...recipe.env?.(ports, folder) };
    child = await launch([recipe.program, ...recipe.args(ports)], folder, env, logFile);
    const deadline = Date.now() + READY_WITHIN_MS;
    while (!(await isReady())) {
      if (!isRunning(child)) throw new Error(`${name} ended before it was ready:\n${log().slice(-4000)}`);
      if (Date.now() > deadline) throw new Error(`${name} was not ready in time:\n${log().slice(-4000)}`);
      await sleep(100);
    }
  }

  async function stop(): Promise<void> {
    await kill();
    cleanup();
  }

  writeFileSync(logFile, '');
  cleanups.add(cleanup);
  try {
    await restart();
  } catch (error) {
    await stop();
    // Another process can take a port between our finding it free and the server's binding it.
    const portTaken = /address already in use|couldn't bind/i.test(log());
    if (portTaken && attempt < PORT_ATTEMPTS) return startServer(recipe, attempt + 1);
    throw error;
  }
  return { url, ports, log, kill, restart, stop };
}
