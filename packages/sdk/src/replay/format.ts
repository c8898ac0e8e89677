// A recording as it is stored. What is written here must open in every later release.

import type { Spending } from '../model/feature.js';
import type { ModelSettings } from '../model/settings.js';
import type { Outcome } from '../scope/events.js';
import { fieldsOf } from '../values/json.js';
import type { Message } from '../values/message.js';

export const FORMAT = 'spancast.recording';
export const VERSION = 2;

export const KINDS = ['model', 'tool', 'approval', 'remote', 'guard'] as const;
export type CallKind = (typeof KINDS)[number];

export interface RecordedError {
  /** The name of its class. */
  readonly type: string;
  readonly message: string;
  /** Its own properties, such as `code` and `status`. */
  readonly fields?: unknown;
  /** Only on Spancast's errors. */
  readonly summary?: string;
  readonly fatal?: boolean;
  readonly cause?: RecordedError;
}

/** How a call ended: with a result or an error, and perhaps after it was given up. */
export interface Ending {
  readonly result?: unknown;
  readonly error?: RecordedError;
  readonly aborted?: 'timeout' | 'signal';
  readonly stream?: {
    /** Of the chunks of text. */
    readonly lengths: readonly number[];
    /** Only where it is not the reply's. */
    readonly text?: string;
    /** What an instrumented client had been given when its stream broke off. */
    readonly events?: readonly unknown[];
  };
}

/** What the run learnt of a call after it had ended. */
export interface Marks {
  /** An `ask` or `@Retry` gave up on this reply. */
  readonly rejected?: boolean;
  /** It failed, and the run stopped for an approval before anything had come of that. */
  readonly unhandled?: boolean;
  /** The latest attempt got to its end without this call. */
  readonly stale?: boolean;
  /** A person has let the run go on without making this effect again. */
  readonly settled?: boolean;
}

/** `kind`, `path`, `hash` and `n` find a call. None depends on when it finished. */
export interface RecordedCall extends Ending, Marks {
  readonly kind: CallKind;
  /** The members, roles and rounds that lead to it. */
  readonly path: string;
  /** Of the request, before a budget's cut and redaction. */
  readonly hash: string;
  /** How many calls with the same path and hash began before it. */
  readonly n: number;
  /** What was meant: for a model call, without Spancast's own wording. `normalize` and a mismatch's difference see it. */
  readonly request: unknown;
  /** Other requests that this call answers too, where a migration could not tell which one was meant. */
  readonly also?: readonly unknown[];
  /** Set once a tool that is not `readOnly` has started. With no result or error, nobody knows how it ended. */
  readonly effect?: { readonly id?: string; readonly idempotent?: boolean };
}

/** Where a model call went. Its span says so, and a recording does not. */
export interface Destination {
  readonly name: string;
  readonly provider: string;
  readonly address?: string;
  readonly port?: number;
}

/** The call that a span is, or an agent's first model call. */
export interface SpanPlace {
  readonly key: string;
  /** How many calls of its kind and path began before it. */
  readonly nth: number;
  readonly isAgent?: boolean;
  readonly sentTo?: Destination;
}

/** What is known of a run when it makes its first call. */
export interface RunStart {
  readonly runId: string;
  readonly traceId?: string;
  readonly spanId?: string;
  readonly tenant?: string;
  /** The one that it began in. Version 1 noted none. */
  readonly conversationId?: string;
  /** What the run's first agent or topology was given, if that is JSON of modest size. */
  readonly input?: unknown;
  /** Set where `input` is the list of a role's several arguments, and not one argument that is a list. */
  readonly spread?: boolean;
  /** Set where `input` is that of a run inside, or of work that said whom it is for, as a queue's next job does. */
  readonly mayBeOthers?: true;
  readonly goal?: string | false;
  readonly history?: readonly Message[];
  /** Set where the run may have had a history that is not here: it was no plain data, or the trace has lost it. */
  readonly lacksHistory?: boolean;
  /**
   * What `run` or `withScope` had set around the run's members. A fork, a case and `replayFixture` have these again,
   * under their own and over those of `configure()`. A role's and a topology's own are code, and are not here. Nor is a
   * `Model`, a `client`, a `fallback`, a link, a `context` whose `summarize` is a member, or a credential in `params`.
   * A value that is masked, or that a fixture has replaced, is never sent: the application's own stands there, or none.
   *
   * Where calls may be live, the application's own model takes the place of this `model` if the name would reach
   * another provider than the trace shows. With no trace it does so if it is an object, and neither a `client` nor
   * `OPENAI_BASE_URL` says where a name goes.
   */
  readonly settings?: Pick<
    ModelSettings,
    'api' | 'temperature' | 'maxTokens' | 'maxSteps' | 'idleTimeoutMs' | 'params'
  > & {
    readonly model?: string;
    readonly context?: { readonly maxTokens: number; readonly summarize?: boolean };
  };
  /**
   * Names what was set around the run's members and cannot be in `settings`, such as `model "own"` or `use[0]`. A fork
   * must be given those again.
   */
  readonly lacksSettings?: readonly string[];
  /** The ids of the approvals that it has stopped for. */
  readonly asked?: readonly string[];
  /** The version in which the run began, if that is an earlier one. It keeps that version's paths and ids. */
  readonly origin?: number;
}

/** With a guard it has the input and the goal too, which the start cannot have before the guard has judged them. */
export interface RunEnd extends Pick<RunStart, 'input' | 'goal' | 'asked'> {
  /** Missing where the process died, or the run is still going. `waiting` is for an approval. */
  readonly outcome?: Outcome | 'waiting';
  /** What the run gave, if that is JSON of modest size. */
  readonly output?: unknown;
  /** Whether a `timeoutMs` ran out anywhere in it. */
  readonly timedOut?: boolean;
  /** By the place of each literal budget in the run. */
  readonly budgets?: Readonly<Record<string, Spending>>;
}

/**
 * A run's model replies, tool results and approvals. It is plain JSON, of format version 2. A store keeps the same as
 * lines of JSON, and a trace in the content attribute `spancast.content.recording`. An input or an output is left out
 * if it holds instances of classes or is over 200,000 characters, and a killed process's trace has neither.
 *
 * One of version 1 is migrated as it is read. It gets `origin: 1` and keeps that version's approval ids and idempotency
 * keys, so its items of `each` go by their place, and other tenants' work in it stays a part of it. That version did
 * not note when a tool started: one that was in flight runs again, with its key.
 */
export interface Recording extends RunStart, RunEnd {
  readonly format: typeof FORMAT;
  readonly version: number;
  /** Where it joins several runs of one trace: their ids. It can be replayed, and not resumed. */
  readonly runIds?: readonly string[];
  /** Set on a fixture, whose personal data are stand-ins. It can be replayed, and not resumed. */
  readonly redacted?: boolean;
  /** Set on one from a trace that may lack an effect which had started, since a span shows only once it has ended. */
  readonly lacksStarts?: boolean;
  /** Digests of effects that are none of its calls: of other tenants' tools inside the run, and of what `onMessages` got. */
  readonly apart?: readonly string[];
  /** @internal On one that was read from a trace, and no part of its JSON: what each span id stands for in a fork. */
  readonly spans?: Readonly<Record<string, SpanPlace>>;
  /** On a case for `evaluate`: what a good answer is. */
  readonly expect?: unknown;
  /** On a case that `evaluate` has updated: the calls of its scorers, so that a verdict is paid for once. */
  readonly scoring?: readonly RecordedCall[];
  /** In the order in which they finished. */
  readonly calls: readonly RecordedCall[];
}

export const emptyRecording = (runId: string): Recording => ({ format: FORMAT, version: VERSION, runId, calls: [] });

export type CallKey = Pick<RecordedCall, 'kind' | 'path' | 'hash' | 'n'>;

export const keyOf = ({ kind, hash, n, path }: CallKey): string => `${kind} ${hash} ${n} ${path}`;

export function parseKey(key: string): CallKey {
  const [kind, hash = '', n, ...path] = key.split(' ');
  return { kind: kind as CallKind, path: path.join(' '), hash, n: Number(n) };
}

export const hasEnded = ({ result, error, aborted }: RecordedCall): boolean =>
  (result ?? error ?? aborted) !== undefined;

/** Whether the call gave something to go on from. An effect that a fatal error stopped may be half done. */
export const hasAnswer = ({ kind, result, error }: RecordedCall): boolean =>
  result !== undefined || (kind === 'tool' && error !== undefined && !error.fatal);

/** What the replies of `calls` took when they were made. */
export function tokensOf(calls: readonly RecordedCall[]): number {
  const usages = calls.map(({ result }) => fieldsOf(fieldsOf(result).usage));
  return usages.reduce((sum, usage) => sum + (Number(usage.inputTokens) + Number(usage.outputTokens) || 0), 0);
}

/** Each call once. A call that was made again, as after a failure, stands where it last finished. */
export function latestCalls(calls: Iterable<RecordedCall>): RecordedCall[] {
  const latest = new Map<string, RecordedCall>();
  for (const call of calls) {
    latest.delete(keyOf(call));
    latest.set(keyOf(call), call);
  }
  return [...latest.values()];
}
