// Budgets as a feature: their options, their place in the scope, and their link.

import { billedModel } from '../model/call.js';
import type { Feature } from '../model/feature.js';
import { memory } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { aFunction } from '../model/options.js';
import { currentScope, declareFields } from '../scope/scope.js';
import type { UsageEvent } from '../scope/usage.js';
import { charge, ratesFor } from './charge.js';
import { BudgetExceededError, BudgetStoreError } from './errors.js';
import { checkBudget, holdBudgets } from './hold.js';
import { underBudgets } from './meter.js';
import type { BudgetSetting, Price, SharedBudget } from './options.js';
import { checkPrices } from './options.js';
import { loadPrices } from './prices.js';

export interface BudgetSettings {
  /** A hard limit on spending: a literal for each call of what it is set on, a `Budget`, or a list of them. */
  budget?: BudgetSetting;
}

export interface BudgetConfig {
  /** Prices by model name. They take the place of the built-in ones. */
  prices?: Readonly<Record<string, Price>>;
  /** Counts a text's tokens, to tighten what a budget reserves. Undefined falls back on the text's bytes. */
  countTokens?: (text: string, model: string) => number | undefined;
  /** Told of every charged model call, whatever the sampling. */
  onUsage?: (event: UsageEvent) => unknown;
}

declare module '../model/settings.js' {
  interface Limits extends BudgetSettings {}
}

declare module '../scope/config.js' {
  interface Config extends BudgetConfig {}
}

declare module '../scope/scope.js' {
  interface Scope {
    readonly budgets: readonly SharedBudget[];
    /** Whether `budgets` has the one that `configure()` gives each run. */
    readonly hasConfiguredBudget: boolean;
  }
}

declareFields('budget', { budgets: [], hasConfiguredBudget: false });

export const budgets: Feature = {
  options: {
    limit: { budget: checkBudget },
    config: { prices: checkPrices, countTokens: aFunction, onUsage: aFunction },
  },
  layer({ budget }, owner, areConfigured) {
    if (budget === undefined) return undefined;
    const own = holdBudgets([], budget, owner, () => memory()?.notebook(currentScope(), owner));
    return (outer) => {
      // Work that outlives its run has that run's configured budget, and gets no fresh one.
      if (areConfigured && outer.hasConfiguredBudget) return outer;
      const hasConfiguredBudget = outer.hasConfiguredBudget || areConfigured;
      return { ...outer, hasConfiguredBudget, budgets: holdBudgets(outer.budgets, own, owner) };
    };
  },
  async model(call, next) {
    await loadPrices(billedModel(call));
    if (call.scope.budgets.length > 0) return underBudgets(call, next);
    const rates = ratesFor(call);
    let reply: Reply | undefined;
    try {
      reply = await next(call);
      return reply;
    } finally {
      charge(call, reply, { rates });
    }
  },
  errors: { BudgetExceededError, BudgetStoreError },
};
