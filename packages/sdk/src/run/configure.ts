import { checkSettings } from '../model/options.js';
import type { Config } from '../scope/config.js';
import { updateConfig } from '../scope/config.js';

/**
 * Changes the given defaults of the process, and keeps the others. `undefined` removes one. Only the environment
 * (`OPENAI_API_KEY`, `OPENAI_BASE_URL`, `SPANCAST_MODEL`) stands further out.
 */
export function configure(options: Config): void {
  checkSettings(options, 'configure()', [], ['config', 'scope']);
  updateConfig(options);
}
