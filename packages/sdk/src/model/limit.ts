import { config } from '../core/config.js';
import { ATTR } from '../core/names.js';
import type { Slots } from '../core/scope.js';
import { shared } from '../core/shared.js';
import { slots } from '../policy/slots.js';
import type { Link, Reply, TracedCall } from './call.js';

const processSlots = shared('slots', () => slots(() => config().concurrency ?? Number.POSITIVE_INFINITY));

async function sendInTurn(call: TracedCall, next: Parameters<Link>[1], limits: readonly Slots[]): Promise<Reply> {
  const { span, scope } = call;
  const queuedAt = performance.now();
  let held = 0;
  try {
    // Innermost first, always, so that two calls never wait for each other's slots.
    for (const limit of limits) {
      await limit.take(scope.signal);
      held += 1;
    }
    const before = Number(span.attributes[ATTR.queuedMs] ?? 0);
    span.set({ [ATTR.queuedMs]: before + Math.round(performance.now() - queuedAt) });
    return await next(call);
  } finally {
    for (const limit of limits.slice(0, held)) limit.give();
  }
}

/** Holds a slot of every concurrency limit in force while the request is out, and never during a backoff. */
export const limited: Link = (call, next) => {
  const limits = config().concurrency === undefined ? call.scope.slots : [...call.scope.slots, processSlots];
  return limits.length === 0 ? next(call) : sendInTurn(call, next, limits);
};
