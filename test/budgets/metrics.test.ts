import assert from 'node:assert/strict';
import { afterEach, beforeEach, test } from 'node:test';
import { metrics } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { ask, Budget, configure, defineTopology, memoryBudgets, pipeline, role, run, tool } from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { asker, costing, streamer, times } from './support.js';

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

let reader;
beforeEach(() => {
  reader = new Reader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
});
afterEach(() => metrics.disable());

async function series() {
  const { resourceMetrics } = await reader.collect();
  return resourceMetrics.scopeMetrics
    .flatMap((scope) => scope.metrics)
    .flatMap(({ descriptor, dataPoints }) => dataPoints.map((point) => ({ name: descriptor.name, ...point })));
}

/** The sum of the series that have these labels; of a histogram, the count. */
async function total(name, labels = {}) {
  return (await series())
    .filter((one) => one.name === name && Object.entries(labels).every(([key, value]) => one.attributes[key] === value))
    .reduce((sum, { value }) => sum + (value.count ?? value), 0);
}

test('tokens, cost and calls are counted with no tracer provider, and a cached call adds no tokens', async () => {
  configure({ ...costing(100, 50).settings, cache: true, prices: { scripted: { input: 1e4, output: 2e4 } } });
  for (const prompt of ['a', 'b', 'a']) await asker(prompt);
  assert.equal(await total('gen_ai.client.inference.usage.input_tokens', { 'gen_ai.request.model': 'scripted' }), 200);
  assert.equal(await total('gen_ai.client.inference.duration', { 'gen_ai.operation.name': 'chat' }), 2);
  assert.equal(await total('spancast.tokens', { 'spancast.token.direction': 'output' }), 100);
  assert.equal(await total('spancast.cost.usd', { 'gen_ai.agent.name': 'asker', 'spancast.purpose': 'work' }), 4);
  assert.equal(await total('spancast.calls', { 'spancast.source': 'cache' }), 1);
  assert.equal(await total('gen_ai.invoke_agent.duration'), 3);
});

test('an unknown price is counted as unknown, not as a cost of 0', async () => {
  await asker('Hi', costing(1, 1).settings);
  assert.equal(await total('spancast.calls.unpriced'), 1);
  assert.ok(!(await series()).some(({ name }) => name === 'spancast.cost.usd'));
});

test('a call that a budget refuses is no part of the latency', async () => {
  for (const budget of [{ tokens: 1 }, { usd: 1 }]) {
    await assert.rejects(asker('Hi', { ...costing(1, 1).settings, budget }));
  }
  assert.deepEqual([await total('spancast.calls'), await total('gen_ai.client.inference.duration')], [2, 0]);
});

test('retries, verdicts, tools, streams and outcomes are counted', async () => {
  const { settings } = scriptedModel([fails(503), 'Bad', 'Good', callsTool('find'), 'Found', 'a b c', fails(400)]);
  configure({ ...settings, retry: { baseDelayMs: 0 } });
  await asker('Hi', { check: (text) => (text === 'Bad' ? ['No.'] : []) });
  const find = tool({ name: 'find', description: 'Finds', input: z.object({}) }, () => 1);
  await role({ instructions: 'Find.', tools: [find] }, () => ask('Hi'))();
  await streamer('Hi').result;
  await assert.rejects(asker('Hi'));
  await pipeline([asker], { budget: { tokens: 1 }, onExhausted: () => 'Sorry' })('Hi');
  assert.equal(await total('spancast.retries', { 'gen_ai.agent.name': 'asker' }), 1);
  for (const passed of [true, false]) {
    assert.equal(await total('spancast.reviews', { 'spancast.review.passed': passed }), 1);
  }
  assert.equal(await total('gen_ai.execute_tool.duration', { 'gen_ai.tool.name': 'find' }), 1);
  assert.equal(await total('gen_ai.client.inference.time_to_first_chunk'), 1);
  assert.equal(await total('gen_ai.client.inference.time_per_output_chunk'), 2);
  for (const [outcome, runs] of Object.entries({ ok: 3, failed: 1, degraded: 1, cancelled: 0 })) {
    assert.equal(await total('spancast.runs', { 'spancast.outcome': outcome }), runs, outcome);
  }
  assert.equal(await total('spancast.budget.refusals', { 'spancast.budget.name': '(literal)' }), 1);
});

test("a budget's gauges follow its worst tenant, a raised limit and the end of the period", async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2027-01-01T00:50Z') });
  const plans = { small: 200, large: 1500 };
  const budget = new Budget({
    name: 'plan',
    tokens: (tenant) => plans[tenant],
    perTenant: true,
    period: 'hour',
    store: memoryBudgets(),
  });
  const call = (tenant) => run(() => asker('Hi'), { ...costing(50, 100).settings, budget, tenant });
  const gauges = () =>
    Promise.all(['used', 'exhausted', 'reset_seconds'].map((end) => total(`spancast.budget.${end}`)));
  await call('small');
  await call('large');
  assert.deepEqual(await gauges(), [0.75, 0, 600]);
  await assert.rejects(call('small'));
  await call('large');
  assert.deepEqual(await gauges(), [0.75, 1, 600]);
  for (const threshold of [0.5, 1]) {
    assert.equal(await total('spancast.budget.alerts', { 'spancast.budget.threshold': threshold }), 1);
  }
  plans.small = 1000;
  await call('small');
  assert.deepEqual(await gauges(), [0.3, 0, 600]);
  t.mock.timers.tick(600_000);
  assert.deepEqual(await gauges(), [0, 0, 0]);
});

test('150 runs with their own ids, tenants and made-up step names add no series', async () => {
  const { settings } = scriptedModel(({ messages }) =>
    messages.at(-1).role === 'tool' ? says('Done') : callsTool(`made_up_${Math.random()}`),
  );
  const budget = new Budget({ name: 'plan', tokens: 1e6, perTenant: true });
  const planned = defineTopology('planned', async (step, team) => {
    await team.decide(step, { choice: step });
    await team.review(step, () => ({ passed: true }), await team.send(step, asker, 'Hi', { taskId: step }));
  });
  const one = (i) => run(() => planned(`step ${i}`), { ...settings, budget, tenant: `t${i}`, attributes: { id: i } });
  await one(-1);
  const before = (await series()).length;
  await Promise.all(times(150, one));
  assert.equal((await series()).length, before);
  assert.equal(await total('spancast.runs'), 151);
});

test('names that come from code are capped too, and nothing is lost from the totals', async () => {
  const { client } = costing(1, 1);
  const one = (i) =>
    run(
      role({ name: `agent ${i}`, instructions: 'x' }, () => ask('Hi')),
      { client, model: `model ${i}`, name: `run ${i}`, budget: new Budget({ name: `budget ${i}`, tokens: 1e6 }) },
    );
  for (let i = 0; i < 120; i++) await one(i);
  const before = (await series()).length;
  for (let i = 120; i < 240; i++) await one(i);
  assert.equal((await series()).length, before);
  assert.equal(await total('spancast.tokens'), 480);
});

test('a meter provider that throws does not fail the run', async () => {
  const faults = [];
  configure({ onFault: (error) => faults.push(error.message) });
  metrics.disable();
  const broken = () => assert.fail('broken');
  const meter = { createCounter: broken, createHistogram: broken, createObservableGauge: broken };
  metrics.setGlobalMeterProvider({ getMeter: () => meter });
  const budget = new Budget({ name: 'b', tokens: 290 });
  assert.equal(await streamer('Hi', { ...costing(50, 100).settings, budget }).result, 'An answer.');
  assert.deepEqual(new Set(faults), new Set(['broken']));
});
