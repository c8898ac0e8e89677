// What a budget says, whichever way it was made, and the account that this gives for a tenant at a time.

import { ConfigError } from '../errors/errors.js';
import { expectFunction, invalid } from '../errors/expect.js';
import type { BudgetAlert, BudgetLimits, BudgetUnit, SharedBudget } from './options.js';
import { type BudgetAccount, type BudgetAmount, type BudgetStore, NANO_PER_USD } from './store.js';

export const PERIODS = ['hour', 'day', 'month'] as const;
export type BudgetPeriod = (typeof PERIODS)[number];

/** A number or, with `perTenant`, a function that gives the tenant's. The function is asked before each request. */
export type BudgetLimit = number | ((tenant: string) => number | PromiseLike<number>);

export interface Terms {
  readonly name: string;
  /** What its accounts are filed under: the name or, for a literal, an id of its own. */
  readonly id: string;
  readonly shared: boolean;
  readonly tokens: BudgetLimit | undefined;
  readonly usd: BudgetLimit | undefined;
  readonly period: BudgetPeriod | undefined;
  readonly perTenant: boolean;
  readonly alertAt: readonly number[];
  readonly onAlert: ((alert: BudgetAlert) => unknown) | undefined;
  readonly store: BudgetStore;
  /** True when it was described by another process. */
  readonly carried?: boolean;
  /** For a literal that was: when the shared store may forget it. */
  readonly expiresAt?: number | undefined;
}

/** A registered symbol, since a budget may come from the package's other build. */
export const TERMS: unique symbol = Symbol.for('spancast.budget.1');

interface HeldBudget extends SharedBudget {
  readonly [TERMS]: Terms;
}

export const DEFAULT_ALERTS: readonly number[] = [0.5, 0.8];
export const UNITS: readonly BudgetUnit[] = ['tokens', 'usd'];
export const FIELD = { tokens: 'tokens', usd: 'nanoUsd' } as const satisfies Record<BudgetUnit, keyof BudgetAmount>;

// Dollars are counted in billionths, which must be whole and exact.
const RANGE = { tokens: [1, Number.MAX_SAFE_INTEGER], usd: [1 / NANO_PER_USD, 9_000_000] } as const;
const WANTED = { tokens: 'a number of at least 1', usd: 'a number of dollars above 0, up to 9,000,000' };
/** An account outlives its period by this much, for calls in flight and clocks that differ. */
const GRACE_MS = 15 * 60_000;

export function termsOf(budget: SharedBudget): Terms {
  return (budget as HeldBudget)[TERMS];
}

export function holding(terms: Terms): HeldBudget {
  return { name: terms.name, shared: terms.shared, perTenant: terms.perTenant, [TERMS]: terms };
}

/** How a message begins. A literal's name is that of what it is set on. */
export function titleOf({ name, shared }: Terms): string {
  return shared ? `The budget "${name}"` : `${name}: its budget`;
}

/** A stored whole number, in the unit that users speak. */
export function inUnit(stored: number, unit: BudgetUnit): number {
  return unit === 'usd' ? stored / NANO_PER_USD : stored;
}

function checkLimit(owner: string, option: string, unit: BudgetUnit, value: unknown): number {
  const [min, max] = RANGE[unit];
  if (typeof value !== 'number' || !(value >= min && value <= max)) throw invalid(owner, option, WANTED[unit], value);
  return value;
}

type Limits = Omit<BudgetLimits, BudgetUnit> & Partial<Record<BudgetUnit, BudgetLimit>>;

/** `prefix` is `budget.` where the limits are an option of something else. */
export function checkLimits(limits: Limits, owner: string, prefix: string): void {
  if (limits.tokens === undefined && limits.usd === undefined) {
    throw new ConfigError('INVALID_OPTION', `${owner}: the budget has no limit. Give it tokens, usd or both.`);
  }
  for (const unit of UNITS) {
    const limit = limits[unit];
    if (limit !== undefined && typeof limit !== 'function') checkLimit(owner, prefix + unit, unit, limit);
  }
  const { alertAt = DEFAULT_ALERTS } = limits;
  const wanted = 'a list of shares above 0 and up to 1, such as [0.5, 0.8]';
  if (!Array.isArray(alertAt)) throw invalid(owner, `${prefix}alertAt`, wanted, alertAt);
  for (const share of alertAt) {
    if (typeof share === 'number' && share > 0 && share <= 1) continue;
    const error = invalid(owner, `${prefix}alertAt`, wanted, share);
    if (typeof share !== 'number' || !(share > 1 && share <= 100)) throw error;
    // Rounded, since 33.3 / 100 is 0.33299999999999996.
    throw new ConfigError(
      error.code,
      `${error.message} For ${share}%, write ${Number((share / 100).toPrecision(12))}.`,
    );
  }
  expectFunction(owner, `${prefix}onAlert`, limits.onAlert);
}

async function askLimit(terms: Terms, unit: BudgetUnit, tenant: string | undefined): Promise<number | undefined> {
  const limit = terms[unit];
  if (typeof limit !== 'function') return limit;
  const value = await limit(tenant as string);
  return checkLimit(`The budget "${terms.name}"`, `what its ${unit} function gives for this tenant`, unit, value);
}

/** The limits for a tenant, in the store's units. */
export async function limitOf(terms: Terms, tenant: string | undefined): Promise<Partial<BudgetAmount>> {
  if (terms.perTenant && (typeof tenant !== 'string' || tenant === '')) {
    throw new ConfigError(
      'TENANT_REQUIRED',
      `The budget "${terms.name}" is per tenant, but no tenant is set. ` +
        'Pass one: run(fn, { tenant }), withScope({ tenant }, fn) or budget.status(tenant).',
    );
  }
  const tokens = await askLimit(terms, 'tokens', tenant);
  const usd = await askLimit(terms, 'usd', tenant);
  return { tokens: tokens && Math.floor(tokens), nanoUsd: usd && Math.round(usd * NANO_PER_USD) };
}

/** A budget's account, with what is needed to report on it. */
export interface Line {
  readonly terms: Terms;
  readonly account: BudgetAccount;
  readonly resetsAt: number | undefined;
}

/** The calendar period of this moment, in UTC so that every machine agrees. A label is such as `2026-12-25T08`. */
function windowOf(period: BudgetPeriod): { label: string; end: number } {
  const now = new Date();
  const [year, month, day] = [now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate()];
  const iso = now.toISOString();
  if (period === 'month') return { label: iso.slice(0, 7), end: Date.UTC(year, month + 1) };
  if (period === 'day') return { label: iso.slice(0, 10), end: Date.UTC(year, month, day + 1) };
  return { label: iso.slice(0, 13), end: Date.UTC(year, month, day, now.getUTCHours() + 1) };
}

export function lineOf(terms: Terms, tenant: string | undefined, limit: Partial<BudgetAmount>): Line {
  const window = terms.period && windowOf(terms.period);
  // Stored spending is found by this key: its form, led by its version, must not change.
  const key = JSON.stringify([1, terms.id, terms.perTenant ? tenant : null, window?.label ?? null]);
  const expiresAt = window ? window.end + GRACE_MS : terms.expiresAt;
  return { terms, account: { key, limit, expiresAt }, resetsAt: window?.end };
}
