// A queue's job that another tenant has woken inherits nothing of that one's, and so would have no cap at all. It gets
// the per-tenant budgets that its own tenant was last named with, as by the request that queued it.
import { declareFields, type Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { setBounded } from '../values/bounded-map.js';
import type { SharedBudget } from './options.js';

declare module '../scope/scope.js' {
  interface Scope {
    /** The last tenant around that was named with a plan. */
    readonly planFor: string | undefined;
  }
}

declareFields('guard', { planFor: undefined });

const MAX_TENANTS = 10_000;

const plans = shared('plans', () => new Map<string, readonly SharedBudget[]>());

/** Notes the plan among the budgets that `tenant` is named with. Gives whether there is one. */
export function notePlan(tenant: string, budgets: readonly SharedBudget[]): boolean {
  const plan = budgets.filter((one) => one.perTenant);
  if (plan.length > 0) setBounded(plans, tenant, plan, MAX_TENANTS);
  return plan.length > 0;
}

/** For a `tenant` that is named with no plan, in `outer`. */
export const planOf = (tenant: string, { planFor }: Scope): readonly SharedBudget[] =>
  planFor === undefined || planFor === tenant ? [] : (plans.get(tenant) ?? []);
