export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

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
