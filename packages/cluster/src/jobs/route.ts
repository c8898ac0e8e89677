// The caller's way to the workers of one name: it queues a call, waits for it, and cancels it.

import { AbortError, messageOf, type Scope, SpancastError, sleep, unlessAborted } from '../../../sdk/src/internal.js';
import { within } from '../client.js';
import { storeOn, storeSettings } from '../stores/budgets.js';
import { Board, type CallState, type Posted, type Posting } from './board.js';
import { carryBudgets } from './carry-budgets.js';
import { checkPortable } from './carry-scope.js';
import { LOOK } from './channels.js';
import { carryError, RemoteError } from './errors.js';
import { type Call, type CarriedBudget, effectsIn, type JobEffect, type News, type Ticket, VERSION } from './format.js';
import type { Link } from './link.js';
import { tooLarge, withoutKeys } from './payload.js';

export interface RouteSettings {
  readonly name: string;
  readonly prefix: string;
  readonly waitMs: number;
  readonly outageMs: number;
  readonly keepMs: number;
  readonly maxBytes: number;
  readonly classes: object;
}

/** How often a waiting call looks for what no message would tell it. */
const POLL_MS = 5000;
/** How long a call that is over waits for Redis, and for its worker to stop. */
export const STOP_MS = 5000;
/** How long a sight of no worker is trusted, and so how often one is looked for. */
const SEEN_MS = 200;
/** The least time that Redis has for a look, so that the last one of a wait is not taken for an outage. */
const ANSWER_MS = 1000;

// The result is on the board, so BullMQ keeps nothing. Its attempts are for Redis's refusals, such as a full memory.
const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true, attempts: 5, backoff: 1000 };

export interface Wait {
  readonly key: string;
  /** The job that is waited for. Without it, whichever has the call. */
  readonly job?: string;
  readonly signal?: AbortSignal;
  /** Gets the notes at each look, where one whose message was lost cannot wait for the end. */
  readonly onNotes?: (notes: CallState['notes']) => void;
}

export class Route {
  readonly board: Board;
  #seen: { readonly at: number; readonly names: Promise<string[]> } | undefined;

  constructor(
    readonly link: Link,
    readonly settings: RouteSettings,
  ) {
    this.board = new Board(link.client, settings.prefix);
  }

  /** Runs a command, or fails within `timeoutMs`. */
  ask<T>(command: (board: Board) => Promise<T>, timeoutMs = this.settings.waitMs): Promise<T> {
    return within(this.link.client, timeoutMs, () => command(this.board)).catch((error) => {
      if (error instanceof SpancastError) throw error;
      const message = `The remote member "${this.settings.name}" cannot use Redis. Check the server and \`connection\`.`;
      throw new RemoteError('REDIS_UNAVAILABLE', message, { cause: error, detail: messageOf(error) });
    });
  }

  look(key: string, withNotes = false, timeoutMs?: number): Promise<CallState> {
    return this.ask((board) => board.look(this.settings.name, key, withNotes), timeoutMs);
  }

  lines(key: string): Promise<string[]> {
    return this.ask((board) => board.lines(key));
  }

  /** Resolves once a worker serves the name, with the budgets of `scope` ready to cross. */
  async prepare(scope: Scope): Promise<CarriedBudget[]> {
    const { name, prefix, waitMs, outageMs } = this.settings;
    checkPortable(scope, name);
    const giveUpAt = performance.now() + waitMs;
    const left = (): number => Math.max(0, Math.ceil(giveUpAt - performance.now()));
    for (let leftMs = waitMs; ; leftMs = left()) {
      const timeoutMs = Math.max(leftMs, Math.min(ANSWER_MS, waitMs));
      const looking = this.ask(() => this.#served(Math.min(SEEN_MS, leftMs)), timeoutMs);
      const names = await unlessAborted(looking, scope.signal);
      if (names.includes(name)) {
        // The next call looks again: queued just after the last worker has closed, it would wait for all of outageMs.
        this.#seen = undefined;
        break;
      }
      if (leftMs === 0) {
        const others = names.length > 0 ? `The names served are: ${names.sort().join(', ')}.` : 'No name is served.';
        throw this.#notServed(waitMs, `, on this Redis and with the prefix "${prefix}". ${others}`);
      }
      await sleep(Math.min(SEEN_MS, left()), scope.signal);
    }
    return carryBudgets(scope, storeOn(this.link.client, storeSettings({ prefix, timeoutMs: outageMs })));
  }

  /** What Spancast adds of earlier effects does not count, since the caller could not make that smaller. */
  checkSize({ earlier: _earlier, deeds: _deeds, sayings: _sayings, ...call }: Call): void {
    const { name, maxBytes } = this.settings;
    if (Buffer.byteLength(JSON.stringify(call)) <= maxBytes) return;
    throw tooLarge(`The input of "${name}", with its briefing,`, maxBytes);
  }

  /** Puts the call on the board, and its ticket in the queue. */
  async send(call: Call, scope: Scope, where: Pick<Posting, 'key' | 'job' | 'how'>): Promise<Posted> {
    const { name, keepMs } = this.settings;
    const json = withoutKeys(JSON.stringify(call), scope);
    const ticket: Ticket = { version: VERSION, key: where.key };
    try {
      const posted = await this.ask((board) => board.post({ ...where, call: json, tenant: call.scope.tenant, keepMs }));
      // For an earlier call too, whose sender may have died just here. A second ticket finds nothing to do.
      await this.ask(() => this.#queue.add(name, ticket, { ...JOB_OPTIONS, jobId: posted.job }));
      return posted;
    } catch (error) {
      // Redis may yet take the commands, and the caller has been told that nothing runs.
      const { key, job, how } = where;
      const isStarted = how === 'again' || how === 'answer';
      void this.tidy(isStarted ? this.cancel(key, job, error) : this.board.remove(key, job, false));
      throw error;
    }
  }

  /** Starts to listen, so that nothing is missed of a call that is then sent. `ended` may be called more than once. */
  watch(key: string, onNews: (news: News) => void): Watch {
    let stale = false;
    let wake: (() => void) | undefined;
    const { subscribed, stop } = this.link.channels.listen(this.board.channelOf(key), (message) => {
      if (message !== LOOK) return onNews(JSON.parse(message));
      stale = true;
      wake?.();
    });
    const changed = async (signal: AbortSignal | undefined, withinMs: number): Promise<void> => {
      let timer: NodeJS.Timeout | undefined;
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
        timer = setTimeout(resolve, stale ? 0 : withinMs);
      });
      await unlessAborted(stale ? Promise.resolve() : woken, signal).finally(() => clearTimeout(timer));
      stale = false;
    };
    const ready = this.ask(() => subscribed);
    ready.catch(() => {});
    return { ready, stop, ended: (wait) => this.#ended(wait, changed) };
  }

  /** Gives the job that has taken this one's place. It waits through an outage, so give it to `ask` or `tidy`. */
  async cancel(key: string, job: string, why: unknown = new AbortError()): Promise<string | null> {
    const unbegun = { version: VERSION, error: carryError(why) };
    const [successor] = await Promise.all([this.board.cancel(key, job, unbegun), this.#queue.remove(job)]);
    return successor;
  }

  /** Cancels a call if it still runs, and so gives all the effects that it has. Nothing, where Redis has no trace of it. */
  async finalEffects(key: string): Promise<JobEffect[] | undefined> {
    const { job, result } = await this.look(key);
    if (job && !result) await this.ask(() => this.cancel(key, job));
    const lines = await this.lines(key);
    return job || lines.length > 0 ? effectsIn(lines) : undefined;
  }

  /** Waits a little for a command that Redis should get even if it is late. Says whether it is done. */
  async tidy(sent: Promise<unknown>): Promise<boolean> {
    const done = sent.then(
      () => true,
      () => false,
    );
    return this.link.client.status === 'ready' && this.ask(() => done, STOP_MS).catch(() => false);
  }

  get #queue(): ReturnType<Link['queue']> {
    return this.link.queue(this.settings.name, this.board.queuePrefix);
  }

  /** The names that have a worker, from a sight that is less than `ageMs` old. */
  #served(ageMs: number): Promise<string[]> {
    const now = performance.now();
    if (!this.#seen || now - this.#seen.at >= ageMs) this.#seen = { at: now, names: this.board.served() };
    return this.#seen.names;
  }

  async #ended(
    { key, job, signal, onNotes }: Wait,
    changed: (signal: AbortSignal | undefined, withinMs: number) => Promise<void>,
  ): Promise<CallState> {
    const { name, outageMs } = this.settings;
    let unservedSince: number | undefined;
    let unqueuedSince: number | undefined;
    for (;;) {
      const leftMs = unservedSince === undefined ? outageMs : unservedSince + outageMs - performance.now();
      await changed(signal, Math.min(POLL_MS, outageMs / 2, Math.max(0, Math.ceil(leftMs))));
      const state = await unlessAborted(this.look(key, onNotes !== undefined, outageMs), signal);
      const now = performance.now();
      if (job && state.job && state.job !== job) {
        const message = `Another process has taken this call of "${name}" over, under the same run id. Run each id in one place.`;
        throw new RemoteError('JOB_TAKEN_OVER', message);
      }
      if (state.result) return state;
      onNotes?.(state.notes);
      // A call is posted just before its ticket is queued, so one sight of it without one says nothing.
      unqueuedSince = state.queued ? undefined : (unqueuedSince ?? now);
      if (!state.job || now - (unqueuedSince ?? now) >= Math.min(POLL_MS, outageMs)) {
        throw new RemoteError(
          'JOB_LOST',
          `Redis no longer has the job of "${name}", which may or may not have run. Set appendonly yes and ` +
            'maxmemory-policy noeviction, and check that nothing else removes jobs.',
        );
      }
      unservedSince = state.served ? undefined : (unservedSince ?? now);
      if (now - (unservedSince ?? now) >= outageMs) throw this.#notServed(outageMs, ', or raise outageMs.');
    }
  }

  #notServed(ms: number, rest: string): RemoteError {
    const { name } = this.settings;
    return new RemoteError('NOT_SERVED', `No worker has served "${name}" for ${ms} ms. Start one with serve()${rest}`);
  }
}

export interface Watch {
  readonly ready: Promise<unknown>;
  /** The call's state once it has a result. */
  ended(wait: Wait): Promise<CallState>;
  stop(): void;
}
