import { randomUUID } from 'node:crypto';
import type { RunState, Scope, StepState } from './scope.js';
import { addTo, noTotals, type UsageEvent } from './usage.js';

type Books = Pick<Scope, 'run' | 'step'>;

// As it comes, the id is a rope of a dozen strings, which a waiting run would hold.
const newRunId = (): string => randomUUID().toLowerCase();

/** A run inside `parent` starts with what features keep on that one. */
export function newRun(parent: RunState | undefined, runId: string = newRunId(), emit = parent?.emit): RunState {
  return {
    traceId: '',
    secrets: [],
    ...parent,
    runId,
    parent,
    emit,
    charges: [],
    busy: 0,
    open: true,
    degraded: false,
    hasAskedUnseen: false,
    request: undefined,
    goal: undefined,
    closing: undefined,
  };
}

/** The books of another request's work inside `run`, which its listener does not hear of. */
export const partOfRun = (run: RunState): RunState => ({ ...newRun(run, run.runId), emit: undefined });

export function newStep(parent: StepState | undefined, around?: Scope, isRun = false): StepState {
  return { parent, around, isRun, ended: false, totals: noTotals(), degraded: false, streams: undefined };
}

export function throwIfDoomed(run: RunState | undefined): void {
  if (run?.doom) throw run.doom();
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
