// One run's recording while the run goes on: where its calls are written, and what answers them.

import { setTimeout } from 'node:timers/promises';
import { ConfigError } from '../errors/errors.js';
import { hasCause } from '../errors/message.js';
import type { Spending } from '../model/feature.js';
import type { ApprovalRequest, Outcome } from '../scope/events.js';
import { reportFault } from '../scope/faults.js';
import { keptGoal, masked, namedJson } from '../scope/masks.js';
import type { RunState, Scope } from '../scope/scope.js';
import { ATTR } from '../telemetry/names.js';
import { scrub, withoutCredentials, withoutMet } from '../telemetry/secrets.js';
import type { OpenSpan } from '../telemetry/span.js';
import { countIn, entryOf } from '../values/collections.js';
import { parseJson } from '../values/json.js';
import type { EffectGuard } from './effect-guard.js';
import { ApprovalRequiredError } from './errors.js';
import { type CallKey, keyOf, type RecordedCall, type Recording, type RunEnd, type RunStart } from './format.js';
import type { Journal } from './journal.js';
import type { Mark } from './lines.js';
import { noteCall, noteRun, type OnSpan } from './on-spans.js';
import type { Player } from './player.js';
import { RunLog } from './run-log.js';
import { type Given, startOf } from './run-start.js';
import type { Approval } from './store.js';
import { recordingIn } from './stored.js';
import { plainCopy } from './values.js';
import { HeldVerdicts } from './verdicts.js';

const QUIET_MS = 20;

declare module './journal.js' {
  interface Journal {
    /** Only in a run that is recorded, replayed or resumed. */
    recorder?: Recorder;
  }
}

export class Recorder {
  readonly log: RunLog | undefined;
  player: Player | undefined;
  /** Only in a resume. */
  guard: EffectGuard | undefined;
  /** Resolves once `player` is set, if it is to be. */
  loading: Promise<Recording | undefined> | undefined;
  /** Once set, every further call throws it, and so does the run even if its code catches it. */
  halted: Error | undefined;
  /** The approvals that nobody has answered. */
  readonly pending: ApprovalRequest[] = [];
  /** On a resume: the answers that earlier attempts were given. */
  answers: Readonly<Record<string, Approval>> = {};
  /** How many calls are in flight, and how many of those are model or remote calls. */
  active = 0;
  asking = 0;
  /** How many calls have finished. */
  finished = 0;
  timedOut = false;
  /** On a resume: whether an attempt has died that may have gone on from the last recorded reply. */
  wasCutOff = false;
  first: Given | undefined;
  /** On a chat's resume: set while only the verdicts that the run began with can tell whether `first` is its input. */
  isInputInDoubt = false;
  /** On a resume: the recorded calls that the store lacks. */
  unstored: readonly RecordedCall[] = [];
  /** In a guard: takes its calls, since only its verdict says whether they may be kept. */
  held: RecordedCall[] | undefined;
  readonly verdicts = new HeldVerdicts();
  /** What the run's literal budgets have spent, in this attempt and those before it. */
  budgets: Record<string, Spending> | undefined;
  /** The effects that have begun and are yet to be recorded. */
  readonly #acting = new Set<Promise<unknown>>();
  readonly #paths = new Map<ApprovalRequest, string>();
  readonly #counts = new Map<string, number>();
  readonly #failures = new WeakMap<object, CallKey[]>();
  #start: RunStart | undefined;
  #opened: Promise<void> | undefined;
  #reading: Promise<Recording | undefined> | undefined;

  constructor(
    readonly journal: Journal,
    readonly root: OpenSpan,
  ) {
    const { store, runId } = journal;
    const { tenant, conversationId, run } = root.spec.scope;
    const clean = (text: string): string => scrub(text, run?.secrets);
    this.log =
      store &&
      new RunLog(store, { runId, party: { tenant, conversationId }, clean, halt: (error) => this.halt(error) });
  }

  masked<Json>(json: Json): Json {
    return withoutCredentials(json, this.root.spec.scope.run?.secrets);
  }

  /** Stops the run. Gives the error that it stops with, which is the first. */
  halt(error: Error): Error {
    this.halted ??= error;
    return this.halted;
  }

  /** How many things of this kind, path and hash have begun before. */
  count(kind: string, path: string, hash: string): number {
    return countIn(this.#counts, `${kind} ${hash} ${path}`);
  }

  #wasAsked({ kind, path, hash, n }: CallKey): boolean {
    return n < (this.#counts.get(`${kind} ${hash} ${path}`) ?? 0);
  }

  get start(): RunStart {
    this.#start ??= startOf(this.journal.runId, this.root, this.first, this.player);
    return this.#start;
  }

  /** Before the first call, so that a store that is down refuses the run before anything is paid for. */
  open(): Promise<void> | undefined {
    if (this.log) this.#opened ??= this.#begin(this.log);
    return this.#opened;
  }

  async #begin(log: RunLog): Promise<void> {
    if (this.journal.isNamed && !this.loading) {
      await log.acquire(this.root.spec.scope.signal, 'fresh').catch((error) => {
        throw this.halt(error);
      });
    }
    const first = { start: this.start, resumed: this.player?.mode === 'resume', budgets: this.budgets };
    await Promise.all([log.begin(first), ...this.unstored.map((call) => log.write({ call }))]);
  }

  /** Resolves once a later attempt would know that this effect has started, and no other attempt is at work. */
  async started(call: RecordedCall): Promise<void> {
    await this.log?.confirm();
    await this.noteStart(call);
    await this.log?.confirm();
  }

  noteStart(call: RecordedCall): Promise<unknown> {
    return this.#store({ ...call, request: this.masked(call.request) });
  }

  /** Keeps the lease for an effect until it is recorded, even if the run ends first. */
  acting<T>(effect: Promise<T>): Promise<T> {
    this.#acting.add(effect);
    return effect.finally(() => this.#acting.delete(effect));
  }

  /** Puts a finished call on its span and, unless it is `stored` already, in the store. */
  async keep(made: RecordedCall, to: { span: OpenSpan; onSpan?: () => OnSpan }, stored: boolean): Promise<void> {
    // A result stays as it is, since a resume goes on with it. A model's request was masked before it was hashed.
    const mask = made.kind === 'model' ? withoutMet : withoutCredentials;
    const call = { ...made, request: mask(made.request, this.root.spec.scope.run?.secrets) };
    this.held?.push(call);
    if (call.kind === 'guard' && !stored) {
      const order = this.finished++;
      return this.verdicts.add(call, (now) => noteCall(to.span, this.start, now, order));
    }
    try {
      if (this.log && !stored) await this.#store(call);
    } finally {
      noteCall(to.span, this.start, call, this.finished++, to.onSpan);
    }
  }

  #store(...calls: RecordedCall[]): Promise<unknown> {
    // A call that cannot wait may come while the lease is being taken.
    if (this.#opened && !this.log?.hasBegun) return this.#opened.then(() => this.#store(...calls));
    return Promise.all([...this.verdicts.take(), ...calls].map((call) => this.log?.write({ call })));
  }

  /** It is not waited for: a store that fails stops the run at its next call. */
  mark(as: Mark, calls: readonly CallKey[]): void {
    if (calls.length > 0 && this.#opened) this.log?.write({ mark: { as, keys: calls.map(keyOf) } }).catch(() => {});
  }

  failedWith(error: unknown, call: CallKey): void {
    if (this.log && error instanceof Object) entryOf(this.#failures, error, () => []).push(call);
  }

  /** Has a resume try again the calls behind `error`. */
  unhandled(error: unknown): void {
    hasCause(error, (cause) => {
      this.mark('unhandled', this.#failures.get(cause as object) ?? []);
      return false;
    });
  }

  async noteApart(id: string): Promise<void> {
    await this.open();
    await this.log?.write({ apart: id });
  }

  async spent(key: string, spending: Spending): Promise<void> {
    this.budgets ??= {};
    this.budgets[key] = spending;
    await this.open();
    await this.log?.write({ budgets: { [key]: spending } });
  }

  /** Resolves once the calls that the program has left running, as behind a `Promise.all`, are over. */
  async quiet(): Promise<void> {
    for (let seen = -1; this.active > 0 || seen !== this.finished; await setTimeout(QUIET_MS)) seen = this.finished;
  }

  /** Adds to the pending approvals, and gives the error that stops the run. */
  async stopFor(requests: readonly ApprovalRequest[], path = ''): Promise<Error> {
    const { log, pending, player } = this;
    if (!log && player?.mode !== 'replay') {
      const message =
        'The run cannot stop for an approval, since it has no store, and only a store can keep an answer from counting ' +
        'twice. Set one, as with configure({ recordings: folderRecordings() }), or answer in `approve`.';
      return this.halt(new ConfigError('NOT_RECORDED', message));
    }
    for (const request of requests) this.#paths.set(request, path);
    pending.push(...requests);
    const pathOf = (request: ApprovalRequest): string => this.#paths.get(request) ?? '';
    if (requests.length === 0) pending.sort((a, b) => pathOf(a).localeCompare(pathOf(b), 'en', { numeric: true }));
    // Approvals that are reached together share one reading.
    this.#reading ??= log
      ?.read()
      .then((run) => recordingIn(run, this.journal.runId))
      .finally(() => {
        this.#reading = undefined;
      });
    const recording = (await this.#reading) ?? (player?.recording as Recording);
    return new ApprovalRequiredError(pending, () => ({ ...recording, outcome: 'waiting' }));
  }

  end(status: Outcome, value: unknown): void {
    const succeeded = status === 'ok' || status === 'degraded';
    const end: RunEnd = {
      outcome: value instanceof ApprovalRequiredError ? 'waiting' : status,
      output: succeeded ? this.masked(plainCopy(value)) : undefined,
      timedOut: this.timedOut || undefined,
      ...(this.pending.length > 0 && {
        asked: [...new Set([...(this.start.asked ?? []), ...this.pending.map(({ id }) => id)])],
      }),
      ...this.#guarded(),
    };
    if (end.outcome === 'cancelled' && this.pending.length > 0) this.root.set({ [ATTR.decisionChoice]: 'withdrawn' });
    noteRun(this.root, this.start, { ...end, budgets: this.budgets }, this.finished);
    if (succeeded && this.guard)
      this.mark('stale', this.player?.recording.calls.filter((call) => !this.#wasAsked(call)) ?? []);
    // Every call is stored by now, so losing this line costs nothing but the outcome, and a wait for the lease.
    (this.root.spec.scope.run as RunState).closing = this.#close(end).catch((error) => {
      // The error that the run throws needs no warning besides.
      if (error !== value) reportFault(error, 'recordings store');
    });
  }

  /** The run's input as its guards have left it so far. */
  get guardedInput(): unknown {
    const masks = this.root.spec.scope.holder?.masks;
    // `first` has lost its credentials, so a guard's input is found in it only without them.
    const alike = masks?.map((mask) => ({
      ...mask,
      from: namedJson(withoutCredentials(parseJson(mask.from))),
      to: withoutCredentials(mask.to),
    }));
    return this.masked(masked(this.first?.input, alike));
  }

  #guarded(): Pick<RunEnd, 'input' | 'goal'> | undefined {
    const { scope } = this.root.spec;
    const masks = scope.holder?.masks;
    if (!masks) return undefined;
    // A refused input must not pass for the run's own when it is sent again.
    if (this.isInputInDoubt) return { input: this.player?.recording.input, goal: this.player?.recording.goal };
    const goal = this.start.goal ?? withoutCredentials(keptGoal(scope.goal, scope));
    return { input: this.start.input ?? this.guardedInput, goal };
  }

  async #close(end: RunEnd): Promise<void> {
    const { log } = this;
    // The lease lasts through what the run's result waits for already, such as `onMessages`.
    await Promise.allSettled([this.loading, this.#opened, this.root.spec.scope.run?.closing]);
    if (log?.hasBegun) await Promise.all([this.#store(), log.end({ end }, [...this.#acting])]);
    else if (log?.isHeld) await log.end({});
  }
}

export function ensureRecorder(journal: Journal): Recorder {
  journal.recorder ??= new Recorder(journal, journal.span as OpenSpan);
  return journal.recorder;
}

/** The recorder for a call that begins in `scope`. A run that needs none has none, and pays nothing. */
export const recorderOf = ({ run }: Scope): Recorder | undefined => run?.journal?.recorder;
