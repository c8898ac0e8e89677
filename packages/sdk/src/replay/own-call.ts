// Records the call of a tool by the program's own loop, or answers it. A tool that gives its result at once must still do so.

import { callerIn } from '../model/call.js';
import { effectBegins } from '../model/effects.js';
import type { OwnCall, OwnEnding } from '../model/tool.js';
import { reportFault } from '../scope/faults.js';
import { isNativePromise, isThenable, isUnread } from '../scope/follow.js';
import { isGuarded, masked, masksAround } from '../scope/masks.js';
import { markSideEffect } from '../scope/retry.js';
import { trackBusy } from '../scope/run-state.js';
import { mayHaveEffect } from '../scope/trial.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { canonical, digest, fieldsOf } from '../values/json.js';
import { claimEffect, idempotencyKey } from './effects.js';
import { namesOf } from './fork.js';
import { checkHasTenant } from './fork-link.js';
import { type Ending, hasEnded, keyOf, type RecordedCall } from './format.js';
import { journalOf } from './journal.js';
import { dataOf, resultOf } from './own-values.js';
import { lastNameIn, parentOf } from './paths.js';
import type { Player } from './player.js';
import { type Performer, Place, type Question } from './recorded.js';
import { type Recorder, recorderOf } from './recorder.js';
import { reviveError } from './thrown.js';
import { changeOfFork } from './tool-link.js';
import { decode, type Encoded } from './values.js';

/** What a look-up gives may be a query that its caller goes on building. Only by waiting is an effect known to be over. */
const isAwaited = (value: unknown, { readOnly }: OwnCall['tool']): boolean =>
  readOnly ? isNativePromise(value) : isThenable(value);

/** Whether the recorded call gave its result, or threw, with no promise. */
const wasSync = ({ result, error }: Ending): boolean => fieldsOf(result ?? error).sync === true;

function restore(saved: unknown, name: string): unknown {
  const { value, lost } = saved as Encoded;
  const message = `A recording holds only the data of the result of "${name}" (${lost?.join(', ')}). Return plain data from the tool.`;
  if (lost) reportFault(new Error(message), `replaying ${name}`);
  return decode(value);
}

/** Whether a recorded call is made again: a harmless one whose ending is more than data, or what a resumed run had stopped at. */
function isMadeAgain(recorded: RecordedCall, { mode, recording }: Player, tool: OwnCall['tool']): boolean {
  const { result, error } = recorded;
  const isHarmless = tool.readOnly || (mode === 'resume' && tool.idempotent);
  if (!error) return isHarmless === true && fieldsOf(result).lost !== undefined;
  if (mode !== 'resume') return false;
  if (tool.readOnly && reviveError(error).constructor.name !== error.type) return true;
  if (recording.outcome === 'ok') return false;
  const later = recording.calls.slice(recording.calls.findIndex((call) => keyOf(call) === keyOf(recorded)) + 1);
  return !later.some(({ path, result }) => result !== undefined && path.startsWith(parentOf(recorded.path)));
}

function throughRecorder(
  call: OwnCall,
  recorder: Recorder,
  question: Pick<Question, 'effect' | 'hash' | 'request' | 'unmasked'>,
  make: () => unknown,
): OwnEnding {
  if (recorder.halted) throw recorder.halted;
  const { tool, args, scope, span } = call;
  const { name, readOnly } = tool;
  const { player } = recorder;
  const fork = player?.fork;
  const mayRun = readOnly ? namesOf(callerIn(scope)) : fork ? true : [];
  const own = { names: [name], mayRun, isOwn: true, mayStartUnstored: !tool.isAsync } as const;
  const place = new Place(recorder, { kind: 'tool', scope, ...question, ...own });
  const { recorded } = place;
  const change = fork && changeOfFork(call, place, fork);
  if (!readOnly) fork?.wouldRun.push({ name, args, recorded: recorded !== undefined });
  const isAgain = recorded && player && isMadeAgain(recorded, player, tool);
  if (isAgain) place.passOver();
  const isPassedOver = isAgain || change?.isPassedOver || player?.isLive([name]);
  const answer = isPassedOver ? undefined : recorded;
  const performer: Performer<unknown> = {
    span,
    perform: change?.replaced ? () => change.replaced?.result : make,
    isPending: (given) => isAwaited(given, tool),
    save: (result) => resultOf(result, readOnly),
    settle: (given) => given,
    restore: (saved) => restore(saved, name),
  };
  const gavePromise = (one: RecordedCall): boolean =>
    one.kind === 'tool' && lastNameIn(one.path) === name && hasEnded(one) && !wasSync(one);
  // Its caller may change the arguments next, so it waits only where a recording or a store has a say.
  const hasSay = !scope.signal?.aborted && (player || (question.effect && recorder.log));
  const waits = answer ? !wasSync(answer) : hasSay && (tool.isAsync || player?.recording.calls.some(gavePromise));
  if (waits) return { ended: place.fill(performer) };
  const { now, ended } = place.fillAtOnce(performer);
  if (!now) return { ended };
  const forSpan = (): unknown => {
    const value = now();
    // What is lazy is the caller's to start and to read.
    return isThenable(value) || isUnread(value) ? undefined : value;
  };
  return { now, ended: ended.then(forSpan) };
}

export function recordedOwnCall(call: OwnCall): OwnEnding {
  const { tool, args, scope, span } = call;
  const recorder = recorderOf(scope);
  const isLeftOut = !tool.readOnly && !mayHaveEffect(scope, tool.name);
  if (isLeftOut && !recorder?.player?.fork) scope.trial?.standIn?.(tool.name, args);
  if (isLeftOut) span.set({ [ATTR.source]: 'trial' });
  if (!tool.readOnly) markSideEffect(scope);

  const given = dataOf(args).value;
  const hash = digest(canonical(given));
  const request = recorder ? masked(given, masksAround(scope.holder)) : given;
  // A span learns only of the guards that come after it.
  if (recorder && isGuarded(scope.holder) && canonical(request) !== canonical(given))
    span.content(CONTENT.toolArguments, request);
  const claim = claimEffect(journalOf(scope), scope.path, hash);
  const id = idempotencyKey(scope, claim);
  const effect = tool.readOnly || isLeftOut ? undefined : { id, idempotent: tool.idempotent };
  if (effect) effectBegins({ name: tool.name, args: given }, scope);
  const make = (): unknown => {
    if (isLeftOut) return call.standIn;
    checkHasTenant(scope);
    return call.run(claim.path, id);
  };
  const released = (error: unknown): never => {
    claim.release();
    throw error;
  };
  const releasing = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      return released(error);
    }
  };
  const { ended, now } = releasing(
    (): OwnEnding =>
      recorder ? throughRecorder(call, recorder, { hash, request, unmasked: given, effect }, make) : { ended: make() },
  );
  if (now) return { ended, now: () => releasing(now) };
  if (!isAwaited(ended, tool)) return { ended };
  const done = Promise.resolve(ended).catch(released);
  if (effect) trackBusy(scope.run, done);
  return { ended: done };
}
