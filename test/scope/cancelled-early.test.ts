import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, Budget, memoryBudgets, role, run } from 'spancast';

test('a call that is cancelled while its budget is asked is not sent, and costs nothing', async () => {
  const caller = new AbortController();
  const books = memoryBudgets();
  const store = {
    reserve: async (reservation) => {
      caller.abort();
      return books.reserve(reservation);
    },
    settle: (reservation, cost) => books.settle(reservation, cost),
    read: (account) => books.read(account),
    mark: (account, label) => books.mark(account, label),
  };
  const budget = new Budget({ name: 'plan', tokens: 10_000, store });
  let requests = 0;
  const model = { name: 'm', generate: () => ({ text: `Reply ${++requests}` }) };
  const say = role({ instructions: 'Say.', model, maxTokens: 10 }, () => ask('Hello'));
  await assert.rejects(run(say, { budget, signal: caller.signal }), { code: 'ABORTED' });
  const { spent, reserved } = await budget.status();
  assert.deepEqual([requests, spent.tokens, reserved.tokens], [0, 0, 0]);
});
