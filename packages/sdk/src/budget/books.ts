// The arithmetic of one account, for the stores that do it in this process.
import type { BudgetAccount, BudgetAmount, BudgetBalance } from './store.js';

export interface Books {
  tokens: number;
  nanoUsd: number;
  heldTokens: number;
  heldNanoUsd: number;
  marks: readonly string[];
}

export const EMPTY: Readonly<Books> = { tokens: 0, nanoUsd: 0, heldTokens: 0, heldNanoUsd: 0, marks: [] };

export function toBalance({ tokens, nanoUsd, heldTokens, heldNanoUsd, marks }: Readonly<Books>): BudgetBalance {
  return { spent: { tokens, nanoUsd }, reserved: { tokens: heldTokens, nanoUsd: heldNanoUsd }, marks };
}

export function fits(books: Readonly<Books>, { limit }: BudgetAccount, amount: BudgetAmount): boolean {
  return (
    books.tokens + books.heldTokens + amount.tokens <= (limit.tokens ?? Infinity) &&
    books.nanoUsd + books.heldNanoUsd + amount.nanoUsd <= (limit.nanoUsd ?? Infinity)
  );
}

export function addHeld(books: Books, amount: BudgetAmount, sign: 1 | -1 = 1): void {
  books.heldTokens += sign * amount.tokens;
  books.heldNanoUsd += sign * amount.nanoUsd;
}

export function addSpent(books: Books, amount: BudgetAmount, sign: 1 | -1 = 1): void {
  books.tokens += sign * amount.tokens;
  books.nanoUsd += sign * amount.nanoUsd;
}

/** Whether the label is new. */
export function addMark(books: Books, label: string): boolean {
  if (books.marks.includes(label)) return false;
  books.marks = [...books.marks, label];
  return true;
}
