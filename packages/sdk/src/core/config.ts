import type { Price } from './budget.js';
import { expectFunction, expectNumber } from './expect.js';
import { checkSettings, type Settings } from './settings.js';
import { shared } from './shared.js';
import type { UsageEvent } from './usage.js';

/** Defaults for the whole process. A `timeoutMs` or a literal `budget` here applies to each run. */
export interface Config extends Settings {
  /** Model requests in flight at once, in the whole process. */
  concurrency?: number;
  /** Whether spans hold prompts, replies, goals, tool data and comments. Default false. */
  content?: boolean;
  /** Rewrites each string of content before it reaches a span. */
  redact?: (text: string) => string;
  /** Prices by model name. They take the place of the built-in ones. */
  prices?: Readonly<Record<string, Price>>;
  /** Told of every charged model call, whatever the sampling. */
  onUsage?: (event: UsageEvent) => unknown;
  /** Refuses a model call that has no tenant. */
  requireTenant?: boolean;
  /** Told when telemetry or a listener fails. The default is a process warning, once for each source. */
  onFault?: (error: unknown, source: string) => unknown;
}

const OWN_KEYS = ['concurrency', 'content', 'redact', 'prices', 'onUsage', 'requireTenant', 'onFault'];

const state = shared('config', (): { config: Readonly<Config> } => ({ config: {} }));

/** Changes the given defaults and keeps the others. `undefined` removes one. */
export function configure(options: Config): void {
  const owner = 'configure()';
  checkSettings(options, owner, OWN_KEYS);
  expectNumber(owner, 'concurrency', options.concurrency, { min: 1, whole: true });
  for (const key of ['redact', 'onUsage', 'onFault'] as const) expectFunction(owner, key, options[key]);
  state.config = { ...state.config, ...options };
}

export function config(): Readonly<Config> {
  return state.config;
}

export function resetConfig(): void {
  state.config = {};
}
