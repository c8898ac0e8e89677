import { clearConfig } from '../core/config.js';
import { clearCache } from '../model/cache.js';

/** Forgets all that `configure` has set, and empties the response cache. */
export function reset(): void {
  clearConfig();
  clearCache();
}
