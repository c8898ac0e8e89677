/** A buffer between a writer that never waits and one reader. */
export class Channel<Item> {
  #items: Item[] = [];
  #wake: (() => void) | undefined;
  #reading = false;

  get isRead(): boolean {
    return this.#reading;
  }

  push(item: Item): void {
    this.#items.push(item);
    this.#wake?.();
    // Node is told of each promise that is resolved again, which is slow.
    this.#wake = undefined;
  }

  /**
   * The items until `work` settles, and then its error, if it has one. A reader that leaves early calls `abandon`,
   * and waits for `work` to stop.
   */
  read(work: Promise<unknown>, abandon: () => void): AsyncIterableIterator<Item> {
    if (this.#reading) throw new TypeError('A stream can be read only once. Await its `result` for the whole.');
    this.#reading = true;
    let settled = false;
    const stopped = work.then(
      () => {},
      () => {},
    );
    stopped.then(() => {
      settled = true;
      this.#wake?.();
    });
    const items = this.#drain(work, () => settled);
    return {
      next: () => items.next(),
      // Not a generator's `finally`: that would wait behind a pending `next`, on a stream that has stalled.
      return: async () => {
        abandon();
        await stopped;
        return items.return();
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  async *#drain(work: Promise<unknown>, isSettled: () => boolean): AsyncGenerator<Item, void> {
    while (this.#items.length > 0 || !isSettled()) {
      if (this.#items.length === 0) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
      const batch = this.#items;
      this.#items = [];
      for (const item of batch) yield item;
    }
    await work;
  }
}
