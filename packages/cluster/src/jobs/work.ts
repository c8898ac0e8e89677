// One attempt at a job: it runs the member in the caller's scope, from where the attempts before it stopped.

import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import type { Redis } from 'ioredis';
import type {
  BudgetAlert,
  EffectAnswer,
  InnerEvent,
  Mail,
  RecordedCall,
  RecordingStore,
} from '../../../sdk/src/internal.js';
import {
  AbortError,
  ApprovalRequiredError,
  ATTR,
  bounded,
  currentScope,
  decode,
  EMPTY_SCOPE,
  EXCLUSIVE,
  effectLog,
  encode,
  ensureRecorder,
  hasCause,
  hasEnded,
  journalOf,
  loadPlayer,
  newJournal,
  newRun,
  newStep,
  notify,
  observe,
  reportFault,
  type Scope,
  type SpanSpec,
  said,
  step,
  stepEnded,
  stepStarted,
  TimeoutError,
  throwIfAborted,
  toJson,
  underConfiguredLimits,
  unlessHalted,
  watch,
} from '../../../sdk/src/internal.js';
import type { Attempt, Board, Standing } from './board.js';
import { holdCarried } from './carry-budgets.js';
import { checkLinks, restoreScope, restoreTrace } from './carry-scope.js';
import { effectsIn } from './effects.js';
import { carryError, RemoteError } from './errors.js';
import { type Call, type News, type Note, parseCall, type Result, VERSION } from './format.js';
import { Outbox } from './mail.js';
import { checkJson, tooLarge, withoutKeys } from './payload.js';
import { carryDeeds, learnDeeds } from './rounds.js';
import { messagingSpan } from './spans.js';
import { sayingsIn } from './wording.js';

export interface Workplace {
  readonly client: Redis;
  readonly board: Board;
  readonly maxStalls: number;
  readonly onAlert: (alert: BudgetAlert) => unknown;
}

export interface Assignment extends Attempt {
  readonly name: string;
  readonly handle: (input: unknown, mail?: Mail) => unknown;
  /** How often a worker has gone silent with this job. */
  readonly stalls: number;
  readonly queuedMs: number;
}

/** `leaving`: this worker shuts down, and another is to go on. */
export type Ending = Standing | 'leaving';

/** The call in a line of a recording, if it is an effect or an approval. Most lines need not be parsed to tell. */
function effectIn(line: string): RecordedCall | undefined {
  const call: RecordedCall | undefined = /"effect"|"approval"/.test(line) ? JSON.parse(line).call : undefined;
  return call?.effect || call?.kind === 'approval' ? call : undefined;
}

export class Work {
  readonly #controller = new AbortController();
  readonly #id: string;
  #standing: Ending = 'ours';
  #scope = EMPTY_SCOPE;
  #outbox: Outbox | undefined;
  /** Pairs of id and JSON that Redis does not have yet, and how many charges have become notes. */
  readonly #notes: string[] = [];
  #charges = 0;
  #noted = 0;
  /** The job's recording, with what this attempt has added, and whether it may hold an effect. */
  #lines: string[] = [];
  #hasEffects = false;

  constructor(
    private readonly place: Workplace,
    readonly job: Assignment,
  ) {
    this.#id = `${job.job}:${job.number}`;
  }

  /** Stops the member, unless the job is still this attempt's to do. */
  learn(standing: Ending): void {
    if (standing === 'ours') return;
    if (this.#holdsJob) this.#standing = standing;
    this.#controller.abort();
  }

  /** Asks Redis whether the job is still wanted, and for the replies that it waits for. */
  async check(): Promise<void> {
    const letters = this.#outbox?.unanswered ?? [];
    const [standing, ...replies] = await this.place.board.check(this.job, letters);
    this.learn(standing);
    for (const [index, reply] of replies.entries()) {
      if (reply) this.#outbox?.receive(letters[index] as number, JSON.parse(reply));
    }
  }

  async run(): Promise<Ending> {
    if (!this.#holdsJob) return this.#standing;
    const { standing, call, lines } = await this.place.board.begin(this.job);
    this.learn(standing);
    if (!this.#holdsJob) return this.#standing;
    this.#lines = lines;
    this.#hasEffects = lines.length > 0;
    const result = await this.#resultOf(call);
    // A member that is told to stop may give anything. Only for a caller that has cancelled does that stand.
    await this.#write('', this.#holdsJob ? withoutKeys(JSON.stringify(result), this.#scope) : '');
    return this.#standing;
  }

  get #holdsJob(): boolean {
    return this.#standing === 'ours' || this.#standing === 'cancelled';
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
    const { run, step: books, retry, inputs } = this.#scope;
    await run?.closing;
    const facts = { degraded: run?.degraded, toolCalls: books?.toolCalls, hadSideEffect: retry?.hadSideEffect };
    const done = call && !call.detached && this.#done(call);
    return { version: VERSION, ...ending, ...facts, ...done, sentTo: inputs.map(({ sentTo }) => sentTo) };
  }

  #done({ deeds = [] }: Call): Pick<Result, 'effects' | 'deeds'> {
    try {
      const effects = this.#hasEffects ? effectsIn(this.#lines) : [];
      return { effects, deeds: carryDeeds(effectLog(this.#scope).slice(deeds.length)) };
    } catch {
      // The recording cannot be read, which the job has failed with. Its effects are unknown.
      return {};
    }
  }

  #scopeOf(call: Call): Scope {
    const run = newRun(undefined, call.runId, call.streaming ? (event) => this.#relay(event) : undefined);
    const store: RecordingStore & { [EXCLUSIVE]: true } = {
      [EXCLUSIVE]: true,
      read: async () => [...this.#lines],
      append: (_runId, line) => this.#append(withoutKeys(line, this.#scope)),
      delete: async () => {},
    };
    run.traceId = call.parent.traceId;
    run.journal = newJournal(call.workId, store);
    const budgets = holdCarried(call.scope.budgets, this.place.client, (budgetId, alert) =>
      call.detached ? notify(this.place.onAlert, alert, 'onAlert') : this.#tell({ alert: { budgetId, alert } }),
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
      signal: this.#controller.signal,
    };
  }

  async #process(call: Call): Promise<Pick<Result, 'output' | 'sayings'>> {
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
        if (!call.detached) stepStarted(span, { input: call.input });
        this.#checkDue();
        checkLinks(call.scope, name);
        for (const saying of call.sayings ?? []) said(saying);
        learnDeeds(scope, call.deeds);
        const value = await this.#asRun(call, async () => {
          if (this.#lines.length > 0 || call.earlier) await this.#resume(call);
          return unlessHalted(journal, () => this.#handle(call));
        });
        const what = `The output of "${name}"`;
        checkJson(value, what, call.maxBytes);
        if (Buffer.byteLength(JSON.stringify(value) ?? '') > call.maxBytes) throw tooLarge(what, call.maxBytes);
        sayings = sayingsIn(value);
        return value;
      }),
    );
    return { output, sayings };
  }

  async #resume({ earlier, effects: encoded }: Call): Promise<void> {
    const { run, final, path } = this.#scope;
    const journal = journalOf(this.#scope);
    if (final && this.#lines.length > 0) run?.emit?.({ type: 'reset', final: true });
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
    this.#outbox = new Outbox((letter) => this.#tell({ letter }), currentScope().signal as AbortSignal, maxBytes);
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
    const stoppable = (): Promise<unknown> => bounded({ signal: this.#controller.signal }, name, body);
    if (!call.detached) return underConfiguredLimits(`The job of "${name}"`, stoppable);
    const { run } = this.#scope;
    const scope = { ...currentScope(), run: undefined };
    const attributes = { [ATTR.topology]: 'run' };
    return step({ kind: 'workflow', name, attributes, input: call.input, scope, run }, stoppable);
  }

  #note(note: Note): string {
    const id = `${this.#id}:${this.#noted++}`;
    this.#notes.push(id, withoutKeys(JSON.stringify(note), this.#scope));
    return id;
  }

  /** Stores a note that the caller must hear of at once. */
  #tell(note: Note): void {
    if (note.letter && !this.#holdsJob) return;
    this.#publish({ ...note, id: this.#note(note) });
    this.#write('').catch((error) => reportFault(error, 'worker'));
  }

  /** An effect waits for this, so a worker that has lost its job, unawares, finds out before it acts. */
  async #append(line: string): Promise<void> {
    const call = effectIn(line);
    this.#hasEffects ||= call !== undefined;
    if (!call || hasEnded(call)) {
      this.#lines.push(line);
      return this.#write(line);
    }
    const standing = await this.place.board.startEffect(this.job, line);
    this.learn(standing);
    if (standing !== 'ours') throw ensureRecorder(journalOf(this.#scope)).halt(new AbortError());
    this.#lines.push(line);
  }

  /** A charge is stored with the line of its call, so a call that is not made again is still in the caller's books. */
  async #write(line: string, result = ''): Promise<void> {
    for (const charge of this.#scope.run?.charges.slice(this.#charges) ?? []) {
      this.#note({ charge });
      this.#charges += 1;
    }
    const standing = await this.place.board.write(this.job, this.#notes.splice(0), line, result);
    // A command that is sent twice finds its own result.
    if (result === '' || standing !== 'over') this.learn(standing);
  }

  #relay(event: InnerEvent): void {
    // The caller tells of a request itself, as it asks for the answer.
    if (event.type === 'approval' && event.status === 'requested') return;
    if (this.#holdsJob) this.#publish({ id: this.#id, event });
  }

  #publish(news: News): void {
    const { client, board } = this.place;
    if (client.status !== 'ready') return;
    client.publish(board.channelOf(this.job.key), withoutKeys(toJson(news), this.#scope)).catch(() => {});
  }
}
