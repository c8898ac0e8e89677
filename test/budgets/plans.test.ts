// It fills the process's memory of plans, so it has a process to itself.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, Budget, role, run, withScope } from 'spancast';
import { says } from 'spancast/testing';
import { useModel } from '../support/setup.js';

const agent = role('Help.', (input: string) => ask(input));

test('a job is capped however many tenants were named after it was queued', async () => {
  useModel(() => says('ok', { usage: { inputTokens: 100, outputTokens: 100 } }));
  const budget = new Budget({ name: 'plan', tokens: 1e6, perTenant: true });
  const wokenByA = (tenant) => withScope({ tenant: 'a', budget }, () => run(() => agent('Hi'), { tenant }));
  await wokenByA('unplanned');
  for (let n = 0; n <= 10_000; n++) withScope({ tenant: `t${n}`, budget }, () => {});
  await wokenByA('t0');
  const spent = ['unplanned', 't0', 'a'].map(async (tenant) => (await budget.status(tenant)).spent.tokens);
  assert.deepEqual(await Promise.all(spent), [0, 200, 0]);
});
