import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { Budget, ConfigError, configure, pipeline, role, run, withScope } from 'spancast';
import { asker, costing } from './support.js';

const BAD_LIMITS = [-1, 0, Number.NaN, Number.POSITIVE_INFINITY, '', '5', null, undefined, 5n, {}];
const BAD_BUDGETS = [
  ...BAD_LIMITS.flatMap((limit) => [{ tokens: limit }, { usd: limit }]),
  {},
  [],
  [undefined],
  null,
  0,
  false,
  1000,
  { token: 1000 },
  { tokens: 1000, usd: Number.NaN },
  { tokens: 1000, alertAt: [80] },
  { tokens: 1000, alertAt: 0.8 },
  { tokens: 1000, onAlert: 'https://example.com' },
];

test('a limit that is wrong or empty is an error wherever it is set, never no limit', async () => {
  const model = costing(1, 1);
  const places = {
    ask: (budget) => asker('Hi', { ...model.settings, budget }),
    run: (budget) => run(() => asker('Hi'), { ...model.settings, budget }),
    withScope: (budget) => withScope({ ...model.settings, budget }, () => asker('Hi')),
    role: (budget) => role({ instructions: 'x', budget }, () => {}),
    topology: (budget) => pipeline([asker], { budget }),
    configure: (budget) => configure({ budget }),
    Budget: (budget) => new Budget({ name: 'b', ...budget }),
  };
  for (const budget of BAD_BUDGETS) {
    for (const [place, set] of Object.entries(places)) {
      await assert.rejects(async () => set(budget), ConfigError, `${place}: ${inspect(budget)}`);
    }
  }
  assert.equal(model.requests.length, 0);
});

test('errors name the option and the fix', async () => {
  const cases = [
    [{ tokens: 5 }, /name must be a string/],
    [{ name: 'b' }, /no limit. Give it tokens, usd or both/],
    [{ name: 'b', usd: -1 }, /usd must be a number of dollars above 0.*but is -1/],
    [{ name: 'b', usd: 1, period: 'week' }, /'hour', 'day' or 'month', but is "week"/],
    [{ name: 'b', usd: 1, period: 'day' }, /folderBudgets\(\).*redisBudgets\(redis\).*memoryBudgets\(\)/],
    [{ name: 'b', usd: 1, pertenant: true }, /no option "pertenant". Use one of/],
    [{ name: 'b', usd: () => 1 }, /needs perTenant: true/],
    [{ name: 'b', usd: 1, alertAt: [0.5, 80] }, /but is 80\. For 80%, write 0\.8\.$/],
    [{ name: 'b', usd: 1, alertAt: [33.3] }, /write 0\.333\.$/],
    [{ name: 'b', usd: 1, alertAt: [500] }, /but is 500\.$/],
    [{ name: 'b', usd: 1, store: {} }, /store must be a BudgetStore/],
  ];
  for (const [options, message] of cases) assert.throws(() => new Budget(options), { message });
  for (const budget of [{ usd: 1, period: 'day' }, { usd: 1, perTenant: true }, { usd: () => 1 }]) {
    await assert.rejects(async () => run(() => {}, { budget }), { message: /new Budget/ });
  }
});

test('what a limit function gives is checked too', async () => {
  const model = costing(1, 1);
  for (const limit of BAD_LIMITS) {
    const budget = new Budget({ name: 'b', perTenant: true, tokens: () => limit });
    await assert.rejects(
      run(() => asker('Hi'), { ...model.settings, budget, tenant: 't' }),
      ConfigError,
    );
  }
  assert.equal(model.requests.length, 0);
});

test('wrong prices and cache settings are refused', () => {
  for (const price of [{ input: 1 }, { input: -1, output: 1 }, { input: 1, output: Number.NaN }, 3, null]) {
    assert.throws(() => configure({ prices: { m: price } }), { message: /prices\["m"\]/ });
  }
  for (const cache of [{ ttl: 5 }, { ttlMs: 0 }, { ttlMs: Number.NaN }, 'yes', 60]) {
    assert.throws(() => configure({ cache }), { message: /cache/ });
  }
});
