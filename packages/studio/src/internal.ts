// What the command takes from this package. It is no part of the public API.
import type { Run } from '../../traces/src/internal.js';
import { documentOf } from './document.js';
import type { Studio } from './server/server.js';
import { runView } from './views/run.js';
import type { WorkbenchOptions } from './workbench.js';

export type { Cap } from './cap.js';
export type { ForkOptions, ForkReport } from './forks.js';
export type { ForkRequest } from './shapes.js';

/** The page for one run, as a file that needs no server. */
export const exportRun = (run: Run): string => documentOf(runView(run));

// The servers and their libraries are loaded only by the commands that start them.
export const startStudio = async (options: WorkbenchOptions, port?: number): Promise<Studio> =>
  (await import('./server/server.js')).startStudio(options, port);

export const serveMcp = async (options: WorkbenchOptions, version: string): Promise<void> =>
  (await import('./mcp/server.js')).serveMcp(options, version);
