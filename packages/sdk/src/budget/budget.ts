import { ConfigError } from '../errors/errors.js';
import { expectFlag, expectKnown, invalid } from '../errors/expect.js';
import { currentScope } from '../scope/scope.js';
import { defaultStore } from './memory-store.js';
import type { BudgetLimits, SharedBudget } from './options.js';
import type { BudgetAmount, BudgetStore } from './store.js';
import {
  type BudgetLimit,
  type BudgetPeriod,
  checkLimits,
  DEFAULT_ALERTS,
  inUnit,
  limitOf,
  lineOf,
  PERIODS,
  TERMS,
  type Terms,
  termsOf,
} from './terms.js';

export interface BudgetOptions extends Omit<BudgetLimits, 'tokens' | 'usd'> {
  /** Names it in errors, alerts and metrics. Budgets with one name and one store are one budget. */
  name: string;
  /** Input and output tokens together. */
  tokens?: BudgetLimit;
  /** US dollars, up to 9,000,000. */
  usd?: BudgetLimit;
  /**
   * Starts afresh with each calendar period, in UTC. Without one it never does. A call counts in the period in which it
   * was reserved. It needs a `store`, since the default one would start a month afresh with each restart.
   */
  period?: BudgetPeriod;
  /** Gives each tenant the whole limit. A call with no tenant throws `TENANT_REQUIRED`. */
  perTenant?: boolean;
  /**
   * `folderBudgets()`, `redisBudgets(redis)` or `memoryBudgets()`. With no `period`, the default is one store in memory
   * for the whole process, which `reset()` of `spancast/testing` empties. It keeps each name until the process ends, so
   * limit a single request with a literal.
   */
  store?: BudgetStore;
}

/** Where a budget stands in its current period. Calls with an unknown price add nothing to `usd`. */
export interface BudgetStatus {
  readonly spent: { readonly tokens: number; readonly usd: number };
  /** Held for the calls in flight. */
  readonly reserved: { readonly tokens: number; readonly usd: number };
  /** A unit with no limit is undefined. */
  readonly limit: { readonly tokens: number | undefined; readonly usd: number | undefined };
  /** The limit less what is spent. */
  readonly remaining: { readonly tokens: number | undefined; readonly usd: number | undefined };
  readonly resetsAt: Date | undefined;
}

const KEYS = ['name', 'tokens', 'usd', 'period', 'perTenant', 'alertAt', 'onAlert', 'store'];
const STORE_METHODS = ['reserve', 'settle', 'read', 'mark'] as const;

function checkOptions(options: BudgetOptions): void {
  expectKnown('new Budget()', options, KEYS);
  const { name, period, perTenant, store } = options;
  if (typeof name !== 'string' || name === '')
    throw invalid('new Budget()', 'name', 'a string that is not empty', name);
  const owner = `The budget "${name}"`;
  checkLimits(options, owner, '');
  if (period !== undefined && !PERIODS.includes(period)) {
    throw invalid(owner, 'period', "'hour', 'day' or 'month'", period);
  }
  expectFlag(owner, 'perTenant', perTenant);
  if (!perTenant && (typeof options.tokens === 'function' || typeof options.usd === 'function')) {
    throw new ConfigError(
      'INVALID_OPTION',
      `${owner}: a limit that is a function of the tenant needs perTenant: true.`,
    );
  }
  if (period !== undefined && store === undefined) {
    throw new ConfigError(
      'INVALID_OPTION',
      `${owner} has a period, so it must name the store that keeps its spending. Give it store: folderBudgets() ` +
        'for one machine, redisBudgets(redis) for several, or a memoryBudgets() made once, if each restart may start it from 0.',
    );
  }
  if (store !== undefined && !STORE_METHODS.every((method) => typeof store?.[method] === 'function')) {
    throw invalid(owner, 'store', 'a BudgetStore, such as folderBudgets() or redisBudgets(redis)', store);
  }
}

function inUnits({ tokens, nanoUsd }: BudgetAmount): BudgetStatus['spent'] {
  return { tokens, usd: inUnit(nanoUsd, 'usd') };
}

/**
 * A hard limit on spending, shared by all the calls, roles, topologies and runs that it is set on.
 *
 * Its spending is kept under its name, so it may be made once or in each request handler. Budgets with one name and one
 * store share their spending, and each judges it by its own limit and thresholds. A call under several is charged once,
 * and must fit them all. To raise a limit, make the `Budget` with the new one.
 */
export class Budget implements SharedBudget {
  readonly name: string;
  readonly shared: boolean = true;
  /** @internal */
  readonly perTenant: boolean;

  constructor(options: BudgetOptions) {
    checkOptions(options);
    const { name, tokens, usd, period, perTenant = false, onAlert, store = defaultStore } = options;
    const alertAt = [...(options.alertAt ?? DEFAULT_ALERTS)];
    const terms: Terms = { name, id: name, shared: true, tokens, usd, period, perTenant, alertAt, onAlert, store };
    this.name = name;
    this.perTenant = perTenant;
    Object.defineProperty(this, TERMS, { value: terms });
  }

  /** Where the current period stands. The tenant defaults to that of the run around the call. */
  async status(tenant: string | undefined = currentScope().tenant): Promise<BudgetStatus> {
    const terms = termsOf(this);
    const { account, resetsAt } = lineOf(terms, tenant, await limitOf(terms, tenant));
    const { spent, reserved } = await terms.store.read(account);
    const { tokens, nanoUsd } = account.limit;
    return {
      spent: inUnits(spent),
      reserved: inUnits(reserved),
      limit: { tokens, usd: nanoUsd && inUnit(nanoUsd, 'usd') },
      remaining: {
        tokens: tokens && Math.max(0, tokens - spent.tokens),
        usd: nanoUsd && inUnit(Math.max(0, nanoUsd - spent.nanoUsd), 'usd'),
      },
      resetsAt: resetsAt === undefined ? undefined : new Date(resetsAt),
    };
  }
}
