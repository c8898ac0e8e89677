// One call through a recorder: answered from the recording, or made and then kept. Every kind of call goes this way.
import { setTimeout } from 'node:timers/promises';
import { AbortError, TimeoutError } from '../../core/errors.js';
import { ATTR } from '../../core/names.js';
import type { Scope } from '../../core/scope.js';
import { abortError, throwIfAborted } from '../../core/signals.js';
import type { OpenSpan } from '../../core/span.js';
import { pathIn } from './effects.js';
import { ApprovalRequiredError } from './errors.js';
import { type CallKind, type Ending, keyOf } from './format.js';
import type { Asked, Entry, Player } from './player.js';
import type { Recorder } from './recorder.js';
import { recordError, reviveError } from './thrown.js';
import { PATIENCE_MS } from './turns.js';

export interface Question {
  readonly kind: CallKind;
  readonly scope: Scope;
  readonly hash: string;
  readonly request: unknown;
  /** The names under which `live` lets the call run. */
  readonly names: readonly string[];
  /** Under these, or always with `true`, a replay runs the call only if it has no answer. */
  readonly mayRun?: readonly string[] | true;
}

export interface Performer<T> {
  readonly span: OpenSpan;
  /** Makes the call for real. */
  perform(): Promise<T>;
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

/** A call's place in the recording. It is taken when the call begins, so that it does not depend on timing. */
export class Place {
  readonly asked: Asked;
  /** Undefined until it has been looked for. */
  #entry: Entry | null | undefined;

  constructor(
    private readonly recorder: Recorder,
    private readonly question: Question,
  ) {
    const { kind, hash, request, scope } = question;
    const path = pathIn(recorder.journal, scope.path);
    this.asked = { kind, path, hash, n: recorder.count(kind, path, hash), request };
  }

  /** It may be called again after a failure, as for a fallback. The last ending stands. */
  async fill<T>(performer: Performer<T>): Promise<T> {
    const { recorder, question } = this;
    recorder.active += 1;
    try {
      if (recorder.halted) throw recorder.halted;
      const { player } = recorder;
      const opening = recorder.open();
      if (opening) await opening;
      if (!player || player.isLive(question.names)) return await this.#perform(performer);
      if (this.#entry === undefined) {
        this.#entry = this.#find(player);
        await (this.#entry ? player.turns.wait(this.#entry.order, true) : this.#missed(player));
      } else if (player.mode === 'resume') this.#entry = null;
      return await (this.#entry ? this.#serve(this.#entry, player, performer) : this.#perform(performer));
    } finally {
      recorder.active -= 1;
    }
  }

  #halt(error: unknown): never {
    this.recorder.halted ??= error as Error;
    throw this.recorder.halted;
  }

  #find(player: Player): Entry | null {
    try {
      return player.take(this.asked) ?? null;
    } catch (error) {
      // An error of `normalize` must not go back to a model as a tool's.
      this.#halt(error);
    }
  }

  /** Returns if the call may be made. The recorded run may have been aborted before it came this far. */
  async #missed(player: Player): Promise<void> {
    const { scope, names, mayRun = [] } = this.question;
    const changed = player.near(this.asked).length > 0;
    if (changed) player.turns.giveUp();
    await player.turns.wait(Number.POSITIVE_INFINITY, scope.signal !== undefined);
    if (player.mode === 'resume' || mayRun === true || player.isLive(mayRun)) return;
    if (!changed && player.recording.timedOut) scope.deadline?.expire?.();
    if (!scope.signal?.aborted) this.#halt(player.mismatch(this.asked, names[0]));
  }

  async #perform<T>({ span, perform, save, streamed }: Performer<T>): Promise<T> {
    const { recorder, asked } = this;
    const { signal } = this.question.scope;
    const aborted = (): Ending['aborted'] => {
      if (!signal?.aborted) return undefined;
      return signal.reason instanceof TimeoutError ? 'timeout' : 'signal';
    };
    let value: T;
    try {
      throwIfAborted(signal);
      if (recorder.halted) throw recorder.halted;
      value = await perform();
    } catch (error) {
      // What stops the whole run, to wait for a person or for a fault of its recording, is not how this call ended.
      if (error === recorder.halted || error instanceof ApprovalRequiredError) throw error;
      const ending = signal?.aborted ? { aborted: aborted() } : { error: recordError(error) };
      await recorder.keep({ ...asked, ...ending, stream: streamed?.() }, span, false);
      throw error;
    }
    await recorder.keep({ ...asked, result: save(value), aborted: aborted(), stream: streamed?.(value) }, span, false);
    return value;
  }

  async #serve<T>({ call }: Entry, player: Player, performer: Performer<T>): Promise<T> {
    const { recorder, asked } = this;
    const { scope, names } = this.question;
    const { span } = performer;
    const resuming = player.mode === 'resume';
    // A resumed run is not shown the start of a stream that broke, since its fallback may still answer.
    if (!resuming || !call.error) performer.restream?.(call);
    if (call.aborted) await abortAgain(scope, call.aborted);
    // What had aborted it has not come again.
    if (resuming && call.result === undefined && !call.error && !call.stream && !scope.signal?.aborted) {
      return this.#perform(performer);
    }
    span.set({ [ATTR.source]: 'replay' });
    await recorder.keep({ ...call, ...asked }, span, resuming && keyOf(call) === keyOf(asked));
    if (call.result !== undefined) return performer.restore(call.result);
    if (call.error) throw reviveError(call.error, performer.errorClasses);
    if (scope.signal?.aborted) throw abortError(scope.signal);
    if (player.recording.outcome === 'cancelled') throw new AbortError();
    const cause = call.aborted === 'timeout' ? 'a timeout' : 'an abort';
    this.#halt(player.mismatch(asked, names[0], `it never finished in the recorded run, because of ${cause}`));
  }
}
