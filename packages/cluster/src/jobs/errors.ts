import * as sdk from '../../../sdk/src/index.js';
import { IncompleteError, SpancastError } from '../../../sdk/src/index.js';
import { recordError, reviveError } from '../../../sdk/src/internal.js';
import type { CarriedError } from './format.js';

/**
 * A remote call did not reach a worker, or its result did not come back. An error of the member keeps its own class.
 *
 * `PAYLOAD_TOO_LARGE`: over `maxBytes`. `NOT_SERVED` and `REDIS_UNAVAILABLE`: `waitMs` or `outageMs` ran out.
 * `JOB_LOST`: Redis lost its data, or something else removed the job or an earlier round's, which may have run.
 * `JOB_STALLED`: over `maxStalls`. `JOB_TAKEN_OVER`: another process runs the same run id. `RUN_NOT_FOUND`,
 * `RUN_ID_TAKEN` and `RUN_IN_PROGRESS`: a started run is unknown, has another input, or is given answers while it runs.
 * `RUN_CANCELLED`: it is given approvals after `cancel`.
 */
export class RemoteError extends SpancastError {
  static {
    RemoteError.prototype.name = 'RemoteError';
  }
}

export type ErrorClass = abstract new (...args: never[]) => Error;

/** The classes that an error can come back as, by name. */
export function errorClasses(own: readonly ErrorClass[]): object {
  return { ...sdk, RemoteError, ReferenceError, ...Object.fromEntries(own.map((type) => [type.name, type])) };
}

export function carryError(error: unknown): CarriedError {
  const { stack } = Object(error) as Partial<Error>;
  return {
    ...recordError(error),
    stack: typeof stack === 'string' ? stack : undefined,
    failures: error instanceof IncompleteError ? error.failures.map((one) => carryError(one.error)) : undefined,
  };
}

export function rebuildError(carried: CarriedError, classes: object, traceId: string | undefined): Error {
  const error = reviveError(carried, classes);
  Reflect.deleteProperty(error, 'replayed');
  if (carried.stack) error.stack = carried.stack;
  if (error instanceof SpancastError) error.traceId = traceId;
  if (error instanceof IncompleteError) {
    for (const [index, inner] of (carried.failures ?? []).entries()) {
      Object.assign(error.failures[index] ?? {}, { error: rebuildError(inner, classes, traceId) });
    }
  }
  return error;
}
