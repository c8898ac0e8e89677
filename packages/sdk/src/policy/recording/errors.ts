import { type ErrorDetails, SpancastError } from '../../core/errors.js';
import type { ApprovalRequest } from '../../core/events.js';
import type { Recording } from './format.js';

/** A recording cannot be found, read, trusted or written. */
export class RecordingError extends SpancastError {
  static {
    RecordingError.prototype.name = 'RecordingError';
  }

  override get fatal(): boolean {
    return true;
  }
}

/** A replay made a call that its recording has no answer for. */
export class ReplayMismatchError extends SpancastError {
  static {
    ReplayMismatchError.prototype.name = 'ReplayMismatchError';
  }

  /** The members, roles and rounds that lead to the call. */
  readonly path: string;
  /** From the nearest recorded request (`-`) to this one (`+`). Undefined where none is near. */
  readonly difference: string | undefined;

  constructor(message: string, path: string, difference?: string) {
    super('REPLAY_MISMATCH', message, { detail: difference && `The difference (- recorded, + now):\n${difference}` });
    this.path = path;
    this.difference = difference;
  }

  override get fatal(): boolean {
    return true;
  }
}

/** The run has stopped for a person. Any process can go on with `run(fn, { resume, approvals })`. */
export class ApprovalRequiredError extends SpancastError {
  static {
    ApprovalRequiredError.prototype.name = 'ApprovalRequiredError';
  }

  readonly pending: readonly ApprovalRequest[];
  /** Plain JSON. It is not enumerable, so that logging the error does not print every prompt. */
  declare readonly recording: Recording;

  constructor(pending: readonly ApprovalRequest[], recording: () => Recording) {
    const names = [...new Set(pending.map(({ name }) => `"${name}"`))].join(', ');
    super(
      'APPROVAL_REQUIRED',
      `The run waits for ${pending.length === 1 ? 'an approval' : `${pending.length} approvals`} of ${names}. Go on ` +
        'with run(fn, { resume: error.recording, approvals }), which takes an answer for each id in error.pending.',
    );
    this.pending = pending;
    Object.defineProperty(this, 'recording', { get: recording });
  }

  override get fatal(): boolean {
    return true;
  }
}

export function damaged(what: string, why: string, details?: ErrorDetails): RecordingError {
  return new RecordingError('RECORDING_DAMAGED', `${what} is damaged: ${why}. Load or record it again.`, details);
}
