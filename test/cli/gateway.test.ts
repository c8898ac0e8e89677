// An application with its own OpenTelemetry SDK, behind a gateway that traces.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { application, direct, ownProvider } from './gateway.js';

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
