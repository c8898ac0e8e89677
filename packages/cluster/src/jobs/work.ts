// One attempt at a job: it runs the member in the caller's scope, from where the attempts before it stopped.

import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import type { EffectAnswer } from '../../../sdk/src/internal.js';
import {
  ApprovalRequiredError,
  ATTR,
  agentOf,
  bounded,
  currentScope,
  decode,
  EMPTY_SCOPE,
  effectLog,
  encode,
  ensureRecorder,
  hasCause,
  journalOf,
  loadPlayer,
  messagesOf,
  newJournal,
  newRun,
  newStep,
  observe,
  type Scope,
  type SpanSpec,
  said,
  step,
  stepEnded,
  stepStarted,
  TimeoutError,
  throwIfAborted,
  underConfiguredLimits,
  unlessHalted,
  watch,
} from '../../../sdk/src/internal.js';
import { sendAlert } from './alerts.js';
import { holdCarried } from './carry-budgets.js';
import { checkLinks, restoreScope, restoreTrace } from './carry-scope.js';
import { carryError, RemoteError } from './errors.js';
import { type Call, OUTAGE_MS, parseCall, type Result, VERSION } from './format.js';
import { Outbox } from './mail.js';
import { checkJson, tooLarge } from './payload.js';
import { carryDeeds, learnDeeds } from './rounds.js';
import { messagingSpan } from './spans.js';
import { type Assignment, type Ending, Tenure, type Workplace } from './tenure.js';
import { sayingsIn } from './wording.js';

export class Work {
  readonly #tenure: Tenure;
  #scope = EMPTY_SCOPE;
  #outbox: Outbox | undefined;

  constructor(
    private readonly place: Workplace,
    readonly job: Assignment,
  ) {
    this.#tenure = new Tenure(place, job, () => this.#scope);
  }

  /** Stops the member, so that another worker can go on. */
  leave(): void {
    this.#tenure.learn('leaving');
  }

  /** Asks Redis whether the job is still wanted, and for the replies that it waits for. */
  async check(): Promise<void> {
    const letters = this.#outbox?.unanswered ?? [];
    const [standing, ...replies] = await this.place.board.check(this.job, letters);
    this.#tenure.learn(standing);
    for (const [index, reply] of replies.entries()) {
      if (reply) this.#outbox?.receive(letters[index] as number, JSON.parse(reply));
    }
  }

  async run(): Promise<Ending> {
    const tenure = this.#tenure;
    const call = await tenure.begin();
    if (call !== undefined) await tenure.end(await this.#resultOf(call));
    return tenure.standing;
  }

  async #resultOf(json: string): Promise<Result> {
    let call: Call | undefined;
    let ending: Partial<Result>;
    try {
      call = parseCall(json, `The call of "${this.job.name}"`);
      this.#scope = this.#scopeOf(call);
      ending = await this.#process(call);
    } catch (error) {
      const spent = hasCause(error, (cause) => this.#scope.retry?.spent?.has(cause) === true);
      const waits = error instanceof ApprovalRequiredError && error.pending.length > 0;
      ending = waits ? { pending: encode(error.pending).value } : { error: carryError(error), spent };
    }
    const { run, retry, inputs } = this.#scope;
    await run?.closing;
    const facts = { degraded: run?.degraded, hadSideEffect: retry?.hadSideEffect };
    const done = call && !call.detached && this.#done(call);
    return { version: VERSION, ...ending, ...facts, ...done, sentTo: inputs.map(({ sentTo }) => sentTo) };
  }

  #done({ deeds = [] }: Call): Pick<Result, 'effects' | 'deeds'> {
    try {
      const effects = this.#tenure.effects();
      return { effects, deeds: carryDeeds(effectLog(this.#scope).slice(deeds.length)) };
    } catch {
      // The recording cannot be read, which the job has failed with. Its effects are unknown.
      return {};
    }
  }

  #scopeOf(call: Call): Scope {
    const run = newRun(undefined, call.runId, call.streaming ? (event) => this.#tenure.relay(event) : undefined);
    run.traceId = call.parent.traceId;
    run.journal = newJournal(call.workId, this.#tenure.store);
    const budgets = holdCarried(call.scope.budgets, this.place.client, (from, alert) =>
      call.detached
        ? sendAlert(this.place, from, alert)
        : this.#tenure.tell({ alert: { budgetId: from.budget.id, alert } }),
    );
    const scope = restoreScope(call.scope);
    // An outer topology's input does not cross beside the call's own, so the caller is told where that one went.
    const inputs = scope.inputs.length > 0 ? [...scope.inputs, watch(call.input, false)] : [];
    return {
      ...scope,
      approvals: call.approvals ?? {},
      inputs,
      run,
      step: newStep(undefined),
      budgets,
      outageMs: call.outageMs ?? OUTAGE_MS,
      onReserved: (reserved) => this.#tenure.flights.takeOff(reserved),
      signal: this.#tenure.signal,
    };
  }

  async #process(call: Call): Promise<Pick<Result, 'output' | 'sayings' | 'turn'>> {
    const { name, job, number, queuedMs } = this.job;
    const scope = this.#scope;
    const journal = journalOf(scope);
    const producer = restoreTrace(call.parent);
    const attributes = { [ATTR.messagingId]: job, [ATTR.attempt]: number, [ATTR.queuedMs]: queuedMs };
    const spec: SpanSpec = {
      ...messagingSpan('process', name, scope, attributes),
      links: [{ context: producer }],
      onEnd: stepEnded,
    };
    let sayings: Result['sayings'];
    const output = await context.with(trace.setSpanContext(ROOT_CONTEXT, producer), () =>
      observe(spec, async (span) => {
        // A started run has a workflow span of its own, and that is the root of its recording.
        if (!call.detached) stepStarted(span, { input: call.input, scope: span.spec.scope });
        this.#checkDue();
        checkLinks(call.scope, name);
        for (const saying of call.sayings ?? []) said(saying);
        learnDeeds(scope, call.deeds);
        const value = await this.#asRun(call, async () => {
          if (this.#tenure.hasLines || call.earlier) await this.#resume(call);
          return unlessHalted(journal, () => this.#handle(call));
        });
        const what = `The output of "${name}"`;
        checkJson(value, what, call.maxBytes);
        if (Buffer.byteLength(JSON.stringify(value) ?? '') > call.maxBytes) throw tooLarge(what, call.maxBytes);
        sayings = sayingsIn(value);
        return value;
      }),
    );
    const run = call.detached && scope.run;
    return { output, sayings, ...(run && { turn: { agent: agentOf(run), messages: messagesOf(run, scope, output) } }) };
  }

  async #resume({ earlier, effects: encoded }: Call): Promise<void> {
    const { run, final, path } = this.#scope;
    const journal = journalOf(this.#scope);
    if (final && this.#tenure.hasLines) run?.emit?.({ type: 'reset', final: true });
    // An attempt before this one may have acted on a 'run', and died in that very effect again.
    const answers = Object.entries((decode(encoded) ?? {}) as Record<string, EffectAnswer>);
    const effects = Object.fromEntries(answers.filter(([, answer]) => answer !== 'run' || this.job.number === 1));
    await loadPlayer(journal, { resume: earlier ?? true, recordings: journal.store, effects });
    if (!earlier) return;
    // The caller has left its recording, so those effects may not be asked for again, or not as they were.
    const { player, guard } = ensureRecorder(journal);
    player?.turns.giveUp();
    guard?.missed({ kind: 'remote', path, hash: '', n: 0, request: undefined }, true);
  }

  #handle({ input, mail, maxBytes }: Call): unknown {
    if (!mail) return this.job.handle(input);
    this.#outbox = new Outbox(
      (letter) => this.#tenure.tell({ letter }),
      currentScope().signal as AbortSignal,
      maxBytes,
    );
    return this.job.handle(input, this.#outbox.mail);
  }

  #checkDue(): void {
    const { signal, deadline } = this.#scope;
    const { name, stalls } = this.job;
    throwIfAborted(signal);
    if (deadline && Date.now() >= deadline.at) throw new TimeoutError(deadline.owner, deadline.timeoutMs);
    if (stalls <= this.place.maxStalls) return;
    throw new RemoteError(
      'JOB_STALLED',
      `${stalls} workers have died or gone silent in this job of "${name}", so it is not tried again. Look for a crash, ` +
        'or for work that blocks the event loop for longer than failoverMs.',
    );
  }

  /** The worker's configured budget and timeout apply to each job, as they do to each run. */
  #asRun(call: Call, body: () => Promise<unknown>): Promise<unknown> {
    const { name } = this.job;
    const stoppable = (): Promise<unknown> => bounded({ signal: this.#tenure.signal }, name, body);
    if (!call.detached) return underConfiguredLimits(`The job of "${name}"`, stoppable);
    const { run } = this.#scope;
    const scope = { ...currentScope(), run: undefined };
    const attributes = { [ATTR.topology]: 'run' };
    return step({ kind: 'workflow', name, attributes, input: call.input, scope, run }, stoppable);
  }
}
