// The user's program, as `--app` names it.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Telemetry } from '../../otel/src/index.js';
import { ConfigError, instrument, SpancastError } from '../../sdk/src/index.js';
import { EMPTY_SCOPE, type Fields, inScope, messageOf } from '../../sdk/src/internal.js';

export interface App {
  /** For `findMember`. */
  readonly exports: Fields;
  /** Undefined where the app has a tracer provider of its own. Flush it before reading a fork from its `store`. */
  readonly telemetry: Telemetry | undefined;
}

/** The app's own, if it has started any, and else one that writes to the local store. */
async function telemetryFor(store: string | undefined): Promise<Telemetry | undefined> {
  // Loading OpenTelemetry's SDK would triple the time that every other command takes to start.
  const { startTelemetry } = await import('../../otel/src/index.js');
  try {
    return startTelemetry({ store: store ?? true });
  } catch (error) {
    const code = error instanceof SpancastError && error.code;
    if (code === 'TELEMETRY_RUNNING') return startTelemetry();
    if (code === 'PROVIDER_EXISTS') return undefined;
    throw error;
  }
}

function refuseCall(): never {
  const message =
    'It calls a model as it loads, outside any budget. Export the agents from a module that starts no run.';
  throw new ConfigError('INVALID_APP', message);
}

/** Bun and Deno do by themselves. tsx is left to the project, since with esbuild it takes 12 MB. */
async function readTypeScript(file: string): Promise<void> {
  if (process.versions.bun || process.versions.deno) return;
  await import('tsx' as string).catch((cause) => {
    if (cause?.code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    const fix = 'Install it (npm install --save-dev tsx), or name the compiled JavaScript.';
    throw new ConfigError('INVALID_APP', `${file} is TypeScript, which needs tsx. ${fix}`, { cause });
  });
}

export function expectApp(file: string): void {
  if (existsSync(file)) return;
  throw new ConfigError('INVALID_APP', `There is no ${file}. --app names the module that exports your agents.`);
}

/**
 * Imports a module, which may be TypeScript as the working folder's tsconfig.json has it. What it starts as it loads
 * can have no effect and call no model. `store` is the folder for the forks' traces.
 */
export async function loadApp(file: string, store?: string): Promise<App> {
  expectApp(file);
  if (/\.[cm]?tsx?$/.test(file)) await readTypeScript(file);
  // The program's own call of it mostly stands in its main module, which is not loaded.
  instrument();
  const url = pathToFileURL(resolve(file)).href;
  const sealed = { ...EMPTY_SCOPE, trial: { live: [] }, settings: { use: [{ model: refuseCall }] } };
  const exports = await inScope(sealed, () => import(url)).catch((cause) => {
    throw new ConfigError('INVALID_APP', `${file} failed to load: ${messageOf(cause)}`, { cause });
  });
  return { exports: { ...exports }, telemetry: await telemetryFor(store) };
}
