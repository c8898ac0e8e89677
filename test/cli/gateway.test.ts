// An application with its own OpenTelemetry SDK, behind a gateway that traces.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { trace } from '@opentelemetry/api';
import { ask, memoryRecordings, role, run, score, tool, traced, withScope } from 'spancast';
import { callsTool, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { answer, application, direct, newTraceId, ownProvider } from './gateway.js';

ownProvider();

test('work under a remote parent has ended, and nothing of it is missing', async (t) => {
  const { request, json, store } = application(t);
  const ids = [
    await request(() => direct('hi')),
    await request(() => direct('BAD')),
    await request(() => direct('hi'), { serverSpan: false }),
    await request(() => direct('hi').then(() => direct('BAD')), { serverSpan: false }),
  ];
  const outcomes = async () => (await json('list')).map(({ outcome }) => outcome).reverse();
  assert.deepEqual(await outcomes(), ['ok', 'failed', 'ok', 'failed']);
  assert.equal((await json('stats')).total.failed, 2);
  const kinds = async (id) => (await json('show', id)).steps.map(({ kind }) => kind);
  assert.deepEqual(await kinds(ids[0]), ['other', 'function', 'llm']);
  assert.deepEqual(await kinds(ids[2]), ['function', 'llm']);

  // An older store has no flags, and nor has Jaeger's JSON. A server's span needs none.
  const folder = join(store, 'traces-v2');
  for (const name of readdirSync(folder).filter((name) => name.endsWith('.jsonl'))) {
    writeFileSync(join(folder, name), readFileSync(join(folder, name), 'utf8').replaceAll(',"flags":768', ''));
  }
  assert.deepEqual(await outcomes(), ['ok', 'failed', 'unfinished', 'unfinished']);
});

const byTenant = ({ groups }) => groups.map(({ tenant, runs, failed, usd }) => [tenant, runs, failed, usd]);

test('requests that share a trace id are a run each, of their own tenant', async (t) => {
  const { request, json, spancast, exported } = application(t);
  const traceId = newTraceId();
  await request(() => answer('apples'), { traceId, tenant: 'a' });
  await request(() => answer('BAD'), { traceId, tenant: 'b' });
  await request(() => answer('pears'), { traceId, tenant: 'b' });
  for (const from of [[], ['--from', exported()]]) {
    assert.deepEqual(byTenant(await json('stats', '--by', 'tenant', ...from)), [
      ['a', 1, 0, 1],
      ['b', 2, 1, 1],
    ]);
    const listed = async (...filter) =>
      (await json('list', ...filter, ...from)).map((run) => [run.tenant, run.outcome]);
    assert.deepEqual(await listed('--tenant', 'b'), [
      ['b', 'ok'],
      ['b', 'failed'],
    ]);
    assert.deepEqual(await listed('--text', 'apples'), [['a', 'ok']]);
    const { runs, total } = await json('cost', '--tenant', 'b', ...from);
    assert.deepEqual([runs, total.usd], [2, 1]);
  }
  const shown = await json('show');
  assert.deepEqual([shown.outcome, shown.tenant, shown.runs.length], ['failed', null, 3]);
  assert.match((await spancast('fixture', '-o', '-')).stderr, /runs of several tenants.*--run/);
});

test("one request's work for several tenants is a run for each, and one tenant's is one run", async (t) => {
  const { request, json } = application(t);
  const forEach = async () => {
    await withScope({ tenant: 'a' }, () => direct('BAD')).catch(() => {});
    await withScope({ tenant: 'b' }, () => run(() => answer('hi')));
  };
  await request(forEach, { tenant: null });
  await request(() => answer('one').then(() => answer('two')), { tenant: 'c' });
  assert.deepEqual(byTenant(await json('stats', '--by', 'tenant')), [
    ['a', 1, 1, 0],
    ['b', 1, 0, 1],
    ['c', 1, 0, 2],
  ]);
});

test('the store has the runs that a sampler drops, and a backend is said to hold a sample', async (t) => {
  const { request, json, spancast, exported, store } = application(t);
  const inOwnSpan = (work) => trace.getTracer('app').startActiveSpan('own', (span) => work().finally(() => span.end()));
  const dropped = await request(() => run(() => inOwnSpan(() => answer('a secret'))), { sampled: false });
  await request(() => direct('hi').then(() => direct('BAD')), { tenant: 'b', sampled: false });
  await request(
    traced('health', () => 'ok'),
    { sampled: false },
  );
  await request(() => answer('hi'));

  assert.deepEqual(byTenant(await json('stats', '--by', 'tenant')), [
    ['a', 2, 0, 2],
    ['b', 1, 1, 1],
  ]);
  assert.equal((await json('cost')).total.usd, 3);
  const { groups } = await json('stats', '--role', 'support');
  assert.deepEqual(
    groups.map(({ runs }) => runs),
    [2],
    'one version of the prompt',
  );
  assert.match((await spancast('list', '--text', 'secret')).stderr, /A sampler dropped 2 of the runs/);
  const { outcome, steps } = await json('show', dropped);
  assert.deepEqual(
    [outcome, steps.map(({ kind, depth }) => `${depth} ${kind}`)],
    ['ok', ['0 workflow', '1 agent', '2 llm']],
  );
  assert.match((await spancast('fixture', dropped)).stderr, /a sampler dropped it/);
  assert.doesNotMatch(readFileSync(join(store, 'traces-v2', `${dropped}.jsonl`), 'utf8'), /secret|You answer|Hello/);

  const backend = exported();
  assert.equal((await json('cost', backend)).total.usd, 1);
  for (const command of [['cost'], ['stats'], ['list'], ['why', '--all']]) {
    assert.match((await spancast(...command, '--from', backend)).stderr, /holds only a sample/);
    assert.doesNotMatch((await spancast(...command)).stderr, /holds only a sample/);
  }
});

test('the score of an unsampled run counts, and a score with no run is not shown as one', async (t) => {
  const { request, json, spancast } = application(t);
  const traceId = await request(() => answer('hi'), { sampled: false });
  await request(() => score('helpful', 0, { traceId }), { sampled: false });
  assert.deepEqual((await json('stats')).total.scores, [{ name: 'helpful', mean: 0, runs: 1 }]);
  assert.equal((await spancast('score', traceId, 'stars', '2')).code, 0);

  const lost = newTraceId();
  await score('helpful', 1, { traceId: lost });
  const { code, stderr } = await spancast('show', lost);
  assert.equal(code, 1);
  assert.match(stderr, /has only scores \(helpful 1\)/);
  assert.match((await spancast('stats')).stderr, /Left out: the scores of 1 run /);
});

for (const [name, next] of [
  ['was not sampled', () => ({ sampled: false })],
  ['has the same trace id', (traceId) => ({ traceId })],
] as const) {
  test(`a run waits no longer when the request that approved it ${name}`, async (t) => {
    const { request, json } = application(t);
    const refund = tool(
      { name: 'refund', description: 'Refund', input: z.object({}), approval: true },
      async () => 'ok',
    );
    const { settings } = scriptedModel([callsTool('refund', {}), says('Done.')]);
    const billing = role({ name: 'billing', instructions: 'You refund.', tools: [refund], ...settings }, () =>
      ask('Go.'),
    );
    const recordings = memoryRecordings();
    let pending = { id: '', runId: '' };
    const traceId = await request(() =>
      run(billing, { recordings }).catch((error) => {
        [pending] = error.pending;
      }),
    );
    await request(
      () => run(billing, { recordings, resume: pending.runId, approvals: { [pending.id]: true } }),
      next(traceId),
    );
    assert.deepEqual(
      (await json('list')).map(({ outcome }) => outcome),
      ['ok', 'resumed'],
    );
    assert.notEqual((await json('why', traceId)).outcome, 'waiting');
  });
}

test('a health check is no run, unless there is nothing else', async (t) => {
  const { request, json, exported } = application(t);
  const health = traced('health', () => 'ok');
  const first = await request(health);
  assert.deepEqual([(await json('show')).traceId, (await json('list')).length], [first, 1]);
  const failed = await request(() => answer('BAD'));
  await request(health);
  for (const from of [[], ['--from', exported()]]) {
    assert.equal((await json('why', ...from)).traceId, failed);
    const { total } = await json('stats', ...from);
    assert.deepEqual([total.runs, total.failed], [1, 1]);
    assert.equal((await json('list', '--plain', ...from)).length, 3);
  }
});

test("a trace with several runs has failed if an error left it, and else has its last run's outcome", async (t) => {
  const { request, json } = application(t);
  const jobs = [() => answer('BAD').finally(() => answer('hi')), () => answer('BAD').catch(() => answer('hi'))];
  for (const job of jobs) await request(traced('job', job), { serverSpan: false });
  assert.deepEqual((await json('list')).map(({ outcome }) => outcome).reverse(), ['failed', 'ok']);
});
