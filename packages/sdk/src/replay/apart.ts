// Work for another tenant is a run of its own, so a resume of the run around it starts that work afresh. That run's
// recording therefore notes which tools had effects there, as digests and with nothing of the other tenant's.

import type { ToolCall } from '../model/call.js';
import { declareFields, type Scope } from '../scope/scope.js';
import { digest } from '../values/json.js';
import { type Journal, journalOf } from './journal.js';
import type { Recorder } from './recorder.js';

declare module '../scope/scope.js' {
  interface Scope {
    /**
     * That of the nearest `run` around, whichever tenant it is for. Weak, since in a busy queue that run has one around
     * it too, back to the first.
     */
    readonly journalAround: WeakRef<Journal> | undefined;
  }
}

declareFields('guard', { journalAround: undefined });

/** The scope for the body of a `run`. One that has no id of the caller's is never resumed, and leaves the note to the run around. */
export function withJournalAround(scope: Scope): Scope {
  const journal = journalOf(scope);
  const isCovered = !journal.isNamed && recorderAround(scope) !== undefined;
  return isCovered ? scope : { ...scope, journalAround: new WeakRef(journal) };
}

function recorderAround({ journalAround, tenant, run }: Scope): Recorder | undefined {
  const journal = journalAround?.deref();
  const around = journal?.span?.spec.scope;
  const isApart = around?.run?.open && around.tenant !== tenant && journal !== run?.journal;
  return isApart && journal?.store ? journal.recorder : undefined;
}

/** Resolves if the effect may run, and with a result if a person has given one in its place. */
export async function admitApart({
  scope,
  name,
  args,
}: Pick<ToolCall, 'name' | 'args'> & { scope: Scope }): Promise<{ result: unknown } | undefined> {
  const recorder = recorderAround(scope);
  if (!recorder) return undefined;
  const id = digest(JSON.stringify([recorder.journal.runId, scope.tenant, name]));
  const given = recorder.guard?.admitApart({ id, name, args });
  // A store that fails stops its own run. This work may be a stranger's, which that run only woke.
  await recorder.noteApart(id).catch(() => {});
  return given;
}
