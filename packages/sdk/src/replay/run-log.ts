// One attempt's lines in a store, and the lease that keeps other attempts away meanwhile.

import { randomUUID } from 'node:crypto';
import { MAX_WAIT_MS } from '../model/bounds.js';
import { reportFault } from '../scope/faults.js';
import type { Party } from '../scope/inheritance.js';
import { sleep } from '../scope/signals.js';
import { type Blobs, withoutBlobs } from '../values/blobs.js';
import { RecordingError } from './errors.js';
import { isOver, LEASE_MS, type LeaseEntry, leaseIn } from './lease.js';
import { HEADER, type Line } from './lines.js';
import type { RecordingStore } from './store.js';
import {
  areApart,
  isOf,
  linesWith,
  locate,
  readRun,
  type StoredRun,
  signed,
  storeFailed,
  type Wanted,
} from './stored.js';

const HEARTBEAT_MS = LEASE_MS / 3;
const POLL_MS = { first: 20, longest: 1000 };
/** Long enough for the lease of an attempt that died just now to end. */
const WAIT_MS = LEASE_MS + 2 * POLL_MS.longest;

/** A store with this mark lets only one attempt write, as a queue's does, so no lease is needed. */
export const EXCLUSIVE: unique symbol = Symbol.for('spancast.exclusive');

export interface LogOptions {
  readonly runId: string;
  readonly party: Party;
  /** Takes the keys out of a line. */
  readonly clean: (text: string) => string;
  /** Told why the run must stop. */
  readonly halt: (error: Error) => Error;
}

const inProgress = (what: string): RecordingError =>
  new RecordingError('RUN_IN_PROGRESS', `${what} Resume the run once that has ended, which gives its outcome.`);

const holderOf = (run: StoredRun): LeaseEntry | undefined => leaseIn(linesWith(run, 'lease').map(({ lease }) => lease));

/** Resolves once `effects` are over or have had their time. It keeps no process alive. */
function graceFor(effects: readonly Promise<unknown>[]): Promise<unknown> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, MAX_WAIT_MS).unref();
    Promise.allSettled(effects)
      .then(resolve)
      .then(() => clearTimeout(timer));
  });
}

export class RunLog {
  /** Whether this attempt's first line has been written. */
  hasBegun = false;
  readonly #holder = randomUUID();
  #key: string;
  /** Whose run it is. */
  #party: Party;
  /** Whether other parties may know the run's id, so that each line must say whose it is. */
  #signs = false;
  #state: 'free' | 'held' | 'lost' | 'ended' = 'free';
  #renewedAt = 0;
  #heartbeat: NodeJS.Timeout | undefined;
  #written: Promise<unknown> = Promise.resolve();
  /** The files that the store has or is being given, and the end of that. */
  readonly #blobs = new Set<string>();
  #blobsKept: Promise<unknown> | undefined;

  constructor(
    private readonly store: RecordingStore,
    private readonly options: LogOptions,
  ) {
    this.#key = options.runId;
    this.#party = options.party;
  }

  get isHeld(): boolean {
    return this.#state === 'held';
  }

  get isLost(): boolean {
    return this.#state === 'lost';
  }

  async read(): Promise<StoredRun> {
    const run = await readRun(this.store, this.#key);
    return !this.#signs || isOf(run, this.#party) ? run : { ...run, texts: [] };
  }

  /** Takes the lease of a run that others can know of, and gives its lines. It waits for an attempt that is at work. */
  async acquire(
    signal: AbortSignal | undefined,
    wanted: Wanted,
    party: Party = this.options.party,
  ): Promise<StoredRun> {
    const { runId } = this.options;
    if (EXCLUSIVE in this.store) return this.#noteBlobs(await this.read());
    this.#signs = true;
    const giveUpAt = Date.now() + WAIT_MS;
    for (let pollMs = POLL_MS.first; ; ) {
      const run = await locate(this.store, runId, party, wanted);
      const held = holderOf(run);
      // An attempt that has a spare key may be at work already. One that finds this key first gives that one up.
      const rivals = (run.spares ?? []).map(holderOf);
      if (rivals.some((rival) => rival?.holder === this.#holder)) await this.write({ lease: this.#entry('release') });
      this.#key = run.key;
      this.#party = run.owner && run.owner.tenant === party.tenant && !areApart(run.owner, party) ? run.owner : party;
      if (held?.holder === this.#holder && rivals.every((rival) => isOver(rival, Date.now()))) {
        this.#hold(held.at);
        return this.#noteBlobs(run);
      }
      if (Date.now() > giveUpAt) throw inProgress('Another attempt at this run is still at work.');
      if (isOver(held, Date.now())) await this.write({ ...HEADER, lease: this.#entry('claim') });
      else {
        await sleep(pollMs, signal);
        pollMs = Math.min(2 * pollMs, POLL_MS.longest);
      }
    }
  }

  /** Writes the first line of this attempt. A run with a new id takes its lease by it. */
  begin(line: Line): Promise<void> {
    this.hasBegun = true;
    if (this.#state !== 'free' || EXCLUSIVE in this.store) return this.write({ ...HEADER, ...line });
    const lease = this.#entry('claim');
    this.#hold(lease.at);
    return this.write({ ...HEADER, ...line, lease });
  }

  /** Lines resolve in order, so that the run goes on from its calls in the order in which they are stored. */
  write(line: Line): Promise<void> {
    const written = Promise.all([this.#written, this.#append(line)]).then(
      () => {},
      (error) => {
        throw this.options.halt(storeFailed('keep a call', error));
      },
    );
    this.#written = written;
    return written;
  }

  /** Makes sure that the lease is still this attempt's. A process can be frozen for longer than a lease lasts. */
  async confirm(): Promise<void> {
    if (this.isHeld && Date.now() - this.#renewedAt > 2 * HEARTBEAT_MS) {
      await this.#renew().catch((error) => {
        throw this.options.halt(storeFailed('renew a lease', error));
      });
    }
    if (this.#state === 'lost') throw this.#lose();
  }

  /**
   * Writes the last line, and gives up the lease once `effects` are recorded or have had their time. So a resume waits
   * for them, while the run's caller, whose timeout must be kept, does not.
   */
  async end(line: Line, effects: readonly Promise<unknown>[] = []): Promise<void> {
    await this.confirm().catch(() => {});
    if (this.isHeld && effects.length > 0) {
      graceFor(effects)
        .then(() => this.end({}))
        .catch((error) => reportFault(error, 'recordings store'));
      return this.write(line);
    }
    clearInterval(this.#heartbeat);
    if (this.#state === 'lost') return;
    const lease = this.isHeld ? this.#entry('release') : undefined;
    this.#state = 'ended';
    await this.write({ ...line, lease });
  }

  #noteBlobs(run: StoredRun): StoredRun {
    for (const { blob } of linesWith(run, 'blob')) if (blob) this.#blobs.add(blob.id);
    return run;
  }

  /** A file is stored once, and before any line that refers to it. */
  async #append(line: Line): Promise<void> {
    const append = (text: string): unknown => this.store.append(this.#key, this.options.clean(text));
    const blobs: Blobs = new Map();
    const sign = (one: Line): Line => (this.#signs ? signed(one, this.#party) : one);
    const text = withoutBlobs(sign(line), blobs);
    for (const [id, json] of blobs) {
      if (this.#blobs.has(id)) continue;
      this.#blobs.add(id);
      this.#blobsKept = Promise.all([this.#blobsKept, append(JSON.stringify(sign({ blob: { id, json } })))]);
    }
    if (this.#blobsKept) await this.#blobsKept;
    await append(text);
  }

  #entry(event: LeaseEntry['event']): LeaseEntry {
    return { event, holder: this.#holder, at: Date.now(), tenant: event === 'claim' ? this.#party.tenant : undefined };
  }

  #hold(at: number): void {
    this.#state = 'held';
    this.#renewedAt = at;
    // A missed heartbeat does no harm by itself, since `confirm` stands before each effect.
    this.#heartbeat = setInterval(() => this.#renew().catch(() => {}), HEARTBEAT_MS).unref();
  }

  async #renew(): Promise<void> {
    const lease = this.#entry('beat');
    await this.#append({ lease });
    const mayHaveEnded = Date.now() - this.#renewedAt > 2 * HEARTBEAT_MS;
    const holder = mayHaveEnded ? holderOf(await this.read())?.holder : this.#holder;
    if (holder === this.#holder) this.#renewedAt = lease.at;
    else if (this.isHeld) this.#lose();
  }

  #lose(): Error {
    this.#state = 'lost';
    clearInterval(this.#heartbeat);
    return this.options.halt(inProgress(`This attempt was silent for ${LEASE_MS / 1000} s, and another took over.`));
  }
}
