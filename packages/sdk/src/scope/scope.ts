import { AsyncLocalStorage } from 'node:async_hooks';
import type { Attributes } from '@opentelemetry/api';
import type { NamedOutput } from '../errors/errors.js';
import { ambient } from '../errors/errors.js';
import type { Message } from '../values/message.js';
import type { InnerEvent } from './events.js';
import { type Inputs, inferredGoal } from './inputs.js';
import { shared } from './shared.js';
import type { Purpose, Totals, TrialKind, UsageEvent } from './usage.js';

/**
 * What a member must know besides its input. `ask` puts it into the prompt, with results set off as data.
 *
 * The goal and the history are inherited. The rest is for the receiver of one message: a nested topology hands it to
 * its workers, never to its reviewers.
 */
export interface Briefing {
  /** The user's request, word for word. */
  readonly goal?: string;
  /** The conversation before the request. */
  readonly history?: readonly Message[];
  /** The member's part of the work. For a reviewer: what the result was meant to be. */
  readonly task?: string;
  /** What other members have finished, in declared order. */
  readonly results?: readonly NamedOutput[];
  /** The debaters' answers of the round before. */
  readonly opinions?: readonly NamedOutput[];
  /** Why the last result was sent back. */
  readonly feedback?: string;
  /** The result that was sent back. */
  readonly rejected?: unknown;
  /** The members that work can be given to. */
  readonly workers?: readonly { readonly name: string; readonly description?: string }[];
}

/** The part of a briefing that is for the receiver of one message alone. */
export type Brief = Omit<Briefing, 'goal' | 'history'>;

/** A brief as the scope holds it. */
export interface HeldBrief extends Brief {
  /** Set for a reviewer: the result to judge, as text. */
  readonly underReview?: string;
  /** Set for a reviewer: the input of the work, as text. `revealed` makes it part of the task, or drops it. */
  readonly input?: string;
  /** Set where a role's `verify` is briefed: the brief is for the next role, not the one in scope. */
  readonly addressed?: boolean;
}

/** The role that `ask` speaks in. */
export interface RoleState {
  readonly agent: string;
  readonly name: string;
  /** The first argument of the role's call. */
  readonly input: unknown;
  readonly instructions: string | undefined;
  /** Set while the instructions or the client are a promise: the state that has them. */
  readonly ready?: Promise<RoleState>;
}

export interface RetryOptions {
  /** Attempts in all, the first included: for each request, for the checks of an `ask`, and for the body. Default 3. */
  attempts?: number;
  /**
   * The first wait is from half of this to all of it. It doubles with each attempt, up to 30 s. A server's
   * `Retry-After` is obeyed, and may be longer. Default 500.
   */
  baseDelayMs?: number;
  /**
   * No request or body is tried again later than this after its first attempt: the last error is thrown, without the
   * wait. Default 90,000.
   */
  deadlineMs?: number;
  /** Return false to give up on an error that would be retried. */
  when?: (error: unknown) => boolean;
}

/** One call under a retry policy, and what has happened in it that forbids running it again. */
/** Hears that a reply was of no use, with the error if no further attempt follows. */
export type Rejection = (error?: unknown) => void;

export interface RetryState {
  readonly options: RetryOptions;
  readonly parent: RetryState | undefined;
  /** Errors that have used up their attempts further in. */
  spent?: Set<unknown>;
  hadSideEffect?: boolean;
  /** Where a body may run again: for the latest replies that this attempt has taken. */
  onRejected?: Rejection[];
}

export interface Deadline {
  /** Epoch milliseconds. It becomes infinite when the call ends in time, since work that it left behind may go on. */
  at: number;
  readonly timeoutMs: number;
  readonly owner: string;
  /** Whether a timer already aborts the scope's signal at this time. */
  readonly armed: boolean;
  /** Once armed: lets the time run out now, so that the replay of a timeout does not wait for it. */
  readonly expire?: () => void;
}

/** The books of one run. They hold with no tracer provider, and whatever the sampling. */
export interface RunState {
  runId: string;
  /** Set when the run's first span opens. With no tracer provider it is a random id of the same shape. */
  traceId: string;
  /** The run that this one was started in. */
  readonly parent: RunState | undefined;
  readonly charges: UsageEvent[];
  /** API keys that the run has used. They are removed from everything that is recorded. */
  readonly secrets: string[];
  /** Model calls and tools with side effects in flight. A cancelled run waits for them. */
  busy: number;
  readonly emit: ((event: InnerEvent) => void) | undefined;
  degraded: boolean;
  /** Set once a model that could call tools has been asked through a client that is not instrumented. */
  hasAskedUnseen?: boolean;
  /** Whether the run's outermost span has yet to end. */
  open: boolean;
  /** The input of the run's first role or topology that had one. */
  request?: unknown;
  /** The goal that it goes on with, which its recording may have given it. */
  goal?: string;
  /** Set once the run must fail at its next step or its end. It gives the error, for the run's output if it has one. */
  doom?: (output?: unknown) => Error;
  /** What the run's result waits for once its span has ended, such as a last write. */
  closing?: Promise<unknown>;
  /** Set where work for another tenant stays a part of this run, because its stored recording has it so. */
  spansTenants?: boolean;
}

/** The books of one workflow or agent call, with those of the calls inside it. */
export interface StepState {
  readonly parent: StepState | undefined;
  readonly totals: Totals;
  degraded: boolean;
  /** Streams that were started in the call. Its span and its limits last until they have ended. */
  streams: Set<Promise<unknown>> | undefined;
  /** The scope that the call was made in. */
  readonly around: Scope | undefined;
  /** Whether the call is the outermost of a run. */
  readonly isRun: boolean;
  ended: boolean;
}

/** What one `withScope` makes of the scope around it. */
export type Layer = (outer: Scope) => Scope;

/** Everything ambient. It is never changed: a call that narrows it makes a copy. Features add fields of their own. */
export interface Scope {
  readonly run: RunState | undefined;
  readonly step: StepState | undefined;
  /** The `withScope` calls since the step began. They still hold once it has ended. */
  readonly layers: readonly Layer[];
  readonly tenant: string | undefined;
  /** The scope in which the tenant was named: all that another tenant may inherit. */
  readonly beforeTenant: Scope | undefined;
  readonly conversationId: string | undefined;
  readonly attributes: Attributes | undefined;
  /** As it was given. Where none was, one may be inferred from `inputs`. */
  readonly goal: string | false | undefined;
  readonly inputs: Inputs;
  readonly history: readonly Message[] | undefined;
  readonly brief: HeldBrief | undefined;
  /** What `withScope` has set of these since the step began, and so is meant for a run that starts here. */
  readonly handed: Partial<Pick<Scope, 'goal' | 'history' | 'conversationId'>> | undefined;
  /** Set with a goal or a history by `withScope`. It notes that a run has had them. */
  readonly handover: { taken: boolean } | undefined;
  readonly role: RoleState | undefined;
  readonly retry: RetryState | undefined;
  readonly signal: AbortSignal | undefined;
  /** Those of the runs and `withScope` calls around. `signal` follows them only while its own call lasts. */
  readonly lastingSignals: readonly AbortSignal[];
  readonly deadline: Deadline | undefined;
  /** Set where agents are only tried out: the tools that may have their effect even so. */
  readonly trial:
    | {
        readonly live: readonly string[];
        /** The application's own tools that may run. A Spancast tool of such a name still has no effect. */
        readonly harmless?: readonly string[];
        /** Set where the work is a developer's, and no customer pays for it. */
        readonly kind?: TrialKind;
        /** Set in a fork, which goes on past the program's own call of such a tool. It is told of each. */
        readonly standIn?: (tool: string, args: unknown) => void;
      }
    | undefined;
  /** In a worker's job: how long a call waits for a budget's store that is away. */
  readonly outageMs: number | undefined;
  readonly purpose: Purpose;
  /** The names of the members, roles and rounds that lead here. It does not depend on timing. */
  readonly path: string;
  /** How many workflows and agents are open around this point. */
  readonly depth: number;
  /** Whether what is produced here is meant as the run's answer. */
  readonly final: boolean;
  /** The ids of the reviews that text written here has yet to pass. */
  readonly awaits: readonly string[];
  /** Tells apart members whose answers must be their own, so that the cache does not give one another's. */
  readonly voice: string;
}

/**
 * What becomes of a field where one request starts inside another's scope, or outlives its call. See inheritance.ts.
 * - `setting`: how work is done, and for whom. It stays with work that outlives its call.
 * - `budget`: a limit that stays with such work too.
 * - `guard`: keeps work from touching the world, or says where it runs. It holds as a budget does, and for another tenant too.
 * - `limit`: a limit that ends with the call that it is set on.
 * - `request`: given to one request, and to no other.
 * - `place`: where in a run the work stands.
 */
export type Inheritance = 'setting' | 'budget' | 'guard' | 'limit' | 'request' | 'place';

export const EMPTY_SCOPE = shared('empty scope', () => ({}) as Scope);
export const INHERITANCE = shared('inheritance', () => new Map<keyof Scope, Inheritance>());

/** Declares fields of the scope: how they are inherited, and what they hold outside any call. */
export function declareFields(inheritance: Inheritance, empty: Partial<Scope>): void {
  // Defined, since V8 turns an object that is assigned this many keys into a dictionary, which is slow to copy.
  Object.defineProperties(EMPTY_SCOPE, Object.getOwnPropertyDescriptors(empty));
  for (const key of Object.keys(empty)) INHERITANCE.set(key as keyof Scope, inheritance);
}

declareFields('setting', {
  tenant: undefined,
  beforeTenant: undefined,
  conversationId: undefined,
  attributes: undefined,
});
declareFields('guard', { trial: undefined, outageMs: undefined });
declareFields('limit', { retry: undefined, signal: undefined, lastingSignals: [], deadline: undefined });
declareFields('request', {
  goal: undefined,
  inputs: [],
  awaits: [],
  history: undefined,
  brief: undefined,
  handed: undefined,
  handover: undefined,
});
declareFields('place', {
  run: undefined,
  step: undefined,
  layers: [],
  role: undefined,
  purpose: 'work',
  path: '',
  depth: 0,
  final: true,
  voice: '',
});

const storage = shared('scope', () => new AsyncLocalStorage<Scope>());

export function currentScope(): Scope {
  return storage.getStore() ?? EMPTY_SCOPE;
}

ambient.traceId = () => currentScope().run?.traceId;

export function inScope<T>(scope: Scope, fn: () => T): T {
  return scope === currentScope() ? fn() : storage.run(scope, fn);
}

/** What a role, a topology or an `ask` keeps from its prompts. */
export interface Withholding {
  /** Keeps the goal out of the prompts, and the history too unless `history` is true. */
  goal?: false;
  /** Whether the prompts have the history. Default: they do, unless `goal` is false. */
  history?: boolean;
}

/** `scope` with a `goal` option applied. By default `false` withholds the history too, which holds the same kind of data. */
export function withGoal(outer: Scope, goal: string | false | undefined, history: boolean = goal !== false): Scope {
  const scope = history ? outer : { ...outer, history: undefined };
  if (goal === undefined) return scope;
  if (goal !== false) return { ...scope, goal };
  // A reviewer's task is often the request itself.
  const request = scope.goal ?? inferredGoal(scope.inputs)?.text();
  const unlessQuoting = (text: string | undefined): string | undefined =>
    request && text?.includes(request) ? undefined : text;
  const { brief } = scope;
  const quotes = brief && (['task', 'input'] as const).some((key) => unlessQuoting(brief[key]) !== brief[key]);
  if (!quotes) return { ...scope, goal };
  return { ...scope, goal, brief: { ...brief, task: unlessQuoting(brief.task), input: unlessQuoting(brief.input) } };
}

/** The brief for a role or topology that starts in `scope`. One that a role calls starts without the caller's. */
export function briefForCallee({ role, brief }: Scope): HeldBrief | undefined {
  if (!role) return brief;
  return brief?.addressed ? { ...brief, addressed: false } : undefined;
}
