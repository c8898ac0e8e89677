import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Budget, configure, memoryBudgets, run, withScope } from 'spancast';
import { says, scriptedModel } from 'spancast/testing';
import { deliverAlert, describeBudgets, holdDescribed } from '../../packages/sdk/src/budget/carry.js';
import { currentScope, EMPTY_SCOPE, inScope } from '../../packages/sdk/src/scope/scope.js';
import { asker, costing, distant, times, until } from './support.js';

/** Runs `work` as another process would: with nothing of the caller's but JSON and the same books. */
async function elsewhere(books, work) {
  const { budgets: own, tenant } = currentScope();
  const sent = JSON.parse(JSON.stringify(await describeBudgets(own, tenant, distant(books))));
  const budgets = holdDescribed(sent, distant(books), (id, alert) => deliverAlert(own, id, alert));
  return inScope({ ...EMPTY_SCOPE, tenant, budgets }, work);
}

test("a run's literal budget is one budget here and elsewhere, with what it had spent and held", async () => {
  const books = memoryBudgets();
  const model = costing(50, 100);
  configure({ ...model.settings, maxTokens: 100 });
  let finish;
  const slow = scriptedModel([
    () =>
      new Promise((resolve) => {
        finish = () => resolve(says('Slow', { usage: { inputTokens: 50, outputTokens: 1000 } }));
      }),
  ]);
  const alerts = [];
  const work = async () => {
    await asker('Hi');
    const inFlight = asker('Hi', { ...slow.settings, maxTokens: 1000 });
    await until(() => finish);
    const all = Promise.allSettled(times(40, (i) => (i % 2 ? asker('Hi') : elsewhere(books, () => asker('Hi')))));
    await until(() => model.bill.tokens >= 1500);
    finish();
    await Promise.all([inFlight, all]);
  };
  await run(work, { budget: { tokens: 3000, onAlert: ({ threshold }) => alerts.push(threshold) } });
  const spent = model.bill.tokens + 1050;
  assert.ok(spent >= 2800 && spent <= 3000, `${spent}`);
  assert.deepEqual(alerts.sort(), [0.5, 0.8, 1]);
});

test("a Budget crosses with the tenant's limit, and is charged once by a worker that holds it too", async () => {
  const books = memoryBudgets();
  configure(costing(50, 100).settings);
  const plan = () => new Budget({ name: 'plan', tokens: () => 350, perTenant: true, store: distant(books) });
  const budget = plan();
  await withScope({ budget, tenant: 'acme' }, async () => {
    await elsewhere(books, () => asker('Hi'));
    await elsewhere(books, () => asker('Hi', { budget: plan() }));
    await assert.rejects(
      elsewhere(books, () => asker('Hi')),
      { budget: 'plan', tenant: 'acme', spent: 300 },
    );
  });
});

test("when the shared store is down, a literal budget stays here and still holds for the run's own calls", async () => {
  configure(costing(50, 100).settings);
  const down = { ...distant(), reserve: () => Promise.reject(new Error('no route')) };
  await withScope({ budget: { tokens: 350 } }, async () => {
    const [remote, local] = await Promise.allSettled([elsewhere(down), asker('Hi')]);
    assert.deepEqual([remote.reason.message, local.value], ['no route', 'An answer.']);
    await asker('Hi');
    await assert.rejects(asker('Hi'), { spent: 300 });
  });
});

test('a Budget that is kept in this process cannot cross, and the error says the fix', async () => {
  const crossing = withScope({ budget: new Budget({ name: 'b', tokens: 5 }) }, () => elsewhere(memoryBudgets()));
  await assert.rejects(crossing, { code: 'BUDGET_NOT_SHARED', message: /redisBudgets/ });
});

test('descriptions and account keys of format 1 are read and written as they were', async (t) => {
  const sample = JSON.parse(readFileSync(new URL('../formats/budgets-v1.json', import.meta.url), 'utf8'));
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse(sample.at) });
  configure({ ...costing(50, 100).settings, prices: { scripted: { input: 1, output: 1 } } });
  const store = distant();
  const budgets = holdDescribed(sample.descriptions, store, () => {});
  await inScope({ ...EMPTY_SCOPE, tenant: sample.tenant, budgets }, () => asker('Hi'));
  const [monthly, ever] = sample.accountKeys;
  for (const account of [{ key: monthly, expiresAt: Date.parse('2027-01-01T00:15Z') }, { key: ever }]) {
    assert.deepEqual((await store.read({ ...account, limit: {} })).spent, { tokens: 150, nanoUsd: 150_000 });
  }
  const again = await describeBudgets(budgets, sample.tenant, store);
  assert.deepEqual(JSON.parse(JSON.stringify(again)), sample.descriptions);
  assert.throws(() => holdDescribed([{ ...again[0], version: 2 }], store, () => {}), { code: 'NEWER_FORMAT' });
});
