import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { gzipSync } from 'node:zlib';
import { openTraces } from 'spancast/otel';
import { parseSpans } from '../../packages/traces/src/read/parse.js';
import { partsOf } from '../../packages/traces/src/read/parts.js';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { span } from '../cli/support.js';
import { tempDir } from '../otel/support.js';

const SIZES = { part: 300, whole: 900 };
const spans = Array.from({ length: 30 }, (_, n) =>
  span(n + 1, undefined, 'chat', {
    attributes: { text: `客 "spans":[{,\\${'"}]\n{'.repeat((n % 4) * n * 3)}` },
    resource: { 'service.name': `service ${n >> 4}` },
  }),
);
const lines = spans.map((one) => toOtlp([one]));
const jaeger = (from) => ({
  traceID: 'ab',
  spans: spans
    .slice(from, from + 15)
    .map(({ traceId, spanId }) => ({ traceID: traceId, spanID: spanId, processID: 'p' })),
  processes: { p: { serviceName: 'shop', tags: [{ key: 'long', value: 'x'.repeat(1000) }] } },
});
const LAYOUTS = {
  'one document': toOtlp(spans),
  'a pretty document': JSON.stringify(JSON.parse(toOtlp(spans)), null, 2),
  'JSON lines': lines.join('\r\n'),
  'files joined with no line break': lines.join(''),
  'a list of requests': `[\n${lines.join(',\n')}\n]\n`,
  "Jaeger's answer": JSON.stringify({ data: [jaeger(0), jaeger(15)], errors: null }),
};

function inParts(text) {
  const bytes = Buffer.from(text);
  const parts = [
    ...partsOf({ size: bytes.length, read: (start, end) => bytes.subarray(start, end) }, 'file', SIZES),
  ].map((part) => part());
  return {
    count: parts.length,
    spans: parts.flatMap((part) => part.spans),
    warnings: parts.flatMap((part) => part.warnings),
  };
}

for (const [layout, text] of Object.entries(LAYOUTS)) {
  it(`${layout} reads the same in parts as whole`, () => {
    const { count, ...parsed } = inParts(text);
    assert.deepEqual(parsed, parseSpans(Buffer.from(text), 'file'));
    assert.ok(parsed.spans.length === 30 && count >= 5, `${count} parts`);
  });
}

it('a torn line of a large file loses only itself, and is named', () => {
  for (const torn of [0, 20, 27]) {
    const { spans: read, warnings } = inParts(
      lines.map((line, n) => (n === torn ? line.slice(0, -25) : line)).join('\n'),
    );
    assert.deepEqual(
      [read.length, warnings],
      [29, [`file: line ${torn + 1} is damaged or cut short, and was skipped.`]],
    );
  }
});

it('torn lines before a long document do not have it read again for each', () => {
  const bytes = Buffer.from(`${'{"resourceSpans":[{"a":1}\n'.repeat(10)}${toOtlp(spans)}`);
  let reads = 0;
  const read = (start, end) => {
    if (end >= bytes.length && end - start > 16_384) reads++;
    return bytes.subarray(start, end);
  };
  const parts = [...partsOf({ size: bytes.length, read }, 'file', SIZES)].map((part) => part());
  assert.equal(parts.flatMap((part) => part.spans).length, 30);
  assert.match(parts[0].warnings[0], /line 1 is damaged/);
  assert.equal(reads, 1);
});

it('a trace too large to hold gives its texts when asked, from a gzipped file too', async (t) => {
  const many = Array.from({ length: 70 }, (_, n) =>
    span(n + 1, undefined, 'chat', { attributes: { n, text: `${n}`.padEnd(270_000, 'x') } }),
  );
  const path = join(tempDir(t), 'large.jsonl.gz');
  writeFileSync(path, gzipSync(many.map((one) => toOtlp([one])).join('\n'), { level: 1 }));
  const trace = await openTraces(path).load();
  assert.ok(Object.getOwnPropertyDescriptor(trace.spans[69].attributes, 'text').get);
  assert.ok(
    trace.spans.every(({ attributes }, n) => attributes.n === n && attributes.text === many[n].attributes.text),
  );
});
