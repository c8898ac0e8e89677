// One call of a remote member, which the caller waits for. To a recording it is one call, as a tool is.

import { randomUUID } from 'node:crypto';
import type {
  Approval,
  ApprovalRequest,
  InnerEvent,
  Mail,
  OpenSpan,
  RunState,
  Scope,
} from '../../../sdk/src/internal.js';
import {
  ATTR,
  abortError,
  addServers,
  admitApart,
  askFor,
  book,
  canonical,
  claimEffect,
  decode,
  deliverAlert,
  digest,
  earlierRounds,
  encode,
  ensureRecorder,
  idempotencyKey,
  journalOf,
  markDegraded,
  markSideEffect,
  markSpent,
  nextReplyId,
  noteSpending,
  Place,
  pathIn,
  recorderOf,
  said,
  throwIfAborted,
  toText,
  UnsettledEffectError,
  unlessAborted,
  withoutCredentials,
} from '../../../sdk/src/internal.js';
import type { CallState } from './board.js';
import { carryBriefing, carryScope, carryTrace } from './carry-scope.js';
import { Effects, type Ids } from './effects.js';
import { rebuildError } from './errors.js';
import { CALL_VERSION, type Call, type Letter, type News, type Result } from './format.js';
import { Courier, repost } from './mail.js';
import { withoutKeys } from './payload.js';
import { carryDeeds, learnDeeds } from './rounds.js';
import { type Route, type RouteSettings, STOP_MS, type Watch } from './route.js';
import { sayingsIn, withoutWording } from './wording.js';

/** What a recording keeps of a call that succeeded. */
interface Saved extends Pick<Result, 'degraded' | 'hadSideEffect' | 'sentTo' | 'effects' | 'deeds' | 'sayings'> {
  readonly value: { readonly output?: unknown };
  readonly letters?: readonly Letter[];
}

/** The jobs of one call: more than one if it stops for approvals that the caller can give. */
class Jobs {
  readonly #run: RunState;
  readonly #heard = new Set<string>();
  readonly #replyIds = new Map<string, number>();
  /** The job whose result came last. */
  #latest: string | undefined;

  constructor(
    private readonly route: Route,
    private readonly span: OpenSpan,
    private readonly input: unknown,
    private readonly ids: Ids,
    private readonly courier: Courier | undefined,
    private readonly effects: Effects | undefined,
  ) {
    this.#run = span.spec.scope.run as RunState;
  }

  get #scope(): Scope {
    return this.span.spec.scope;
  }

  async perform(resuming: boolean): Promise<Saved> {
    const approvals = { ...this.#scope.approvals };
    const unanswered = new Map<string, unknown>();
    for (let again = resuming; ; again = true) {
      const result = await this.#inTurn(() => this.#send(again, approvals));
      const { output, error, pending, degraded, hadSideEffect, sentTo, deeds, sayings } = result;
      if (this.courier?.refusal) throw this.courier.refusal.error;
      if (error) {
        const thrown = rebuildError(error, this.route.settings.classes, this.#run.traceId);
        if (result.spent) markSpent(this.#scope, thrown);
        // It stops this run as it has stopped the worker's, even if the program catches it.
        throw thrown instanceof UnsettledEffectError ? ensureRecorder(journalOf(this.#scope)).halt(thrown) : thrown;
      }
      if (!pending) {
        const [effects, letters] = [this.effects?.claim(result), this.courier?.letters];
        return { value: { output }, degraded, hadSideEffect, sentTo, letters, effects, deeds, sayings };
      }
      const asked = (decode(pending) as ApprovalRequest[]).filter(({ id }) => !unanswered.has(id));
      await Promise.all(asked.map((request) => this.#ask(request, approvals, unanswered)));
      // An answer goes to the worker even if others are missing, so that nobody is asked twice.
      if (asked.every(({ id }) => unanswered.has(id))) throw unanswered.values().next().value;
    }
  }

  /** Frees Redis of a call whose end the caller has recorded. One that failed keeps its recording, for a resume. */
  release(succeeded: boolean): void {
    const job = this.#latest;
    if (job) void this.route.tidy(this.route.board.remove(this.ids.key, job, succeeded));
  }

  async #ask(request: ApprovalRequest, answers: Record<string, Approval>, errors: Map<string, unknown>): Promise<void> {
    const journal = journalOf(this.#scope);
    try {
      answers[request.id] = await askFor({ ...request, runId: journal.runId }, ensureRecorder(journal), this.#scope);
    } catch (error) {
      errors.set(request.id, error);
    }
  }

  /** Under a run's `concurrency`, a job counts as one model request. */
  async #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const { signal, tenant } = this.#scope;
    // A network's agent may wait for another, which would wait for its slot.
    const slots = this.courier ? [] : this.#scope.slots;
    let held = 0;
    try {
      for (; held < slots.length; held++) await slots[held]?.take(signal, { tenant, cost: 1 });
      return await work();
    } finally {
      for (const limit of slots.slice(0, held)) limit.give();
    }
  }

  async #send(resume: boolean, approvals: Call['approvals']): Promise<Result> {
    const { route, input } = this;
    const { key, workId } = this.ids;
    const scope = this.#scope;
    const carried = carryScope(scope, await route.prepare(scope));
    const answers = recorderOf(scope)?.guard?.answers;
    const call: Call = {
      version: CALL_VERSION,
      input,
      runId: this.#run.runId,
      workId,
      parent: carryTrace(this.#run.traceId),
      scope: carried,
      approvals,
      effects: answers && encode(answers).value,
      deeds: carryDeeds(earlierRounds(scope)),
      sayings: sayingsIn([input, carried.brief]),
      maxBytes: route.settings.maxBytes,
      streaming: this.#run.emit !== undefined,
      mail: this.courier !== undefined,
    };
    route.checkSize(call);
    const job = randomUUID();
    this.span.set({ [ATTR.messagingId]: job });
    const watch = route.watch(key, (news) => {
      // A channel is shared with a job that this one took over, and with the server's other databases.
      if (news.id.startsWith(job)) this.span.enter(() => this.#hear(news, job));
    });
    const onNotes = this.courier && ((notes: readonly News[]): void => this.#hearAll(notes, job));
    try {
      await unlessAborted(watch.ready, scope.signal);
      await this.effects?.start(route);
      await route.send({ ...call, earlier: this.effects?.earlier }, scope, {
        key,
        job,
        how: resume ? 'resume' : 'afresh',
      });
      const state = await watch.ended({ key, job, signal: scope.signal, onNotes }).catch(async (error) => {
        await this.#stop(job, watch);
        throw scope.signal?.aborted ? abortError(scope.signal) : error;
      });
      this.#settle(state);
      throwIfAborted(scope.signal);
      return state.result as Result;
    } finally {
      watch.stop();
      if (recorderOf(scope)) await route.tidy(noteSpending(scope.budgets));
    }
  }

  /** Cancels a job that is no longer waited for, and books what it has spent. */
  async #stop(job: string, watch: Watch): Promise<void> {
    const { key } = this.ids;
    const signal = AbortSignal.timeout(STOP_MS);
    let state: CallState | undefined;
    if (await this.route.tidy(this.route.cancel(key, job))) {
      if (this.#scope.signal?.aborted) await watch.ended({ key, job, signal }).catch(() => {});
      state = await this.route.look(key, true, STOP_MS).catch(() => undefined);
    }
    if (state?.job === job) this.#settle(state);
    // Nobody knows what its tools have done.
    if (state?.job !== job || !state.result) markSideEffect(this.#scope);
  }

  #settle(state: CallState): void {
    const { job, notes, result } = state;
    this.#hearAll(notes, job as string);
    this.effects?.learn(state, this.#latest === undefined);
    this.#latest = result && job;
    if (result?.error) learnDeeds(this.#scope, result.deeds);
    if (result?.hadSideEffect) markSideEffect(this.#scope);
    for (let step = this.#scope.step; step; step = step.parent) step.toolCalls += result?.toolCalls ?? 0;
  }

  #hearAll(notes: readonly News[], job: string): void {
    for (const note of notes) this.#hear(note, job);
  }

  #hear({ id, charge, alert, letter, event }: News, job: string): void {
    if (event) this.#run.emit?.(this.#withOwnReplyId(event, id));
    if (event || this.#heard.has(id)) return;
    this.#heard.add(id);
    // The worker has told `onUsage` and the spans, so this only enters the books.
    if (charge) book(this.#scope, charge);
    if (alert) deliverAlert(this.#scope.budgets, alert.budgetId, alert.alert);
    // A job that this one took over wrote its letters for another run of the network.
    if (letter && id.startsWith(job)) this.#post(letter, job);
  }

  #post(letter: Letter, job: string): void {
    for (const [number, reply] of this.courier?.take(letter) ?? []) {
      const json = reply.then((value) => withoutKeys(JSON.stringify(value), this.#scope));
      // It waits through an outage. If that lasts, the wait for the job's end fails the call.
      json.then((text) => this.route.board.reply(this.ids.key, job, number, text)).catch(() => {});
    }
  }

  // Each process counts its replies from one.
  #withOwnReplyId(event: InnerEvent, attempt: string): InnerEvent {
    if (!('replyId' in event) || event.replyId === undefined) return event;
    const theirs = `${attempt} ${event.replyId}`;
    const replyId = this.#replyIds.get(theirs) ?? nextReplyId();
    this.#replyIds.set(theirs, replyId);
    return { ...event, replyId };
  }
}

function learnSent({ inputs }: Scope, given: unknown, sentTo: NonNullable<Result['sentTo']>): void {
  for (const [index, input] of inputs.entries()) {
    addServers(input, sentTo[index] ?? []);
    if (input.text() === toText(given)) addServers(input, sentTo[inputs.length] ?? []);
  }
}

/**
 * Version 1 left no trace of an unfinished call in the caller's recording, and keyed its job on the briefing as it was
 * worded, in which a document was a goal too.
 */
async function firstVersionKey(
  route: Route,
  scope: Scope,
  request: object,
  keyFor: (request: unknown) => string,
): Promise<string | undefined> {
  for (const form of [request, { ...request, goal: scope.goal ?? scope.inputs[0]?.text() }]) {
    if ((await route.lines(keyFor(form))).length > 0) return keyFor(form);
  }
  return undefined;
}

/** `open` is not called in a replay, which so needs no Redis. */
export async function callRemote(
  { name, classes, maxBytes }: RouteSettings,
  open: () => Promise<Route>,
  input: unknown,
  mail: Mail | undefined,
  span: OpenSpan,
): Promise<unknown> {
  const { scope } = span.spec;
  const journal = journalOf(scope);
  const recorder = recorderOf(scope);
  const player = recorder?.player;
  const asWorded = { name, input, ...carryBriefing(scope) };
  const request = withoutCredentials(withoutWording(asWorded));
  const hash = digest(canonical(request));
  const claim = claimEffect(journal, scope.path, digest(canonical({ name, input: withoutWording(input) })));
  const path = pathIn(journal, claim.path);
  // Neither id is random, so that a caller that is resumed finds the job's recording and its tools keep their keys.
  const keyFor = (form: unknown): string =>
    digest(JSON.stringify([journal.runId, scope.tenant, path, digest(canonical(form))]));
  const ids = { key: keyFor(request), workId: idempotencyKey(scope, claim) };
  const place = recorder && new Place(recorder, { kind: 'remote', scope, hash, request, names: [name] });
  const effects = place && new Effects(recorder, place.asked, scope, name, ids);
  const resuming = player?.mode === 'resume';
  let jobs: Jobs | undefined;
  const perform = async (): Promise<Saved> => {
    const given = await admitApart({ scope, name, args: input });
    if (given) return { value: { output: given.result } };
    await effects?.find();
    const route = await open();
    const oldKey = resuming && player.recording.origin === 1 && (await firstVersionKey(route, scope, asWorded, keyFor));
    if (effects && oldKey) effects.ids = { ...effects.ids, key: oldKey };
    jobs = new Jobs(route, span, input, effects?.ids ?? ids, mail && new Courier(mail, maxBytes), effects);
    return jobs.perform(resuming);
  };
  try {
    const restore = (result: unknown): Saved => structuredClone(result as Saved);
    const effect = (): Effects['effect'] => effects?.effect;
    const performer = { span, perform, effect, save: restore, restore, errorClasses: classes };
    const saved = await (place?.fill<Saved>(performer) ?? perform());
    effects?.settle();
    jobs?.release(true);
    if (mail && !jobs) await repost(saved.letters ?? [], mail);
    learnSent(scope, input, saved.sentTo ?? []);
    learnDeeds(scope, saved.deeds);
    for (const saying of saved.sayings ?? []) said(saying);
    if (saved.degraded) markDegraded(scope);
    if (saved.hadSideEffect) markSideEffect(scope);
    return saved.value.output;
  } catch (error) {
    claim.release();
    jobs?.release(false);
    if (!jobs) learnDeeds(scope, effects?.recordedDeeds);
    throw error;
  }
}
