import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  Agent,
  ask,
  Budget,
  BudgetExceededError,
  configure,
  ExhaustedError,
  memoryBudgets,
  pipeline,
  Retry,
  Role,
  role,
  run,
  tool,
  withScope,
} from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { asker, completion, costing, distant, limitOf, serving, times, until } from './support.js';

const refusals = (results) => results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason);
const held = () => {
  let release;
  const gate = new Promise((resolve) => {
    release = resolve;
  });
  return { release, model: scriptedModel(() => gate.then(() => 'Done.')) };
};

for (const [name, store] of Object.entries({ 'in memory': memoryBudgets, 'in a distant store': distant })) {
  for (const maxTokens of [undefined, 200]) {
    test(`200 calls at once spend 85% to 100% of a budget ${name}, with maxTokens ${maxTokens}`, async () => {
      const model = costing(40, 160);
      const alerts = [];
      const budget = new Budget({ name: 'all', tokens: 20_000, store: store(), onAlert: (a) => alerts.push(a) });
      const options = { ...model.settings, budget, maxTokens };
      const results = await Promise.allSettled(times(200, (i) => asker(`Question ${i}`, options)));
      assert.ok(model.bill.tokens >= 17_000 && model.bill.tokens <= 20_000, `${model.bill.tokens}`);
      assert.ok(model.bill.peak >= 4, 'calls ran side by side');
      assert.ok(refusals(results).every((error) => error instanceof BudgetExceededError));
      const { spent, reserved } = await budget.status();
      assert.deepEqual([spent.tokens, reserved.tokens], [model.bill.tokens, 0]);
      assert.deepEqual(
        alerts.map(({ threshold }) => threshold),
        [0.5, 0.8, 1],
      );
    });
  }
}

test('200 calls at once spend 85% to 100% of a budget in dollars', async () => {
  const model = costing(40, 160);
  configure({ ...model.settings, prices: { scripted: { input: 3, output: 15, cacheWrite: 3.75 } } });
  const { usage } = await run(() => Promise.allSettled(times(200, () => asker('Hi'))), { budget: { usd: 0.25 } });
  assert.ok(usage.usd >= 0.2125 && usage.usd <= 0.25, `${usage.usd}`);
  assert.equal(usage.totalTokens, model.bill.tokens);
});

test('eight calls of 300 at once spend at most a budget of 1,000', async () => {
  configure({ onFault: () => {} });
  for (const input of [10, 100, 200, 290]) {
    const model = costing(input, 300 - input);
    await run(() => Promise.allSettled(times(8, () => asker('Hi'))), { ...model.settings, budget: { tokens: 1000 } });
    assert.ok(model.bill.tokens >= 600 && model.bill.tokens <= 1000, `${input}: ${model.bill.tokens}`);
  }
});

test('under a budget maxTokens defaults to an eighth of the room or 4,096, and without one it is not sent', async () => {
  const model = costing(10, 10);
  await asker('Hi', model.settings);
  await asker('Hi', { ...model.settings, budget: { tokens: 1e6 } });
  await asker('Hi', { ...model.settings, budget: { tokens: 1e6 }, maxTokens: 9000 });
  await asker('Hi', { ...model.settings, budget: { tokens: 20_000 } });
  assert.deepEqual(model.requests.map(limitOf), [undefined, 124_988, 9000, 4096]);
});

test('a reply that fits the cut is given, and one that it truncates is a budget error', async () => {
  const short = costing(20, 50);
  assert.equal(await asker('Hi', { ...short.settings, budget: { tokens: 400 } }), 'An answer.');
  const long = costing(20, 5000);
  const error = await asker('Hi', { ...long.settings, budget: { tokens: 400 } }).catch((thrown) => thrown);
  assert.ok(error instanceof BudgetExceededError && error instanceof ExhaustedError);
  assert.deepEqual(
    [error.code, error.reason, error.unit, error.limit, error.spent, long.requests.length],
    ['BUDGET_EXCEEDED', 'budget', 'tokens', 400, long.bill.tokens, 1],
  );
  assert.match(
    error.message,
    /^ask\(\) in "asker": its budget has spent \d+ tokens of 400 tokens, and the reply was cut/,
  );
});

test('input that does not fit is never sent, and is not retried', async () => {
  const model = costing(10, 10);
  let bodies = 0;
  @Agent({ ...model.settings, budget: { tokens: 500 } })
  class Reader {
    @Role('Read.')
    @Retry({ attempts: 3, baseDelayMs: 0 })
    read(text) {
      bodies += 1;
      return ask(text);
    }
  }
  await assert.rejects(new Reader().read('字'.repeat(200)), { code: 'BUDGET_EXCEEDED', message: /input alone/ });
  assert.deepEqual([model.requests.length, bodies], [0, 1]);
});

test('the Responses API is never sent an output limit below its least', async () => {
  const limits = [];
  const client = serving(({ max_output_tokens }) => {
    limits.push(max_output_tokens);
    return Response.json({ error: { message: 'No.' } }, { status: 400 });
  });
  for (let tokens = 80; tokens < 120; tokens++) {
    await assert.rejects(asker('Hi', { client, model: 'm', api: 'responses', budget: { tokens } }));
  }
  assert.equal(Math.min(...limits), 16);
});

test('params cannot lift the output limit', async () => {
  for (const key of ['max_tokens', 'max_completion_tokens']) {
    const model = costing(10, 10);
    await asker('Hi', { ...model.settings, budget: { tokens: 1000 }, params: { [key]: 50_000 } });
    const [{ max_tokens = 0, max_completion_tokens = 0 }] = model.requests;
    assert.ok(Math.max(max_tokens, max_completion_tokens) < 1000 && max_tokens + max_completion_tokens > 0);
  }
  const model = costing(10, 10);
  await asker('Hi', { ...model.settings, budget: { tokens: 1000 }, params: { n: 5 } });
  assert.ok(limitOf(model.requests[0]) * 5 < 1000);
});

test('a literal is fresh for each call of what it is set on, and covers every call inside', async () => {
  const model = costing(50, 100);
  const repeat = role({ instructions: 'Answer.', budget: { tokens: 700 }, ...model.settings }, async (count) => {
    for (let i = 0; i < count; i++) await ask('Hi');
  });
  for (let i = 0; i < 3; i++) await repeat(4);
  await assert.rejects(repeat(5), BudgetExceededError);
});

test('nested budgets all apply, and a Budget held twice is charged once', async () => {
  const model = costing(50, 100);
  const store = memoryBudgets();
  const outer = new Budget({ name: 'outer', tokens: 500, store });
  const twin = new Budget({ name: 'outer', tokens: 9000, store });
  const inner = new Budget({ name: 'inner', tokens: 1e6 });
  const call = () => run(() => asker('Hi', { budget: [inner, outer, twin] }), { ...model.settings, budget: outer });
  for (let i = 0; i < 3; i++) await call();
  await assert.rejects(call(), { budget: 'outer', limit: 500 });
  assert.deepEqual((await outer.status()).spent.tokens, 450);
  assert.deepEqual((await inner.status()).spent.tokens, 450);
  assert.deepEqual((await inner.status()).reserved.tokens, 0);
});

test('a role that a tool calls spends the same budget, and its refusal stops the run', async () => {
  const model = scriptedModel([callsTool('read')]);
  const read = tool({ name: 'read', description: 'Reads', input: z.object({}) }, () => asker('x '.repeat(5000)));
  const reader = role({ instructions: 'Read.', tools: [read], budget: { tokens: 2000 } }, () => ask('Go'));
  await assert.rejects(run(reader, model.settings), BudgetExceededError);
  assert.equal(model.requests.length, 1);
});

test('a run that hits its budget ends through onExhausted', async () => {
  const model = costing(50, 100);
  const stages = [asker, asker, asker];
  for (const [onExhausted, output] of [
    ['best', 'An answer.'],
    [(error) => `Out of ${error.reason}`, 'Out of budget'],
  ]) {
    const result = await run(() => pipeline(stages, { onExhausted })('Hi'), {
      ...model.settings,
      budget: { tokens: 400 },
    });
    assert.deepEqual([result.output, result.degraded], [output, true]);
  }
});

test('each tenant has its own limit, from a function that may be async', async () => {
  const model = costing(50, 100);
  const plans = { free: 200, pro: 800 };
  const budget = new Budget({ name: 'plan', perTenant: true, tokens: async (tenant) => plans[tenant] });
  const call = (tenant) => withScope({ ...model.settings, budget, tenant }, () => asker('Hi'));
  await call('free');
  await assert.rejects(call('free'), { tenant: 'free', limit: 200, spent: 150, message: /200 tokens for this tenant/ });
  await Promise.all([call('pro'), call('pro')]);
  assert.equal((await budget.status('pro')).remaining.tokens, 500);
  plans.free = 400;
  await call('free');
  await assert.rejects(call('unknown'), { code: 'INVALID_OPTION', message: /tokens function.*undefined/ });
  await assert.rejects(call(undefined), { code: 'TENANT_REQUIRED', message: /run\(fn, \{ tenant \}\)/ });
  await assert.rejects(budget.status(), { code: 'TENANT_REQUIRED' });
  assert.equal(model.requests.length, 4);
});

for (const [period, next] of [
  ['hour', '2028-02-29T00:00Z'],
  ['day', '2028-02-29T00:00Z'],
  ['month', '2028-03-01T00:00Z'],
]) {
  test(`a budget by the ${period} starts afresh on the calendar, with its alerts`, async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2028-02-28T23:30Z') });
    const alerts = [];
    const budget = new Budget({
      name: 'b',
      tokens: 200,
      period,
      store: memoryBudgets(),
      onAlert: ({ threshold }) => alerts.push(threshold),
    });
    const options = { ...costing(50, 100).settings, budget };
    await asker('Hi', options);
    t.mock.timers.setTime(Date.parse(next) - 1);
    await assert.rejects(asker('Hi', options), { resetsAt: new Date(next), message: /wait until 2028-/ });
    t.mock.timers.setTime(Date.parse(next));
    await asker('Hi', options);
    assert.deepEqual(alerts, [0.5, 1, 0.5]);
  });
}

test('a waiting call can be aborted, and those behind it go on', async () => {
  const { model, release } = held();
  const budget = new Budget({ name: 'b', tokens: 5000 });
  const options = { ...model.settings, budget };
  const first = asker('first', options);
  await until(() => model.requests.length === 1);
  const controller = new AbortController();
  const second = asker('second', { ...options, signal: controller.signal });
  const third = asker('third', options);
  await new Promise((resolve) => setTimeout(resolve, 20));
  controller.abort();
  await assert.rejects(second, { code: 'ABORTED' });
  release();
  await Promise.all([first, third]);
  assert.deepEqual([model.requests.length, (await budget.status()).reserved.tokens], [2, 0]);
});

test('small calls do not pass a large one that waits', async () => {
  const { model, release } = held();
  const options = { ...model.settings, budget: new Budget({ name: 'b', tokens: 5000 }) };
  const calls = [asker('first', { ...options, maxTokens: 1000 })];
  await until(() => model.requests.length === 1);
  for (const maxTokens of [4096, 10]) {
    calls.push(asker('Hi', { ...options, maxTokens }));
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  release();
  await Promise.all(calls);
  assert.deepEqual(model.requests.map(limitOf), [1000, 4096, 10]);
});

test('a call waits for one in flight in another process', async () => {
  const books = memoryBudgets();
  const [here, there] = times(2, () => new Budget({ name: 'b', tokens: 5000, store: distant(books) }));
  const { model, release } = held();
  const elsewhere = asker('Hi', { ...model.settings, budget: there });
  await until(() => model.requests.length === 1);
  const waiting = asker('Hi', { ...model.settings, budget: here });
  await new Promise((resolve) => setTimeout(resolve, 120));
  assert.equal(model.requests.length, 1);
  release();
  await Promise.all([elsewhere, waiting]);
  assert.deepEqual(model.requests.map(limitOf), [4096, 4096]);
});

test('an HTTP refusal costs nothing', async () => {
  const model = scriptedModel([fails(503), fails(429), fails(400)]);
  const budget = new Budget({ name: 'b', tokens: 5000 });
  await assert.rejects(asker('Hi', { ...model.settings, budget, retry: { baseDelayMs: 0 } }), { status: 400 });
  const { spent, reserved } = await budget.status();
  assert.deepEqual([spent.tokens, reserved.tokens], [0, 0]);
});

test('a store that fails refuses the call, and frees what other stores held', async () => {
  const model = costing(10, 10);
  const store = { ...distant(), reserve: () => Promise.reject(new Error('no route')) };
  const budget = [new Budget({ name: 'local', tokens: 9000 }), new Budget({ name: 'far', tokens: 9000, store })];
  await assert.rejects(asker('Hi', { ...model.settings, budget }), {
    code: 'BUDGET_STORE_FAILED',
    message: /"far".*no route/,
  });
  assert.deepEqual([model.requests.length, (await budget[0].status()).reserved.tokens], [0, 0]);
});

test('a store that fails to settle does not lose the reply that was paid for', async () => {
  const faults = [];
  configure({ onFault: (_error, source) => faults.push(source) });
  const store = { ...distant(), settle: () => Promise.reject(new Error('no route')) };
  const options = {
    ...scriptedModel([says('Paid.')]).settings,
    budget: new Budget({ name: 'b', tokens: 9000, store }),
  };
  assert.equal(await asker('Hi', options), 'Paid.');
  assert.deepEqual(faults, ['budget store']);
});

test('a server that adds input of its own is reported, and allowed for from then on', async () => {
  const faults = [];
  configure({ onFault: (error) => faults.push(error.message) });
  let billed = 0;
  const client = serving((request) => {
    const completion_tokens = Math.min(100, limitOf(request));
    billed += 900 + completion_tokens;
    return completion({ prompt_tokens: 900, completion_tokens });
  });
  const options = { client, model: 'm', maxTokens: 100, budget: new Budget({ name: 'b', tokens: 10_500 }) };
  await asker('Hi', options);
  await Promise.allSettled(times(50, () => asker('Hi', options)));
  assert.equal(billed, 10_000);
  assert.equal(faults.length, 1);
  assert.match(faults[0], /counted 900 input/);
});
