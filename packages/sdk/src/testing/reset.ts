import { clearConfig } from '../core/config.js';
import { clearCache } from '../model/cache.js';
import { defaultStore } from '../policy/budget/memory-store.js';

/** Forgets all that `configure` has set, and empties the response cache and the default store of budgets. */
export function reset(): void {
  clearConfig();
  clearCache();
  defaultStore.clear();
}
