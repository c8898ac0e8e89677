import type { OpenAI } from 'openai';
import { type BudgetSetting, type CacheSetting, checkCache } from './budget.js';
import { expectFunction, expectKnown, expectNumber, invalid } from './expect.js';

export type Message = OpenAI.Chat.ChatCompletionMessageParam;

export interface RetryOptions {
  /** Attempts in all, the first included. Default 3. */
  attempts?: number;
  /** The first wait. It doubles with each attempt, with jitter. Default 500. */
  baseDelayMs?: number;
  /** No attempt starts later than this after the first. Default 90,000. */
  deadlineMs?: number;
  /** Return false to give up on an error that would be retried. */
  when?: (error: unknown) => boolean;
}

/** Where a call goes when the provider before it fails. What is left out stays as it was. */
export interface Fallback {
  client?: OpenAI;
  model?: string;
  api?: 'chat' | 'responses';
  params?: Readonly<Record<string, unknown>>;
}

/** How a model is called. The nearest value wins; `params` are merged key by key. */
export interface ModelSettings {
  model?: string;
  client?: OpenAI;
  api?: 'chat' | 'responses';
  fallback?: readonly Fallback[];
  temperature?: number;
  maxTokens?: number;
  /** Model calls that one attempt of an `ask` may make while it uses tools. Default 8. */
  maxSteps?: number;
  /** How long a server may stay silent before the request counts as failed, and is retried. */
  idleTimeoutMs?: number;
  cache?: CacheSetting;
  /** Added to the request body as they are. */
  params?: Readonly<Record<string, unknown>>;
}

/** Bounds on each call of what they are set on. All budgets and timeouts in force apply at once. */
export interface Limits {
  timeoutMs?: number;
  budget?: BudgetSetting;
  retry?: RetryOptions;
}

export interface Settings extends ModelSettings, Limits {}

const MODEL_KEYS = [
  'model',
  'client',
  'api',
  'fallback',
  'temperature',
  'maxTokens',
  'maxSteps',
  'idleTimeoutMs',
  'cache',
  'params',
] as const satisfies readonly (keyof ModelSettings)[];

const SETTING_KEYS: readonly string[] = [...MODEL_KEYS, 'timeoutMs', 'budget', 'retry'];

/** The longest delay that Node's timers hold. A longer one would fire at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** `far` with the model settings that `near` gives. An undefined value gives nothing. */
export function mergeSettings(far: ModelSettings, near: ModelSettings): ModelSettings {
  let merged: Record<string, unknown> | undefined;
  for (const key of MODEL_KEYS) {
    const value = near[key];
    if (value === undefined) continue;
    merged ??= { ...far };
    merged[key] = key === 'params' ? { ...far.params, ...near.params } : value;
  }
  return merged ?? far;
}

export function checkHistoryFlag(history: unknown, owner: string): void {
  if (history !== undefined && typeof history !== 'boolean') {
    throw invalid(owner, 'history', 'true or false (the messages themselves are an option of run())', history);
  }
}

export function checkRetry(retry: RetryOptions, owner: string): void {
  if (typeof retry !== 'object' || retry === null) throw invalid(owner, 'retry', '{ attempts: 3 } or the like', retry);
  expectKnown(owner, retry, ['attempts', 'baseDelayMs', 'deadlineMs', 'when']);
  expectNumber(owner, 'attempts', retry.attempts, { min: 1, whole: true });
  expectNumber(owner, 'baseDelayMs', retry.baseDelayMs, { min: 0, max: MAX_DELAY_MS });
  expectNumber(owner, 'deadlineMs', retry.deadlineMs, { min: 0, max: MAX_DELAY_MS });
  expectFunction(owner, 'when', retry.when);
}

/** Refuses wrong values, and options that are neither settings nor in `own`. */
export function checkSettings(options: Omit<Settings, 'client'>, owner: string, own: readonly string[]): void {
  expectKnown(owner, options, own.concat(SETTING_KEYS));
  const { model, api, fallback, retry } = options;
  if (model !== undefined && (typeof model !== 'string' || model === '')) {
    throw invalid(owner, 'model', "a model's name", model);
  }
  if (api !== undefined && api !== 'chat' && api !== 'responses') {
    throw invalid(owner, 'api', "'chat' or 'responses'", api);
  }
  if (fallback !== undefined && !Array.isArray(fallback)) {
    throw invalid(owner, 'fallback', 'a list of { client?, model? }', fallback);
  }
  expectNumber(owner, 'temperature', options.temperature, { min: 0 });
  expectNumber(owner, 'maxTokens', options.maxTokens, { min: 1, whole: true });
  expectNumber(owner, 'maxSteps', options.maxSteps, { min: 1, whole: true });
  expectNumber(owner, 'timeoutMs', options.timeoutMs, { min: 1, max: MAX_DELAY_MS });
  expectNumber(owner, 'idleTimeoutMs', options.idleTimeoutMs, { min: 1, max: MAX_DELAY_MS });
  checkCache(options.cache, owner);
  if (retry !== undefined) checkRetry(retry, owner);
}
