// The budget store: leases that this process keeps alive, and what it does while Redis is away.

import { randomUUID } from 'node:crypto';
import {
  type BudgetAccount,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  type BudgetStore,
  BudgetStoreError,
  currentScope,
  entryOf,
  expectKnown,
  expectNumber,
  invalid,
  MAX_DELAY_MS,
  messageOf,
  NOTHING,
  type ReserveResult,
  reportFault,
  sleep,
  throwIfAborted,
} from '../../../sdk/src/internal.js';
import { checkClient, checkPrefix, DEFAULT_PREFIX, healthOf, type RedisClient, within } from '../client.js';
import { Books } from './budget-scripts.js';

export interface RedisBudgetsOptions {
  /** Leads every key. Default `spancast`. */
  prefix?: string;
  /**
   * With no answer from Redis, `'refuse'` (the default) does not send a call, and throws `BudgetStoreError`. `'allow'`
   * sends it, warns, and charges it once Redis is back, so the limit can be passed.
   */
  whenDown?: 'refuse' | 'allow';
  /**
   * How long a call waits for Redis. Raise it to ride out a restart. On a worker, a call that would then be refused
   * goes on waiting for the remote member's `outageMs`. Default 5,000 ms.
   */
  timeoutMs?: number;
  /**
   * How long a reservation outlives its process. It then counts as spent in full, since the provider may have billed
   * it. A process that was only cut off from Redis, for up to seven days, puts the true cost in its place. Default
   * 30,000 ms.
   */
  leaseMs?: number;
}

export type StoreSettings = Required<RedisBudgetsOptions>;

/** How often reservations and settlements that Redis has missed are tried again. */
const CATCH_UP_MS = 250;

/** A settlement that Redis has not confirmed. */
interface Debt {
  readonly reservation: BudgetReservation;
  readonly cost: BudgetAmount;
  /** False while Redis holds no reservation for it. Going through one makes a repeated charge count once. */
  held: boolean;
}

const hasExpired = ({ accounts }: BudgetReservation): boolean =>
  accounts.some(({ expiresAt = Infinity }) => expiresAt <= Date.now());

export class RedisBudgets implements BudgetStore {
  /** Read across the two builds, where `instanceof` would fail. */
  readonly inRedis = true;
  readonly #books: Books;
  readonly #open = new Map<string, BudgetReservation>();
  readonly #debts = new Set<Debt>();
  /** The calls that were let through, and what those that have ended cost, by account. */
  readonly #allowed = new Set<string>();
  readonly #uncharged = new Map<string, { account: BudgetAccount; cost: BudgetAmount }>();
  #down = false;
  #renewedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly client: RedisClient,
    readonly settings: StoreSettings,
  ) {
    healthOf(client);
    this.#books = new Books(client, settings.prefix, settings.leaseMs);
  }

  async reserve(reservation: BudgetReservation): Promise<ReserveResult> {
    // Redis would drop such books after each call, and so limit nothing. A period is never reserved in this late.
    if (hasExpired(reservation)) {
      throw new BudgetStoreError(
        'The call was not sent: what its literal budget has spent is no longer known, since Redis keeps one for seven ' +
          'days. Start a new run, and give work that lasts longer a new Budget({ name, store: redisBudgets(redis) }).',
      );
    }
    const allow = this.settings.whenDown === 'allow';
    let sent: Promise<ReserveResult> | undefined;
    const send = (): Promise<ReserveResult> => {
      sent = this.#books.reserve(reservation);
      return sent;
    };
    try {
      const result = await (allow ? this.#ask(send, this.#down) : this.#outlast(reservation, send));
      if (result.granted) this.#open.set(reservation.id, reservation);
      this.#schedule();
      return result;
    } catch (cause) {
      // Redis may yet grant it, and would then count it as spent when its lease ends.
      const giveBack = (): void => this.#owe({ reservation, cost: NOTHING, held: true });
      sent?.then(giveBack, giveBack);
      if (!allow) {
        throwIfAborted(currentScope().signal);
        throw new BudgetStoreError(
          `The call was not sent, since its budget could not be checked. ${messageOf(cause)} ` +
            "To let calls through while Redis is away, use redisBudgets(redis, { whenDown: 'allow' }).",
          { cause },
        );
      }
      reportFault(new Error(`Calls are sent with no check of their budget. ${messageOf(cause)}`), 'budget store');
      this.#allowed.add(reservation.id);
      return { granted: true };
    }
  }

  async settle(reservation: BudgetReservation, cost: BudgetAmount): Promise<readonly BudgetBalance[]> {
    this.#open.delete(reservation.id);
    if (this.#allowed.delete(reservation.id)) {
      for (const account of reservation.accounts) this.#chargeLater(account, cost);
      throw new BudgetStoreError('A call that was let through will be charged once Redis answers.');
    }
    try {
      // The reply has been paid for, and does not wait for a Redis that is known to be away.
      return await this.#ask(() => this.#books.settle(reservation, cost), true);
    } catch (cause) {
      this.#owe({ reservation, cost, held: true });
      throw new BudgetStoreError(`A call will be charged once Redis answers. ${messageOf(cause)}`, { cause });
    }
  }

  read(account: BudgetAccount): Promise<BudgetBalance> {
    return this.#ask(() => this.#books.read(account)).catch((cause) => {
      throw new BudgetStoreError(`The budget could not be read. ${messageOf(cause)}`, { cause });
    });
  }

  mark(account: BudgetAccount, label: string): Promise<boolean> {
    return this.#ask(() => this.#books.mark(account, label));
  }

  /** On a worker, asks again while the job outlasts an outage. A reservation that is sent twice is held once. */
  async #outlast(reservation: BudgetReservation, send: () => Promise<ReserveResult>): Promise<ReserveResult> {
    const { outageMs, signal } = currentScope();
    if (outageMs === undefined) return this.#ask(send);
    const giveUpAt = performance.now() + outageMs;
    for (let { timeoutMs } = this.settings; ; ) {
      try {
        return await this.#ask(send, false, timeoutMs);
      } catch (cause) {
        // Redis has answered, or the client is closed for good.
        if ((cause as Error).name === 'ReplyError' || this.client.status === 'end') throw cause;
        await sleep(CATCH_UP_MS, signal);
        const leftMs = Math.ceil(giveUpAt - performance.now());
        if (leftMs <= 0 || hasExpired(reservation)) {
          throw new Error(`${messageOf(cause)} The job waits up to ${outageMs} ms for it (outageMs).`, { cause });
        }
        timeoutMs = Math.min(timeoutMs, leftMs);
      }
    }
  }

  async #ask<T>(command: () => Promise<T>, onlyIfConnected = false, timeoutMs = this.settings.timeoutMs): Promise<T> {
    if (onlyIfConnected && this.client.status !== 'ready') throw new Error('Redis is not connected.');
    try {
      const answer = await within(this.client, timeoutMs, command);
      this.#down = false;
      return answer;
    } catch (error) {
      this.#down = true;
      throw error;
    }
  }

  #owe(debt: Debt): void {
    this.#debts.add(debt);
    this.#schedule();
  }

  // Summed, so that memory grows with the accounts and not with the length of an outage.
  #chargeLater(account: BudgetAccount, { tokens, nanoUsd }: BudgetAmount): void {
    const sum = this.#uncharged.get(account.key)?.cost ?? NOTHING;
    const cost = { tokens: sum.tokens + tokens, nanoUsd: sum.nanoUsd + nanoUsd };
    this.#uncharged.set(account.key, { account: { ...account, limit: {} }, cost });
    this.#schedule();
  }

  #schedule(): void {
    if (this.#timer || this.#open.size + this.#debts.size + this.#uncharged.size === 0) return;
    const tick = async (): Promise<void> => {
      if (this.client.status === 'ready') await Promise.allSettled([...this.#renew(), ...this.#catchUp()]);
      this.#timer = undefined;
      this.#schedule();
    };
    this.#timer = setTimeout(tick, Math.min(CATCH_UP_MS, this.settings.leaseMs / 4)).unref();
  }

  #renew(): Promise<unknown>[] {
    if (performance.now() - this.#renewedAt < this.settings.leaseMs / 4) return [];
    this.#renewedAt = performance.now();
    return [...this.#open.values()].map((reservation) => this.#ask(() => this.#books.renew(reservation)));
  }

  #catchUp(): Promise<void>[] {
    for (const { account, cost } of this.#uncharged.values()) {
      this.#debts.add({ reservation: { id: randomUUID(), accounts: [account], amount: cost }, cost, held: false });
    }
    this.#uncharged.clear();
    return [...this.#debts].map(async (debt) => {
      if (!debt.held) await this.#ask(() => this.#books.reserve(debt.reservation));
      debt.held = true;
      await this.#ask(() => this.#books.settle(debt.reservation, debt.cost));
      this.#debts.delete(debt);
    });
  }
}

export function storeSettings(options: RedisBudgetsOptions): StoreSettings {
  const owner = 'redisBudgets()';
  expectKnown(owner, options, ['prefix', 'whenDown', 'timeoutMs', 'leaseMs']);
  const { prefix = DEFAULT_PREFIX, whenDown = 'refuse', timeoutMs = 5000, leaseMs = 30_000 } = options;
  checkPrefix(prefix, owner);
  if (whenDown !== 'refuse' && whenDown !== 'allow') throw invalid(owner, 'whenDown', "'refuse' or 'allow'", whenDown);
  expectNumber(owner, 'timeoutMs', timeoutMs, { min: 1, max: MAX_DELAY_MS });
  expectNumber(owner, 'leaseMs', leaseMs, { min: 100, max: MAX_DELAY_MS, whole: true });
  return { prefix, whenDown, timeoutMs, leaseMs };
}

const stores = new WeakMap<RedisClient, Map<string, RedisBudgets>>();

/** One store for a client and its settings, since only budgets with one store are reserved in one step. */
export function storeOn(client: RedisClient, settings: StoreSettings): RedisBudgets {
  const ofClient = entryOf(stores, client, () => new Map());
  return entryOf(ofClient, JSON.stringify(settings), () => new RedisBudgets(client, settings));
}

/**
 * A store for `new Budget({ store })` that all processes with the same Redis and prefix share. A call is reserved in
 * all its budgets in one atomic step. Each alert goes to the `onAlert` of the one process whose call reached it. A
 * period's books are removed 15 minutes after its end, and others never.
 *
 * The client stays yours to close. The store listens for its `error` event, so ioredis does not print each attempt to
 * connect: add a listener of your own to log those. After a failover the store has it connect anew: at once when a
 * demoted primary refuses a script, and when the connection stays silent for 5 s after a command has timed out.
 */
export function redisBudgets(redis: RedisClient, options: RedisBudgetsOptions = {}): BudgetStore {
  checkClient(redis, 'redisBudgets()');
  return storeOn(redis, storeSettings(options));
}
