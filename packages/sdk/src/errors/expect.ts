// Checks of option values. Each lets `undefined` through: it means "not set".
import { ConfigError } from './errors.js';

function describeValue(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'a list' : 'an object';
  return String(value);
}

export function invalid(owner: string, option: string, wanted: string, value: unknown): ConfigError {
  return new ConfigError('INVALID_OPTION', `${owner}: ${option} must be ${wanted}, but is ${describeValue(value)}.`);
}

export interface NumberRange {
  min: number;
  max?: number;
  whole?: boolean;
}

export function expectNumber(owner: string, option: string, value: unknown, range: NumberRange): void {
  if (value === undefined) return;
  const { min, max = Number.MAX_SAFE_INTEGER, whole = false } = range;
  if (typeof value === 'number' && value >= min && value <= max && (!whole || Number.isInteger(value))) return;
  const bounds = range.max === undefined ? `of at least ${min}` : `from ${min} to ${max}`;
  throw invalid(owner, option, `a ${whole ? 'whole ' : ''}number ${bounds}`, value);
}

export function expectFlag(owner: string, option: string, value: unknown): void {
  if (value !== undefined && typeof value !== 'boolean') throw invalid(owner, option, 'true or false', value);
}

export function expectFunction(owner: string, option: string, value: unknown): void {
  if (value !== undefined && typeof value !== 'function') throw invalid(owner, option, 'a function', value);
}

export function expectSignal(owner: string, signal: AbortSignal | undefined): void {
  if (signal === undefined || typeof signal?.addEventListener === 'function') return;
  throw invalid(owner, 'signal', "an AbortSignal, such as a controller's `signal`", signal);
}

export function expectText(owner: string, option: string, value: unknown): void {
  if (value !== undefined && (typeof value !== 'string' || value === '')) {
    throw invalid(owner, option, 'a string that is not empty', value);
  }
}

/** Refuses a key outside `known`: a misspelt limit must not mean none. `option` names an object inside the options. */
export function expectKnown(owner: string, options: unknown, known: readonly string[], option?: string): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalid(owner, option ?? 'the options', `an object with some of ${known.join(', ')}`, options);
  }
  for (const key in options) {
    if (known.includes(key)) continue;
    const holder = option ? `${owner}: ${option}` : owner;
    throw new ConfigError('UNKNOWN_OPTION', `${holder} has no option "${key}". Use one of: ${known.join(', ')}.`);
  }
}

/** The longest delay that Node's timers hold. A longer one would fire at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;
