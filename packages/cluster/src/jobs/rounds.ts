// Each round of a reviewed task is a job of its own. What its tools have done goes to the caller, and on to the next.

import type { Logged, Scope } from '../../../sdk/src/internal.js';
import { decode, encode, journalOf, Repeatable, withoutCredentials } from '../../../sdk/src/internal.js';

/** As JSON. A result stays as it is, since a later round goes on with it. */
export function carryDeeds(deeds: readonly Logged[]): Logged[] | undefined {
  if (deeds.length === 0) return undefined;
  return deeds.map(({ path, isNew, name, args, result }) => ({
    path,
    isNew,
    name,
    args: withoutCredentials(encode(args).value),
    result: encode(result).value,
  }));
}

/** Enters them in the run as if its own tools had done them. */
export function learnDeeds(scope: Scope, deeds: readonly Logged[] = []): void {
  for (const { path, isNew, name, args, result } of deeds) {
    new Repeatable(journalOf(scope), path).ran({ name, args: decode(args), result: decode(result) }, isNew);
  }
}
