// Each round of a reviewed task is a job of its own. What its tools have done goes to the caller, and on to the next.

import type { Logged, Scope } from '../../../sdk/src/internal.js';
import {
  countIn,
  decode,
  encode,
  lastNameIn,
  OUTCOME_UNKNOWN,
  Repeatable,
  storedPath,
  withoutCredentials,
} from '../../../sdk/src/internal.js';
import type { JobEffect } from './format.js';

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

/** The same from the recording of a job that was called `at` a path, for a worker that has not told them all. */
export function deedsIn(at: string, effects: readonly JobEffect[], told: readonly Logged[] = []): Logged[] {
  const counts = new Map<string, number>();
  const untold = effects.flatMap(({ kind, path, hash, n, request, result, error, effect, settled, from }): Logged[] => {
    if (kind !== 'tool' || error || settled || from || (result === undefined && effect?.idempotent)) return [];
    const call = `${path}(${hash}-`;
    // As its claim counted it: a call that failed gave its number back.
    const number = countIn(counts, call);
    if (told.some((deed) => storedPath(deed.path).startsWith(`${call}${number})`))) return [];
    const { value } = (result ?? { value: OUTCOME_UNKNOWN }) as { value: unknown };
    const claimed = `${call}${number})#${n + 1}`.replace(`${storedPath(at)}/`, () => `${at}/`);
    return [{ path: claimed, isNew: true, name: lastNameIn(path), args: request, result: value }];
  });
  return [...told, ...untold];
}

/** Enters them in the run as if its own tools had done them. */
export function learnDeeds(scope: Scope, deeds: readonly Logged[] = []): void {
  for (const { path, isNew, name, args, result } of deeds) {
    new Repeatable(scope, path).ran({ name, args: decode(args), result: decode(result) }, isNew);
  }
}
