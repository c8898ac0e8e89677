// The values that the options of budgets and prices take.
import { expectKnown, expectNumber, invalid } from '../errors/expect.js';

export type BudgetUnit = 'tokens' | 'usd';

/**
 * What `onAlert` is told. An alert also adds a `spancast.budget_alert` event to the call's span, and is counted in a
 * metric.
 */
export interface BudgetAlert {
  readonly budget: string;
  readonly tenant: string | undefined;
  /** The share of the limit that was reached. It is 1 when the budget is exhausted. */
  readonly threshold: number;
  /**
   * True when the limit is reached, or what is left was too little for a call. A call that is larger than a whole
   * `Budget` is refused without an alert.
   */
  readonly exhausted: boolean;
  /** Of `spent` and `limit`. */
  readonly unit: BudgetUnit;
  readonly spent: number;
  readonly limit: number;
  readonly traceId: string | undefined;
}

/**
 * A fresh budget for each call of what it is set on, which covers all that the call starts. On `@Agent` that is each
 * call of a role, and on `configure` each run. A resumed run goes on from what its earlier attempts spent.
 */
export interface BudgetLimits {
  /** Input and output tokens together. */
  tokens?: number;
  /** US dollars, up to 9,000,000. */
  usd?: number;
  /** Shares of the limit that raise an alert. Default `[0.5, 0.8]`. Exhaustion always raises one. */
  alertAt?: readonly number[];
  /**
   * Called once for each threshold, limit, tenant and period, across all processes that share the store. It is not
   * waited for, and what it throws goes to `onFault`.
   */
  onAlert?: (alert: BudgetAlert) => unknown;
}

/** A budget that keeps its spending between calls: a `Budget`. */
export interface SharedBudget {
  readonly name: string;
  /** Tells a `Budget` from a literal that was given a name by mistake. */
  readonly shared: boolean;
  /** @internal Whether it is a customer's allowance. */
  readonly perTenant?: boolean;
}

export type BudgetSetting = BudgetLimits | SharedBudget | readonly (BudgetLimits | SharedBudget)[];

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  /** Input read from the provider's prompt cache. Default: `input`. */
  cacheRead?: number;
  /** Input written to the provider's prompt cache. Default: `input`. */
  cacheWrite?: number;
  /** The same where it is kept for an hour. Default: `cacheWrite`. */
  cacheWrite1h?: number;
  /** Output spent on reasoning. Default: `output`. */
  reasoning?: number;
}

export function checkPrices(prices: Readonly<Record<string, Price>> | undefined, owner: string): void {
  if (prices === undefined) return;
  if (typeof prices !== 'object' || prices === null || prices instanceof Map) {
    throw invalid(owner, 'prices', 'a plain object of { input, output } by model name', prices);
  }
  for (const [model, price] of Object.entries(prices)) {
    const option = `prices["${model}"]`;
    expectKnown(owner, price, ['input', 'output', 'cacheRead', 'cacheWrite', 'cacheWrite1h', 'reasoning'], option);
    for (const key of ['input', 'output'] as const) {
      if (price[key] === undefined) throw invalid(owner, `${option}.${key}`, 'dollars for a million tokens', undefined);
    }
    for (const [key, rate] of Object.entries(price)) expectNumber(owner, `${option}.${key}`, rate, { min: 0 });
  }
}
