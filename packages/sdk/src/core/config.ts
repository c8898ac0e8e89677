import type { Price } from './budget.js';
import type { RecordingStore } from './recording.js';
import type { Settings } from './settings.js';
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
  /** Counts a text's tokens, to tighten what a budget reserves. Undefined falls back on the text's bytes. */
  countTokens?: (text: string, model: string) => number | undefined;
  /** Told of every charged model call, whatever the sampling. */
  onUsage?: (event: UsageEvent) => unknown;
  /** Refuses a model call that has no tenant. */
  requireTenant?: boolean;
  /** Keeps every run's model replies and tool results, whatever the sampling, so that it can be resumed. */
  recordings?: RecordingStore;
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

/** The server of a call that has no `client`. */
export function environmentBaseURL(): string {
  return process.env.OPENAI_BASE_URL?.trim() || 'https://api.openai.com/v1';
}
