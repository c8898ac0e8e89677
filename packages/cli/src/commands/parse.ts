// The values of options.
import { InvalidArgumentError } from 'commander';
import { messageOf } from '../../../sdk/src/internal.js';
import { MS, quantity, TIME_FORMS, timeOf } from '../../../traces/src/internal.js';

const BYTES = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

export function refuse(fix: string): never {
  throw new InvalidArgumentError(fix);
}

export function parseCount(text: string): number {
  return /^0*[1-9]\d{0,14}$/.test(text) ? Number(text) : refuse('Give a whole number, 1 or more.');
}

export function parseDuration(text: string): number {
  return quantity(text, MS) ?? refuse('Give a number and one of s, m, h, d, w, such as 7d.');
}

export function parseSize(text: string): number {
  return quantity(text, BYTES) ?? refuse('Give a number and one of KB, MB, GB, such as 100MB.');
}

export function parseTime(text: string): number {
  return timeOf(text) ?? refuse(TIME_FORMS);
}

export function addPattern(text: string, patterns: RegExp[] = []): RegExp[] {
  try {
    return [...patterns, new RegExp(text, 'g')];
  } catch (error) {
    return refuse(`${messageOf(error)}.`);
  }
}

/** Reads some of `choices`, set apart by commas or given in several options. */
export function listOf<Choice extends string>(
  choices: readonly Choice[],
): (text: string, earlier?: Choice[]) => Choice[] {
  const choose = (item: string): Choice =>
    choices.find((choice) => choice === item.trim()) ?? refuse(`Choose from ${choices.join(', ')}.`);
  return (text, earlier = []) => [...new Set([...earlier, ...text.split(',').map(choose)])];
}
