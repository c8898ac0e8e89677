// One run's recording while the run goes on: where its calls are written, and what answers them.

import { setTimeout } from 'node:timers/promises';
import { trace } from '@opentelemetry/api';
import { ConfigError, TimeoutError } from '../../core/errors.js';
import type { ApprovalRequest } from '../../core/events.js';
import { reportFault } from '../../core/faults.js';
import { ATTR, type Outcome } from '../../core/names.js';
import { approvalsInUse } from '../../core/recording.js';
import type { Journal } from '../../core/run-state.js';
import type { Scope } from '../../core/scope.js';
import { scrub } from '../../core/secrets.js';
import type { OpenSpan } from '../../core/span.js';
import { ApprovalRequiredError } from './errors.js';
import {
  type CallKind,
  FORMAT,
  latestCalls,
  type RecordedCall,
  type Recording,
  type RunEnd,
  type RunStart,
  VERSION,
} from './format.js';
import { type Line, readRecording, startLine, storeFailed } from './lines.js';
import { noteCall, noteRun } from './on-spans.js';
import type { Player } from './player.js';
import { plainCopy } from './values.js';

const QUIET_MS = 20;

type Given = Pick<RunStart, 'input' | 'spread'>;

export class Recorder {
  player: Player | undefined;
  /** Once set, every further call throws it, and so does the run even if its code catches it. */
  halted: Error | undefined;
  /** The approvals that nobody has answered. */
  readonly pending: ApprovalRequest[] = [];
  /** How many calls are in flight. */
  active = 0;
  /** How many calls have finished. */
  finished = 0;
  timedOut = false;
  /** Resolves once the run's end is in the store. */
  closed: Promise<void> | undefined;
  first: Given | undefined;
  /** On a resume: the recorded calls that the store lacks. */
  unstored: readonly RecordedCall[] = [];
  /** The finished calls as JSON, where the run may have to stop for an approval. */
  held: string[] | undefined;
  #earlier: Promise<Recording | undefined> | undefined;
  readonly #paths = new Map<ApprovalRequest, string>();
  readonly #counts = new Map<string, number>();
  #start: RunStart | undefined;
  #opened: Promise<void> | undefined;
  #written: Promise<unknown> = Promise.resolve();

  constructor(
    readonly journal: Journal,
    readonly root: OpenSpan,
  ) {}

  /** How many calls with this path and hash have begun before. */
  count(kind: CallKind, path: string, hash: string): number {
    const key = `${kind} ${hash} ${path}`;
    const n = this.#counts.get(key) ?? 0;
    this.#counts.set(key, n + 1);
    return n;
  }

  get start(): RunStart {
    const { run, tenant, goal, history } = this.root.spec.scope;
    this.#start ??= {
      runId: this.journal.runId,
      traceId: run?.traceId,
      spanId: this.root.traceId && this.root.enter(() => trace.getActiveSpan()?.spanContext().spanId),
      tenant,
      input: this.first?.input,
      spread: this.first?.spread,
      goal: plainCopy(goal) as RunStart['goal'],
      history: plainCopy(history) as RunStart['history'],
    };
    return this.#start;
  }

  #json(value: object): string {
    return scrub(JSON.stringify(value), this.root.spec.scope.run?.secrets);
  }

  /** Lines resolve in order, so that the run goes on from its calls in the order in which they are stored. */
  #write(line: Line): Promise<void> {
    const { store, runId } = this.journal;
    const append = async (): Promise<void> => store?.append(runId, this.#json(line));
    const written = Promise.all([this.#written, append()]).then(
      () => {},
      (error) => {
        this.halted ??= storeFailed('keep a call', error);
        throw this.halted;
      },
    );
    this.#written = written;
    return written;
  }

  /** Before the first call, so that a store that is down refuses the run before anything is paid for. */
  open(): Promise<void> | undefined {
    if (!this.journal.store) return undefined;
    this.#opened ??= Promise.all([
      this.#write(startLine(this.start, this.player?.mode === 'resume')),
      ...this.unstored.map((call) => this.#write({ call })),
    ]).then(() => {});
    return this.#opened;
  }

  /** Puts a finished call on its span and, unless it is `stored` already, in the store. */
  async keep(call: RecordedCall, span: OpenSpan, stored: boolean): Promise<void> {
    try {
      if (!stored) this.held?.push(this.#json(call));
      if (this.journal.store && !stored) await this.#write({ call });
    } finally {
      noteCall(span, this.journal.runId, call, this.finished++);
    }
  }

  /** Resolves once the calls that the program has left running, as behind a `Promise.all`, are over. */
  async quiet(): Promise<void> {
    for (let seen = -1; this.active > 0 || seen !== this.finished; await setTimeout(QUIET_MS)) seen = this.finished;
  }

  /** Adds to the pending approvals, and gives the error that stops the run. It also shows what comes after it. */
  async stopFor(requests: readonly ApprovalRequest[], path = ''): Promise<Error> {
    const { store, runId } = this.journal;
    if (!this.held && !store) {
      return new ConfigError(
        'NOT_RECORDED',
        'The run cannot stop for an approval, since it began before any was declared, and so was not recorded. ' +
          'Declare the tool or askPerson() before the run starts, or set `recordings`.',
      );
    }
    if (!this.held && store) this.#earlier = readRecording(store, runId);
    this.held ??= [];
    const { held, pending, player } = this;
    for (const request of requests) this.#paths.set(request, path);
    pending.push(...requests);
    const pathOf = (request: ApprovalRequest): string => this.#paths.get(request) ?? '';
    if (requests.length === 0) pending.sort((a, b) => pathOf(a).localeCompare(pathOf(b), 'en', { numeric: true }));
    const earlier = (await this.#earlier) ?? (player?.mode === 'resume' ? player.recording : undefined);
    return new ApprovalRequiredError(pending, () => ({
      format: FORMAT,
      version: VERSION,
      ...JSON.parse(this.#json(this.start)),
      outcome: 'waiting',
      calls: latestCalls([...(earlier?.calls ?? []), ...held.map((call) => JSON.parse(call))]),
    }));
  }

  end(status: Outcome, value: unknown): void {
    const succeeded = status === 'ok' || status === 'degraded';
    const end: RunEnd = {
      outcome: value instanceof ApprovalRequiredError ? 'waiting' : status,
      output: succeeded ? plainCopy(value) : undefined,
      timedOut: this.timedOut || undefined,
    };
    noteRun(this.root, this.start, end, this.finished);
    // Every call is stored by now, so losing this line costs nothing but the outcome.
    if (!this.#opened) return;
    this.closed = this.#write({ end }).catch((error) => {
      // The error that the run throws needs no warning besides.
      if (error !== value) reportFault(error, 'recordings store');
    });
  }
}

export const recorderIn = (journal: Journal): Recorder | undefined => journal.recorder as Recorder | undefined;

export function ensureRecorder(journal: Journal): Recorder {
  journal.recorder ??= new Recorder(journal, journal.span as OpenSpan);
  return journal.recorder as Recorder;
}

/** The recorder for a call that begins in `scope`. A run that needs none has none, and pays nothing. */
export function recorderOf({ run }: Scope): Recorder | undefined {
  if (!run) return undefined;
  const { journal } = run;
  if (!journal.begun && approvalsInUse.declared) ensureRecorder(journal).held = [];
  journal.begun = true;
  return recorderIn(journal);
}

function copyOf({ input, spread }: Given): Given {
  if (!spread) return { input: plainCopy(input) };
  // JSON would turn a last argument that is undefined into null, which takes no default.
  const args = input as unknown[];
  return { input: plainCopy(args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1)), spread };
}

/** `member` is undefined for `run()` itself, which has no input. */
export function stepStarted(journal: Journal, span: OpenSpan, member: Given | undefined): void {
  if (!journal.span) {
    journal.span = span;
    if (!member) journal.basePath = span.spec.scope.path;
    if (journal.store || span.wantsContent) ensureRecorder(journal);
  }
  const recorder = recorderIn(journal);
  if (recorder && member) recorder.first ??= copyOf(member);
}

export function stepEnded(journal: Journal, span: OpenSpan, status: Outcome, value: unknown): void {
  const recorder = recorderIn(journal);
  if (!recorder) return;
  if (value instanceof TimeoutError || span.attributes[ATTR.exhausted] === 'timeout') recorder.timedOut = true;
  if (span === recorder.root) recorder.end(status, value);
}
