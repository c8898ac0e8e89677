// Who may go on with a run. It is read from the order of lines, so it needs no more of a store than appending.
import { isFields } from '../values/json.js';

/** A lease ends this long after its last heartbeat. */
export const LEASE_MS = 30_000;

export interface LeaseEntry {
  readonly event: 'claim' | 'beat' | 'release';
  /** An id of the attempt. */
  readonly holder: string;
  /** Epoch milliseconds. */
  readonly at: number;
  /** On a claim. */
  readonly tenant?: string;
}

export const isOver = (held: LeaseEntry | undefined, now: number): boolean => !held || now - held.at >= LEASE_MS;

/** The latest entry of the attempt that has the lease. Every reader finds the same: of two claims, the first wins. */
export function leaseIn(entries: readonly (LeaseEntry | undefined)[]): LeaseEntry | undefined {
  let held: LeaseEntry | undefined;
  for (const entry of entries) {
    if (!isFields(entry)) continue;
    if (entry.event === 'claim' ? isOver(held, entry.at) : entry.holder === held?.holder) {
      held = entry.event === 'release' ? undefined : entry;
    }
  }
  return held;
}
