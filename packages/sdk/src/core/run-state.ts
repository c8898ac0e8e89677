import { config } from './config.js';
import type { InnerEvent } from './events.js';
import { newId } from './ids.js';
import type { Approval, Approve, RecordingStore } from './recording.js';
import type { Scope } from './scope.js';
import type { OpenSpan } from './span.js';
import { addTo, noTotals, type Totals, type UsageEvent } from './usage.js';

/** What a run keeps so that it can be done again. A run inside another shares it, unless it asks for its own. */
export interface Journal {
  readonly runId: string;
  readonly store: RecordingStore | undefined;
  /** The span of the run that it belongs to. */
  span: OpenSpan | undefined;
  /** The path that the run began in. Its calls are filed under what follows it. */
  basePath: string;
  /** Whether the caller chose the run's id, so that another attempt may be at work under it. */
  isNamed: boolean;
  /** Only in a run that is recorded, replayed or resumed. `recorderOf` in policy/recording gives it its type. */
  recorder: unknown;
  /** For each distinct tool call, which of its numbers are taken. */
  effects: Map<string, Effect> | undefined;
}

export interface Effect {
  readonly taken: Set<number>;
  calls: number;
}

export interface Approvers {
  readonly approve: Approve | undefined;
  readonly approvals: Readonly<Record<string, Approval>> | undefined;
}

/** The books of one run. They hold with no tracer provider, and whatever the sampling. */
export interface RunState {
  readonly runId: string;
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
  journal: Journal;
  approvers: Approvers | undefined;
  degraded: boolean;
  /** Whether the run's outermost span has yet to end. */
  open: boolean;
  /** The input of the run's first role or topology that had one. */
  request?: unknown;
}

/** The books of one workflow or agent call, with those of the calls inside it. */
export interface StepState {
  readonly parent: StepState | undefined;
  readonly totals: Totals;
  toolCalls: number;
  degraded: boolean;
  /** Streams that were started in the call. Its span and its limits last until they have ended. */
  streams: Set<Promise<unknown>> | undefined;
  /** The scope that the call was made in. */
  readonly around: Scope | undefined;
  /** Whether the call is the outermost of a run. */
  readonly isRun: boolean;
  ended: boolean;
  span?: OpenSpan;
}

interface Books {
  readonly run?: RunState;
  readonly step?: StepState;
}

export function newJournal(runId: string, store: RecordingStore | undefined): Journal {
  return { runId, store, span: undefined, basePath: '', isNamed: false, recorder: undefined, effects: undefined };
}

export function newRun(parent: RunState | undefined, runId: string = newId(), emit?: RunState['emit']): RunState {
  return {
    runId,
    traceId: parent?.traceId ?? '',
    parent,
    charges: [],
    secrets: parent?.secrets ?? [],
    busy: 0,
    emit: emit ?? parent?.emit,
    journal: parent?.journal ?? newJournal(runId, config().recordings),
    approvers: parent?.approvers,
    open: true,
    degraded: false,
  };
}

/**
 * The books of another request's work inside `run`, with neither its listener nor its `approve`. Answers that were
 * given by id stay with the recording: each is bound to one exact call in it, which could not be resumed otherwise.
 */
export function partOfRun(run: RunState): RunState {
  const approvers = run.approvers && { approve: undefined, approvals: run.approvers.approvals };
  return { ...newRun(run, run.runId), emit: undefined, approvers };
}

export function newStep(parent: StepState | undefined, around?: Scope, isRun = false): StepState {
  return { parent, around, isRun, ended: false, totals: noTotals(), toolCalls: 0, degraded: false, streams: undefined };
}

/** Enters a charge in the books of every step and run around the call. */
export function book({ run, step }: Books, event: UsageEvent): void {
  for (let open = step; open; open = open.parent) addTo(open.totals, event);
  for (let open = run; open; open = open.parent) open.charges.push(event);
}

export function markDegraded({ run, step }: Books): void {
  for (let open = step; open; open = open.parent) open.degraded = true;
  for (let open = run; open; open = open.parent) open.degraded = true;
}

/** Keeps the calls around a stream open while it runs, in whatever wrapping they return it. */
export function holdOpen(step: StepState | undefined, stream: Promise<unknown>): void {
  for (let open = step; open; open = open.parent) {
    const streams = open.streams ?? new Set();
    open.streams = streams.add(stream);
    const done = (): boolean => streams.delete(stream);
    stream.then(done, done);
  }
}

/** Calls `end` once the step's streams have ended: at once, if there are none. */
export function afterStreams(step: StepState | undefined, end: () => void): void {
  if (step?.streams?.size) Promise.allSettled(step.streams).then(end);
  else end();
}

/** Counts `work` as in flight until it settles. */
export function trackBusy(run: RunState | undefined, work: Promise<unknown>): void {
  for (let open = run; open; open = open.parent) open.busy += 1;
  const done = (): void => {
    for (let open = run; open; open = open.parent) open.busy -= 1;
  };
  work.then(done, done);
}
