// Whether a new number is right, given others. Then a fault lies in those.
import { distinct, type Value } from './values.js';

/** Among more numbers than this, some pair gives almost any result. */
const MAX_OPERANDS = 8;

const OPERATIONS: readonly [written: (a: string, b: string) => string, (a: number, b: number) => number][] = [
  [(a, b) => `${a} + ${b}`, (a, b) => a + b],
  [(a, b) => `${a} − ${b}`, (a, b) => a - b],
  [(a, b) => `${a} × ${b}`, (a, b) => a * b],
  [(a, b) => `${a} ÷ ${b}`, (a, b) => a / b],
  [(a, b) => `${b}% of ${a}`, (a, b) => (a * b) / 100],
  [(a, b) => `${a} plus ${b}%`, (a, b) => a * (1 + b / 100)],
  [(a, b) => `${a} less ${b}%`, (a, b) => a * (1 - b / 100)],
];

export interface Working {
  readonly written: string;
  readonly operands: readonly Value[];
}

/** One operation on two of `known` that gives `result`, to the cent. */
export function workingOf(result: Value, known: readonly Value[]): Working | undefined {
  const numbers = distinct(known)
    .filter(({ key }) => Number.isFinite(Number(key)) && key !== '0' && key !== '1')
    .slice(0, MAX_OPERANDS);
  for (const [write, operate] of OPERATIONS) {
    for (const a of numbers) {
      const gives = (b: Value): boolean => Math.abs(operate(Number(a.key), Number(b.key)) - Number(result.key)) < 0.006;
      const b = numbers.find((other) => other !== a && gives(other));
      if (b) return { written: write(a.text, b.text), operands: [a, b] };
    }
  }
  return undefined;
}
