import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Budget } from 'spancast';
import { MemoryStore } from '../../packages/sdk/src/budget/memory-store.js';
import { asker, costing, times } from './support.js';

let askedThisTurn = 0;

/** Fails where calls would ask it without end, and so keep the replies that they wait for from being read. */
class ImpatientStore extends MemoryStore {
  override reserve(reservation) {
    if (askedThisTurn++ === 0) setImmediate(() => (askedThisTurn = 0));
    assert.ok(askedThisTurn < 5000, 'The event loop does not turn.');
    return super.reserve(reservation);
  }
}

test('calls that wait on several stores never wake one another without end', async () => {
  let seed = 2;
  const below = (bound) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % bound;
  };
  for (let round = 0; round < 100; round++) {
    const all = times(4, (n) => new Budget({ name: `b${n}`, tokens: 4500 + below(6000), store: new ImpatientStore() }));
    const { settings } = costing(5, 5);
    const call = async () => {
      const some = all.filter(() => below(2));
      const maxTokens = [100, 2000, 4000][below(3)];
      for (let delay = below(30); delay > 0; delay--) await undefined;
      return asker('Hi', { ...settings, maxTokens, budget: some.length > 0 ? some : all[0] });
    };
    await Promise.all(times(4 + below(12), call));
  }
});
