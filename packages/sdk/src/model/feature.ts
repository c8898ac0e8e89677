// What a feature can do. run/chain.ts lists the features, and no other code names them.

import type { Outcome } from '../scope/events.js';
import type { Party } from '../scope/inheritance.js';
import type { Layer, RetryOptions, RunState, Scope } from '../scope/scope.js';
import type { Billed, TokenCounts } from '../scope/usage.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { Part } from '../values/message.js';
import type { Link } from './call.js';
import type { Model, Traits } from './model.js';
import type { ModelSettings, RunSettings, ScopeLimits } from './settings.js';
import type { Approvable, OwnCall, OwnEnding } from './tool.js';

/** Throws for a wrong value. It is not asked about `undefined`. */
export type Check = (value: never, owner: string, option: string) => void;

/**
 * Where an option may stand.
 * - `setting`: anywhere from `configure()` to `ask`. The nearest wins.
 * - `limit`: in the same places. All that are in force apply at once, through `layer`.
 * - `scope`: a limit of `run` and `withScope`, through `layer`. In `configure()` it is one for the whole process,
 *   which the feature reads from `config()` itself.
 * - `config`, `run`: in `configure()`, and in `run`.
 */
export type OptionKind = 'setting' | 'limit' | 'scope' | 'config' | 'run';

/** Keeps a literal budget's spending from one attempt of its run to the next. */
export interface Notebook {
  earlier(): Spending | undefined;
  note(spending: Spending): Promise<void>;
}

/** The receipt for a turn's request. From then on the application's history holds a part of the run itself. */
export const REQUEST = 'request';

/** Keeps what a run has handed to the application from one attempt to the next. */
export interface Receipts {
  /** Whether another attempt has the run by now, and so will do the handing over. */
  isTakenOver(): Promise<boolean>;
  /** Whether an earlier attempt has noted `what`. */
  has(what: string): boolean;
  note(what: string): Promise<void>;
}

/** Where a literal budget stands, with the calls in flight counted in full. */
export interface Spending {
  readonly tokens: number;
  readonly nanoUsd: number;
  /** The alerts that it has raised. */
  readonly marks: readonly string[];
  /** The shared account that it last moved to, with how much of that is counted here. Workers may have added to it. */
  readonly moved?: { readonly key: string; readonly tokens: number; readonly nanoUsd: number };
}

/** A tool call that has had its effect. */
export interface Deed {
  readonly name: string;
  readonly args: unknown;
  readonly result: unknown;
}

/** What is read of another run's recording. */
export interface PastRun {
  readonly outcome?: string;
  readonly output?: unknown;
  readonly asked?: readonly string[];
  readonly calls: readonly { readonly kind: string; readonly request: unknown }[];
}

/** What a run remembers of its earlier rounds and attempts, for the parts that must know. */
export interface Memory {
  /** A key for each item by its content, or none where items go by their place. */
  itemKeys(scope: Scope, items: readonly unknown[]): readonly string[];
  /** What the role in `scope` has done in the earlier rounds of its task. */
  deeds(scope: Scope): readonly Deed[];
  /** What the work under the path of `scope` has done. */
  deedsWithin(scope: Scope): readonly Deed[];
  /** Hears that the work in `scope` begins, and so can build on no effect that ends later beside it. */
  begins(scope: Scope): void;
  notebook(scope: Scope, owner: string): Notebook | undefined;
  /** Only in a run that can be resumed. */
  receipts(scope: Scope): Receipts | undefined;
  /** A run of the party in scope, from the store that `options` lead to. */
  pastRun(runId: string, options: RunSettings): Promise<PastRun | undefined> | undefined;
  /** The answers to approvals that the run was given, by id. All its scopes share them. */
  answers(scope: Scope): Readonly<Record<string, unknown>>;
  /** Hears of a failure that nothing has come of, since the run stops for an approval. */
  unhandled(scope: Scope, error: unknown): void;
  /** Whether the application's own loop has offered a model a tool of this name. */
  wasOffered(scope: Scope, name: string): boolean;
  /** `name`, unless that stands for the model of a recording. */
  modelName(scope: Scope, name: string): string;
  /** Set in a run that began in the first version of recordings, and must make its calls as that did. */
  firstVersion(scope: Scope): 'replay' | 'resume' | undefined;
}

/** A role or a topology that begins, and the scope that it was called in. */
export interface Started {
  readonly input?: unknown;
  readonly spread?: boolean;
  readonly scope: Scope;
}

/** A POST of an instrumented client that passes no link. */
export interface PassingRequest {
  readonly url: string;
  /** As one text, in any layout. */
  readonly headers: string;
  /** Only where it is at hand as text. */
  readonly body?: string | undefined;
}

/** What such a request and its reply tell of its cost. */
export interface Overheard {
  readonly model: string;
  readonly provider: string;
  readonly baseURL: string;
  readonly usage: Billed | undefined;
  /** The part of `usage` that is images. */
  readonly images: TokenCounts;
  /** Of audio that is billed by its length. */
  readonly seconds: number | undefined;
  readonly usd?: number;
}

/** Ends such a request. It gets nothing where no reply has come. */
export type Pay = (heard: Overheard | undefined) => Promise<void>;

/**
 * A link that may also have options, and take part in runs. Every member is optional. One feature alone can have each of
 * `traitsNamed`, `tokenCounter`, `rerun`, `ownTool`, `ownApproval`, `admit` and `memory`: only the first is asked.
 */
export interface Feature extends Link {
  readonly options?: { readonly [Kind in OptionKind]?: Readonly<Record<string, Check>> };
  /** Narrows the scope of a call that has `limits`. `areConfigured` says that they are those of `configure()`. */
  layer?(limits: ScopeLimits & Party, owner: string, areConfigured: boolean): Layer | undefined;
  /** The `Model` that a name, or another library's model, stands for. */
  modelFor?(given: unknown, settings: ModelSettings): Model | undefined;
  /** What is known of a model by its name, whoever serves it. */
  traitsNamed?(model: string): Traits;
  /** Gives what counts the tokens of a part. It errs high where `traits` name no encoding. */
  tokenCounter?(model: string, traits: Traits): Promise<(part: Part) => number>;
  /** Runs the body of a method that has `@Retry`. */
  rerun?<T>(options: RetryOptions, span: OpenSpan | undefined, body: () => T): T;
  /** Makes the program's own call of a tool, which passes no link. */
  ownTool?(call: OwnCall): OwnEnding;
  /** Stands before such a call. Undefined where it may be made at once. */
  ownApproval?(tool: Approvable, args: unknown, scope: Scope): Promise<void> | undefined;
  /** Gives nothing for a request that may go at once. Else the request waits for the promise, which may refuse it. */
  admit?(request: PassingRequest): Promise<Pay | undefined> | undefined;
  /** Called for each new run, be it `run` or a bare role or topology. It may refuse the options. */
  begin?(run: RunState, options: RunSettings): void;
  /** Stands around the body of `run`. */
  run?<T>(body: () => Promise<T>, options: RunSettings): Promise<T>;
  /** `input` is undefined for the step of `run` itself. */
  stepStarted?(span: OpenSpan, member: Started | undefined): void;
  stepEnded?(span: OpenSpan, outcome: Outcome, value: unknown): void;
  readonly memory?: Memory;
  /** Its error classes by name, so that a replayed error is of its class. */
  readonly errors?: object;
}

/** What the features have under each name, in the order of the chain. */
export const HOOKS: { readonly [Name in keyof Required<Feature>]: NonNullable<Feature[Name]>[] } = {
  options: [],
  model: [],
  tool: [],
  layer: [],
  modelFor: [],
  traitsNamed: [],
  tokenCounter: [],
  rerun: [],
  ownTool: [],
  admit: [],
  ownApproval: [],
  begin: [],
  run: [],
  stepStarted: [],
  stepEnded: [],
  memory: [],
  errors: [],
};

export function install(features: readonly Feature[]): void {
  for (const [name, hooks] of Object.entries<unknown[]>(HOOKS)) {
    hooks.push(...features.flatMap((feature) => feature[name as keyof Feature] ?? []));
  }
}

export const memory = (): Memory | undefined => HOOKS.memory[0];

export const admission = (request: PassingRequest): Promise<Pay | undefined> | undefined => HOOKS.admit[0]?.(request);

/** Runs the body of a method that has `@Retry`. */
export function withReruns<T>(options: RetryOptions, span: OpenSpan | undefined, body: () => T): T {
  const [rerun] = HOOKS.rerun;
  return rerun ? rerun(options, span, body) : body();
}
