import { notify, reportFault } from '../scope/faults.js';
import { ATTR, EVENT } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import { measureAlert, measureBalance } from './gauges.js';
import type { BudgetAlert, BudgetUnit } from './options.js';
import type { BudgetBalance } from './store.js';
import { FIELD, inUnit, type Line } from './terms.js';

const EXHAUSTED = 1;

/** A budget's balance, and the unit in which it is told. */
interface Position {
  readonly line: Line;
  readonly balance: BudgetBalance;
  readonly unit: BudgetUnit;
}

/** Where an alert or a refusal comes about: a call's span, or a stand-in for a request that has none. */
export interface Site extends Pick<OpenSpan, 'event' | 'traceId'> {
  readonly spec: Pick<OpenSpan['spec'], 'scope'>;
}

type Reached = Position & { readonly threshold: number };

/** Runs work on a store whose failure must not cost the caller its result, or its error. */
export async function quietly<T>(work: () => T | PromiseLike<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    reportFault(error, 'budget store');
    return undefined;
  }
}

function shareOf({ line, balance, unit }: Position): number {
  return balance.spent[FIELD[unit]] / (line.account.limit[FIELD[unit]] ?? Infinity);
}

/** In the unit that is nearer to its limit. */
export function positionOf(line: Line, balance: BudgetBalance): Position {
  const [tokens, usd] = [
    { line, balance, unit: 'tokens' },
    { line, balance, unit: 'usd' },
  ] as const;
  return shareOf(usd) > shareOf(tokens) ? usd : tokens;
}

/** Where a budget stands in one unit, as alerts and errors tell it. */
export function standing(
  { line: { terms, account }, balance, unit }: Position,
  span: Site,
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

/** A threshold is a share of a limit, so another limit on the same account has marks of its own. */
function labelOf({ line: { account }, threshold }: Reached): string {
  return `${threshold} of ${account.limit.tokens ?? '-'}/${account.limit.nanoUsd ?? '-'}`;
}

/** Whether the limit is reached, or what is left has been too little for a call. */
export const isExhausted = (position: Position): boolean =>
  shareOf(position) >= EXHAUSTED || position.balance.marks.includes(labelOf({ ...position, threshold: EXHAUSTED }));

/** Raises each alert that no process has raised yet, to the handlers of all the budgets that have reached it. */
async function raise(all: readonly Reached[], span: Site): Promise<void> {
  for (const reached of all) {
    const { line, balance, unit, threshold } = reached;
    const label = labelOf(reached);
    // Version 0.1 marked the threshold alone.
    if (balance.marks.includes(label) || balance.marks.includes(String(threshold))) continue;
    if (!(await line.terms.store.mark(line.account, label))) continue;
    const traceId = span.spec.scope.run?.traceId ?? span.traceId;
    const alert = { ...standing(reached, span), threshold, exhausted: threshold === EXHAUSTED, traceId };
    span.event(EVENT.budgetAlert, {
      [ATTR.budgetName]: alert.budget,
      [ATTR.budgetThreshold]: threshold,
      [ATTR.budgetUnit]: unit,
      [ATTR.budgetSpent]: alert.spent,
      [ATTR.budgetLimit]: alert.limit,
    });
    measureAlert(line, threshold);
    const alike = all.filter((other) => other.line.account.key === line.account.key && labelOf(other) === label);
    for (const onAlert of new Set(alike.map((other) => other.line.terms.onAlert))) {
      if (onAlert) notify(onAlert, alert, 'onAlert');
    }
  }
}

/** For the budgets that count in one account, when that has a new balance. */
export async function alertOnBalance(lines: readonly Line[], balance: BudgetBalance, span: OpenSpan): Promise<void> {
  const positions = lines.map((line) => positionOf(line, balance));
  const nearest = positions.reduce((a, b) => (shareOf(b) > shareOf(a) ? b : a));
  measureBalance(nearest.line, shareOf(nearest), shareOf(nearest) >= EXHAUSTED);
  const reached = positions.flatMap((position) =>
    [...position.line.terms.alertAt, EXHAUSTED]
      .filter((threshold) => shareOf(position) >= threshold)
      .map((threshold) => ({ ...position, threshold })),
  );
  reached.sort((a, b) => a.threshold - b.threshold);
  await raise(reached, span);
}

/** For the budgets of one store that had too little left for a call. */
export async function alertExhausted(positions: readonly Position[], span: Site): Promise<void> {
  const nearestLast = positions.map(({ line, balance }) => positionOf(line, balance));
  nearestLast.sort((a, b) => shareOf(a) - shareOf(b));
  for (const position of nearestLast) measureBalance(position.line, shareOf(position), true);
  const reached = positions.map((position) => ({ ...position, threshold: EXHAUSTED }));
  await quietly(() => raise(reached, span));
}
