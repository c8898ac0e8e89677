// The `timeoutMs` limit. It sets the scope's deadline, which model/bounds.ts turns into an abort.

import { MAX_DELAY_MS } from '../errors/expect.js';
import type { Feature } from '../model/feature.js';
import { aNumber } from '../model/options.js';

export interface TimeoutSettings {
  /**
   * Bounds each whole call of what it is set on, retries included; in `configure()`, each run. It aborts model calls,
   * and rejects a promise or ends a generator even if your code ignores it.
   */
  timeoutMs?: number;
}

declare module '../model/settings.js' {
  interface Limits extends TimeoutSettings {}
}

export const timeouts: Feature = {
  options: { limit: { timeoutMs: aNumber({ min: 1, max: MAX_DELAY_MS }) } },
  layer({ timeoutMs }, owner) {
    if (timeoutMs === undefined) return undefined;
    const deadline = { at: Date.now() + timeoutMs, timeoutMs, owner, armed: false };
    return (outer) => (outer.deadline && outer.deadline.at <= deadline.at ? outer : { ...outer, deadline });
  },
};
