import { canariesIn } from '../plan.js';

export class Tally<Key = string> extends Map<Key, number> {
  add(key: Key, amount = 1): void {
    this.set(key, this.of(key) + amount);
  }

  of(key: Key): number {
    return this.get(key) ?? 0;
  }

  get total(): number {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }
}

/** How many things were held to a promise, and how many broke it. */
export class Audit {
  checked = 0;
  broken = 0;
  first: string | undefined;

  check(holds: boolean, otherwise: () => string): void {
    this.checked++;
    if (holds) return;
    this.broken++;
    this.first ??= otherwise();
  }

  /** A text with no canary at all proves nothing, and is not counted. */
  checkCanaries(owner: string | undefined, text: string): void {
    const found = canariesIn(text);
    if (found.length === 0) return;
    this.check(
      found.every((tenant) => tenant === owner),
      () => `${owner} got ${text.slice(0, 2000)}`,
    );
  }
}
