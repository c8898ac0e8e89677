import { ExhaustedError, type NamedOutput } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';

/** A member, an item or a step that failed. */
export interface Failure {
  readonly name: string;
  readonly error: unknown;
}

export interface IncompleteDetails {
  readonly reason: 'min_success' | 'step_failed';
  readonly results: readonly NamedOutput[];
  readonly failures: readonly Failure[];
  readonly skipped?: readonly string[];
}

/** Some parts of the work failed. It carries those that did not, and its cause is the first failure's own error. */
export class IncompleteError extends ExhaustedError {
  static {
    IncompleteError.prototype.name = 'IncompleteError';
  }

  /** In declared order. */
  readonly failures: readonly Failure[];
  /** The steps that did not start, since one that they need failed. */
  readonly skipped: readonly string[];

  constructor(message: string, { reason, results, failures, skipped = [] }: IncompleteDetails) {
    const [first] = failures;
    const detail = first && `"${first.name}" failed with: ${messageOf(first.error)}`;
    super(message, { code: 'INCOMPLETE', reason, results, cause: first?.error, detail });
    this.failures = failures;
    this.skipped = skipped;
  }
}

/** The agents of a conversation hand it on without answering. */
export class HandoffLoopError extends ExhaustedError {
  static {
    HandoffLoopError.prototype.name = 'HandoffLoopError';
  }

  /** Each handed over to the next. Past `maxHandoffs`, it has all the agents of the turn. */
  readonly cycle: readonly string[];

  constructor(cycle: readonly string[], limit?: number) {
    const how = limit === undefined ? 'in a circle' : `more often than maxHandoffs (${limit}) allows`;
    super(
      `The conversation was handed on ${how}: ${cycle.join(' → ')}. Say in the agents' descriptions who answers ` +
        'what, or narrow `handoffs`.',
      { code: 'HANDOFF_LOOP', reason: 'handoff_loop' },
    );
    this.cycle = cycle;
  }
}

/** Agents of a network wait for each other. It is thrown to the one whose request would close the circle. */
export class DeadlockError extends ExhaustedError {
  static {
    DeadlockError.prototype.name = 'DeadlockError';
  }

  /** Each waits for the next. The first stands at the end again. */
  readonly cycle: readonly string[];

  constructor(cycle: readonly string[]) {
    super(
      `Deadlock: ${cycle.join(' → ')}. Each waits for an answer from the next, which takes one message at a time. ` +
        'Use mail.send() in place of one mail.request(), or catch this error and go on without the answer.',
      { code: 'DEADLOCK', reason: 'deadlock' },
    );
    this.cycle = cycle;
  }
}
