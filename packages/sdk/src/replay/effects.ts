// Tells which tool calls are one side effect tried again, and which are two.

import type { Scope } from '../scope/scope.js';
import { entryOf } from '../values/collections.js';
import { digest } from '../values/json.js';
import { type Journal, journalOf } from './journal.js';
import { pathIn, storedPath, withoutRounds } from './paths.js';
import { recorderOf } from './recorder.js';
import { conversationOfRun } from './run-address.js';

export interface Claim {
  /** The path for whatever the tool calls. It differs for each call of the tool. */
  readonly path: string;
  /** For a call that failed: the next equal call is the same effect, tried again. */
  release(): void;
}

/** Numbers a call among those with the same path and arguments that have succeeded or are running. */
export function claimEffect(journal: Journal, path: string, hash: string): Claim {
  journal.effects ??= new Map();
  const effect = entryOf(journal.effects, hash + storedPath(path), () => ({ taken: new Set<number>(), calls: 0 }));
  let number = 0;
  while (effect.taken.has(number)) number++;
  effect.taken.add(number);
  effect.calls += 1;
  return { path: `${path}(${hash}-${number})#${effect.calls}`, release: () => void effect.taken.delete(number) };
}

/** An id for `what` in this run of this party. A run that began in version 1 keeps its ids, which had no party. */
export function idIn(scope: Scope, runId: string, what: string): string {
  const hasTenant = scope.tenant !== undefined && recorderOf(scope)?.player?.recording.origin !== 1;
  return digest(JSON.stringify([runId, what, ...(hasTenant ? [scope.tenant] : []), ...inConversation(scope)]));
}

/** What an id has of the run's conversation. With none it is the id that it always was. */
export function inConversation(scope: Scope): object[] {
  const conversationId = conversationOfRun(journalOf(scope));
  return conversationId === undefined ? [] : [{ conversationId }];
}

/**
 * The same in every attempt and round, and in a replay that runs the tool live. `moved` counts the effects that had this
 * place before, and have taken their keys to another.
 */
export function idempotencyKey(scope: Scope, { path }: Claim, moved = 0): string {
  const journal = journalOf(scope);
  const runId = recorderOf(scope)?.player?.recording.runId ?? journal.runId;
  return idIn(scope, runId, withoutRounds(pathIn(journal, path)) + '+'.repeat(moved));
}
