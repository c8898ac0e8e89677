import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { openTraces } from 'spancast/otel';
import { findRuns, pruneStore, statsOf, toOtlp } from '../../packages/traces/src/internal.js';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { span } from '../cli/support.js';
import { program, tempDir } from '../otel/support.js';
import { age, store } from '../traces/written-store.js';

it('the snapshot of a large store is used, and follows every change', async (t) => {
  const { dir, folder, write, file, provider } = store(t);
  age(file(write({})), 7200);
  await provider.forceFlush();
  const ids = Array.from({ length: 1100 }, (_, n) => String(n + 1).padStart(32, 'a'));
  const spansOf = (n) => [
    span(n + 1, undefined, 'chat', {
      traceId: ids[n],
      attributes: { 'spancast.kind': 'llm', 'spancast.tenant': `t${n % 3}` },
    }),
  ];
  for (const [n, traceId] of ids.entries()) {
    fs.writeFileSync(file(traceId), `${toOtlp(spansOf(n))}\n`);
    age(file(traceId), 3600);
  }
  const lasting = openTraces(dir);
  const first = await statsOf(lasting, ['tenant', 'model']);
  const [snapshot, index] = [join(folder, 'snapshot'), join(folder, 'index')];
  assert.ok(fs.existsSync(snapshot));
  assert.deepEqual(await statsOf(openTraces(dir), ['tenant', 'model']), first);
  const oldest = summarize({ traceId: ids[0], spans: spansOf(0), warnings: [] });
  assert.deepEqual((await findRuns(openTraces(dir), { until: 1002 })).runs, [oldest]);

  /** As a reader that stays, and a new one, see it. */
  async function assertSeen(runs, scored) {
    for (const source of [openTraces(dir), lasting]) {
      const { total } = await statsOf(source, ['tenant']);
      assert.deepEqual([total.runs, total.scores[0]?.runs], [runs, scored]);
    }
  }
  // Neither writer is flushed: it may be killed at any time.
  const score = { 'spancast.kind': 'score', 'gen_ai.evaluation.name': 'helpful', 'gen_ai.evaluation.score.value': 1 };
  write(score, ids[0]);
  write({});
  fs.rmSync(file(ids[1]));
  await assertSeen(1101, 1);
  fs.appendFileSync(index, 'a torn li');
  write(score, ids[2]);
  await assertSeen(1101, 2);
  const bytes = fs.readFileSync(snapshot);
  fs.writeFileSync(snapshot, bytes.fill(7, 1000, 2000));
  await assertSeen(1101, 2);
  write(score, ids[3]);
  await pruneStore({ dir, olderThanMs: 5_000_000 });
  await assertSeen(1100, 3);
  write(score, ids[4]);
  fs.rmSync(index);
  await assertSeen(1100, 4);
});

it('writers, a scorer, a pruner and readers at once leave whole texts and a true index', async (t) => {
  const dir = tempDir(t);
  const source = `import { score } from 'spancast';
    startTelemetry({ store: { dir: '.', maxBytes: 12_000_000 } });
    const shared = 'A clause of the contract. '.repeat(400);
    for (let n = 0; n < 1200; n++) {
      const one = tracer.startSpan('chat', { attributes: { 'spancast.kind': 'llm', 'spancast.content.input': shared + (n >> 4) } });
      one.end();
      if (n % 10 === 0) await sleep(10).then(() => score('helpful', 1, { traceId: one.spanContext().traceId }));
    }`;
  let isWriting = true;
  const writers = Promise.all([1, 2, 3].map(() => program(t, source, { dir }).ended)).finally(() => {
    isWriting = false;
  });
  const lasting = openTraces(dir);
  while (isWriting)
    await Promise.all([statsOf(lasting, ['day']), findRuns(openTraces(dir), { text: 'clause', limit: 5 })]);
  assert.deepEqual(
    (await writers).map(({ stderr }) => stderr),
    ['', '', ''],
  );

  const listed = await lasting.list();
  assert.deepEqual(await openTraces(dir).list(), listed);
  assert.ok(listed.length > 1000 && listed.length < 3600, `${listed.length} runs`);
  assert.equal(listed.filter(({ scores }) => scores.length > 0).length, 360);
  for (const summary of listed) {
    const trace = await lasting.load(summary.traceId);
    assert.deepEqual([summarize(trace), trace.warnings], [summary, []]);
  }
});
