// Integers that a number cannot hold. Read as JSON, 1234567890123456789 would become another order's id.
import { tooManyDigits } from '../prompts/problems.js';
import type { SchemaIssue } from '../values/schema.js';

export const MAY_BE_ROUNDED = /\d{16}/;
const LITERAL = /(\d+)(?:\.(\d*))?(e[+-]?\d+)?/gi;
const MAX_DIGITS = 400;

function isRounded([literal, whole = '', fraction = '', exponent]: RegExpMatchArray): boolean {
  const number = Number(literal);
  if (number <= Number.MAX_SAFE_INTEGER) return false;
  if (!Number.isFinite(number)) return true;
  const digits = (text: string): string =>
    text
      .slice(0, MAX_DIGITS)
      .replace(/e.*|\./g, '')
      .replace(/^0+|0+$/g, '');
  // It must print as it was written and, unless it was written as a quantity, be that very integer.
  return digits(number.toExponential()) !== digits(whole + fraction) || (!exponent && BigInt(number) !== BigInt(whole));
}

/** An issue for each number in `value` that stands for another one in `text`, which it was read from. */
export function roundedIn(value: unknown, text: string): SchemaIssue[] {
  if (!MAY_BE_ROUNDED.test(text)) return [];
  const rounded = new Set([...text.matchAll(LITERAL)].filter(isRounded).map(([literal]) => Number(literal)));
  const seen = new Set<unknown>();
  const within = (item: unknown, path: readonly PropertyKey[]): SchemaIssue[] => {
    if (typeof item === 'number') return rounded.has(Math.abs(item)) ? [{ path, message: tooManyDigits }] : [];
    if (typeof item !== 'object' || item === null || seen.has(item)) return [];
    seen.add(item);
    return Object.entries(item).flatMap(([key, inner]) =>
      within(inner, [...path, Array.isArray(item) ? Number(key) : key]),
    );
  };
  return rounded.size > 0 ? within(value, []) : [];
}
