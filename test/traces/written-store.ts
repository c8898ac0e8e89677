import * as fs from 'node:fs';
import { join } from 'node:path';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { openTraces, storeProcessor } from 'spancast/otel';
import { tempDir } from '../otel/support.js';

export const age = (path, seconds) =>
  fs.utimesSync(path, new Date(Date.now() - seconds * 1000), new Date(Date.now() - seconds * 1000));

/** A store, and a writer of single spans. */
export function store(t, dir = tempDir(t)) {
  const provider = new BasicTracerProvider({ spanProcessors: [storeProcessor({ dir })] });
  t.after(() => provider.shutdown());
  const folder = join(dir, 'traces-v2');
  function write(attributes, traceId = undefined) {
    const parent = traceId && trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: 'b'.repeat(16), traceFlags: 1 });
    const one = provider
      .getTracer('test')
      .startSpan('chat', { attributes: { 'spancast.kind': 'llm', ...attributes } }, parent);
    one.end();
    return one.spanContext().traceId;
  }
  const file = (traceId) => join(folder, `${traceId}.jsonl`);
  const textOf = async (traceId) => (await openTraces(dir).load(traceId)).spans[0]?.attributes.text;
  return { dir, folder, provider, write, file, textOf };
}
