// One call through a recorder: answered from the recording, or made and then kept. Every kind of call goes this way.
import { setTimeout } from 'node:timers/promises';
import { AbortError, TimeoutError } from '../errors/errors.js';
import { isThenable } from '../scope/follow.js';
import type { Scope } from '../scope/scope.js';
import { abortError, throwIfAborted } from '../scope/signals.js';
import { ATTR } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import { fieldsOf } from '../values/json.js';
import type { Effect } from './effect-guard.js';
import { ApprovalRequiredError } from './errors.js';
import { type CallKind, type Ending, keyOf, type RecordedCall } from './format.js';
import { itemKey } from './items.js';
import { mismatch } from './mismatch.js';
import type { OnSpan } from './on-spans.js';
import { pathIn } from './paths.js';
import type { Asked, Entry, Player } from './player.js';
import type { Recorder } from './recorder.js';
import { endDoubt, noteInput } from './same-input.js';
import { recordError, reviveError } from './thrown.js';
import { PATIENCE_MS } from './turns.js';
import { plainCopy } from './values.js';
import { type Begun, type Work, waitingFor, withoutWaiting } from './waits.js';

export interface Question {
  readonly kind: CallKind;
  readonly scope: Scope;
  readonly hash: string;
  readonly request: unknown;
  /** What a resume compares, where masks would let two effects pass for one. */
  readonly unmasked?: unknown;
  /** The names under which `live` lets the call run. */
  readonly names: readonly string[];
  /** Under these, or always with `true`, a replay runs the call only if it has no answer. */
  readonly mayRun?: readonly string[] | true;
  /** Set for a call that must not happen twice. */
  readonly effect?: Effect;
  /** Set where the program has called a tool itself. */
  readonly isOwn?: boolean;
  /** Set for an effect that an earlier attempt may have begun before its start was stored. */
  readonly mayStartUnstored?: boolean;
}

export interface Performer<T> {
  readonly span: OpenSpan;
  /** What the span holds of a model's request. */
  readonly onSpan?: () => OnSpan;
  /** Makes the call for real. */
  perform(): T | PromiseLike<T>;
  /** Whether what `perform` gave is yet to end. Default: any thenable is. */
  isPending?(given: unknown): boolean;
  /** Of an effect: takes the result that a person says it had. */
  settle?(result: unknown): T;
  /** Of a remote call, which is known to be an effect only once it has ended. */
  effect?(): Effect | undefined;
  /** The result as JSON, and back. */
  save(value: T): unknown;
  restore(result: unknown): T;
  /** What has been streamed so far, and how to stream it again. */
  streamed?(value?: T): Ending['stream'];
  restream?(ending: Ending): void;
  /** More error classes, by name. */
  readonly errorClasses?: object;
}

/** Aborts what the recording says was aborted: a timeout at once, and anything else by waiting for its cause. */
async function abortAgain({ signal, deadline }: Scope, how: Ending['aborted']): Promise<void> {
  if (how === 'timeout') deadline?.expire?.();
  if (signal) await setTimeout(PATIENCE_MS, undefined, { signal }).catch(() => {});
}

/** Work for one of several tenants in a run is an item, so that no tenant is answered with another's recording. */
function pathOf({ journal, root, player }: Recorder, { path, tenant }: Scope): string {
  const own = pathIn(journal, path);
  if (tenant === root.spec.scope.tenant || player?.recording.origin === 1) return own;
  const item = itemKey(JSON.stringify(['tenant', tenant]));
  player?.listed.add(item);
  return `/tenant:${item}${own}`;
}

/** A call's place in the recording. It is taken when the call begins, so that it does not depend on timing. */
export class Place {
  readonly asked: Asked;
  /** Undefined until it has been looked for. */
  #entry: Entry | null | undefined;
  #wasFilled = false;
  #isPassedOver = false;
  /** Whether its caller has had nothing to wait for so far, and so cannot be made to. */
  #isAtOnce = false;
  #signal: AbortSignal | undefined;

  constructor(
    private readonly recorder: Recorder,
    private readonly question: Question,
  ) {
    const { kind, hash, request, scope } = question;
    // A remote member opens no step in this process, which would have noted the run's input.
    if (kind === 'remote' && !recorder.first) noteInput(recorder, { input: plainCopy(fieldsOf(request).input) }, scope);
    if (kind !== 'guard' && recorder.isInputInDoubt && !recorder.halted) endDoubt(recorder);
    this.#signal = scope.signal;
    const path = pathOf(recorder, scope);
    this.asked = { kind, path, hash, n: recorder.count(kind, path, hash), request };
  }

  /** The recorded call that answers this one. */
  get recorded(): RecordedCall | undefined {
    const { player } = this.recorder;
    return player && !player.isLive(this.question.names) ? this.#find(player)?.call : undefined;
  }

  /** For a fork: the call is made, whatever is recorded. */
  passOver(): void {
    const { player } = this.recorder;
    this.#isPassedOver = true;
    // Taken, so that it answers no other call.
    if (player) this.#find(player);
    player?.turns.giveUp();
  }

  /** It may be called again after a failure, as for a fallback. The last ending stands. */
  fill<T>(performer: Performer<T>): Promise<T> {
    return this.#underLease(waitingFor(this.#fill(performer)));
  }

  /** `fill` for a function that may give no promise, whose caller then goes on while the store is written. */
  fillAtOnce<T>(performer: Performer<T>): Begun<T> {
    this.#isAtOnce = true;
    // What a program calls after an abort is its cleaning up, and must run.
    if (this.#signal?.aborted) this.#signal = undefined;
    const { now, ended } = withoutWaiting(this.#fill(performer), () => !this.#isAtOnce);
    return { now, ended: this.#underLease(ended) };
  }

  #underLease<T>(ended: Promise<T>): Promise<T> {
    return this.question.effect ? this.recorder.acting(ended) : ended;
  }

  *#fill<T>(performer: Performer<T>): Work<T> {
    const { recorder, question } = this;
    const asks = Number(question.kind === 'model' || question.kind === 'remote');
    recorder.active += 1;
    recorder.asking += asks;
    try {
      if (recorder.halted) throw recorder.halted;
      const { player } = recorder;
      const opening = recorder.open();
      if (opening) yield opening;
      if (!player || this.#isPassedOver || player.isLive(question.names)) return yield* this.#make(performer);
      const entry = this.#wasFilled && player.mode === 'resume' ? null : this.#find(player);
      if (!this.#wasFilled) {
        if (entry) yield player.turns.wait(entry.order, !this.#isAtOnce);
        else yield* this.#missed(player);
      }
      return yield* entry ? this.#serve(entry, player, performer) : this.#make(performer);
    } catch (error) {
      recorder.failedWith(error, this.asked);
      throw error;
    } finally {
      this.#wasFilled = true;
      recorder.active -= 1;
      recorder.asking -= asks;
    }
  }

  #find(player: Player): Entry | null {
    try {
      const { unmasked: request } = this.question;
      const asked = player.mode === 'resume' && request !== undefined ? { ...this.asked, request } : this.asked;
      if (this.#entry === undefined) this.#entry = player.take(asked) ?? null;
      return this.#entry;
    } catch (error) {
      // An error of `normalize` must not go back to a model as a tool's.
      throw this.recorder.halt(error as Error);
    }
  }

  /** Returns if the call may be made. The recorded run may have been aborted before it came this far. */
  *#missed(player: Player): Work<void> {
    const { recorder, asked } = this;
    const { scope, names, mayRun = [] } = this.question;
    const { fork } = player;
    const changed = player.near(asked).length > 0;
    recorder.guard?.missed(asked, changed);
    if (changed) player.turns.giveUp();
    if (!this.#isAtOnce) yield player.turns.wait(Number.POSITIVE_INFINITY, this.#signal !== undefined);
    if (player.mode === 'resume' || (!fork && (mayRun === true || player.isLive(mayRun)))) return;
    if (!changed && !fork?.hasLeft && player.recording.timedOut) scope.deadline?.expire?.();
    if (this.#signal?.aborted) return;
    if (!fork || !(fork.mayPay || mayRun === true)) throw recorder.halt(mismatch(player, asked, names[0]));
    fork.hasLeft = true;
  }

  /** Gives the work to do for an effect, once it is stored as started. */
  *#admit<T>(effect: Effect, { perform, settle }: Performer<T>): Work<Performer<T>['perform']> {
    const { recorder, asked } = this;
    const { guard } = recorder;
    try {
      if (guard && !this.#isAtOnce) yield guard.untilClear(asked);
      const given = guard?.admit(asked, effect, this.question.mayStartUnstored);
      if (given && settle) return () => settle(given.result);
    } catch (error) {
      throw recorder.halt(error as Error);
    }
    yield this.#isAtOnce ? recorder.noteStart({ ...asked, effect }) : recorder.started({ ...asked, effect });
    return perform;
  }

  /** Notes that the call has ended with no promise, so that its answer is given with none. */
  #marked<Json>(ending: Json): Json {
    return this.#isAtOnce ? { ...ending, sync: true } : ending;
  }

  *#make<T>(performer: Performer<T>): Work<T> {
    const { recorder, asked } = this;
    const { save, streamed, isPending = isThenable } = performer;
    const signal = this.#signal;
    const aborted = (): Ending['aborted'] => {
      if (!signal?.aborted || this.#isAtOnce) return undefined;
      return signal.reason instanceof TimeoutError ? 'timeout' : 'signal';
    };
    const checkWanted = (): void => {
      // The program made its own call before the abort, and only the recorder has held it up.
      if (!this.question.isOwn || recorder.player?.mode === 'replay') throwIfAborted(signal);
      if (recorder.halted) throw recorder.halted;
    };
    const { effect } = this.question;
    // Outside the `try`: an effect that does not start must leave what is known of an earlier attempt as it is.
    if (effect) checkWanted();
    const work = effect ? yield* this.#admit(effect, performer) : performer.perform;
    const effectOf = performer.effect ?? (() => effect);
    let value: T;
    try {
      if (!effect) checkWanted();
      const given = work();
      this.#isAtOnce &&= !isPending(given);
      value = (this.#isAtOnce ? given : yield given) as T;
    } catch (error) {
      // What stops the whole run, to wait for a person or for a fault of its recording, is not how this call ended.
      if (error === recorder.halted || error instanceof ApprovalRequiredError) {
        if (effect) recorder.mark('dropped', [asked]);
        throw error;
      }
      const ending = aborted() ? { aborted: aborted() } : { error: this.#marked(recordError(error)) };
      yield recorder.keep({ ...asked, ...ending, stream: streamed?.(), effect: effectOf() }, performer, false);
      throw error;
    }
    if (asked.kind === 'model') recorder.guard?.answeredLive(asked);
    const ending = {
      result: this.#marked(save(value)),
      aborted: aborted(),
      stream: streamed?.(value),
      effect: effectOf(),
    };
    yield recorder.keep({ ...asked, ...ending }, performer, false);
    return value;
  }

  *#serve<T>({ call }: Entry, player: Player, performer: Performer<T>): Work<T> {
    const { recorder, asked } = this;
    const { scope, names } = this.question;
    const { effect } = performer.effect ? call : this.question;
    const resuming = player.mode === 'resume';
    // A resumed run is not shown the start of a stream that broke, since its fallback may still answer.
    if (!resuming || !call.error) performer.restream?.(call);
    if (call.aborted) yield abortAgain(scope, call.aborted);
    // What had aborted it has not come again.
    const mayMake = resuming || player.fork?.mayPay;
    if (mayMake && call.result === undefined && !call.error && !call.stream && !scope.signal?.aborted) {
      return yield* this.#make(performer);
    }
    performer.span.set({ [ATTR.source]: 'replay' });
    player.fork?.served.push(call);
    const isStored = resuming && keyOf(call) === keyOf(asked);
    yield recorder.keep({ ...call, ...asked, also: undefined, stale: undefined, effect }, performer, isStored);
    if (resuming && !isStored) recorder.mark('dropped', [call]);
    if (call.result !== undefined) return performer.restore(call.result);
    if (call.error) throw reviveError(call.error, performer.errorClasses);
    if (scope.signal?.aborted) throw abortError(scope.signal);
    if (player.recording.outcome === 'cancelled') throw new AbortError();
    const cause = call.aborted === 'timeout' ? 'a timeout' : 'an abort';
    throw recorder.halt(
      mismatch(player, asked, names[0], `it never finished in the recorded run, because of ${cause}`),
    );
  }
}
