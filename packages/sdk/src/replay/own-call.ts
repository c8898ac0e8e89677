// Records the call of a tool by the program's own loop, or answers it. A tool that gives its result at once must still do so.

import { callerIn } from '../model/call.js';
import type { OwnCall, OwnEnding } from '../model/tool.js';
import { reportFault } from '../scope/faults.js';
import { isNativePromise, isThenable, isUnread } from '../scope/follow.js';
import { isGuarded } from '../scope/masks.js';
import { markSideEffect } from '../scope/retry.js';
import { trackBusy } from '../scope/run-state.js';
import { mayHaveEffect } from '../scope/trial.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { canonical, digest, fieldsOf } from '../values/json.js';
import type { Effect } from './effect-guard.js';
import { claimEffect, idempotencyKey } from './effects.js';
import { ApprovalRequiredError, UnsettledEffectError } from './errors.js';
import { namesOf } from './fork.js';
import { checkHasTenant } from './fork-link.js';
import { type Ending, keyOf, type RecordedCall } from './format.js';
import { mismatch } from './mismatch.js';
import { dataOf, resultOf, withoutGuarded } from './own-values.js';
import { lastNameIn, parentOf } from './paths.js';
import type { Asked, Player } from './player.js';
import { Place, type Question } from './recorded.js';
import { journalOf, type Recorder, recorderOf } from './recorder.js';
import { recordError, reviveError } from './thrown.js';
import { changeOfFork } from './tool-link.js';
import { decode, type Encoded } from './values.js';

interface Step extends OwnCall {
  readonly recorder: Recorder;
  readonly asked: Asked;
  readonly effect: Effect | undefined;
}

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

/** The caller goes on with `now`, while the span waits for the store. */
function atOnce({ recorder, span }: Step, call: RecordedCall, now: () => unknown, isStored = false): OwnEnding {
  const keep = (): Promise<void> => recorder.keep(call, { span }, isStored);
  const ending = (): unknown => {
    const value = now();
    // What is lazy is the caller's to start and to read.
    return isThenable(value) || isUnread(value) ? undefined : value;
  };
  return { now, ended: (recorder.open()?.then(keep) ?? keep()).then(ending) };
}

function serveAtOnce(step: Step, recorded: RecordedCall, player: Player): OwnEnding {
  const { recorder, asked, effect, span, tool } = step;
  const entry = player.at(recorded).find(({ call }) => call === recorded);
  if (entry) void player.turns.wait(entry.order, false);
  span.set({ [ATTR.source]: 'replay' });
  player.fork?.served.push(recorded);
  const isStored = player.mode === 'resume' && keyOf(recorded) === keyOf(asked);
  if (player.mode === 'resume' && !isStored) recorder.mark('dropped', [recorded]);
  const { error, result } = recorded;
  const value = error ? reviveError(error) : restore(result, tool.name);
  const now = (): unknown => {
    if (error) throw value;
    return value;
  };
  return atOnce(step, { ...recorded, ...asked, stale: undefined, effect }, now, isStored);
}

/** For a call that has no answer and cannot wait: throws unless it may be made. Gives what a person has put in its place. */
function admitAtOnce({ recorder, asked, effect, tool }: Step, player: Player, mayRun: readonly string[] | true) {
  const { fork, mode } = player;
  const near = player.near(asked).map(({ call }) => call);
  recorder.guard?.missed(asked, near.length > 0);
  if (near.length > 0) player.turns.giveUp();
  if (mode === 'replay') {
    const mayMake = mayRun === true || (fork ? fork.mayPay : player.isLive(mayRun));
    if (!mayMake) throw recorder.halt(mismatch(player, asked, tool.name));
    if (fork) fork.hasLeft = true;
  }
  if (!effect || !recorder.guard) return undefined;
  const answer = recorder.guard.answers[effect.id];
  const rivals = near.filter((call) => call.result !== undefined && !call.settled);
  const shown = ({ effect, request }: Partial<RecordedCall>) => ({
    id: effect?.id ?? '',
    name: tool.name,
    args: request,
  });
  if (rivals.length > 0 && !answer)
    throw recorder.halt(UnsettledEffectError.diverged(shown({ ...asked, effect }), rivals.map(shown)));
  recorder.guard.settle(rivals);
  return answer === 'run' ? undefined : answer;
}

/** Only its call shows whether a function gives a promise, so its start is stored just after it. */
function makeAtOnce(step: Step, perform: () => unknown): OwnEnding {
  const { recorder, asked, effect, span, tool } = step;
  const isEnding = (error: unknown): boolean => error !== recorder.halted && !(error instanceof ApprovalRequiredError);
  let value: unknown;
  try {
    value = perform();
  } catch (error) {
    if (!isEnding(error)) throw error;
    const now = (): never => {
      throw error;
    };
    return atOnce(step, { ...asked, effect, error: Object.assign(recordError(error), { sync: true }) }, now);
  }
  if (!isAwaited(value, tool))
    return atOnce(step, { ...asked, effect, result: { ...resultOf(value, tool.readOnly), sync: true } }, () => value);

  const settled = Promise.allSettled([value]);
  const finish = async (): Promise<unknown> => {
    await recorder.open();
    if (effect) await recorder.started({ ...asked, effect });
    const [ending] = await settled;
    if (ending.status === 'fulfilled') {
      await recorder.keep({ ...asked, effect, result: resultOf(ending.value, tool.readOnly) }, { span }, false);
      return ending.value;
    }
    if (isEnding(ending.reason))
      await recorder.keep({ ...asked, effect, error: recordError(ending.reason) }, { span }, false);
    else if (effect) recorder.mark('dropped', [asked]);
    throw ending.reason;
  };
  return { ended: effect ? recorder.acting(finish()) : finish() };
}

function throughRecorder(
  call: OwnCall,
  recorder: Recorder,
  question: Pick<Step, 'effect'> & Pick<Question, 'hash' | 'request' | 'unmasked'>,
  make: () => unknown,
): OwnEnding {
  if (recorder.halted) throw recorder.halted;
  const { tool, args, scope, span } = call;
  const { name, readOnly } = tool;
  const { player } = recorder;
  const fork = player?.fork;
  const mayRun = readOnly ? namesOf(callerIn(scope)) : fork ? true : [];
  const place = new Place(recorder, { kind: 'tool', scope, ...question, names: [name], mayRun, isOwn: true });
  const step = { ...call, recorder, asked: place.asked, effect: question.effect };
  const { recorded } = place;
  const change = fork && changeOfFork(call, place, fork);
  if (!readOnly) fork?.wouldRun.push({ name, args, recorded: recorded !== undefined });
  const isAgain = recorded && player && isMadeAgain(recorded, player, tool);
  if (isAgain) place.passOver();
  const isPassedOver = isAgain || change?.isPassedOver || player?.isLive([name]);
  const answer = isPassedOver ? undefined : recorded;
  if (answer && player && wasSync(answer)) return serveAtOnce(step, answer, player);

  const perform = change?.replaced ? () => change.replaced?.result : make;
  const gavePromise = (one: RecordedCall): boolean =>
    one.kind === 'tool' && lastNameIn(one.path) === name && !wasSync(one);
  // What a program calls after an abort is its cleaning up, and must run.
  if (answer || (!scope.signal?.aborted && (tool.isAsync || player?.recording.calls.some(gavePromise)))) {
    const start = async (): Promise<unknown> => perform();
    // Its caller may change the arguments next, so it waits only where a recording or a store has a say.
    const started = player || (step.effect && recorder.log) ? undefined : start();
    started?.catch(() => {});
    const ended = place.fill({
      span,
      perform: () => started ?? start(),
      save: (result) => resultOf(result, readOnly),
      settle: (given) => given,
      restore: (saved) => restore(saved, name),
    });
    return { ended: step.effect ? recorder.acting(ended) : ended };
  }
  const given = player && !isPassedOver ? admitAtOnce(step, player, mayRun) : undefined;
  return makeAtOnce(step, given ? () => given.result : perform);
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
  const request = recorder ? withoutGuarded(given, scope) : given;
  // A span learns only of the guards that come after it.
  if (recorder && isGuarded(scope.holder) && canonical(request) !== canonical(given))
    span.content(CONTENT.toolArguments, request);
  const claim = claimEffect(journalOf(scope), scope.path, hash);
  const id = idempotencyKey(scope, claim);
  const effect = tool.readOnly || isLeftOut ? undefined : { id, idempotent: tool.idempotent };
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
