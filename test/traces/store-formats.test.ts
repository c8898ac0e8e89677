import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { openTraces } from 'spancast/otel';
import { ROOT, tempDir } from '../otel/support.js';

// The sample was written by the first release. It must never be written again.
it('a store of format 1 opens whole, with its index and without', async (t) => {
  const dir = tempDir(t);
  cpSync(join(ROOT, 'test/formats/store-v1'), dir, { recursive: true });
  const [summary, ...others] = await openTraces(dir).list();
  const { attributes: _attributes, work: _work, ...figures } = summary ?? assert.fail();
  assert.deepEqual(others, []);
  assert.deepEqual(figures, {
    traceId: '4e312bff694a944ec51dbbc4a141fa1a',
    name: 'invoke_workflow run',
    service: 'shop',
    startMs: 1_798_189_418_584,
    durationMs: 112.892,
    outcome: 'ok',
    spans: 38,
    calls: 10,
    inputTokens: 2149,
    outputTokens: 113,
    usd: 0.002375,
    agents: ['checker', 'finder', 'supervisor'],
    tenant: 'acme',
    conversationId: undefined,
    fork: false,
    scores: [
      { name: 'check', value: 1, verdict: true },
      { name: 'review', value: 0.5, verdict: true },
    ],
  });

  const { spans, warnings } = await openTraces(dir).load('4e31');
  const rejection = spans.find(({ attributes }) => attributes['spancast.review.passed'] === false);
  assert.deepEqual([spans.length, warnings], [38, []]);
  assert.equal(rejection?.attributes['spancast.content.comment'], 'Give the kettle’s price.');
  assert.deepEqual(
    spans.flatMap(({ events }) => events.map(({ name }) => name)),
    ['spancast.attempt_failed'],
  );

  rmSync(join(dir, 'traces-v1', 'index'));
  assert.deepEqual(await openTraces(dir).list(), [summary]);
});

it('a store of format 2 opens whole', async () => {
  const source = openTraces(join(ROOT, 'test/formats/store-v2'));
  const [summary] = await source.list();
  assert.deepEqual([summary?.outcome, summary?.scores], ['ok', [{ name: 'helpful', value: 0, verdict: false }]]);
  const { spans, warnings } = await source.load();
  const clauses = Array.from({ length: 200 }, (_, n) => `Clause ${n + 1} of the contract.`);
  const clerk = spans.find(({ name }) => name === 'invoke_agent clerk');
  assert.deepEqual([clerk?.attributes['spancast.content.input'], warnings], [clauses.join('\n'), []]);
});
