// What a remote call is sent of a task's earlier rounds, so that its worker repeats none of their effects.
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { unlessAborted } from '../scope/signals.js';
import { isReworkOf, laterThan, mayBeRework, whoOf, withoutRounds } from './paths.js';
import { type Entry, type Ledger, type Logged, ledgerOf, mayFollow, mayMove } from './reworks.js';

/** The entries that remote calls have been sent, each with the end of that call. */
const lent = shared('lent effects', () => new WeakMap<Entry, Promise<void>>());

/** The entries whose results work in `scope` may get, and those that have taken one from its place with its key. */
function entriesFor(ledger: Ledger, scope: Scope): Set<Entry> {
  const now = `${scope.path}/`;
  const [place, who, isRework] = [withoutRounds(now), whoOf(now), mayBeRework(scope.path)];
  const own = new Set<Entry>();
  const isOwn = (entry: Entry): boolean => {
    if (entry.path.startsWith(now)) return false;
    const at = withoutRounds(entry.path);
    if (at.startsWith(place) || (entry.taken && own.has(entry.taken))) return true;
    const isFree = isRework && ledger.byPlace.get(at) === entry;
    return isFree && whoOf(entry.path).startsWith(who) && mayMove(ledger, entry, now, scope.tenant);
  };
  for (const entry of ledger.log) if (isOwn(entry)) own.add(entry);
  return own;
}

/** The part of the log that bears on work in `scope`. Of others' effects, only that they have run. */
export function earlierRounds(scope: Scope): Logged[] {
  const ledger = ledgerOf(scope);
  if (!ledger) return [];
  const now = `${scope.path}/`;
  const own = entriesFor(ledger, scope);
  const isLater = [...own].map(({ path }) => laterThan(path, now));
  return ledger.log.flatMap((call) => {
    if (own.has(call)) return call;
    const isBefore = call.isNew && !call.path.startsWith(now) && mayFollow(ledger, call.after - 1, scope.path);
    return isBefore && isLater.some((test) => test(call.path)) ? { ...call, args: undefined, result: undefined } : [];
  });
}

/**
 * For a remote call: waits for those that have been sent one of its earlier results, since only one may take it.
 * Gives the function that passes them on, once what the call has done is entered.
 */
export async function borrowRounds(scope: Scope): Promise<() => void> {
  const ledger = ledgerOf(scope);
  if (!ledger) return () => {};
  for (;;) {
    const free = [...entriesFor(ledger, scope)].filter(
      (entry) => ledger.byPlace.get(withoutRounds(entry.path)) === entry && isReworkOf(entry.path, `${scope.path}/`),
    );
    const others = free.flatMap((entry) => lent.get(entry) ?? []);
    if (others.length > 0) {
      await unlessAborted(Promise.all(others), scope.signal);
      continue;
    }
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    for (const entry of free) lent.set(entry, ended);
    return () => {
      for (const entry of free) lent.delete(entry);
      end();
    };
  }
}
