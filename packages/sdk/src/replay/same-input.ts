// Refuses a chat's resume with another input. It is another request, and must not get this one's history or receipts.

import { WITHHELD } from '../scope/masks.js';
import type { Scope } from '../scope/scope.js';
import { ATTR } from '../telemetry/names.js';
import { KEY_MASK, withoutCredentials } from '../telemetry/secrets.js';
import { MASK } from '../values/credentials.js';
import { canonical, fieldsOf } from '../values/json.js';
import { RecordingError } from './errors.js';
import type { Player } from './player.js';
import type { Recorder } from './recorder.js';
import type { Given } from './run-start.js';

export function refuseInput(recorder: Recorder): Error {
  const message =
    `Run ${JSON.stringify(recorder.journal.runId)} began with another input, so it was not resumed. Give an edited ` +
    'message a new `runId`. If only a date or an id has changed, mask it with `normalize`.';
  return recorder.halt(new RecordingError('RUN_ID_TAKEN', message));
}

/** Word by word, since the recording also lacks the credentials that its run met only later. */
export function isSame(recorded: unknown, given: unknown, { normalize }: Player): boolean {
  const wordsOf = (json: unknown): string[] =>
    canonical(withoutCredentials(json), normalize)
      .replaceAll(KEY_MASK, MASK)
      .split(/[\s"]+/);
  const [was, now] = [wordsOf(recorded), wordsOf(given)];
  return was.length === now.length && was.every((word, at) => word === now[at] || word.includes(MASK));
}

const isWhole = (input: unknown): boolean => input !== undefined && !canonical(input).includes(WITHHELD);

/** Notes what the run's first member is given in `scope`, and throws if that is not what a resumed chat began with. */
export function noteInput(recorder: Recorder, first: Given, scope: Scope): void {
  recorder.first = first;
  const { player, root } = recorder;
  // A worker's job is found by its input, and version 1 kept inputs in another form.
  if (player?.mode !== 'resume' || root.attributes[ATTR.topology] !== 'run' || player.recording.origin === 1) return;
  const { input, goal, history, calls, mayBeOthers } = player.recording;
  if (mayBeOthers || first.mayBeOthers) return;
  // Other work may go on with a changed input, as with a longer list, and makes the changed calls anew.
  if (!(history ?? scope.history ?? root.spec.scope.history ?? scope.run?.onEffect)) return;
  const isGuarded = calls[0]?.kind === 'guard';
  const [was, now] = input !== undefined || isGuarded ? [input, first.input] : [goal || undefined, scope.goal];
  if (now === undefined || isSame(was, now, player)) return;
  const isRewritten = isGuarded && calls.some(({ kind, result }) => kind === 'guard' && fieldsOf(result).replaced);
  if (isWhole(was) && !isRewritten) throw refuseInput(recorder);
  recorder.isInputInDoubt = isGuarded;
}

/** Before the first call that is no guard's. The whole input can be compared if the run's only guard has judged it. */
export function endDoubt(recorder: Recorder): void {
  const player = recorder.player as Player;
  const { input } = player.recording;
  const verdicts = player.entries.filter(({ call }) => call.kind === 'guard');
  const masks = recorder.root.spec.scope.holder?.masks ?? [];
  const isJudged = verdicts.length === 1 && masks.length === 1 && masks[0]?.isSettled;
  if (isJudged && isWhole(input) && !isSame(input, recorder.guardedInput, player)) throw refuseInput(recorder);
  recorder.isInputInDoubt = false;
}
