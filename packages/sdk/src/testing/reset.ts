import { clearCache } from '../budget/cache.js';
import { defaultStore } from '../budget/memory-store.js';
import { forgetRates } from '../limits/rate.js';
import { clearConfig } from '../scope/config.js';

/**
 * Forgets all that `configure` has set, the models' rates, the response cache and the default store of budgets. Call
 * it between tests that use one budget's name.
 */
export function reset(): void {
  clearConfig();
  clearCache();
  defaultStore.clear();
  forgetRates();
}
