import { type ErrorDetails, SpancastError } from '../errors/errors.js';
import type { ApprovalRequest } from '../scope/events.js';
import { shorten, toJson } from '../values/text.js';
import type { Recording } from './format.js';

/**
 * A recording cannot be found, read, trusted or written. Its `code` says why.
 *
 * `RECORDING_NO_CONTENT`: the trace was made or exported without content. `RECORDING_REDACTED`: `redact` changed the
 * content, or a fixture was given to `resume`. `RECORDING_INCOMPLETE`: spans were dropped, an attribute was cut, or the
 * start of a stored recording has expired. `RECORDING_DAMAGED` and `NOT_A_RECORDING`: it cannot be read, or is
 * something else. `NEWER_FORMAT`: a newer Spancast wrote it. `RECORDING_FOREIGN`: `resume` was given another tenant's
 * or conversation's run or several joined runs, or a trace has several tenants' runs. `RUN_IN_PROGRESS`: another attempt
 * holds the lease. `RECORDING_NOT_FOUND` and `RECORDING_STORE_FAILED`: the store lacks the run, or does not answer.
 * `RUN_ID_TAKEN`: a run with a `history` or `onMessages` was resumed with another input.
 */
export class RecordingError extends SpancastError {
  static {
    RecordingError.prototype.name = 'RecordingError';
  }

  override get fatal(): boolean {
    return true;
  }
}

/** A call of a tool that is not `readOnly`. */
export interface DoubtfulEffect {
  /** What `effects` takes. It is also the call's idempotency key, by which its service can be asked. */
  readonly id: string;
  readonly name: string;
  /** As the model wrote them. */
  readonly args: unknown;
}

const listed = (effects: readonly DoubtfulEffect[]): string =>
  shorten(effects.map(({ name, args }) => `${name}(${toJson(args)})`).join(', '), 500);

const toSettle = ({ id }: DoubtfulEffect): string =>
  `resume with effects: { '${id}': { result } } to go on without running it, or with { '${id}': 'run' }.`;

/**
 * A resume has stopped before an effect that may have happened already. A person settles it with `effects`.
 *
 * - `EFFECT_UNKNOWN`: the tool had started and left no result, or it ran in another tenant's work inside this run. Such
 *   work is a run of its own, so give it its own `runId` and `resume: true`. An `idempotent` tool that left no result
 *   is run again instead.
 * - `RESUME_DIVERGED`: a prompt has changed, and the run asks for a new effect while a recorded one is unclaimed.
 */
export class UnsettledEffectError extends RecordingError {
  static {
    UnsettledEffectError.prototype.name = 'UnsettledEffectError';
  }

  /** Each of these needs an answer. */
  readonly effects: readonly DoubtfulEffect[];
  /** For `RESUME_DIVERGED`: the effects that happened, and that the resumed run has not asked for again. */
  readonly unclaimed: readonly DoubtfulEffect[];

  private constructor(
    code: string,
    message: string,
    effects: readonly DoubtfulEffect[],
    unclaimed: readonly DoubtfulEffect[],
  ) {
    const detail =
      unclaimed.length > 0
        ? `Held back: ${listed(effects)}. Done earlier: ${listed(unclaimed)}.`
        : `Outcome unknown: ${listed(effects)}.`;
    super(code, message, { detail });
    this.effects = effects;
    this.unclaimed = unclaimed;
  }

  static unknown(effects: readonly [DoubtfulEffect, ...DoubtfulEffect[]]): UnsettledEffectError {
    const [first] = effects;
    const message =
      `"${first.name}" may have run in an earlier attempt, which left no result, so the resume has stopped before it. ` +
      `Find out whether it took effect, then ${toSettle(first)} A tool that honours its idempotency key can say \`idempotent: true\`, and is then run again.`;
    return new UnsettledEffectError('EFFECT_UNKNOWN', message, effects, []);
  }

  static apart(effect: DoubtfulEffect): UnsettledEffectError {
    const message =
      `An earlier attempt has run "${effect.name}" for this tenant, in work that is no part of the resumed run's recording. ` +
      `Make that work a run that resumes by itself, with { tenant, runId, resume: true }, or ${toSettle(effect)}`;
    return new UnsettledEffectError('EFFECT_UNKNOWN', message, [effect], []);
  }

  static diverged(effect: DoubtfulEffect, unclaimed: readonly DoubtfulEffect[]): UnsettledEffectError {
    const message =
      `The resumed run has left its recording, and "${effect.name}" may repeat an effect that it has had. If a date or an ` +
      `id has changed, mask it with \`normalize\`, or give each() a \`key\`. Otherwise ${toSettle(effect)}`;
    return new UnsettledEffectError('RESUME_DIVERGED', message, [effect], unclaimed);
  }
}

/**
 * A replay made a call that its recording has no answer for, or left out one that it has. The run fails with it even if
 * your code catches it. Where a member was renamed or moved, the message says where its request was recorded.
 */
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

/**
 * The run has stopped for a person. Any process can go on with `run(fn, { resume, approvals })`. Parallel work finishes
 * first, so `pending` has every request that can be reached. Start the work with `run`, which also waits for what your
 * own `Promise.all` has left in flight.
 */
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
        'with run(fn, { resume: runId, approvals }), which takes an answer for each id in error.pending.',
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
