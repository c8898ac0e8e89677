// Takes the budgets of a scope to another process, where they count in the same accounts of a shared store.

import { ConfigError } from '../errors/errors.js';
import { notify } from '../scope/faults.js';
import type { LiteralStore } from './literal-store.js';
import type { BudgetAlert, SharedBudget } from './options.js';
import type { BudgetStore } from './store.js';
import { type BudgetPeriod, checkLimits, holding, inUnit, limitOf, lineOf, type Terms, termsOf } from './terms.js';

/** How long a shared store keeps a literal budget, which has no period to end it. */
const LITERAL_LIFE_MS = 7 * 86_400_000;

/** A budget as JSON. Its limits are those of the tenant that it was described for. */
export interface BudgetDescription {
  readonly version: 1;
  readonly id: string;
  readonly name: string;
  readonly shared: boolean;
  readonly tokens?: number | undefined;
  readonly usd?: number | undefined;
  readonly period?: BudgetPeriod | undefined;
  readonly perTenant: boolean;
  readonly alertAt: readonly number[];
  readonly expiresAt?: number | undefined;
}

async function describe(terms: Terms, tenant: string | undefined, store: BudgetStore): Promise<BudgetDescription> {
  const { id, name, shared, period, perTenant, alertAt } = terms;
  if ('isLocal' in terms.store) {
    throw new ConfigError(
      'BUDGET_NOT_SHARED',
      `The budget "${name}" is kept in this process or in a folder, so a remote call cannot count in it. ` +
        'Give it store: redisBudgets(redis).',
    );
  }
  const limit = await limitOf(terms, tenant);
  let { expiresAt } = terms;
  if (!shared && !terms.carried) {
    const { key } = lineOf(terms, tenant, limit).account;
    expiresAt = await (terms.store as LiteralStore).moveTo(store, key, Date.now() + LITERAL_LIFE_MS);
  }
  const usd = limit.nanoUsd && inUnit(limit.nanoUsd, 'usd');
  return { version: 1, id, name, shared, tokens: limit.tokens, usd, period, perTenant, alertAt, expiresAt };
}

/** Describes `held` for a tenant. A literal budget moves into `store` for good, with its spending and reservations. */
export function describeBudgets(
  held: readonly SharedBudget[],
  tenant: string | undefined,
  store: BudgetStore,
): Promise<BudgetDescription[]> {
  return Promise.all(held.map((budget) => describe(termsOf(budget), tenant, store)));
}

/**
 * The `scope.budgets` for what another process described. A handler cannot cross, so `onAlert` gets the alerts that
 * are raised here, each with its budget's id: take them back to `deliverAlert`.
 */
export function holdDescribed(
  descriptions: readonly BudgetDescription[],
  store: BudgetStore,
  onAlert: (id: string, alert: BudgetAlert) => unknown,
): SharedBudget[] {
  return descriptions.map(({ version, id, name, shared, tokens, usd, period, perTenant, alertAt, expiresAt }) => {
    if (version !== 1) {
      throw new ConfigError(
        'NEWER_FORMAT',
        `A budget came in format ${version}, which this version of Spancast cannot read. Upgrade this process.`,
      );
    }
    checkLimits({ tokens, usd, alertAt }, `The budget "${name}"`, '');
    const described = { id, name, shared, tokens, usd, period, perTenant, alertAt, expiresAt };
    return holding({ ...described, store, carried: true, onAlert: (alert) => onAlert(id, alert) });
  });
}

/** Notes in the run's recording what other processes have spent of its literal budgets. */
export function noteSpending(held: readonly SharedBudget[]): Promise<unknown> {
  const literals = held.map(termsOf).filter(({ shared, carried }) => !shared && !carried);
  return Promise.all(literals.map((terms) => (terms.store as LiteralStore).note(lineOf(terms, undefined, {}).account)));
}

/** Gives an alert that another process raised to the handler of the budget that was described to it. */
export function deliverAlert(held: readonly SharedBudget[], id: string, alert: BudgetAlert): void {
  const onAlert = held.map(termsOf).find((terms) => terms.id === id && terms.onAlert)?.onAlert;
  if (onAlert) notify(onAlert, alert, 'onAlert');
}
