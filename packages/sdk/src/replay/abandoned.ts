// A round that was given up on may still be in an effect. The next one must know of it before it has its own.
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { unlessAborted } from '../scope/signals.js';
import { entryOf } from '../values/collections.js';
import { type Journal, journalOf } from './journal.js';
import { isReworkOf, withoutRounds, workerOf } from './paths.js';

/** By `workerOf` its path: the work in flight that may have an effect, with its scope. */
const inFlight = shared('effects in flight', () => new WeakMap<Journal, Map<string, Map<Promise<unknown>, Scope>>>());

/** Whether `earlier` is the same task in another round, or any task of a round before that of `now`. */
const isOtherRound = (earlier: string, now: string): boolean =>
  earlier !== now && (withoutRounds(earlier) === withoutRounds(now) || isReworkOf(earlier, now));

/** Runs `work`, which may have an effect, once it is known what the rounds that were given up on have done. */
export function afterAbandoned<T>(scope: Scope, work: () => Promise<T>): Promise<T> {
  const worker = workerOf(scope.path);
  const workers = entryOf(inFlight, journalOf(scope), () => new Map());
  const open = entryOf(workers, worker, () => new Map());
  const abandoned = [...open].flatMap(([done, { path, signal }]) =>
    signal?.aborted && isOtherRound(path, scope.path) ? done : [],
  );
  const done = abandoned.length > 0 ? unlessAborted(Promise.allSettled(abandoned), scope.signal).then(work) : work();
  open.set(done, scope);
  return done.finally(() => open.delete(done) && open.size === 0 && workers.delete(worker));
}
