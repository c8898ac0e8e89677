import assert from 'node:assert/strict';
import { afterEach, describe, it } from 'node:test';
import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { configure } from 'spancast';
import { flush, openTraces, startTelemetry, storeProcessor, withoutContent } from 'spancast/otel';
import { reset } from 'spancast/testing';
import { config } from '../../packages/sdk/src/scope/config.js';
import { withoutContentAliases } from '../../packages/sdk/src/telemetry/aliases.js';
import { collector, tempDir } from './support.js';
import { runTeam } from './team-run.js';

afterEach(() => {
  reset();
  trace.disable();
  context.disable();
});

const hasContent = (spans) => /kettle/i.test(JSON.stringify(spans));

async function destinations(t, options) {
  const [server, store, memory] = [await collector(t), tempDir(t), new InMemorySpanExporter()];
  const spanProcessors = [new SimpleSpanProcessor(memory)];
  const telemetry = startTelemetry({ endpoint: server.url, store, spanProcessors, ...options });
  await runTeam();
  const processed = memory.getFinishedSpans().map(({ attributes, events, status }) => ({ attributes, events, status }));
  await telemetry.shutdown({ timeoutMs: 60_000 });
  const { spans: stored } = await openTraces(store).load();
  assert.deepEqual([server.count(), processed.length], [stored.length, stored.length]);
  return { stored, exported: server.spans(), processed, requests: server.requests };
}

describe('content', () => {
  for (const [content, expected] of [
    [undefined, [true, false, false]],
    ['all', [true, true, true]],
    ['none', [false, false, false]],
  ]) {
    it(`under ${content ?? 'the default'} goes to [store, collector, processors]: ${expected}`, async (t) => {
      const { stored, exported, processed } = await destinations(t, { content });
      assert.deepEqual([stored, exported, processed].map(hasContent), expected);
      assert.equal(config().content, undefined, 'shutdown() turns it off again');
    });
  }

  it('is redacted everywhere', async (t) => {
    const redact = (text) => text.replace(/kettle/gi, '[item]');
    const { stored, exported } = await destinations(t, { content: 'all', redact });
    assert.deepEqual([stored, exported].map(hasContent), [false, false]);
    assert.match(JSON.stringify(exported), /Which \[item\] costs/);
  });

  it('stays off after configure({ content: false })', async (t) => {
    configure({ content: false });
    assert.equal(hasContent((await destinations(t, {})).stored), false);
  });
});

it("the collector gets the sdk's metrics, and the same spans as the store", async (t) => {
  const { stored, exported, requests } = await destinations(t, { content: 'all' });
  // The store rounds to the microsecond, and the reader cuts to it.
  const byId = (spans) => new Map(spans.map((span) => [span.spanId, { ...span, endMs: 0, startMs: 0, events: 0 }]));
  const once = exported.map((span) => ({ ...span, attributes: withoutContentAliases(span.attributes) }));
  assert.deepEqual(byId(once), byId(stored));
  assert.match(String(requests.find(({ path }) => path === '/v1/metrics')?.body), /usage\.input_tokens/);
});

it("with the application's own provider, the processors and flush() do the same, and startTelemetry refuses", async (t) => {
  const [server, dir] = [await collector(t), tempDir(t)];
  const exporter = new OTLPTraceExporter({ url: `${server.url}/v1/traces` });
  const exporting = new BatchSpanProcessor(exporter, { scheduledDelayMillis: 600_000 });
  const provider = new BasicTracerProvider({ spanProcessors: [withoutContent(exporting), storeProcessor({ dir })] });
  t.after(() => provider.shutdown());
  trace.setGlobalTracerProvider(provider);
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  assert.throws(() => startTelemetry(), { code: 'PROVIDER_EXISTS', message: /storeProcessor\(\)/ });
  configure({ content: true });

  const { usage } = await trace
    .getTracer('app')
    .startActiveSpan('POST /chat', (span) => runTeam().finally(() => span.end()));
  await flush({ timeoutMs: 60_000 });
  const { spans } = await openTraces(dir).load();
  assert.deepEqual([hasContent(spans), hasContent(server.spans()), server.count()], [true, false, spans.length]);
  assert.deepEqual(
    spans.filter(({ parentId }) => !parentId).map(({ name }) => name),
    ['POST /chat'],
  );
  const [summary] = await openTraces(dir).list();
  assert.deepEqual(
    [summary?.outcome, summary?.tenant, summary?.calls, summary?.inputTokens, summary?.agents],
    ['ok', 'acme', usage.calls, usage.inputTokens, ['checker', 'finder', 'supervisor']],
  );
});
