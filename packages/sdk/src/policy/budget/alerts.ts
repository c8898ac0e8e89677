import type { BudgetAlert, BudgetUnit } from '../../core/budget.js';
import { notify, reportFault } from '../../core/faults.js';
import { ATTR, EVENT } from '../../core/names.js';
import type { OpenSpan } from '../../core/span.js';
import { measureAlert, measureBalance } from './gauges.js';
import { type Answer, allOf, andThen, type BudgetBalance, orElse } from './store.js';
import { FIELD, inUnit, type Line } from './terms.js';

const EXHAUSTED = 1;

const reportStoreFault = (error: unknown): void => reportFault(error, 'budget store');

/** Runs work on a store whose failure must not cost the caller its result, or its error. */
export function quietly(work: () => unknown): Answer<unknown> {
  return orElse(work, reportStoreFault);
}

function shareOf({ account }: Line, { spent }: BudgetBalance, unit: BudgetUnit): number {
  return spent[FIELD[unit]] / (account.limit[FIELD[unit]] ?? Infinity);
}

/** Where a budget stands in one unit, as alerts and errors tell it. */
export function standing(
  { terms, account }: Line,
  balance: BudgetBalance,
  unit: BudgetUnit,
  span: OpenSpan,
): Omit<BudgetAlert, 'threshold' | 'exhausted' | 'traceId'> {
  return {
    budget: terms.name,
    // A budget that all tenants share is not spent by the one who happened to come last.
    tenant: terms.perTenant || !terms.shared ? span.spec.scope.tenant : undefined,
    unit,
    spent: inUnit(balance.spent[FIELD[unit]], unit),
    limit: inUnit(account.limit[FIELD[unit]] ?? Infinity, unit),
  };
}

function raise(line: Line, balance: BudgetBalance, unit: BudgetUnit, threshold: number, span: OpenSpan): Answer<void> {
  const { terms, account } = line;
  const label = String(threshold);
  if (balance.marks.includes(label)) return;
  return andThen(terms.store.mark(account, label), (first) => {
    if (!first) return;
    const traceId = span.spec.scope.run?.traceId ?? span.traceId;
    const alert = { ...standing(line, balance, unit, span), threshold, exhausted: threshold === EXHAUSTED, traceId };
    span.event(EVENT.budgetAlert, {
      [ATTR.budgetName]: alert.budget,
      [ATTR.budgetThreshold]: threshold,
      [ATTR.budgetUnit]: unit,
      [ATTR.budgetSpent]: alert.spent,
      [ATTR.budgetLimit]: alert.limit,
    });
    measureAlert(line, threshold);
    if (terms.onAlert) notify(terms.onAlert, alert, 'onAlert');
  });
}

/** Raises the alerts that a new balance has reached and no process has raised yet. */
export function alertOnBalance(line: Line, balance: BudgetBalance, span: OpenSpan): Answer<unknown> {
  const unit = shareOf(line, balance, 'usd') > shareOf(line, balance, 'tokens') ? 'usd' : 'tokens';
  const share = shareOf(line, balance, unit);
  measureBalance(line, share, share >= EXHAUSTED);
  if (share < EXHAUSTED && line.terms.alertAt.every((threshold) => share < threshold)) return;
  const reached = [...line.terms.alertAt, EXHAUSTED].filter((threshold) => share >= threshold).sort((a, b) => a - b);
  return allOf(reached.map((threshold) => raise(line, balance, unit, threshold, span)));
}

export function alertExhausted(line: Line, balance: BudgetBalance, unit: BudgetUnit, span: OpenSpan): Answer<unknown> {
  measureBalance(line, Math.max(shareOf(line, balance, 'tokens'), shareOf(line, balance, 'usd')), true);
  return quietly(() => raise(line, balance, unit, EXHAUSTED, span));
}
