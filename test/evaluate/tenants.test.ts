// Trials in an application that has customers: whom they run for, and who pays.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, it, mock } from 'node:test';
import {
  ask,
  Budget,
  type BudgetSetting,
  compare,
  configure,
  currentTenant,
  detached,
  evaluate,
  fork,
  memoryBudgets,
  role,
  run,
  tool,
  type UsageEvent,
  withScope,
} from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { redactRecording } from '../../packages/sdk/src/replay/redact.js';
import { errorOf, record, tempDir } from '../replay/support.js';
import { recordEachTest, useModel } from '../support/setup.js';

recordEachTest();
beforeEach(() => configure({ countTokens: () => 20 }));
const budget = { tokens: 100_000 };
const usage = { inputTokens: 100, outputTokens: 10 };
const scorers = { any: () => 1 };

// A month must not end between a call and the reading of its plan.
mock.timers.enable({ apis: ['Date'], now: Date.parse('2026-12-15T12:00Z') });
const planOf = (tokens = 1e6) =>
  new Budget({ name: 'plan', tokens, period: 'month', perTenant: true, store: memoryBudgets() });
const capOf = () => new Budget({ name: 'cap', tokens: 1e6, store: memoryBudgets() });
const spent = async (one: Budget) => (await one.status('acme')).spent.tokens;

/** A clerk looks up what its instructions say, in two model calls. `fixture` is a run of `clerk('A')` for acme. */
async function shop() {
  const seen: unknown[] = [];
  const find = tool({ name: 'find', description: 'Find', input: z.object({ id: z.string() }), readOnly: true }, () =>
    seen.push(currentTenant()),
  );
  const model = useModel(({ messages }) =>
    messages.at(-1)?.role === 'tool'
      ? says('Found.', { usage })
      : { ...callsTool('find', { id: messages[0]?.content }), usage },
  );
  const clerk = (instructions: string, budget?: BudgetSetting) =>
    role({ name: 'clerk', instructions, tools: [find], budget }, (text: string) => ask(text));
  const { recording } = await record(() => clerk('A')('Where is it?'), { tenant: 'acme' });
  const fixture = join(tempDir(), 'one.json');
  writeFileSync(fixture, JSON.stringify(redactRecording(recording, []).fixture));
  seen.length = model.requests.length = 0;
  return { seen, model, clerk, recording, fixture };
}

describe('a case that has no tenant', () => {
  const apps = { requireTenant: () => ({ requireTenant: true }), 'a per-tenant budget': () => ({ budget: planOf() }) };
  for (const [name, settings] of Object.entries(apps)) {
    it(`does nothing live under ${name}, until it is given one`, async () => {
      const { seen, model, clerk, fixture } = await shop();
      configure(settings());
      assert.equal((await evaluate(fixture, clerk('A'))).passed, true);

      const { cases, report } = await evaluate(fixture, clerk('B'), { budget, scorers });
      assert.equal(cases[0]?.status, 'not_run');
      assert.match(report, /`tenant` \(--tenant/);
      assert.equal((await errorOf(fork(fixture, clerk('A'), { at: 'find', budget }))).code, 'TENANT_REQUIRED');
      assert.deepEqual([seen, model.requests.length], [[], 0]);

      const tenant = 'test-shop';
      await fork(fixture, clerk('A'), { at: 'find', budget, tenant });
      assert.equal((await evaluate(fixture, clerk('B'), { budget, scorers, tenant, update: true })).passed, true);
      assert.deepEqual(seen, [tenant, tenant]);
      assert.doesNotMatch(readFileSync(fixture, 'utf8'), /test-shop/);
    });

    it(`can still be judged by a model under ${name}`, async () => {
      const { clerk, fixture } = await shop();
      configure(settings());
      const judge = async () => (await clerk('Judge.')('Good?')) === 'Found.';
      const { passed, usage } = await evaluate(fixture, clerk('A'), { budget, scorers: { judge } });
      assert.deepEqual([passed, usage.calls], [true, 2]);
    });
  }

  it('takes the option, where a row or a recording keeps its own', async () => {
    const { seen, clerk, recording } = await shop();
    const cases = join(tempDir(), 'cases.csv');
    writeFileSync(cases, 'input,Tenant\nx,globex\nx,\n');
    const options = { budget, scorers, tenant: 'test-shop' };
    await evaluate(cases, clerk('A'), options);
    await compare({ ...options, cases, variants: { one: clerk('A') } });
    await fork(recording, clerk('B'), { budget, tenant: 'test-shop' });
    assert.deepEqual(seen, ['globex', 'test-shop', 'globex', 'test-shop', 'acme']);
    await assert.rejects(evaluate(cases, clerk('A'), { tenant: 7 as never }), { code: 'INVALID_OPTION' });
  });
});

type Shop = Awaited<ReturnType<typeof shop>>;
type Trying = (shop: Shop, team: (text: string) => unknown, budget: BudgetSetting) => Promise<unknown>;
const TRIALS: Record<string, Trying> = {
  fork: ({ recording }, team, budget) => fork(recording, team, { budget }),
  evaluate: ({ fixture }, team, budget) => evaluate(fixture, team, { budget, scorers, tenant: 'acme' }),
  compare: (_, team, budget) => compare({ variants: { team }, cases: ['x'], scorers, budget, tenant: 'acme' }),
};

for (const [kind, trying] of Object.entries(TRIALS)) {
  describe(`what ${kind} spends`, () => {
    it("is no customer's in onUsage, and says whose it is", async () => {
      const app = await shop();
      const events: UsageEvent[] = [];
      configure({ onUsage: (event) => events.push(event) });
      await trying(app, app.clerk('B'), budget);
      await run(() => app.clerk('B')('x'), { tenant: 'acme' });
      const [tried, real] = [
        [undefined, { kind, tenant: 'acme' }],
        ['acme', undefined],
      ];
      assert.deepEqual(
        events.map(({ tenant, trial }) => [tenant, trial]),
        [tried, tried, real, real],
      );
    });

    it("counts in its own budget and the application's caps, and in no customer's", async () => {
      const app = await shop();
      const all = [planOf(), capOf(), planOf(), capOf(), planOf()] as const;
      const [plan, cap, planOfRole, capOfRole, own] = all;
      configure({ budget: [plan, cap] });
      await trying(app, app.clerk('B', [planOfRole, capOfRole]), own);
      assert.deepEqual(await Promise.all(all.map(spent)), [0, 220, 0, 220, 220]);
    });

    it("counts in a budget around it, unless that is a customer's", async () => {
      const app = await shop();
      const [plan, cap] = [planOf(1), capOf()];
      await withScope({ tenant: 'globex', budget: [plan, cap] }, () => trying(app, app.clerk('B'), budget));
      assert.equal(await spent(cap), 220);
    });

    it("stays within the application's literal budgets, which are part of what is tried", async () => {
      const app = await shop();
      await trying(app, app.clerk('B', { tokens: 5 }), budget).catch(({ code }) =>
        assert.equal(code, 'BUDGET_EXCEEDED'),
      );
      assert.equal(app.model.requests.length, 0);
    });

    it('is still a trial where the run that started it has ended', async () => {
      const app = await shop();
      const [plan, own] = [planOf(), capOf()];
      configure({ budget: plan });
      let tried: Promise<unknown> | undefined;
      await run(() => {
        tried = new Promise((resolve) => setTimeout(resolve, 20)).then(() => trying(app, app.clerk('B'), own));
      });
      await tried;
      assert.deepEqual([await spent(plan), await spent(own)], [0, 220]);
    });
  });
}

describe('a comparison with no budget', () => {
  it("stays under the application's cap, and spends no customer's allowance, whoever names one", async () => {
    const { clerk } = await shop();
    const [plan, cap] = [planOf(), capOf()];
    configure({ budget: [plan, cap] });
    const team = (text: string) => detached(() => withScope({ tenant: 'acme' }, () => clerk('B')(text)));
    await compare({ variants: { team }, cases: ['x'], scorers });
    assert.deepEqual([await spent(plan), await spent(cap)], [0, 220]);
  });
});

describe("a trial for another tenant than the caller's", () => {
  it('hears its signal', async () => {
    const stop = new AbortController();
    const model = useModel(() => stop.abort() ?? 'Once.');
    let looping: Promise<unknown> | undefined;
    const loop = role('You loop.', async (text: string) => {
      for (let round = 0; round < 5; round++) await ask(text + round);
    });
    const variants = { team: (text: string) => (looping = loop(text)) };
    const options = { variants, cases: ['x'], score: () => 1, tenant: 'acme', signal: stop.signal };
    await assert.rejects(withScope({ tenant: 'globex' }, () => compare(options)));
    await assert.rejects(looping as Promise<unknown>, { code: 'ABORTED' });
    assert.equal(model.requests.length, 1);
  });
});
