// Stands before each effect that a resume would run, and stops the run where it may have happened already.
import { setTimeout } from 'node:timers/promises';
import { entryOf } from '../values/collections.js';
import { canonical, digest, fieldsOf, listOf, parseJson } from '../values/json.js';
import { type DoubtfulEffect, UnsettledEffectError } from './errors.js';
import { hasAnswer, keyOf, type RecordedCall } from './format.js';
import { itemOf, lastNameIn, parentOf, unitOf } from './paths.js';
import type { Asked, Player } from './player.js';

/** What a person has found out about an effect: the result that it had, or that it is to run. */
export type EffectAnswer = { readonly result: unknown } | 'run';

export interface Effect {
  readonly id: string;
  readonly idempotent?: boolean;
}

/** What the guard needs of its run. */
interface Progress {
  /** Model and remote calls in flight, and calls that have ended. */
  readonly asking: number;
  readonly finished: number;
  readonly wasCutOff: boolean;
  mark(mark: 'settled', calls: readonly RecordedCall[]): void;
}

/** How long nothing must happen before the other branches of a run are taken to have done what they will. */
const QUIET_MS = 50;

const describe = ({ effect, path, request }: Pick<RecordedCall, 'effect' | 'path' | 'request'>): DoubtfulEffect => ({
  id: effect?.id ?? '',
  name: lastNameIn(path),
  args: request,
});

export class EffectGuard {
  /** The names of the tools that are known to have no effect. Version 1 did not record which those are. */
  readonly harmless = new Set<string>();
  /** The effects that had started, with no known outcome. */
  readonly #unknown = new Map<string, RecordedCall>();
  /** The effects that have or may have happened, by their unit. */
  readonly #happened = new Map<string, Set<RecordedCall>>();
  readonly #claimed = new Set<string>();
  /** Those of the items that no list has had so far. */
  #gone: RecordedCall[] | undefined;
  /** The units in which a request has changed. */
  readonly #left = new Set<string>();
  /** The paths at which this attempt has made a call itself. */
  readonly #livePaths = new Set<string>();
  /** The units in which a model has answered this attempt itself. */
  readonly #answered = new Set<string>();

  constructor(
    private readonly player: Player,
    readonly answers: Readonly<Record<string, EffectAnswer>>,
    private readonly progress: Progress,
  ) {
    for (const call of player.recording.calls) {
      if (!call.effect || call.settled) continue;
      if (!hasAnswer(call)) this.#unknown.set(keyOf(call), call);
      else if (call.error) continue;
      entryOf(this.#happened, unitOf(call.path), () => new Set()).add(call);
    }
  }

  /** Notes a call that the recording had no answer to. `changed` says that it had others in that place. */
  missed({ kind, path }: Asked, changed: boolean): void {
    if (changed) this.#left.add(unitOf(path));
    if (kind !== 'tool') this.#livePaths.add(path);
  }

  answeredLive({ path }: Asked): void {
    this.#answered.add(unitOf(path));
  }

  /** Before `admit`, where the call can wait: lets other branches claim their effects. */
  async untilClear(asked: Asked): Promise<void> {
    this.#claimed.add(keyOf(asked));
    if (!this.#mayHaveStarted(asked)) await this.#stillUnclaimed(asked);
  }

  /** Returns if the effect may run, and with a result if a person has given one in its place. */
  admit(asked: Asked, effect: Effect, mayStartUnstored = false): Exclude<EffectAnswer, 'run'> | undefined {
    const answer = Object.hasOwn(this.answers, effect.id) ? this.answers[effect.id] : undefined;
    const own = describe({ ...asked, effect });
    this.#claimed.add(keyOf(asked));
    const isUnknown = this.#mayHaveStarted(asked);
    if ((isUnknown || (mayStartUnstored && this.#wasWithinReach(asked))) && !answer && !effect.idempotent)
      throw UnsettledEffectError.unknown([own, ...this.#otherUnknown()]);
    if (!isUnknown) {
      const unclaimed = this.#rivals(asked);
      if (unclaimed.length > 0 && !answer) throw UnsettledEffectError.diverged(own, unclaimed.map(describe));
      this.settle(unclaimed);
    }
    return answer === 'run' ? undefined : answer;
  }

  /** `admit` for an effect of another tenant's work, of which the recording knows only that there was one. */
  admitApart(effect: DoubtfulEffect): Exclude<EffectAnswer, 'run'> | undefined {
    const answer = this.answers[effect.id];
    if (!answer && this.player.recording.apart?.includes(effect.id)) throw UnsettledEffectError.apart(effect);
    return answer === 'run' ? undefined : answer;
  }

  /**
   * In place of `admit` for a remote call, whose worker judges each of its effects: an earlier attempt at this very
   * call, and the effects that it may repeat. Those stay unclaimed until they are given to `settle`.
   */
  async before(asked: Asked): Promise<{ own: RecordedCall | undefined; rivals: RecordedCall[] }> {
    this.#claimed.add(keyOf(asked));
    const isRival = (call: RecordedCall): boolean => call.kind === 'remote' && this.#isUnclaimed(call);
    const own = this.#unknown.get(keyOf(asked));
    const isStranger = !own && this.player.at(asked).length === 0;
    const isAlike = ({ path, request }: RecordedCall): boolean =>
      path === asked.path || (isStranger && fieldsOf(request).name === fieldsOf(asked.request).name);
    const rivals = await this.#stillUnclaimed(asked, () => {
      const beside = this.#happened.get(unitOf(asked.path));
      if (beside) return [...beside].filter((call) => isAlike(call) && isRival(call));
      return unitOf(asked.path) === itemOf(asked.path) ? (this.#gone ?? []).filter(isRival) : [];
    });
    return { own, rivals };
  }

  settle(calls: readonly RecordedCall[]): void {
    for (const call of calls) this.#claimed.add(keyOf(call));
    this.progress.mark('settled', calls);
  }

  #mayHaveStarted(asked: Asked): boolean {
    if (this.#unknown.has(keyOf(asked))) return true;
    // With no record of starts, any call may have whose request and approval are both from the recording.
    const isNew = this.#livePaths.has(parentOf(asked.path)) || this.#livePaths.has(asked.path);
    return this.player.recording.lacksStarts === true && !isNew;
  }

  /** Whether an attempt that died may have come as far as this call. None went on from a reply that was not stored. */
  #wasWithinReach({ path, hash, n }: Asked): boolean {
    if (!this.progress.wasCutOff) return false;
    const unit = unitOf(path);
    if (!this.#answered.has(unit)) return true;
    // The live reply may be that of a parallel branch.
    const requests = this.player.recording.calls.flatMap((call) =>
      call.kind === 'model' && parentOf(path) === call.path ? listOf(fieldsOf(call.result).toolCalls) : [],
    );
    const equal = requests.filter(
      ({ name, arguments: text }) =>
        name === lastNameIn(path) && digest(canonical(parseJson(String(text)) ?? text)) === hash,
    );
    return n < equal.length;
  }

  /** So that one resume can settle them all. */
  #otherUnknown(): DoubtfulEffect[] {
    const open = [...this.#unknown.values()].filter((call) => this.#isUnclaimed(call) && !call.effect?.idempotent);
    return open.map(describe).filter(({ id }) => id !== '' && !Object.hasOwn(this.answers, id));
  }

  #isUnclaimed(call: RecordedCall): boolean {
    return !this.player.isTaken(call) && !this.#claimed.has(keyOf(call)) && !this.harmless.has(lastNameIn(call.path));
  }

  /** The recorded effects that `asked` may be a second form of. */
  #rivals(asked: Asked): RecordedCall[] {
    const { path, hash } = asked;
    const [unit, tool] = [unitOf(path), lastNameIn(path)];
    const hasLeft = this.#left.has(unit);
    // A role that the recording does not know may be one that it does, under another name.
    const isStranger = this.player.at({ ...asked, kind: 'model', path: parentOf(path) }).length === 0;
    const own = [...(this.#happened.get(unit) ?? [])].filter(
      (call) => hasLeft || (isStranger && lastNameIn(call.path) === tool),
    );
    if (unit !== itemOf(path) || this.#happened.has(unit)) return own.filter((call) => this.#isUnclaimed(call));
    // A new item may be one that has gone, with a field changed, or as a model has listed it this time.
    this.#gone = (this.#gone ?? [...this.#happened.values()].flatMap((calls) => [...calls])).filter(
      (call) => unitOf(call.path) === itemOf(call.path) && !this.player.listed.has(unitOf(call.path)),
    );
    const isSame = (call: RecordedCall): boolean =>
      lastNameIn(call.path) === tool && (call.hash === hash || this.#left.has(''));
    return this.#gone.filter((call) => isSame(call) && this.#isUnclaimed(call));
  }

  /** A parallel branch may be on its way to them. */
  async #stillUnclaimed(asked: Asked, more = (): RecordedCall[] => []): Promise<RecordedCall[]> {
    const { progress } = this;
    for (let seen = -1; ; await setTimeout(QUIET_MS)) {
      const rivals = [...new Set([...this.#rivals(asked), ...more()])];
      if (rivals.length === 0 || (progress.asking === 0 && progress.finished === seen)) return rivals;
      seen = progress.finished;
    }
  }
}
