// Where the tokens and the money went. Only live model calls count, so nothing is counted twice.
import { ATTR, entryOf } from '../../../sdk/src/internal.js';
import { dateTime } from '../format.js';
import { flagAt, modelOf, ownTotals, type Step, textAt } from './step.js';
import { addTotals, noTotals, type Totals, tokensOf } from './totals.js';

const DIMENSIONS = {
  agent: (call) => call.actor?.agent,
  role: (call) => call.actor?.label,
  version: (call) => textAt(call, ATTR.promptVersion),
  model: modelOf,
  tenant: (call) => textAt(call, ATTR.tenant),
  day: (call) => dateTime(call.span.startMs).slice(0, 10),
  purpose: (call) => textAt(call, ATTR.purpose),
} satisfies Record<string, (call: Step) => string | undefined>;

export type Dimension = keyof typeof DIMENSIONS;
export const DIMENSION_NAMES = Object.keys(DIMENSIONS) as Dimension[];

export interface Spending extends Totals {
  /** The cost of the calls whose price is known. */
  pricedUsd: number;
  unpricedCalls: number;
  /** Calls for which the server reported no usage. */
  estimatedCalls: number;
}

export interface CostGroup extends Spending {
  /** One value for each dimension. */
  readonly key: readonly (string | undefined)[];
}

const noSpending = (): Spending => ({ ...noTotals(), pricedUsd: 0, unpricedCalls: 0, estimatedCalls: 0 });

function charge(sum: Spending, call: Step): void {
  const used = ownTotals(call);
  addTotals(sum, used);
  if (used.usd === undefined) sum.unpricedCalls += used.calls;
  else sum.pricedUsd = Math.round((sum.pricedUsd + used.usd) * 1e12) / 1e12;
  if (flagAt(call, ATTR.usageEstimated)) sum.estimatedCalls++;
}

/** Takes runs one by one, so that a whole store need not fit in memory. */
export class Ledger {
  readonly total: Spending = noSpending();
  readonly #groups = new Map<string, CostGroup>();

  constructor(readonly by: readonly Dimension[]) {}

  add(steps: readonly Step[]): this {
    for (const call of steps.filter((step) => ownTotals(step).calls > 0)) {
      const key = this.by.map((dimension) => DIMENSIONS[dimension](call));
      const group = entryOf(this.#groups, JSON.stringify(key), () => ({ key, ...noSpending() }));
      charge(group, call);
      charge(this.total, call);
    }
    return this;
  }

  /** Days in order, and otherwise the dearest first. */
  get groups(): CostGroup[] {
    const dayOf = ({ key }: CostGroup): string => key[this.by.indexOf('day')] ?? '';
    return [...this.#groups.values()].sort(
      (a, b) =>
        dayOf(a).localeCompare(dayOf(b)) ||
        b.pricedUsd - a.pricedUsd ||
        tokensOf(b) - tokensOf(a) ||
        String(a.key).localeCompare(String(b.key)),
    );
  }
}
