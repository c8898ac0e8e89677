import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { Budget, memoryBudgets } from 'spancast';
import { reset } from 'spancast/testing';
import { asker, costing } from './support.js';

const plan = (more = {}) => new Budget({ name: 'plan', tokens: 500, ...more });
const spend = (budget) => asker('Hi', { ...costing(50, 100).settings, budget });
const spent = async (budget) => (await budget.status()).spent.tokens;

test('a Budget that is made anew for each request limits them all', async () => {
  for (let request = 0; request < 3; request++) await spend(plan());
  await assert.rejects(spend(plan()), { code: 'BUDGET_EXCEEDED', spent: 450 });
  assert.deepEqual([await spent(plan({ name: 'other' })), await spent(plan({ store: memoryBudgets() }))], [0, 0]);
});

test('both builds have one default store, and a budget that each holds is charged once', async () => {
  const required = createRequire(import.meta.url)('spancast');
  assert.notEqual(required.Budget, Budget);
  const twin = new required.Budget({ name: 'plan', tokens: 500 });
  await spend(plan());
  await spend([plan(), twin]);
  assert.equal(await spent(twin), 300);
});

test('reset() empties the default store, for budgets that exist too, and no other store', async () => {
  const [budget, apart] = [plan(), plan({ store: memoryBudgets() })];
  await spend([budget, apart]);
  reset();
  assert.deepEqual([await spent(budget), await spent(apart)], [0, 150]);
  await spend(budget);
  assert.equal(await spent(plan()), 150);
});
