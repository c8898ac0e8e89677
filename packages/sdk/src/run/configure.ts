import { checkPrices } from '../core/budget.js';
import { type Config, updateConfig } from '../core/config.js';
import { expectFunction, expectNumber } from '../core/expect.js';
import { checkRecordingStore } from '../core/recording.js';
import { checkSettings } from '../core/settings.js';
import { checkBudget } from '../policy/budget/hold.js';

const FUNCTIONS = ['redact', 'countTokens', 'onUsage', 'onFault'] as const;
const OWN_KEYS = ['concurrency', 'content', 'prices', 'requireTenant', 'recordings', ...FUNCTIONS];

/** Changes the given defaults and keeps the others. `undefined` removes one. */
export function configure(options: Config): void {
  const owner = 'configure()';
  checkSettings(options, owner, OWN_KEYS);
  expectNumber(owner, 'concurrency', options.concurrency, { min: 1, whole: true });
  for (const key of FUNCTIONS) expectFunction(owner, key, options[key]);
  checkRecordingStore(owner, options.recordings);
  checkPrices(options.prices, owner);
  if (options.budget !== undefined) checkBudget(options.budget, owner);
  updateConfig(options);
}
