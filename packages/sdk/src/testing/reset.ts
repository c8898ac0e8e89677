import { clearConfig } from '../core/config.js';
import { clearCache } from '../model/cache.js';
import { clearMemoryBudgets } from '../policy/budget/memory-store.js';

/** Forgets all that `configure` has set, and empties the response cache and the budgets in memory. */
export function reset(): void {
  clearConfig();
  clearCache();
  clearMemoryBudgets();
}
