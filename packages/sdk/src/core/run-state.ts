import { randomUUID } from 'node:crypto';
import type { ProgressEvent } from './events.js';
import { addTo, noTotals, type Totals, type UsageEvent } from './usage.js';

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
  /** Model calls and tools in flight. A cancelled run waits for them. */
  readonly busy: Set<Promise<unknown>>;
  readonly emit: ((event: ProgressEvent) => void) | undefined;
  degraded: boolean;
  /** The input of the run's first role or topology that had one. */
  request?: unknown;
}

/** The books of one workflow or agent call, with those of the calls inside it. */
export interface StepState {
  readonly parent: StepState | undefined;
  readonly totals: Totals;
  toolCalls: number;
  degraded: boolean;
}

interface Books {
  readonly run?: RunState;
  readonly step?: StepState;
}

export function newRun(parent: RunState | undefined, runId?: string, emit?: RunState['emit']): RunState {
  return {
    runId: runId ?? randomUUID(),
    traceId: parent?.traceId ?? '',
    parent,
    charges: [],
    secrets: parent?.secrets ?? [],
    busy: new Set(),
    emit: emit ?? parent?.emit,
    degraded: false,
  };
}

export function newStep(parent: StepState | undefined): StepState {
  return { parent, totals: noTotals(), toolCalls: 0, degraded: false };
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

/** Counts `work` as in flight until it settles. */
export function trackBusy(run: RunState | undefined, work: Promise<unknown>): void {
  for (let open = run; open; open = open.parent) open.busy.add(work);
  const done = (): void => {
    for (let open = run; open; open = open.parent) open.busy.delete(work);
  };
  work.then(done, done);
}
