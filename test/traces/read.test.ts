import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { openTraces } from 'spancast/otel';
import type { TraceSpan } from '../../packages/traces/src/read/model.js';
import { parseSpans } from '../../packages/traces/src/read/parse.js';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { collector, ROOT, tempDir } from '../otel/support.js';

const TRACE = '00f067aa0ba902b7a3ce929d0e0e4736';
const root: TraceSpan = {
  traceId: TRACE,
  spanId: '00000000000000a1',
  parentId: undefined,
  name: 'invoke_agent café 客服',
  spanKind: 'internal',
  startMs: 1_800_000_000_000,
  endMs: 1_800_000_000_020,
  attributes: { 'spancast.run.root': true, order: '007' },
  events: [],
  links: [],
  status: { code: 'unset' },
  service: 'shop',
  resource: { 'service.name': 'shop' },
  scope: { name: 'spancast', version: '1' },
};
const call: TraceSpan = {
  ...root,
  spanId: '00000000000000b2',
  parentId: root.spanId,
  name: 'chat m',
  spanKind: 'client',
  startMs: 1_800_000_000_001.5,
  attributes: { 'gen_ai.usage.input_tokens': 40, 'gen_ai.response.finish_reasons': ['stop', 'length'] },
  events: [{ name: 'spancast.attempt_failed', timeMs: 1_800_000_000_002, attributes: { 'spancast.attempt': 1 } }],
  links: [{ traceId: 'c'.repeat(32), spanId: 'd'.repeat(16), attributes: {} }],
  status: { code: 'error', message: 'no' },
};
const SPANS = [root, call];

const tags = (values) => Object.entries(values).map(([key, value]) => ({ key, type: 'string', value }));
const SCOPE_TAGS = { 'otel.library.name': 'spancast', 'otel.library.version': '1' };
const jaegerTrace = {
  traceID: TRACE.slice(2),
  processes: { p1: { serviceName: 'shop', tags: [] } },
  spans: [
    {
      ...{ traceID: TRACE.slice(2), spanID: 'a1', processID: 'p1', operationName: root.name },
      ...{ startTime: 1_800_000_000_000_000, duration: 20_000 },
      tags: tags({ ...SCOPE_TAGS, 'spancast.run.root': 'true', order: '007' }),
    },
    {
      ...{ traceID: TRACE.slice(2), spanID: 'b2', processID: 'p1', operationName: call.name },
      ...{ startTime: 1_800_000_000_001_500, duration: 18_500 },
      references: [
        { refType: 'FOLLOWS_FROM', traceID: 'c'.repeat(32), spanID: 'd'.repeat(16) },
        { refType: 'CHILD_OF', traceID: TRACE.slice(2), spanID: 'a1' },
      ],
      tags: tags({
        ...{ ...SCOPE_TAGS, 'span.kind': 'client', error: true, 'otel.status_description': 'no' },
        ...{ 'gen_ai.usage.input_tokens': '40', 'gen_ai.response.finish_reasons': '["stop","length"]' },
      }),
      logs: [
        {
          timestamp: 1_800_000_000_002_000,
          fields: tags({ event: 'spancast.attempt_failed', 'spancast.attempt': '1' }),
        },
      ],
    },
  ],
};

/** As protobuf's own JSON printer writes it: base64 ids, and enums by name. */
const tempoBatches = JSON.parse(toOtlp(SPANS), (key, value) => {
  if (/^(trace|span|parentSpan)Id$/.test(key)) return Buffer.from(value, 'hex').toString('base64');
  if (key === 'kind') return value === 3 ? 'SPAN_KIND_CLIENT' : 'SPAN_KIND_INTERNAL';
  return key === 'code' ? 'STATUS_CODE_ERROR' : value;
}).resourceSpans;

function saved(t, bytes) {
  const path = join(tempDir(t), 'trace');
  writeFileSync(path, bytes);
  return openTraces(path);
}

describe('a trace file', () => {
  const pretty = (json) => JSON.stringify(JSON.parse(json), null, 2);
  const formats = {
    'OTLP JSON': toOtlp(SPANS),
    'pretty OTLP JSON': pretty(toOtlp(SPANS)),
    'OTLP JSON lines, one of them twice': `${toOtlp([call])}\n\n${toOtlp([root])}\n${toOtlp([call])}\n`,
    'JSON lines through jq': `${pretty(toOtlp([call]))}\n${pretty(toOtlp([root]))}\n`,
    'a list of requests': `[${toOtlp([call])},\n${toOtlp([root])}]`,
    "Jaeger's answer": JSON.stringify({ data: [jaegerTrace], errors: null }, null, '\t'),
    "Jaeger's trace alone": JSON.stringify(jaegerTrace),
    "Tempo's answer": JSON.stringify({ batches: tempoBatches }),
    "Tempo's second API": JSON.stringify({ trace: { resourceSpans: tempoBatches } }),
  };
  const savers = {
    plain: (text) => text,
    'byte-order mark': (text) => `\ufeff${text}`,
    CRLF: (text) => text.replaceAll('\n', '\r\n'),
    'UTF-16': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
    'UTF-16 with no mark': (text) => Buffer.from(text, 'utf16le'),
    'UTF-16 big-endian': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    gzip: (text) => gzipSync(text),
  };
  for (const [format, text] of Object.entries(formats)) {
    it(`of ${format} reads the same however it was saved`, async (t) => {
      for (const [way, save] of Object.entries(savers)) {
        assert.deepEqual(await saved(t, save(text)).load('00f0'), { traceId: TRACE, spans: SPANS, warnings: [] }, way);
      }
    });
  }

  it('whose marks are text is opened at its latest run, not at a later fork', async (t) => {
    const [first] = jaegerTrace.spans;
    const marks = tags({ 'spancast.run.root': 'true', 'spancast.fork': 'true' });
    const span = { ...first, traceID: 'f0', startTime: 1_900_000_000_000_000, tags: marks };
    const data = [jaegerTrace, { ...jaegerTrace, traceID: 'f0', spans: [span] }];
    assert.equal((await saved(t, JSON.stringify({ data })).load()).traceId, TRACE);
  });

  it('pasted between code fences loses no span', async (t) => {
    const fenced = ['```json', pretty(toOtlp(SPANS)), '```'].join('\n');
    assert.deepEqual((await saved(t, fenced).load()).spans, SPANS);
  });

  it('in Windows-1252 keeps its accents', async (t) => {
    const text = toOtlp([{ ...root, name: 'café \x80' }]);
    assert.equal((await saved(t, Buffer.from(text, 'latin1')).load()).spans[0]?.name, 'café €');
  });

  it('loses only the torn line, wherever it is torn', () => {
    const [whole, torn] = [Buffer.from(`${toOtlp([root])}\n`), Buffer.from(toOtlp([{ ...call, name: '客服' }]))];
    for (let length = 1; length < torn.length; length++) {
      const piece = torn.subarray(0, length);
      for (const parts of [
        [whole, piece],
        [piece, whole],
        [piece, Buffer.from('\n'), whole],
      ]) {
        const { spans, warnings } = parseSpans(Buffer.concat(parts), 'file');
        assert.deepEqual([spans, warnings.length], [[root], 1], `torn at ${length}`);
      }
    }
  });

  it('that is missing, empty, foreign or damaged gets an error that says so', async (t) => {
    await assert.rejects(openTraces(join(tempDir(t), 'none.json')).list(), /There is no file or folder .*none.json/);
    for (const bytes of ['', '{"name":"package"}', '<html>', Buffer.from([0, 1, 2, 255])]) {
      await assert.rejects(saved(t, bytes).load(), { code: 'TRACE_UNREADABLE', message: /holds no span. Give a file/ });
    }
    await assert.rejects(saved(t, Buffer.from('1f8b0000ffff', 'hex')).load(), /damaged gzip/);
  });

  it('of any shape gives spans or none, never a crash', () => {
    const paths = (value, path = []): string[][] =>
      typeof value === 'object' && value
        ? Object.keys(value).flatMap((key) => [[...path, key], ...paths(value[key], [...path, key] as never)])
        : [];
    for (const document of [JSON.parse(toOtlp(SPANS)), jaegerTrace]) {
      const values = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant({ toString: 1, valueOf: 1 }));
      const property = fc.property(fc.constantFrom(...paths(document)), values, (path, value) => {
        const copy = structuredClone(document);
        path.slice(0, -1).reduce((owner, key) => owner[key], copy)[path.at(-1) as string] = value;
        const { spans } = parseSpans(Buffer.from(JSON.stringify(copy)), 'file');
        assert.ok(spans.every(({ startMs, endMs }) => startMs <= endMs));
        assert.equal(parseSpans(Buffer.from(toOtlp(spans)), 'again').spans.length, spans.length);
      });
      fc.assert(property, { seed: 1, numRuns: 1500 });
    }
  });

  it('of another SDK is summed up by the GenAI conventions', async (t) => {
    const attributes = { 'gen_ai.operation.name': 'chat', 'gen_ai.usage.prompt_tokens': 7 };
    const agent = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.usage.input_tokens': 7 };
    const spans = [
      { ...root, attributes: agent },
      { ...call, attributes },
    ];
    const [summary] = await saved(t, toOtlp(spans)).list();
    assert.deepEqual([summary?.calls, summary?.inputTokens, summary?.usd, summary?.outcome], [1, 7, undefined, 'ok']);
  });
});

describe('a query URL', () => {
  const serve = (t, routes) =>
    collector(t, ({ path }, response) => {
      const body = routes[path.split('?')[0] as string];
      if (!body) return 404;
      response.end(JSON.stringify(body));
    });

  it('of Jaeger works as a base, as a page of the UI and as a call of the API', async (t) => {
    const answer = { data: [jaegerTrace] };
    const { url, requests } = await serve(t, {
      '/j/api/services': { data: ['shop', 'jaeger-query'] },
      '/j/api/traces': answer,
      [`/j/api/traces/${TRACE}`]: answer,
    });
    for (const path of [
      '/j',
      '/j/',
      '/j/search?service=shop',
      `/j/trace/${TRACE.slice(2)}`,
      `/j/api/traces/${TRACE}`,
    ]) {
      assert.deepEqual((await openTraces(url + path).load()).spans, SPANS, path);
    }
    const source = openTraces(`${url.replace('//', '//me:p%40ss@')}/j`);
    assert.deepEqual([(await source.list()).length, source.name], [1, `${url}/j`]);
    assert.equal(requests.at(-1)?.headers.authorization, `Basic ${btoa('me:p@ss')}`);
    await assert.rejects(source.load('e'.repeat(32)), { code: 'TRACE_NOT_FOUND' });
    await openTraces(`${url.replace('//', '//me:100%@')}/j`).list();
    assert.equal(requests.at(-1)?.headers.authorization, `Basic ${btoa('me:100%')}`);
  });

  it('of Tempo finds a trace by prefix, with its tenant header', async (t) => {
    const { url, requests } = await serve(t, {
      '/api/search': { traces: [{ traceID: TRACE.slice(2) }] },
      [`/api/traces/${TRACE}`]: { batches: tempoBatches },
    });
    assert.deepEqual((await openTraces(url, { headers: { 'X-Scope-OrgID': 'a' } }).load('00f0')).spans, SPANS);
    assert.deepEqual(new Set(requests.map(({ headers }) => headers['x-scope-orgid'])), new Set(['a']));
  });

  it('of something else, or of a server that refuses, stalls or is down, gets an error that says so', async (t) => {
    const other = await serve(t, {});
    await assert.rejects(openTraces(other.url).list(), /neither Jaeger nor Tempo.*16686/);
    await assert.rejects(openTraces((await collector(t, () => 401)).url).list(), /it answered 401/);
    await assert.rejects(openTraces((await collector(t, () => undefined)).url, { timeoutMs: 50 }).list(), /timeout/);
    other.close();
    await assert.rejects(openTraces(other.url).list(), { code: 'TRACE_UNREADABLE' });
  });
});

it('a store of a newer format is refused, not shown as empty', async (t) => {
  const dir = tempDir(t);
  mkdirSync(join(dir, 'traces-v3'));
  await assert.rejects(openTraces(dir).list(), { code: 'NEWER_FORMAT' });
});

it("the command reads traces without loading OpenTelemetry's SDK", (t) => {
  const probe = join(tempDir(t), 'probe.cjs');
  writeFileSync(probe, "process.on('exit', () => console.log(Object.keys(require.cache).join()))");
  const loadedBy = (...args) => String(spawnSync(process.execPath, ['-r', probe, ...args], { cwd: ROOT }).stdout);
  assert.match(loadedBy('dist/esm/otel/src/index.js'), /opentelemetry\.js/);
  const loaded = loadedBy('dist/esm/cli/src/bin.js', 'list', '--from', tempDir(t));
  assert.match(loaded, /commander/);
  assert.doesNotMatch(loaded, /opentelemetry\.js|@opentelemetry\/(?!api\/)/);
});
