// An application with its own OpenTelemetry SDK, behind a gateway that traces.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { run, withScope } from 'spancast';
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
