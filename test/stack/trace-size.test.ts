// The limit that takes gigabytes of memory to reach.
import assert from 'node:assert/strict';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { openTraces } from 'spancast/otel';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { span } from '../cli/support.js';
import { collector, tempDir } from '../otel/support.js';

describe("Size of a trace file or a server's answer, unpacked", () => {
  // A span at each end shows that all was read. Between them are more lines than an array can hold.
  const spans = [span(1, undefined, 'first'), span(2, 1, 'last')];
  const [first, last] = spans.map((one) => toOtlp([one]).trim());
  const bytes = Buffer.alloc(500_000_000, '\n');
  bytes.write(first);
  bytes.write(last, bytes.length - Buffer.byteLength(last));

  async function readsUntil(source, addByte) {
    const load = () => openTraces(source, { timeoutMs: 600_000 }).load(spans[0].traceId);
    const trace = await load();
    assert.deepEqual([trace.spans.map(({ name }) => name), trace.warnings], [spans.map(({ name }) => name), []]);
    addByte();
    await assert.rejects(load(), { code: 'TRACE_TOO_LARGE', message: /500 MB/ });
  }

  for (const [kind, pack] of Object.entries({
    'a file': (data) => data,
    'a gzip file': (data) => gzipSync(data, { level: 1 }),
  })) {
    test(kind, async (t) => {
      const file = join(tempDir(t), 'trace');
      writeFileSync(file, pack(bytes));
      await readsUntil(file, () => appendFileSync(file, pack('\n')));
    });
  }

  test("a server's answer", async (t) => {
    let more = '';
    const { url } = await collector(t, (_request, response) => {
      response.write(bytes);
      response.end(more);
    });
    await readsUntil(url, () => (more = '\n'));
  });
});
