// A queue's job that another tenant has woken inherits nothing of that one's, and so would have no cap at all. It gets
// the per-tenant budgets that its own tenant was last named with, as by the request that queued it.
import { declareFields, type Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { setBounded } from '../values/bounded-map.js';
import type { SharedBudget } from './options.js';

interface Plan {
  readonly tenant: string;
  readonly budgets: readonly SharedBudget[];
}

declare module '../scope/scope.js' {
  interface Scope {
    /** That of the last tenant around that had one. */
    readonly plan: Plan | undefined;
  }
}

declareFields('guard', { plan: undefined });

const MAX_TENANTS = 10_000;

const plans = shared('plans', () => new Map<string, Plan>());

/** Notes the plan among the budgets that `tenant` is named with, if there is one. */
export function notePlan(tenant: string, named: readonly SharedBudget[]): Plan | undefined {
  const plan = { tenant, budgets: named.filter((one) => one.perTenant) };
  if (plan.budgets.length === 0) return undefined;
  setBounded(plans, tenant, plan, MAX_TENANTS);
  return plan;
}

/** For a `tenant` that is named with no plan. Where its own may have been forgotten, the one around caps it. */
export function planOf(tenant: string, { plan: around }: Scope): Plan | undefined {
  if (!around || around.tenant === tenant) return undefined;
  return plans.get(tenant) ?? (plans.size < MAX_TENANTS ? undefined : { ...around, tenant });
}
