import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { openTraces, storeProcessor } from 'spancast/otel';
import { ATTR } from '../../packages/sdk/src/telemetry/names.js';
import { pruneStore } from '../../packages/traces/src/store/prune.js';
import { keepsUpTo } from '../support/limits.js';
import { tempDir } from './support.js';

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
