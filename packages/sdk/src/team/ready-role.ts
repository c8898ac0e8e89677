import { role } from '../agents/functions.js';
import { expectText } from '../errors/expect.js';
import { checkSettings } from '../model/options.js';
import type { Settings } from '../model/settings.js';
import { instructing } from '../model/wording.js';

/** The options of a role that Spancast supplies. */
export interface ReadyRoleOptions extends Settings {
  /** Its name on spans and in `usage.byAgent`. */
  name?: string;
  /** Added to its own instructions. */
  instructions?: string;
}

/** `fn` as the role `kind`, with the user's settings and further instructions. `ownOptions` are for errors to list. */
export function readyRole<F extends (...args: never) => unknown>(
  kind: string,
  base: string,
  options: ReadyRoleOptions,
  fn: F,
  ownOptions: readonly string[] = [],
): F {
  checkSettings(options, `${kind}()`, [...ownOptions, 'name', 'instructions']);
  expectText(`${kind}()`, 'instructions', options.instructions);
  const { name = kind, instructions, ...settings } = options;
  return role({ ...settings, name, instructions: instructing(base, instructions) }, fn);
}
