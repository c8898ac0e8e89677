// The settings that every part knows. A feature adds its own to these interfaces, from its own folder.

import type { RetryOptions } from '../scope/scope.js';
import type { Model } from './model.js';
import type { Tool } from './tool.js';

/** What says where a model's name is served. Each client adds its own. */
// biome-ignore lint/suspicious/noEmptyInterface: clients/ adds to it
export interface ClientSettings {}

/** What can stand for a model. Each client adds its own. */
export interface ModelKinds {
  name: string;
  model: Model;
}

/** How a model is called. The nearest value wins: `ask`, `@Role`, `@Agent`, topology, `run`, then `configure()`. */
export interface ModelSettings extends ClientSettings {
  /**
   * A model's name on the OpenAI-compatible server, a language model of the AI SDK, or a `Model`. Default:
   * `SPANCAST_MODEL`.
   *
   * For a model of the AI SDK, `params` are its call options, such as `providerOptions` and `topP`. `maxTokens` covers
   * a thinking budget, which is lowered to fit. Reasoning and its signatures go back with tool results. For Claude the
   * instructions are marked for the provider's cache, and so is the last turn of a conversation or a tool loop, unless
   * `params` have `cachePrompt: false` or a `cacheControl` of their own.
   */
  model?: ModelKinds[keyof ModelKinds];
  /** Sent only when set. */
  temperature?: number;
  /** The most output of one reply, reasoning included. Sent only when set, or where a budget needs one. */
  maxTokens?: number;
  /**
   * Model calls that one attempt of an `ask` may make while it uses tools. Past it, an `ExhaustedError` has the reason
   * `max_steps`. Default 8.
   */
  maxSteps?: number;
  /** How long a server may stay silent before the request counts as failed, and is retried. */
  idleTimeoutMs?: number;
  /** Added to the request body as they are. They are merged key by key with those further out. */
  params?: Readonly<Record<string, unknown>>;
}

/** Bounds on each call of what they are set on. All budgets and timeouts in force apply at once. */
export interface Limits {
  /** The policy for requests and checks, as on `@Retry`. It does not run a body again. */
  retry?: RetryOptions;
}

/**
 * What `ask`, a role, an agent, a topology, `run` and `configure` all take. The nearest value wins, in that order.
 * Timeouts and budgets are not overridden: all that are in force apply at once. A misspelt or impossible setting is an
 * error, and so is a time over 2,147,483,647 ms.
 */
export interface Settings extends ModelSettings, Limits {}

/** The limits of `run`, `withScope` and `configure`. */
export interface ScopeLimits extends Limits {}

/** What features add to the options of `run`. */
export interface RunSettings {
  /** An id of your own, such as a job's. Default: a random one. */
  runId?: string;
}

declare module '../scope/config.js' {
  interface Config extends ModelSettings, ScopeLimits {}
}

declare module '../scope/scope.js' {
  interface Scope {
    /** Those of the runs and topologies around. A role's own are in `role`, and end with it. */
    readonly settings: ModelSettings;
  }
  interface RoleState {
    readonly settings: ModelSettings;
    readonly tools: (() => Promise<readonly Tool[]>) | undefined;
  }
}
