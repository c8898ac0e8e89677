// A trial tries agents out on stored inputs, where a refund or an email must not happen a hundred times.
import { ConfigError } from '../errors/errors.js';
import type { Scope } from './scope.js';

/** Whether a tool that is not `readOnly` may run: always, except in a trial that does not name it. */
export const mayHaveEffect = ({ trial }: Scope, tool: string): boolean => !trial || trial.live.includes(tool);

/** For a tool that the program calls itself. No stand-in would fit the type of its result. */
export function checkMayHaveEffect(scope: Scope, tool: string): void {
  if (mayHaveEffect(scope, tool)) return;
  throw new ConfigError(
    'EFFECT_IN_TRIAL',
    `Your code called the tool "${tool}" in a trial, where no effect may happen. Mark it readOnly if it has none, or ` +
      `let it run for real with live: ['${tool}'].`,
  );
}
