import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { openTraces, storeProcessor } from 'spancast/otel';
import { ATTR } from '../../packages/sdk/src/telemetry/names.js';
import { parseSpans } from '../../packages/traces/src/read/parse.js';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { pruneStore } from '../../packages/traces/src/store/prune.js';
import { span } from '../cli/support.js';
import { happensAt, keepsUpTo, mockSilentServer, times, watch } from '../support/limits.js';
import { collector, tempDir } from './support.js';

describe('the local store', () => {
  const ours = { attributes: { [ATTR.kind]: 'llm' } };
  const under = (parent) => trace.setSpan(ROOT_CONTEXT, parent);

  function store(t, options = {}) {
    const dir = tempDir(t);
    const provider = new BasicTracerProvider({ spanProcessors: [storeProcessor({ dir, ...options })] });
    return { dir, provider, tracer: provider.getTracer('test') };
  }

  keepsUpTo("Spans of your own that are kept before a trace's first of Spancast's", 128, async (count, t) => {
    const { dir, provider, tracer } = store(t);
    const root = tracer.startSpan('request');
    for (let n = 0; n < count; n++) tracer.startSpan('query', {}, under(root)).end();
    tracer.startSpan('chat', ours, under(root)).end();
    root.end();
    await provider.shutdown();
    return (await openTraces(dir).load()).spans.filter(({ name }) => name === 'query').length;
  });

  test('Size of the local store', async (t) => {
    const [maxBytes, traceBytes] = [200_000, 5000];
    const { dir, provider, tracer } = store(t, { maxBytes });
    for (let written = 1; written <= 70; written++) {
      tracer.startSpan('chat', ours).end();
      await provider.forceFlush();
      const { removed: held, freedBytes: bytes } = await pruneStore({ dir, all: true, dryRun: true });
      assert.ok(bytes <= maxBytes, `it holds ${bytes} bytes`);
      assert.ok(held === written || bytes > 0.9 * maxBytes - traceBytes, `it was cut to ${bytes} bytes`);
    }
    await provider.shutdown();
  });

  test('Unfinished traces that the store follows', async (t) => {
    const { dir, provider, tracer } = store(t);
    const oldest = tracer.startSpan('request');
    tracer.startSpan('chat', ours, under(oldest)).end();
    const isIndexed = async () => {
      await provider.forceFlush();
      return readFileSync(join(dir, 'traces-v2', 'index'), { encoding: 'utf8', flag: 'a+' }).includes(
        oldest.spanContext().traceId,
      );
    };
    for (let open = 1; open < 20_000; open++) tracer.startSpan('request');
    assert.equal(await isIndexed(), false);
    tracer.startSpan('request');
    assert.equal(await isIndexed(), true);
    await provider.shutdown();
  });
});

describe('reading traces', () => {
  test('Wait for Jaeger or Tempo', async (t) => {
    mockSilentServer(t);
    const call = watch(openTraces('http://127.0.0.1').list());
    await happensAt(t, 30_000, () => call.settled);
    assert.equal(call.outcome.code, 'TRACE_UNREADABLE');
  });

  for (const kind of ['Jaeger', 'Tempo']) {
    keepsUpTo('Traces listed from Tempo, or from each service in Jaeger', 100, async (count, t) => {
      const ids = times(count, (n) => String(n + 1).padStart(32, 'a'));
      const otlp = (some) => toOtlp(some.map((traceId) => span(1, undefined, 'chat', { traceId })));
      const { url } = await collector(t, ({ path }, response) => {
        const { pathname, searchParams } = new URL(path, url);
        const found = ids.slice(0, Number(searchParams.get('limit')));
        const routes = {
          '/api/services': JSON.stringify(kind === 'Jaeger' ? { data: ['shop'] } : {}),
          '/api/search': JSON.stringify({ traces: found.map((traceID) => ({ traceID })) }),
          '/api/traces': otlp(found),
        };
        response.end(routes[pathname] ?? otlp([pathname.slice(-32)]));
      });
      assert.equal((await openTraces(url).load(ids.at(-1))).traceId, ids.at(-1));
      return (await openTraces(url).list()).length;
    });
  }

  keepsUpTo(
    'Warnings about a damaged file',
    20,
    (lines) => parseSpans(Buffer.from('{"cut\n'.repeat(lines)), 'file').warnings.length,
  );

  keepsUpTo("Agents named in a trace's summary", 100, (count) => {
    const spans = times(count, (n) => span(n + 1, undefined, 'agent', { attributes: { [ATTR.agent]: `a${n}` } }));
    return summarize({ traceId: spans[0].traceId, spans, warnings: [] }).agents.length;
  });
});
