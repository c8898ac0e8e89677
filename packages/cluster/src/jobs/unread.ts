// Rounds that have ended with no word of what their tools did. A later round must not start before that is known.

import { entryOf, journalOf, type Scope, withoutRounds } from '../../../sdk/src/internal.js';
import { RemoteError } from './errors.js';
import { deedsIn, learnDeeds } from './rounds.js';
import type { Route } from './route.js';

interface Unread {
  readonly key: string;
  /** Whether Redis must have the call, so that its absence is a loss and not a call that never arrived. */
  readonly isPosted: boolean;
}

/** By journal and task: each round with its path. */
const unread = new WeakMap<object, Map<string, Map<Unread, string>>>();

const tasksOf = (scope: Scope): Map<string, Map<Unread, string>> => entryOf(unread, journalOf(scope), () => new Map());

const taskOf = ({ path }: Scope, name: string): string => `${name} ${withoutRounds(path)}`;

export function leaveUnread(scope: Scope, name: string, round: Unread): void {
  entryOf(tasksOf(scope), taskOf(scope, name), () => new Map()).set(round, scope.path);
}

/** Enters in the run what the other rounds of this task have done, or fails. */
export async function readRounds(scope: Scope, route: Route): Promise<void> {
  const { name } = route.settings;
  const rounds = tasksOf(scope).get(taskOf(scope, name));
  for (const [round, path] of rounds ?? []) {
    if (path === scope.path) continue;
    const effects = await route.finalEffects(round.key);
    if (!effects && round.isPosted) {
      throw new RemoteError(
        'JOB_LOST',
        `Redis no longer has the job of an earlier round of "${name}", so another round could repeat its effects. ` +
          'Find out what it has done, and resume the run to settle that.',
      );
    }
    if (rounds?.delete(round)) learnDeeds(scope, deedsIn(path, effects ?? []));
  }
}
