// The effects of a remote call, in the caller's recording. A resume may make the call with another input or briefing,
// and so as another job. That job begins with the effects that it could repeat in its own recording, and its worker
// then treats them as any resume does: an equal call gets the recorded result, and another stops the run.

import type { Place, RecordedCall, Recorder, Recording, Scope } from '../../../sdk/src/internal.js';
import { emptyRecording, entryOf, keyOf, storedPath, unlessAborted } from '../../../sdk/src/internal.js';
import type { CallState } from './board.js';
import type { JobEffect, Result } from './format.js';
import type { Route } from './route.js';

export interface Ids {
  /** Where the call is in Redis. */
  readonly key: string;
  readonly workId: string;
}

/** How a recording notes a remote call that has, or may have, had an effect. Making it again takes its job over. */
interface RemoteEffect {
  readonly id: string;
  readonly idempotent: true;
  readonly key: string;
  /** Of a call that failed, which has no result to hold them. Left out where they could not be read. */
  readonly deeds?: Result['deeds'];
}

const effectOf = (call: RecordedCall | undefined): Partial<RemoteEffect> => (call?.effect ?? {}) as RemoteEffect;

const stands = ({ effect, settled }: RecordedCall): boolean => effect !== undefined && !settled;

/** The work ids that calls of this attempt have taken over. */
const inherited = new WeakMap<Recorder, Set<string>>();

/** One remote call's part in the recording of its caller. */
export class Effects {
  /** Those of an earlier attempt at this call or at one that it replaces, so that approval ids and keys stay. */
  ids: Ids;
  #own: RecordedCall | undefined;
  #rivals: readonly RecordedCall[] = [];
  #earlier: JobEffect[] = [];
  #mayHaveHappened = false;
  #isStarted = false;
  #deeds: Result['deeds'];

  constructor(
    private readonly recorder: Recorder,
    private readonly asked: Place['asked'],
    private readonly scope: Scope,
    private readonly name: string,
    ids: Ids,
  ) {
    this.ids = ids;
  }

  get effect(): RemoteEffect | undefined {
    const { workId: id, key } = this.ids;
    return this.#mayHaveHappened ? { id, idempotent: true, key, deeds: this.#deeds } : undefined;
  }

  /** The note of the call's effects, where the recording has answered it with its failure. */
  get recorded(): Partial<RemoteEffect> {
    const { hash, n } = this.asked;
    const entry = this.recorder.player?.at(this.asked).find(({ call }) => call.hash === hash && call.n === n);
    return effectOf(entry?.call);
  }

  /** What the job's recording is to begin with. */
  get earlier(): Recording | undefined {
    if (this.#earlier.length === 0) return undefined;
    const { tenant, conversationId } = this.scope;
    return { ...emptyRecording(this.ids.workId), tenant, conversationId, calls: this.#earlier };
  }

  /** Finds what earlier attempts of the run have done in this call's place. It needs no Redis, which may be down. */
  async find(): Promise<void> {
    const { recorder, asked } = this;
    if (!recorder.guard) return;
    // The guard waits for the calls in flight, which may yet claim those effects.
    recorder.asking -= 1;
    const { own, rivals } = await recorder.guard.before(asked).finally(() => {
      recorder.asking += 1;
    });
    [this.#own, this.#rivals, this.#mayHaveHappened] = [own, rivals, own !== undefined];
    const taken = entryOf(inherited, recorder, () => new Set());
    const replaced = rivals.find(
      (call) => call.kind === 'remote' && call.path === asked.path && !taken.has(effectOf(call).id ?? ''),
    );
    const { id: workId = this.ids.workId } = effectOf(own ?? replaced);
    taken.add(workId);
    this.ids = { workId, key: effectOf(own).key ?? this.ids.key };
  }

  /** Before each job is queued, since it goes on if the caller dies. */
  async start(route: Route): Promise<void> {
    if (!this.#isStarted) await unlessAborted(this.#gather(route), this.scope.signal);
    this.#mayHaveHappened = true;
    if (!this.#isStarted) await this.recorder.started({ ...this.asked, effect: this.effect });
    this.#isStarted = true;
  }

  /** Takes note of how a job has ended. */
  learn({ result, begun }: CallState, isFirst: boolean): void {
    if (result?.effects) this.#mayHaveHappened = this.#ownIn(result).some(stands);
    else if (result && !begun && isFirst) this.#mayHaveHappened = this.#own !== undefined;
  }

  /** For a call that has failed: what its tools had done. */
  failedAfter(deeds: Result['deeds']): void {
    this.#deeds = deeds;
  }

  /** For a call that has succeeded: the effects that are now its own. */
  claim(result: Result): JobEffect[] | undefined {
    const own = this.#ownIn(result);
    const count = (calls: readonly JobEffect[], rival: RecordedCall): number =>
      calls.filter(({ from, effect, error }) => from === keyOf(rival) && effect && !error).length;
    this.#rivals = this.#rivals.filter((rival) => count(own, rival) === count(this.#earlier, rival));
    return own.some(stands) ? own : undefined;
  }

  /** Once that is recorded: the earlier calls whose effects have all been claimed need stop nothing more. */
  settle(): void {
    this.recorder.guard?.settle(this.#rivals);
  }

  #ownIn({ effects = [] }: Result): JobEffect[] {
    return effects.filter(({ from, stale, settled }) => from === undefined || !stale || settled);
  }

  async #gather(route: Route): Promise<void> {
    const { key } = this.ids;
    const rivals = new Set(this.#rivals.map(keyOf));
    const all = new Map<string, JobEffect>();
    const isLost = this.#own && !(await route.look(key)).job && (await route.lines(key)).length === 0;
    if (isLost) all.set('', this.#standIn(this.#own as RecordedCall));
    for (const rival of this.#rivals) {
      for (const effect of await this.#effectsOf(rival, route)) {
        if (effect.settled || rivals.has(effect.from ?? '')) continue;
        const call = { ...effect, stale: undefined, from: keyOf(rival) };
        // Equal effects of two calls are two.
        while (all.has(keyOf(call))) call.n += 1;
        all.set(keyOf(call), call);
      }
    }
    this.#earlier = [...all.values()];
  }

  async #effectsOf(call: RecordedCall, route: Route): Promise<readonly JobEffect[]> {
    if (call.kind !== 'remote') return [{ ...call, path: storedPath(`${this.recorder.journal.basePath}${call.path}`) }];
    const { key } = effectOf(call);
    if (call.result || !key) return (call.result as Pick<Result, 'effects'>)?.effects ?? [this.#standIn(call)];
    return (await route.finalEffects(key)) ?? [this.#standIn(call)];
  }

  /** For a job whose recording is gone: an effect that no call on the worker can claim. */
  #standIn({ path, hash, n, request }: RecordedCall): JobEffect {
    const where = storedPath(`${this.recorder.journal.basePath}${path}/${this.name}`);
    return { kind: 'tool', path: where, hash, n, request, effect: {}, result: { value: null } };
  }
}
