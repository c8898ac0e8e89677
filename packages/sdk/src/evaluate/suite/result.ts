// What an evaluation gives.
import type { WouldRun } from '../../replay/fork.js';
import type { Usage } from '../../scope/usage.js';
import type { Saved } from '../forking.js';
import type { Scored } from '../scorers.js';

export interface CaseResult<Output = unknown> {
  /** The fixture's path in the folder, or a table's with the row's name or line. */
  readonly name: string;
  readonly file: string;
  /** `not_run`: a file, a budget, a key, a server or a scorer was lacking, so nothing is known of the case. */
  readonly status: 'passed' | 'failed' | 'not_run';
  readonly passed: boolean;
  /**
   * Against the recorded run. `same`: the same calls and output. `changed`: others, which score no better or worse.
   * `new`: there is no recorded run. Undefined where the case was not run.
   */
  readonly change: 'same' | 'better' | 'worse' | 'changed' | 'new' | undefined;
  readonly scores: readonly Scored[];
  /** Those of the recorded run, by today's scorers. */
  readonly scoresBefore: readonly Scored[];
  /** Why it has not passed. */
  readonly problem: string | undefined;
  readonly output?: Output;
  readonly error?: unknown;
  /** Of its live calls, its scorers' included. */
  readonly usage: Usage;
  readonly saved: Saved;
  readonly wouldRun: readonly WouldRun[];
  /**
   * The tools and guards in which a change would not show. A tool that is not `readOnly` is answered as a whole, with the
   * agents inside it. A guard that replaced or refused the input keeps its verdict, since the recording lacks what it saw.
   */
  readonly unseen: readonly string[];
  readonly traceId: string | undefined;
  readonly latencyMs: number;
  /** Whether `update` has written a new recording. */
  readonly updated: boolean;
}

export interface Evaluation<Output = unknown> {
  /** Whether every case has passed. */
  readonly passed: boolean;
  readonly cases: readonly CaseResult<Output>[];
  readonly usage: Usage;
  /** A table of the cases, and why each has not passed. It suits an assertion's message. */
  readonly report: string;
  /** JUnit XML, in which a case that was not run is an error. */
  readonly junit: string;
}
