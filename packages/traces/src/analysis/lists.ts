export { groupBy } from '../../../sdk/src/internal.js';

export const sum = <Item>(items: readonly Item[], amountOf: (item: Item) => number): number =>
  items.reduce((total, item) => total + amountOf(item), 0);

/** The first of those with the greatest amount. */
export function maxBy<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): Item | undefined {
  let best: { item: Item; amount: number } | undefined;
  for (const item of items) {
    const amount = amountOf(item);
    if (!best || amount > best.amount) best = { item, amount };
  }
  return best?.item;
}
