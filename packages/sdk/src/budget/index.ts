export { Budget, type BudgetOptions, type BudgetStatus } from './budget.js';
export { type CacheSetting, type CacheSettings, clearCache } from './cache.js';
export { BudgetExceededError, BudgetStoreError } from './errors.js';
export type { BudgetConfig, BudgetSettings } from './feature.js';
export { folderBudgets } from './folder-store.js';
export { type MemoryBudgetsOptions, memoryBudgets } from './memory-store.js';
export type {
  BudgetAlert,
  BudgetLimits,
  BudgetSetting,
  BudgetUnit,
  Price,
  SharedBudget,
} from './options.js';
export type {
  BudgetAccount,
  BudgetAmount,
  BudgetBalance,
  BudgetReservation,
  BudgetStore,
  ReserveResult,
} from './store.js';
export type { BudgetLimit, BudgetPeriod } from './terms.js';
export { UnmeteredCallError, type UnmeteredSettings } from './unmetered.js';
export { type WebhookOptions, webhook } from './webhook.js';
