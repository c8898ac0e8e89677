// The arbiters that need no model.
import type { NamedOutput } from '../errors/errors.js';
import { expectNumber, invalid } from '../errors/expect.js';
import type { Arbiter } from './arbitration.js';

/** Sums this close are a tie: 0.1 + 0.2 must not beat 0.3. */
const TOLERANCE = 1e-9;

function heaviest<Output>(weightOf: (answer: NamedOutput<Output>) => number): Arbiter<Output> {
  return (positions) => {
    const [first, second] = positions
      .map(({ supporters }) => ({ supporters, total: supporters.reduce((sum, one) => sum + weightOf(one), 0) }))
      .sort((a, b) => b.total - a.total);
    if (!first || !second) return { winner: first?.supporters[0]?.name };
    const reason = [first, second].map(({ total }) => Number(total.toPrecision(6))).join(' against ');
    if (first.total - second.total <= first.total * TOLERANCE) return { reason };
    return { winner: first.supporters.reduce((a, b) => (weightOf(b) > weightOf(a) ? b : a)).name, reason };
  };
}

/** The answer with the most supporters. A tie is unresolved. */
export function vote(): Arbiter {
  return heaviest(() => 1);
}

/**
 * The answer whose supporters weigh most. Give weights by name, where one that is left out is 1, or a function of
 * each answer, such as its confidence. A tie is unresolved.
 */
export function weighted<Output = unknown>(
  weights: Readonly<Record<string, number>> | ((answer: NamedOutput<Output>) => number),
): Arbiter<Output> {
  const checked = (name: string, weight: number): number => {
    expectNumber('weighted()', `the weight of "${name}"`, weight ?? null, { min: 0 });
    return weight;
  };
  if (typeof weights === 'function') return heaviest((answer) => checked(answer.name, weights(answer)));
  if (typeof weights !== 'object' || weights === null || Array.isArray(weights)) {
    throw invalid('weighted()', 'the weights', 'numbers by name, such as { senior: 3 }, or a function', weights);
  }
  const byName = new Map(Object.entries(weights).map(([name, weight]) => [name, checked(name, weight)]));
  const arbiter = heaviest<Output>(({ name }) => byName.get(name) ?? 1);
  return Object.assign(arbiter, { members: [...byName.keys()] });
}

/** The answer of the first in `order` who gave one. If none of them did, it is unresolved. */
export function priority(order: readonly string[]): Arbiter {
  if (!Array.isArray(order) || order.length === 0 || order.some((name) => typeof name !== 'string')) {
    throw invalid('priority()', 'the order', "a list of names, such as ['legal', 'sales']", order);
  }
  const arbiter: Arbiter = (positions) => {
    const present = new Set(positions.flatMap(({ supporters }) => supporters.map(({ name }) => name)));
    const winner = order.find((name) => present.has(name));
    return { winner, reason: winner === undefined ? `none of ${order.join(', ')} answered` : 'first in priority' };
  };
  return Object.assign(arbiter, { members: [...order] });
}
