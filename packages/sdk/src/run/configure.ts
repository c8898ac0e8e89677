import { checkSettings } from '../model/options.js';
import type { Config } from '../scope/config.js';
import { updateConfig } from '../scope/config.js';

/** Changes the given defaults and keeps the others. `undefined` removes one. */
export function configure(options: Config): void {
  checkSettings(options, 'configure()', [], ['config', 'scope']);
  updateConfig(options);
}
