// One attempt at a job: it runs the member in the caller's scope, from where the attempts before it stopped.

import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import type { Redis } from 'ioredis';
import type { BudgetAlert, InnerEvent, Mail, RecordingStore } from '../../../sdk/src/internal.js';
import {
  ApprovalRequiredError,
  ATTR,
  bounded,
  currentScope,
  EMPTY_SCOPE,
  EXCLUSIVE,
  encode,
  hasCause,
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
import { restoreScope, restoreTrace } from './carry-scope.js';
import { carryError, RemoteError } from './errors.js';
import { type Call, type News, type Note, parse, type Result, VERSION } from './format.js';
import { Outbox } from './mail.js';
import { checkJson, tooLarge, withoutKeys } from './payload.js';
import { messagingSpan } from './spans.js';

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
    const result = await this.#resultOf(call, lines);
    // A member that is told to stop may give anything. Only for a caller that has cancelled does that stand.
    await this.#write('', this.#holdsJob ? withoutKeys(JSON.stringify(result), this.#scope) : '');
    return this.#standing;
  }

  get #holdsJob(): boolean {
    return this.#standing === 'ours' || this.#standing === 'cancelled';
  }

  async #resultOf(json: string, lines: readonly string[]): Promise<Result> {
    let ending: Partial<Result>;
    try {
      const call = parse<Call>(json, `The call of "${this.job.name}"`);
      this.#scope = this.#scopeOf(call, lines);
      ending = { output: await this.#process(call, lines.length > 0) };
    } catch (error) {
      const spent = hasCause(error, (cause) => this.#scope.retry?.spent?.has(cause) === true);
      const waits = error instanceof ApprovalRequiredError && error.pending.length > 0;
      ending = waits ? { pending: encode(error.pending).value } : { error: carryError(error), spent };
    }
    const { run, step: books, retry, inputs } = this.#scope;
    await run?.closing;
    const facts = { degraded: run?.degraded, toolCalls: books?.toolCalls, hadSideEffect: retry?.hadSideEffect };
    return { version: VERSION, ...ending, ...facts, sentTo: inputs.map(({ sentTo }) => sentTo) };
  }

  #scopeOf(call: Call, lines: readonly string[]): Scope {
    const run = newRun(undefined, call.runId, call.streaming ? (event) => this.#relay(event) : undefined);
    const store: RecordingStore & { [EXCLUSIVE]: true } = {
      [EXCLUSIVE]: true,
      read: async () => lines,
      append: (_runId, line) => this.#write(withoutKeys(line, this.#scope)),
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

  #process(call: Call, resuming: boolean): Promise<unknown> {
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
    return context.with(trace.setSpanContext(ROOT_CONTEXT, producer), () =>
      observe(spec, async (span) => {
        // A started run has a workflow span of its own, and that is the root of its recording.
        if (!call.detached) stepStarted(span, { input: call.input });
        this.#checkDue();
        const output = await this.#asRun(call, async () => {
          if (resuming) {
            if (scope.final) scope.run?.emit?.({ type: 'reset', final: true });
            await loadPlayer(journal, { resume: true, recordings: journal.store });
          }
          return unlessHalted(journal, () => this.#handle(call));
        });
        const what = `The output of "${name}"`;
        checkJson(output, what, call.maxBytes);
        if (Buffer.byteLength(JSON.stringify(output) ?? '') > call.maxBytes) throw tooLarge(what, call.maxBytes);
        return output;
      }),
    );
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
