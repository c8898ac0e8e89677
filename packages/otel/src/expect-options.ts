import { ConfigError } from '../../sdk/src/core/errors.js';
import { invalid } from '../../sdk/src/core/expect.js';
import { isObject } from './read/values.js';

/** A misspelt option would otherwise send or keep what the user meant to hold back. */
export function expectOptions(owner: string, options: unknown, known: readonly string[]): void {
  if (!isObject(options)) throw invalid(owner, 'the options', 'an object', options);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new ConfigError('UNKNOWN_OPTION', `${owner} has no option "${unknown}". Use one of: ${known.join(', ')}.`);
}
