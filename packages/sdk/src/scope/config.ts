import type { RetryOptions } from './scope.js';
import { shared } from './shared.js';

/** Defaults for the whole process. A `timeoutMs` or a literal `budget` here applies to each run. */
export interface Config {
  retry?: RetryOptions;
  /** Whether spans hold prompts, replies, goals, tool data and comments. Default false. */
  content?: boolean;
  /** Rewrites each string of content before it reaches a span. */
  redact?: (text: string) => string;
  /** Refuses a model call that has no tenant. */
  requireTenant?: boolean;
  /** Told when telemetry or a listener fails. The default is a process warning, once for each source. */
  onFault?: (error: unknown, source: string) => unknown;
}

const state = shared('config', (): { config: Readonly<Config> } => ({ config: {} }));

export function updateConfig(options: Config): void {
  state.config = { ...state.config, ...options };
}

export function config(): Readonly<Config> {
  return state.config;
}

export function clearConfig(): void {
  state.config = {};
}
