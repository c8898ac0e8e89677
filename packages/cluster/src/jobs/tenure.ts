// One attempt's hold on a job: whether it still has it, and all that it writes to Redis while it does.

import type { Redis } from 'ioredis';
import type { BudgetAlert, InnerEvent, Mail, RecordedCall, RecordingStore } from '../../../sdk/src/internal.js';
import {
  AbortError,
  EXCLUSIVE,
  ensureRecorder,
  hasEnded,
  journalOf,
  reportFault,
  type Scope,
  toJson,
} from '../../../sdk/src/internal.js';
import type { Attempt, Board, Standing } from './board.js';
import { Flights } from './flights.js';
import { effectsIn, type JobEffect, type News, type Note, type Result } from './format.js';
import { withoutKeys } from './payload.js';

export interface Workplace {
  readonly client: Redis;
  readonly board: Board;
  readonly maxStalls: number;
  readonly onAlert: ((alert: BudgetAlert) => unknown) | undefined;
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

export class Tenure {
  readonly #controller = new AbortController();
  readonly #id: string;
  #standing: Ending = 'ours';
  /** Pairs of id and JSON that Redis does not have yet, and how many charges have become notes. */
  readonly #notes: string[] = [];
  #charges = 0;
  #noted = 0;
  /** The job's recording, with what this attempt has added, and whether it may hold an effect. */
  #lines: string[] = [];
  #hasEffects = false;
  /** Whether an earlier attempt had requests in flight when this one began. */
  #mayHaveLost = false;
  readonly flights: Flights;

  readonly store: RecordingStore & { [EXCLUSIVE]: true } = {
    [EXCLUSIVE]: true,
    read: async () => [...this.#lines],
    append: (_runId, line) => this.#append(withoutKeys(line, this.scope())),
    delete: async () => {},
  };

  /** `scope` gives that of the member, with its charges and its keys, once there is one. */
  constructor(
    private readonly place: Workplace,
    private readonly job: Assignment,
    private readonly scope: () => Scope,
  ) {
    this.#id = `${job.job}:${job.number}`;
    this.flights = new Flights(place.client, place.board, job.key, this.#id);
  }

  get standing(): Ending {
    return this.#standing;
  }

  /** Aborts when the member must stop. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get hasLines(): boolean {
    return this.#lines.length > 0;
  }

  get #holdsJob(): boolean {
    return this.#standing === 'ours' || this.#standing === 'cancelled';
  }

  effects(): JobEffect[] {
    return this.#hasEffects ? effectsIn(this.#lines) : [];
  }

  /** Stops the member, unless the job is still this attempt's to do. */
  learn(standing: Ending): void {
    if (standing === 'ours') return;
    if (this.#holdsJob) this.#standing = standing;
    this.#controller.abort();
  }

  /** Gives the call as JSON, unless the job is no longer this attempt's. */
  async begin(): Promise<string | undefined> {
    if (!this.#holdsJob) return undefined;
    const { standing, call, lines, hasFlights } = await this.place.board.begin(this.job);
    this.learn(standing);
    this.#lines = lines;
    this.#mayHaveLost = hasFlights;
    this.#hasEffects = lines.length > 0;
    return this.#holdsJob ? call : undefined;
  }

  /** A member that is told to stop may give anything. Only for a caller that has cancelled does that stand. */
  async end(result: Result): Promise<void> {
    await this.flights.billed;
    // Not sooner, so that a worker that was only slow has had the time to bill what its requests really cost.
    if (this.#mayHaveLost && this.#holdsJob) await this.#bookLost();
    return this.#write('', this.#holdsJob ? withoutKeys(JSON.stringify(result), this.scope()) : '');
  }

  async #bookLost(): Promise<void> {
    const { tenant } = this.scope();
    for (const charge of await this.flights.billLost()) {
      // Work for another tenant is no part of this run.
      if (tenant === undefined || tenant === (charge.trial ?? charge).tenant) this.#note({ charge });
    }
  }

  #note(note: Note): string {
    const id = (note.charge && this.flights.idOf(note.charge)) ?? `${this.#id}:${this.#noted++}`;
    this.#notes.push(id, withoutKeys(JSON.stringify(note), this.scope()));
    return id;
  }

  /** Stores a note that the caller must hear of at once. */
  tell(note: Note): void {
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
    if (standing !== 'ours') throw ensureRecorder(journalOf(this.scope())).halt(new AbortError());
    this.#lines.push(line);
  }

  /** A charge is stored with the line of its call, so a call that is not made again is still in the caller's books. */
  async #write(line: string, result = ''): Promise<void> {
    for (const charge of this.scope().run?.charges.slice(this.#charges) ?? []) {
      this.#note({ charge });
      this.#charges += 1;
    }
    const standing = await this.place.board.write(this.job, this.#notes.splice(0), line, result);
    // A command that is sent twice finds its own result.
    if (result === '' || standing !== 'over') this.learn(standing);
  }

  relay(event: InnerEvent): void {
    // The caller tells of a request itself, as it asks for the answer.
    if (event.type === 'approval' && event.status === 'requested') return;
    if (this.#holdsJob) this.#publish({ id: this.#id, event });
  }

  #publish(news: News): void {
    const { client, board } = this.place;
    if (client.status !== 'ready') return;
    client.publish(board.channelOf(this.job.key), withoutKeys(toJson(news), this.scope())).catch(() => {});
  }
}
