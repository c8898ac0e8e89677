import { clearCache } from '../budget/cache.js';
import { defaultStore } from '../budget/memory-store.js';
import { clearConfig } from '../scope/config.js';

/**
 * Forgets all that `configure` has set, and empties the response cache and the default store of budgets. Call it
 * between tests that use one budget's name.
 */
export function reset(): void {
  clearConfig();
  clearCache();
  defaultStore.clear();
}
