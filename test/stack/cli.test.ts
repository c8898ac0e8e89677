// The command against a real Jaeger and a real OTLP receiver.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { ask, memoryRecordings, parallel, pipeline, role, tool } from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { agent, desk, treeOf, workspace } from '../cli/support.js';
import { until } from '../otel/support.js';
import { startJaeger } from '../support/servers/jaeger.js';
import { startOtlpReceiver } from '../support/servers/otlp-receiver.js';

const jaeger = await startJaeger();
const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
const { record, spancast, json, save, spansOf } = workspace({ content: 'all', spanProcessors });
after(() => jaeger.stop());

const healthy = await record(() => desk()('What makes the tides?'));
const members = {
  slow: agent('slow', [says('Late', { delayMs: 60_000 })]),
  bad: agent('bad', [fails(400, { delayMs: 20 })]),
};
const failed = await record(() => pipeline([desk(), parallel({ members })])('What makes the tides?'));

test('a trace from Jaeger shows the same tree, totals and suspects as the stored one', async () => {
  for (const id of [healthy, failed]) {
    const from = ['--from', jaeger.queryUrl];
    const { length } = await spansOf(id);
    await until(async () =>
      (await json('list', ...from)).some(({ traceId, spans }) => traceId === id && spans === length),
    );
    const [stored, pulled] = [await spancast(['show', id]), await spancast(['show', id, ...from])];
    // This Jaeger is fed in Zipkin's format, which keeps an event but not its attributes.
    assert.equal(treeOf(pulled.stdout), treeOf(stored.stdout).replace(' (HTTP 503)', ''));
    assert.deepEqual(
      await json('cost', id, '--by', 'agent,purpose', ...from),
      await json('cost', id, '--by', 'agent,purpose'),
    );
    const blamed = async (...args: string[]) =>
      (await json('why', id, ...args)).suspects.map(({ spanId, kind }) => [spanId, kind]);
    assert.deepEqual(await blamed(...from), await blamed());
  }
});

test('a run waits until its tenant has resumed it, in Jaeger and in a file as in the store', async () => {
  const refund = tool({ name: 'refund', description: '-', input: z.object({}), approval: true }, () => 'done');
  const { settings } = scriptedModel(({ messages }) =>
    messages.at(-1).role === 'user' ? callsTool('refund', {}) : 'Paid.',
  );
  const billing = role({ name: 'billing', instructions: '-', tools: [refund] }, () => ask('Refund it.'));
  const options = { ...settings, recordings: memoryRecordings(), runId: 'order-1', resume: true };
  const attempt = (tenant: string, more = {}) => record(billing, { ...options, tenant, ...more });
  const ids = [await attempt('a'), await attempt('b'), await attempt('a', { approve: () => true })];
  const from = ['--from', jaeger.queryUrl];
  for (const id of ids) {
    const { length } = await spansOf(id);
    await until(async () =>
      (await json('list', ...from)).some(({ traceId, spans }) => traceId === id && spans === length),
    );
  }
  const expected = ['resumed', 'waiting', 'ok'];
  const shown = async (...args: string[]) => (await spancast(['show', ...args])).stdout.split(/ +/)[1];
  const file = save('attempts.json', (await Promise.all(ids.map(spansOf))).flat());
  for (const source of [[], from, ['--from', file]]) {
    const listed = await json('list', ...source);
    assert.deepEqual(
      ids.map((id) => listed.find(({ traceId }) => traceId === id).outcome),
      expected,
    );
    assert.deepEqual(await Promise.all(ids.map((id) => shown(id, ...source))), expected);
  }

  // Neither attempt is among the latest 100 any more.
  let last: string;
  for (let count = 0; count < 110; count++) last = await record(() => count);
  await until(async () => (await spancast(['show', last, ...from])).code === 0);
  assert.equal(await shown(`${jaeger.queryUrl}/trace/${ids[0]}`), 'resumed');
});

test('export delivers a stored trace to a real receiver, as protobuf', async (t) => {
  const receiver = await startOtlpReceiver();
  t.after(() => receiver.stop());
  const env = { ...receiver.env, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf', OTEL_EXPORTER_OTLP_TIMEOUT: '60000' };
  assert.equal((await spancast(['export', healthy], env)).stderr, '');
  const shape = (spans) =>
    spans.map((span) => `${span.spanId} ${span.parentId ?? span.parentSpanId} ${span.name}`).sort();
  const stored = await spansOf(healthy);
  assert.deepEqual(shape(await receiver.spans(healthy, stored.length)), shape(stored));
});
