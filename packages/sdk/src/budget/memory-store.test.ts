import assert from 'node:assert/strict';
import { test } from 'node:test';
import { budgetStoreContract } from '../../../../test/support/budget-store-contract.js';
import { memoryBudgets } from './memory-store.js';

budgetStoreContract('memoryBudgets', () => memoryBudgets());

const ONE = { tokens: 1, nanoUsd: 0 };

async function spend(store, key, expiresAt) {
  const reservation = { id: key, accounts: [{ key, limit: { tokens: 1 }, expiresAt }], amount: ONE };
  const { granted } = await store.reserve(reservation);
  if (granted) await store.settle(reservation, ONE);
  return granted;
}

test('1,000 tenants a day fit in room for 1,000, day after day, and none is forgotten early', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: 0 });
  const store = memoryBudgets({ maxAccounts: 1000 });
  for (let day = 1; day <= 3; day++) {
    const end = day * 86_400_000;
    for (let tenant = 0; tenant < 1000; tenant++) assert.ok(await spend(store, `${day} ${tenant}`, end));
    assert.equal(await spend(store, `${day} 0`, end), false);
    t.mock.timers.setTime(end);
  }
});

test('a full store refuses a new tenant, and goes on serving those that it has', async () => {
  const store = memoryBudgets({ maxAccounts: 2 });
  await spend(store, 'a', undefined);
  await spend(store, 'b', undefined);
  await assert.rejects(spend(store, 'c', undefined), { code: 'BUDGET_STORE_FAILED', message: /maxAccounts/ });
  const more = { id: 'more', accounts: [{ key: 'a', limit: { tokens: 2 } }], amount: ONE };
  assert.deepEqual(await store.reserve(more), { granted: true });
});
