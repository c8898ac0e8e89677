// The command against a real Jaeger and a real OTLP receiver.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { parallel, pipeline } from 'spancast';
import { fails, says } from 'spancast/testing';
import { agent, desk, treeOf, workspace } from '../cli/support.js';
import { until } from '../otel/support.js';
import { startJaeger } from '../support/servers/jaeger.js';
import { startOtlpReceiver } from '../support/servers/otlp-receiver.js';

const jaeger = await startJaeger();
const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
const { record, spancast, json, spansOf } = workspace({ content: 'all', spanProcessors });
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
