/**
 * Does `work` for all items at once, and gives the results in the items' order. The first failure aborts `signal`,
 * and is thrown once the others have stopped, so that nothing runs on behind it.
 */
export async function together<Item, Result>(
  items: readonly Item[],
  work: (item: Item, signal: AbortSignal, index: number) => Promise<Result>,
): Promise<Result[]> {
  const controller = new AbortController();
  const results: Result[] = [];
  let failure: { readonly error: unknown } | undefined;
  await Promise.all(
    items.map(async (item, index) => {
      try {
        results[index] = await work(item, controller.signal, index);
      } catch (error) {
        failure ??= { error };
        controller.abort();
      }
    }),
  );
  if (failure) throw failure.error;
  return results;
}
