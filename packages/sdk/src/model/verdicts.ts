// What a guard needs of recordings.
import type { Scope } from '../scope/scope.js';
import type { OpenSpan } from '../telemetry/span.js';
import './feature.js';

export interface Judged {
  readonly passed: boolean;
  readonly comment: string | undefined;
  /** What stands for the input from now on. */
  readonly input: unknown;
}

export interface Screening {
  readonly span: OpenSpan;
  /** The guard's. */
  readonly name: string;
  readonly input: unknown;
  /** For the guard to run in. */
  readonly scope: Scope;
}

declare module './feature.js' {
  interface Memory {
    /** The recorded verdict, or else that of `judge`, which is given a scope in which nothing is recorded. */
    verdict?(screening: Screening, judge: (scope: Scope) => Promise<Judged>): Promise<Judged>;
  }
}
