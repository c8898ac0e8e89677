// What the attempts of a run have handed to the application. Each is an effect outside the run's calls, so it is in `apart`.

import type { Receipts } from '../model/feature.js';
import type { Scope } from '../scope/scope.js';
import { digest } from '../values/json.js';
import { pathIn } from './paths.js';
import type { Player } from './player.js';

const idOf = (what: string, place: readonly unknown[] = []): string =>
  digest(JSON.stringify(['receipt', ...place, what]));

const isKept = (player: Player | undefined, id: string): boolean =>
  player?.mode === 'resume' && player.recording.apart?.includes(id) === true;

/** Call it as the run in `scope` begins, since runs that share a recording are told apart by their order. */
export function receiptsFor(scope: Scope): Receipts | undefined {
  const recorder = scope.run?.journal?.recorder;
  const log = recorder?.log;
  if (!recorder || !log) return undefined;
  const path = pathIn(recorder.journal, scope.path);
  const place = recorder.root.spec.scope.run === scope.run ? [] : [path, recorder.count('receipts', path, '')];
  return {
    async isTakenOver() {
      // A store that is away has taken nothing over.
      await log.confirm().catch(() => {});
      return log.isLost;
    },
    has: (what) => isKept(recorder.player, idOf(what, place)),
    note: (what) => recorder.noteApart(idOf(what, place)),
  };
}
