// What the attempts of a run have handed to the application. Each is an effect outside the run's calls, so it is in `apart`.

import type { Receipts } from '../model/feature.js';
import type { Scope } from '../scope/scope.js';
import { digest } from '../values/json.js';
import { pathIn } from './paths.js';
import { recorderOf } from './recorder.js';

/** Call it as the run in `scope` begins, since runs that share a recording are told apart by their order. */
export function receiptsFor(scope: Scope): Receipts | undefined {
  const recorder = recorderOf(scope);
  const log = recorder?.log;
  if (!recorder || !log) return undefined;
  const path = pathIn(recorder.journal, scope.path);
  const place = recorder.root.spec.scope.run === scope.run ? [] : [path, recorder.count('receipts', path, '')];
  const idOf = (what: string): string => digest(JSON.stringify(['receipt', ...place, what]));
  return {
    async isTakenOver() {
      // A store that is away has taken nothing over.
      await log.confirm().catch(() => {});
      return log.isLost;
    },
    has: (what) => recorder.player?.mode === 'resume' && recorder.player.recording.apart?.includes(idOf(what)) === true,
    note: (what) => recorder.noteApart(idOf(what)),
  };
}
