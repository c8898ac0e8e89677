// The caller's side of a call that is live: it sends its jobs, hears their news, and books what they did.

import { randomUUID } from 'node:crypto';
import type { Approval, ApprovalRequest, InnerEvent, OpenSpan, RunState, Scope } from '../../../sdk/src/internal.js';
import {
  ATTR,
  abortError,
  addressOfRun,
  answersIn,
  askFor,
  book,
  decode,
  deliverAlert,
  earlierRounds,
  encode,
  ensureRecorder,
  journalOf,
  keepAnswers,
  markSideEffect,
  markSpent,
  nextReplyId,
  noteSpending,
  recorderOf,
  throwIfAborted,
  UnsettledEffectError,
  unlessAborted,
  withSlots,
} from '../../../sdk/src/internal.js';
import type { CallState } from './board.js';
import { carryScope, carryTrace } from './carry-scope.js';
import type { Effects, Ids } from './effects.js';
import { rebuildError } from './errors.js';
import { CALL_VERSION, type Call, effectsIn, type Letter, type News, type Result } from './format.js';
import type { Courier } from './mail.js';
import { withoutKeys } from './payload.js';
import { carryDeeds, deedsIn, learnDeeds } from './rounds.js';
import { type Route, STOP_MS, type Watch } from './route.js';
import { leaveUnread, readRounds } from './unread.js';
import { sayingsIn } from './wording.js';

/** What a recording keeps of a call that succeeded. */
export interface Saved extends Pick<Result, 'degraded' | 'hadSideEffect' | 'sentTo' | 'effects' | 'deeds' | 'sayings'> {
  readonly value: { readonly output?: unknown };
  readonly letters?: readonly Letter[];
}

/** The jobs of one call: more than one if it stops for approvals that the caller can give. */
export class Jobs {
  readonly #run: RunState;
  readonly #heard = new Set<string>();
  readonly #replyIds = new Map<string, number>();
  /** The job whose result came last. */
  #latest: string | undefined;
  /** What the last job has told of its effects or, if it ended untold, what its recording has. */
  #report: Pick<Result, 'effects' | 'deeds'> | undefined;
  /** Whether Redis has taken a job that has given no result. */
  #isPosted = false;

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
    await unlessAborted(readRounds(this.#scope, this.route), this.#scope.signal);
    try {
      return await this.#untilAnswered(resuming);
    } catch (error) {
      const { effects, deeds: told } = this.#report ?? {};
      const deeds = effects && deedsIn(this.#scope.path, effects, told);
      if (deeds) learnDeeds(this.#scope, deeds);
      else leaveUnread(this.#scope, this.route.settings.name, { key: this.ids.key, isPosted: this.#isPosted });
      this.effects?.failedAfter(deeds);
      throw error;
    }
  }

  async #untilAnswered(resuming: boolean): Promise<Saved> {
    const approvals = answersIn(this.#scope);
    const unanswered = new Map<string, unknown>();
    // Under a run's `concurrency`, a job counts as one model request. Not a network's agent, which may wait for another.
    const slots = this.courier ? [] : this.#scope.slots;
    for (let again = resuming; ; again = true) {
      const result = await withSlots(slots, this.#scope, () => this.#send(again, approvals));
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

  #asOwn({ tenant: _tenant, conversationId: _id, ...request }: ApprovalRequest): ApprovalRequest {
    return { ...request, ...addressOfRun(journalOf(this.#scope)) };
  }

  async #ask(request: ApprovalRequest, answers: Record<string, Approval>, errors: Map<string, unknown>): Promise<void> {
    const recorder = ensureRecorder(journalOf(this.#scope));
    try {
      const answer = await askFor(this.#asOwn(request), recorder, this.#scope);
      // No worker may be there to record it.
      await keepAnswers(recorder, { [request.id]: answer });
      answers[request.id] = answer;
    } catch (error) {
      errors.set(request.id, error);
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
      outageMs: route.settings.outageMs,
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
      this.#report = undefined;
      await route.send({ ...call, earlier: this.effects?.earlier }, scope, {
        key,
        job,
        how: resume ? 'resume' : 'afresh',
      });
      this.#isPosted = true;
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
    if (state?.job === job && state.result) return;
    markSideEffect(this.#scope);
    // Redis does not answer, and the caller has waited for it once already.
    if (!state) return;
    // Once cancelled, it starts no effect that its recording does not have by now.
    const reading = this.route.board.lines(key).then((lines) => {
      if (state.job || lines.length > 0) this.#report = { effects: effectsIn(lines) };
    });
    await this.route.tidy(reading);
  }

  #settle(state: CallState): void {
    const { job, notes, result } = state;
    this.#hearAll(notes, job as string);
    this.effects?.learn(state, this.#latest === undefined);
    this.#latest = result && job;
    this.#report = result;
    if (result) this.#isPosted = false;
    if (result?.hadSideEffect) markSideEffect(this.#scope);
  }

  #hearAll(notes: readonly News[], job: string): void {
    for (const note of notes) this.#hear(note, job);
  }

  #hear({ id, charge, alert, letter, event }: News, job: string): void {
    if (event) this.#run.emit?.(this.#withOwnIds(event, id));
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

  // A job's recording has an id of its own, and each process counts its replies from one.
  #withOwnIds(event: InnerEvent, attempt: string): InnerEvent {
    if (event.type === 'approval') return { ...event, request: this.#asOwn(event.request) };
    if (!('replyId' in event) || event.replyId === undefined) return event;
    const theirs = `${attempt} ${event.replyId}`;
    const replyId = this.#replyIds.get(theirs) ?? nextReplyId();
    this.#replyIds.set(theirs, replyId);
    return { ...event, replyId };
  }
}
