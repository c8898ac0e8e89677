// What the scope and the settings know of budgets. policy/budget implements it.

export interface BudgetAlert {
  readonly budget: string;
  readonly tenant: string | undefined;
  readonly threshold: number;
  readonly spent: number;
  readonly limit: number;
  readonly traceId: string | undefined;
}

/** A fresh budget for each call of what it is set on. */
export interface BudgetLimits {
  tokens?: number;
  usd?: number;
  alertAt?: readonly number[];
  onAlert?: (alert: BudgetAlert) => unknown;
}

/** A budget that keeps its spending between calls: a `Budget`. */
export interface SharedBudget {
  readonly name: string;
}

export type BudgetSetting = BudgetLimits | SharedBudget | readonly (BudgetLimits | SharedBudget)[];

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export type CacheSetting = boolean | { ttlMs?: number };
