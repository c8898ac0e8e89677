// A recording as it is stored. What is written here must open in every later release.
import { createHash } from 'node:crypto';
import type { Outcome } from '../../core/names.js';
import type { Message } from '../../core/settings.js';
import type { Spending } from '../budget/literal-store.js';
import { damaged, RecordingError } from './errors.js';

export const FORMAT = 'spancast.recording';
export const VERSION = 2;

const KINDS = ['model', 'tool', 'approval', 'remote'] as const;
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
  /** An `ask` gave up on this reply. */
  readonly rejected?: boolean;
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

/** What is known of a run when it makes its first call. */
export interface RunStart {
  readonly runId: string;
  readonly traceId?: string;
  readonly spanId?: string;
  readonly tenant?: string;
  /** What the run's first agent or topology was given, if that is JSON of modest size. */
  readonly input?: unknown;
  /** Set where `input` is the list of a role's several arguments, and not one argument that is a list. */
  readonly spread?: boolean;
  readonly goal?: string | false;
  readonly history?: readonly Message[];
  /** The version in which the run began, if that is an earlier one. It keeps that version's paths and ids. */
  readonly origin?: number;
}

export interface RunEnd {
  /** Missing where the process died, or the run is still going. `waiting` is for an approval. */
  readonly outcome?: Outcome | 'waiting';
  /** What the run gave, if that is JSON of modest size. */
  readonly output?: unknown;
  /** Whether a `timeoutMs` ran out anywhere in it. */
  readonly timedOut?: boolean;
  /** By the place of each literal budget in the run. */
  readonly budgets?: Readonly<Record<string, Spending>>;
}

/** A run's model replies, tool results and approvals. It is plain JSON. */
export interface Recording extends RunStart, RunEnd {
  readonly format: typeof FORMAT;
  readonly version: number;
  /** Where it joins several runs of one trace: their ids. It can be replayed, and not resumed. */
  readonly runIds?: readonly string[];
  /** Set on a fixture, whose personal data are stand-ins. It can be replayed, and not resumed. */
  readonly redacted?: boolean;
  /** Set on one from a trace that may lack an effect which had started, since a span shows only once it has ended. */
  readonly lacksStarts?: boolean;
  /** In the order in which they finished. */
  readonly calls: readonly RecordedCall[];
}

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

/** Each call once. A call that was made again, as after a failure, stands where it last finished. */
export function latestCalls(calls: Iterable<RecordedCall>): RecordedCall[] {
  const latest = new Map<string, RecordedCall>();
  for (const call of calls) {
    latest.delete(keyOf(call));
    latest.set(keyOf(call), call);
  }
  return [...latest.values()];
}

export const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 32);

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** JSON that is equal for equal data, whatever the order of its keys. `rewrite` sees every string value. */
export function canonical(json: unknown, rewrite?: (text: string) => string): string {
  const sorted = (_key: string, value: unknown): unknown => {
    if (typeof value === 'string') return rewrite ? rewrite(value) : value;
    return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  };
  return JSON.stringify(json, sorted) ?? 'null';
}

export function checkVersion(version: unknown, what: string, newest: number = VERSION): void {
  if (!Number.isInteger(version) || (version as number) < 1) throw damaged(what, 'it has no version');
  if ((version as number) <= newest) return;
  throw new RecordingError(
    'NEWER_FORMAT',
    `${what} has format version ${version}, and this Spancast reads up to ${newest}. Upgrade spancast to use it.`,
  );
}

function isError(error: unknown): boolean {
  if (!isRecord(error) || typeof error.type !== 'string' || typeof error.message !== 'string') return false;
  return error.cause === undefined || isError(error.cause);
}

const isToolCall = (call: unknown): boolean =>
  isRecord(call) && [call.id, call.name, call.arguments].every((part) => typeof part === 'string');

const IS_RESULT: Record<CallKind, (result: Record<string, unknown>) => boolean> = {
  model: ({ text, toolCalls, finishReason }) =>
    typeof text === 'string' &&
    typeof finishReason === 'string' &&
    Array.isArray(toolCalls) &&
    toolCalls.every(isToolCall),
  tool: (result) => 'value' in result,
  remote: (result) => 'value' in result,
  approval: ({ approved }) => typeof approved === 'boolean',
};

function faultOf(call: unknown): string | undefined {
  if (!isRecord(call)) return 'is not an object';
  const { kind, path, hash, n, result, error, aborted, stream, effect, also = [] } = call;
  if (!KINDS.includes(kind as CallKind)) return 'is of no known kind';
  if (typeof path !== 'string' || typeof hash !== 'string' || !Number.isInteger(n)) return 'lacks its path, hash or n';
  if (!('request' in call) || !Array.isArray(also)) return 'lacks its request';
  if (stream !== undefined && !(isRecord(stream) && Array.isArray(stream.lengths))) return 'has a malformed stream';
  if (error !== undefined) return isError(error) ? undefined : 'has a malformed error';
  if (result === undefined) return aborted || effect ? undefined : 'has neither a result nor an error';
  return isRecord(result) && IS_RESULT[kind as CallKind](result) ? undefined : 'has a malformed result';
}

/** Refuses what is foreign, newer or damaged. `what` names it in errors. */
export function checkRecording(value: unknown, what: string): Recording {
  if (!isRecord(value) || value.format !== FORMAT) {
    const pending = typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
    const fix = pending ? 'It is a promise: await it.' : 'Get one from loadRecording() in spancast/otel, or a store.';
    throw new RecordingError('NOT_A_RECORDING', `${what} is not a Spancast recording. ${fix}`);
  }
  checkVersion(value.version, what);
  if (typeof value.runId !== 'string' || value.runId === '') throw damaged(what, 'it has no runId');
  if (!Array.isArray(value.calls)) throw damaged(what, 'it has no list of calls');
  for (const [index, call] of value.calls.entries()) {
    const fault = faultOf(call);
    if (fault) throw damaged(what, `call ${index + 1} ${fault}`);
  }
  return value as unknown as Recording;
}
