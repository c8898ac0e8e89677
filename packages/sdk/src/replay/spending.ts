// Carries a literal budget from one attempt of a run to the next. It belongs to the run, not to the attempt.

import type { Notebook, Spending } from '../model/feature.js';
import type { Scope } from '../scope/scope.js';
import { type Recording, tokensOf } from './format.js';
import { pathIn } from './paths.js';
import { recorderOf } from './recorder.js';

/** Version 1 and a killed run's trace kept no books, so the usage of their replies is all that is known. */
function fromReplies({ calls }: Recording, path: string): Spending {
  return { tokens: tokensOf(calls.filter((call) => call.path.startsWith(path))), nanoUsd: 0, marks: [] };
}

/** Where the literal budget that `owner` sets in `scope` is noted, in a run that can be resumed. */
export function notebookFor(scope: Scope, owner: string): Notebook | undefined {
  const recorder = recorderOf(scope);
  if (!recorder) return undefined;
  const path = pathIn(recorder.journal, scope.path);
  const key = `${path} ${owner} ${recorder.count('budget', path, owner)}`;
  const isOfRun = scope.step === recorder.root.spec.scope.step;
  return {
    earlier() {
      const { player, budgets } = recorder;
      if (player?.mode !== 'resume') return undefined;
      return budgets?.[key] ?? (isOfRun && !player.recording.budgets ? fromReplies(player.recording, path) : undefined);
    },
    note: (spending) => recorder.spent(key, spending),
  };
}
