// What a caller and a worker tell each other through Redis. Both may be of other releases, so fields are only added,
// and one that the reader must not ignore takes a new version.

import type { Attributes } from '@opentelemetry/api';
import type {
  Approval,
  BudgetAlert,
  BudgetDescription,
  Deadline,
  InnerEvent,
  Logged,
  MailOptions,
  ModelSettings,
  Purpose,
  RecordedCall,
  RecordedError,
  Recording,
  RetryOptions,
  RunResult,
  Scope,
  UsageEvent,
  Worded,
} from '../../../sdk/src/internal.js';
import { assemble, checkVersion } from '../../../sdk/src/internal.js';
import type { StoreSettings } from '../stores/budgets.js';

/** Of tickets and results. */
export const VERSION = 1;
/** A worker of version 1 would run a trial's effects and repeat earlier ones, so it must refuse today's calls. */
export const CALL_VERSION = 2;

/** The default of `outageMs`, which also holds for a call that names none. */
export const OUTAGE_MS = 120_000;

export type LinkKind = 'model' | 'tool';

/** A call in a job's recording. `from` is the key of the caller's earlier call that it was taken over from. */
export type JobEffect = RecordedCall & { readonly from?: string };

/** The effects in a job's recording, with the approvals that led to them. */
export function effectsIn(lines: readonly string[]): JobEffect[] {
  const calls = assemble(lines, 'The recording of a job')?.calls ?? [];
  return calls.filter(({ kind, effect }) => effect !== undefined || kind === 'approval');
}

/** The data of a BullMQ job: where the call is. */
export interface Ticket {
  readonly version: number;
  readonly key: string;
}

export interface TraceParent {
  readonly traceId: string;
  readonly spanId: string;
  readonly traceFlags: number;
  readonly traceState?: string;
}

export interface CarriedBudget {
  readonly budget: BudgetDescription;
  readonly store: StoreSettings;
  /** In a started run: the channel on which its starter listens for this budget's alerts. */
  readonly alertsTo?: string;
}

/** The inferred goal, or a reviewer's input, with the servers that have been sent it. */
export interface CarriedInput {
  readonly text?: string;
  readonly isGoal: boolean;
  readonly held: boolean;
  readonly sentTo: readonly string[];
}

/** The part of a scope that crosses. The fields from `inputs` on came with version 2. */
export interface CarriedScope {
  readonly tenant?: string;
  readonly conversationId?: string;
  readonly attributes?: Attributes;
  readonly goal?: string | false;
  /** These two are encoded as a recording's values are. */
  readonly history?: unknown;
  readonly brief?: unknown;
  readonly settings: ModelSettings;
  readonly retry: RetryOptions;
  readonly budgets: readonly CarriedBudget[];
  readonly deadline?: Pick<Deadline, 'at' | 'timeoutMs' | 'owner'>;
  readonly purpose: Purpose;
  readonly path: string;
  readonly depth: number;
  readonly final: boolean;
  readonly inputs?: readonly CarriedInput[];
  readonly awaits?: readonly string[];
  readonly voice?: string;
  readonly trial?: Scope['trial'];
  /** The kinds of link that the caller's `configure()` has. */
  readonly links?: readonly LinkKind[];
}

export interface Call {
  readonly version: number;
  readonly input?: unknown;
  readonly runId: string;
  /** What idempotency keys and approval ids are made from. It is the same each time that this work is tried. */
  readonly workId: string;
  readonly parent: TraceParent;
  readonly scope: CarriedScope;
  readonly approvals?: Readonly<Record<string, Approval>>;
  /** A person's answers about effects, encoded as a recording's values are. */
  readonly effects?: unknown;
  /** The effects of the caller's earlier attempts that this call could repeat. */
  readonly earlier?: Recording;
  /** What tools have done in the earlier rounds of this task. */
  readonly deeds?: readonly Logged[];
  /** The texts in the input and the briefing that Spancast has worded. */
  readonly sayings?: readonly Worded[];
  readonly maxBytes: number;
  readonly outageMs?: number;
  /** Whether it is a run of its own, for which nobody waits. */
  readonly detached?: boolean;
  /** Whether the caller listens to events. */
  readonly streaming?: boolean;
  /** Whether the member is an agent of a network, and so gets `mail`. */
  readonly mail?: boolean;
}

export interface CarriedError extends RecordedError {
  readonly stack?: string;
  /** The errors in an `IncompleteError`'s `failures`. */
  readonly failures?: readonly CarriedError[];
}

/** It has `error`, or `pending` approvals, or else it succeeded. */
export interface Result {
  readonly version: number;
  readonly output?: unknown;
  readonly error?: CarriedError;
  readonly pending?: unknown;
  readonly degraded?: boolean;
  /** Of a started run: what it adds to its conversation. */
  readonly turn?: Pick<RunResult<unknown>, 'agent' | 'messages'>;
  /** For each of the scope's `inputs`, and last for the call's own, the servers that have it now. */
  readonly sentTo?: readonly (readonly string[])[];
  /** Whether the caller's `@Retry` must not run this again: a tool has had an effect, or the error has had its attempts. */
  readonly hadSideEffect?: boolean;
  readonly spent?: boolean;
  /** For a caller that waits: the effects in the job's recording, and what its tools have done in this round. */
  readonly effects?: readonly JobEffect[];
  readonly deeds?: readonly Logged[];
  /** The texts in the output that Spancast has worded. */
  readonly sayings?: readonly Worded[];
}

/** What an agent of a network posts. A job that has moved gives its letters the same numbers again. */
export interface Letter {
  readonly number: number;
  readonly kind: 'send' | 'request';
  readonly to: string;
  readonly body?: unknown;
  readonly options?: MailOptions;
}

export type Reply = Pick<Result, 'output' | 'error'>;

/** Written while the job runs, so that it outlives the worker. */
export interface Note {
  readonly charge?: UsageEvent;
  readonly letter?: Letter;
  readonly alert?: { readonly budgetId: string; readonly alert: BudgetAlert };
}

/** Published while the job runs. `id` is a note's, or that of the attempt that an event belongs to. */
export interface News extends Note {
  readonly id: string;
  readonly event?: InnerEvent;
}

export function parse<T extends { readonly version: number }>(text: string, what: string, newest = VERSION): T {
  const value = JSON.parse(text) as T;
  checkVersion(value?.version, what, newest);
  return value;
}

export const parseCall = (text: string, what: string): Call => parse<Call>(text, what, CALL_VERSION);
