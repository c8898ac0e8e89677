// Each fork of the studio has a process of its own, which loads the application as it is now.
import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../sdk/src/internal.js';
import type { ForkOptions, ForkReport, ForkRequest } from '../../studio/src/internal.js';
import { expectApp } from './app.js';
import type { SourceOptions } from './commands/source.js';
import type { AppOptions } from './commands/trying.js';

/** It travels as a message, since others on the machine can read a process's arguments. */
export type ForkJob = SourceOptions & AppOptions & { request: ForkRequest };

function runJob(job: ForkJob, signal: AbortSignal): Promise<ForkReport> {
  // Standard output may be an MCP client's.
  const child = fork(fileURLToPath(new URL('./fork-child.js', import.meta.url)), {
    stdio: ['ignore', 2, 2, 'ipc'],
    killSignal: 'SIGKILL',
    signal,
  });
  return new Promise((resolve) => {
    const lost = (why: string): void => resolve({ result: `The fork's process ${why}.`, spent: undefined });
    child.on('message', (message: { spancastFork?: ForkReport }) => {
      // The application may send messages of its own, as to a process manager.
      if (message?.spancastFork) resolve(message.spancastFork);
    });
    child.on('error', (error) => lost(`stopped: ${messageOf(error)}`));
    child.on('close', (code, killed) => lost(`ended early (${killed ?? code}). What it printed is in the terminal`));
    child.send(job);
  });
}

/** Undefined with no `--app`. */
export function forksFor(options: SourceOptions & Partial<AppOptions>): ForkOptions | undefined {
  const { app, member, live, budget, from, header } = options;
  if (app === undefined) return undefined;
  expectApp(app);
  return { app, budget, run: (request, signal) => runJob({ app, member, live, from, header, request }, signal) };
}
