import type { ModelCall, NextModel } from '../model/call.js';
import type { Feature } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { aNumber } from '../model/options.js';
import { config } from '../scope/config.js';
import { declareFields } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { noteQueued } from './attempts.js';
import type { Slots } from './slots.js';
import { slots, withSlots } from './slots.js';

export interface ConcurrencySettings {
  /**
   * Model requests in flight at once: in a run or a scope or, in `configure()`, in the whole process. Default: no
   * limit. Tenants that wait get equal shares.
   */
  concurrency?: number;
}

declare module '../model/settings.js' {
  interface ScopeLimits extends ConcurrencySettings {}
}

declare module '../scope/scope.js' {
  interface Scope {
    readonly slots: readonly Slots[];
  }
}

declareFields('limit', { slots: [] });

/** The rate link takes these, when a request is about to leave. */
export const processSlots = shared('slots', () => slots(() => config().concurrency ?? Number.POSITIVE_INFINITY));

function sendInTurn(call: ModelCall, next: NextModel): Promise<Reply> {
  const watch = (wait: Promise<void>): Promise<void> => noteQueued(call, wait);
  return withSlots(call.scope.slots, call.scope, () => next(call), watch);
}

/** Holds a slot of each limit of the scope while the request is out, and never during a backoff. */
export const concurrencyLimits: Feature = {
  options: { scope: { concurrency: aNumber({ min: 1, whole: true }) } },
  layer({ concurrency }) {
    if (concurrency === undefined) return undefined;
    const own = slots(() => concurrency);
    return (outer) => ({ ...outer, slots: [own, ...outer.slots] });
  },
  model: (call, next) => (call.scope.slots.length === 0 ? next(call) : sendInTurn(call, next)),
};
