// What a run keeps so that it can be done again. A run inside another shares it, unless it asks for its own.
import type { Scope } from '../scope/scope.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { RecordingStore } from './store.js';

export interface Journal {
  readonly runId: string;
  readonly store: RecordingStore | undefined;
  /** The span of the run that it belongs to. */
  span?: OpenSpan;
  /** The path that the run began in. Its calls are filed under what follows it. */
  basePath: string;
  /** Whether the caller chose the run's id, so that another attempt may be at work under it. */
  readonly isNamed?: boolean;
  /** For each distinct tool call: which of its numbers are taken, and how often it has been made. */
  effects?: Map<string, { readonly taken: Set<number>; calls: number }>;
}

declare module '../scope/scope.js' {
  interface RunState {
    journal?: Journal;
  }
}

export function newJournal(runId: string, store: RecordingStore | undefined): Journal {
  return { runId, store, basePath: '' };
}

/** Every run has one. */
export const journalOf = ({ run }: Scope): Journal => run?.journal as Journal;
