import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { ROOT_CONTEXT, SpanKind, trace } from '@opentelemetry/api';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { openTraces, storeProcessor } from 'spancast/otel';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { pruneStore } from '../../packages/traces/src/store/prune.js';
import { program, tempDir } from './support.js';

const LLM = { 'spancast.kind': 'llm' };

function store(t, options = {}) {
  const dir = tempDir(t);
  const provider = new BasicTracerProvider({ spanProcessors: [storeProcessor({ dir, ...options })] });
  t.after(() => provider.shutdown());
  const tracer = provider.getTracer('test', '1');
  const under = (parent) => trace.setSpan(ROOT_CONTEXT, parent);
  const file = (traceId) => join(dir, 'traces-v2', `${traceId}.jsonl`);
  /** A trace of one span, which started and was written at the given second. */
  function one(second, attributes = {}) {
    const span = tracer.startSpan('chat', { attributes: { ...LLM, ...attributes }, startTime: [second, 0] });
    span.end([second, 1000]);
    const { traceId } = span.spanContext();
    fs.utimesSync(file(traceId), second, second);
    return traceId;
  }
  return { dir, provider, tracer, under, file, one, traces: openTraces(dir) };
}

describe('the local store', () => {
  it('gives back every field of a span', async (t) => {
    const { tracer, under, traces } = store(t);
    const root = tracer.startSpan('root');
    const attributes = { ...LLM, text: 'a"\n\u2028😀', int: -3, real: 0.5, big: 2 ** 63, yes: true, list: [1, 2] };
    const links = [{ context: root.spanContext(), attributes: { why: 'resume' } }];
    const options = { attributes, links, kind: SpanKind.CLIENT, startTime: [1_800_000_000, 1000] as [number, number] };
    const span = tracer.startSpan('chat', options, under(root));
    span.addEvent('retry', { n: Number.NaN }, [1_800_000_000, 500_000]).setStatus({ code: 2, message: 'failed' });
    span.end([1_800_000_001, 0]);
    const { traceId, spanId } = root.spanContext();
    const { resource: _resource, service: _service, ...read } = (await traces.load()).spans[0] ?? assert.fail();
    assert.deepEqual(read, {
      traceId,
      spanId: span.spanContext().spanId,
      parentId: spanId,
      name: 'chat',
      spanKind: 'client',
      startMs: 1_800_000_000_000.001,
      endMs: 1_800_000_001_000,
      attributes,
      events: [{ name: 'retry', timeMs: 1_800_000_000_000.5, attributes: { n: Number.NaN } }],
      links: [{ traceId, spanId, attributes: { why: 'resume' } }],
      status: { code: 'error', message: 'failed' },
      scope: { name: 'test', version: '1' },
    });
  });

  it("is private, and git ignores it but not the user's files beside it", async (t) => {
    const { dir, one, file, provider } = store(t);
    fs.writeFileSync(join(dir, 'mine.txt'), '');
    const traceId = one(1000);
    await provider.forceFlush();
    const modes = [join(dir, 'traces-v2'), file(traceId), join(dir, 'traces-v2', 'index')].map(
      (path) => fs.statSync(path).mode & 0o777,
    );
    assert.deepEqual(modes, [0o700, 0o600, 0o600]);
    execFileSync('git', ['init', '-q'], { cwd: dir, stdio: 'ignore' });
    assert.equal(String(execFileSync('git', ['status', '--porcelain'], { cwd: dir })), '?? mine.txt\n');
  });

  it("keeps the application's own spans only in traces that Spancast is part of", async (t) => {
    const { tracer, under, traces } = store(t);
    tracer.startSpan('GET /health').end();
    const request = tracer.startSpan('POST /chat');
    tracer.startSpan('auth', {}, under(request)).end();
    tracer.startSpan('chat', { attributes: LLM }, under(request)).end();
    request.end();
    assert.deepEqual(
      (await traces.list()).map(({ name, spans }) => [name, spans]),
      [['POST /chat', 3]],
    );
  });

  it('lists the same with its index, with a stale or damaged one, and with none', async (t) => {
    const { dir, tracer, under, traces, provider, one } = store(t);
    const run = { 'spancast.run.id': 'r', 'spancast.tenant': 'acme' };
    const head = { ...run, 'spancast.kind': 'agent', 'spancast.run.root': true, 'spancast.outcome': 'degraded' };
    const root = tracer.startSpan('invoke_agent a', { attributes: { ...head, 'spancast.content.goal': 'secret' } });
    const call = {
      ...run,
      ...LLM,
      'gen_ai.agent.name': 'a',
      'gen_ai.usage.input_tokens': 40,
      'spancast.cost.usd': 0.1,
    };
    const ask = () => tracer.startSpan('chat', { attributes: call }, under(root)).end();
    ask();
    assert.equal((await traces.list())[0]?.outcome, 'unfinished');
    root.end();
    one(1000, { 'gen_ai.usage.output_tokens': 1 });
    await provider.forceFlush();
    ask();

    const listed = await traces.list();
    const {
      traceId: _id,
      service: _service,
      startMs: _start,
      durationMs: _duration,
      work: _work,
      ...first
    } = listed[0] ?? assert.fail();
    const totals = { spans: 3, calls: 2, inputTokens: 80, outputTokens: 0, usd: 0.2 };
    const named = { name: 'invoke_agent a', outcome: 'degraded', agents: ['a'], tenant: 'acme', attributes: head };
    assert.deepEqual(first, { ...named, ...totals, conversationId: undefined, fork: false, scores: [] });
    assert.equal(listed[1]?.usd, undefined);
    assert.deepEqual(summarize(await traces.load()), listed[0]);
    await provider.forceFlush();
    assert.deepEqual(await traces.list(), listed);
    fs.truncateSync(join(dir, 'traces-v2', 'index'), 100);
    assert.deepEqual(await traces.list(), listed);
    fs.rmSync(join(dir, 'traces-v2', 'index'));
    assert.deepEqual(await traces.list(), listed);
  });

  it('lists from the index, without reading the traces', async (t) => {
    const { traces, provider, one, file } = store(t);
    const path = file(one(1000));
    await provider.forceFlush();
    fs.writeFileSync(path, ' '.repeat(fs.statSync(path).size));
    assert.equal((await traces.list())[0]?.name, 'chat');
  });

  it('finds a trace by a prefix or as the latest, and says what is wrong otherwise', async (t) => {
    const { traces, one } = store(t);
    await assert.rejects(traces.load(), { code: 'TRACE_NOT_FOUND', message: /Record one with startTelemetry/ });
    const ids = Array.from({ length: 17 }, (_, n) => one(2000 - n));
    assert.equal((await traces.load()).traceId, ids[0]);
    assert.equal((await traces.load(ids[5]?.slice(0, 12).toUpperCase())).traceId, ids[5]);
    const shared = ids.map((id) => id[0]).find((digit, n, digits) => digits.indexOf(digit) !== n);
    await assert.rejects(traces.load(shared), { code: 'AMBIGUOUS_TRACE_ID' });
    await assert.rejects(traces.load('f'.repeat(32)), { code: 'TRACE_NOT_FOUND' });
    await assert.rejects(traces.load('../index'), { code: 'INVALID_TRACE_ID' });
  });

  it('loses only a torn line, though the next write continues it', async (t) => {
    const { tracer, under, traces, file } = store(t);
    const root = tracer.startSpan('root');
    const path = file(root.spanContext().traceId);
    for (const name of ['whole', 'torn']) {
      tracer.startSpan(name, { attributes: { ...LLM, longerThanOneRead: '客'.repeat(200_000) } }, under(root)).end();
    }
    fs.truncateSync(path, fs.statSync(path).size - 30);
    root.end();
    const { spans, warnings } = await traces.load();
    assert.deepEqual(spans.map(({ name }) => name).sort(), ['root', 'whole']);
    assert.deepEqual(warnings, [`${path}: line 2 is damaged or cut short, and was skipped.`]);
  });

  it('goes on after its folder is deleted', async (t) => {
    const { dir, traces, one } = store(t);
    one(1000);
    fs.rmSync(dir, { recursive: true });
    const traceId = one(1001);
    assert.equal((await traces.load()).traceId, traceId);
  });

  it('holds one trace that several processes write at once', async (t) => {
    const dir = tempDir(t);
    const source = `import { ROOT_CONTEXT } from '@opentelemetry/api';
      startTelemetry({ store: '.' });
      const parent = trace.setSpanContext(ROOT_CONTEXT, { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16), traceFlags: 1 });
      console.log('ready');
      for await (const _ of process.stdin);
      for (let n = 0; n < 300; n++) tracer.startSpan('s', { attributes: { text: 'x'.repeat(n * 50) } }, parent).end();`;
    const writers = [1, 2, 3].map(() => program(t, source, { dir }));
    await Promise.all(writers.map(({ printed }) => printed('ready')));
    await Promise.all(writers.map(({ child, ended }) => child.stdin?.end() && ended));
    const { spans, warnings } = await openTraces(dir).load();
    assert.deepEqual([spans.length, warnings, (await openTraces(dir).list())[0]?.spans], [900, [], 900]);
  });

  it('counts what a full disk refuses, and writes again when there is room', async (t) => {
    const source = `import fs from 'node:fs';
      import { syncBuiltinESMExports } from 'node:module';
      const telemetry = startTelemetry();
      const { appendFileSync } = fs;
      fs.appendFileSync = () => { throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' }); };
      syncBuiltinESMExports();
      span('lost'); span('lost');
      fs.appendFileSync = appendFileSync;
      syncBuiltinESMExports();
      span('kept'); await telemetry.flush(); console.log(telemetry.dropped);`;
    const { code, stdout, stderr, dir } = await program(t, source).ended;
    assert.deepEqual([code, stdout], [0, '2\n']);
    assert.match(stderr, /the local store cannot be written to.*ENOSPC/);
    assert.equal((await openTraces(join(dir, '.spancast')).list()).length, 1);
  });
});

describe('pruning', () => {
  it('keeps the store within its limit, and keeps the latest', async (t) => {
    const { dir, provider, traces, one } = store(t, { maxBytes: 200_000 });
    const ids = Array.from({ length: 150 }, (_, n) => one(1000 + n));
    await provider.forceFlush();
    const kept = (await traces.list()).map(({ traceId }) => traceId);
    assert.deepEqual(kept, ids.slice(-kept.length).reverse());
    assert.ok(kept.length > 30 && kept.length * 4096 <= 200_000, `${kept.length} traces`);
    assert.ok(fs.readFileSync(join(dir, 'traces-v2', 'index'), 'utf8').split('\n').length < 50);
  });

  for (const ending of ['process.exit()', "await flush(); process.kill(process.pid, 'SIGKILL')"]) {
    it(`is done by a process that writes one span and ends with ${ending}`, async (t) => {
      const dir = tempDir(t);
      const folder = join(dir, '.spancast', 'traces-v2');
      fs.mkdirSync(folder, { recursive: true });
      for (let n = 0; n < 3000; n++) fs.writeFileSync(join(folder, `${String(n).padStart(32, '0')}.jsonl`), '\n');
      const source = `startTelemetry({ store: { maxBytes: 10_000_000 } }); span('one'); ${ending};`;
      assert.equal((await program(t, source, { dir }).ended).stderr, '');
      assert.ok((await pruneStore({ dir: join(dir, '.spancast'), all: true, dryRun: true })).freedBytes <= 10_000_000);
    });
  }

  it('counts what earlier writers wrote', async (t) => {
    const dir = tempDir(t);
    for (let writer = 0; writer < 120; writer++) {
      const provider = new BasicTracerProvider({ spanProcessors: [storeProcessor({ dir, maxBytes: 200_000 })] });
      provider.getTracer('test').startSpan('chat', { attributes: LLM }).end();
      await provider.shutdown();
      assert.ok((await pruneStore({ dir, all: true, dryRun: true })).freedBytes <= 200_000);
    }
  });

  it("removes by age, by size or all, and never a file of the user's", async (t) => {
    const { dir, traces, one } = store(t);
    const now = Math.floor(Date.now() / 1000);
    const ids = [7200, 30, 20, 10].map((age) => one(now - age));
    fs.writeFileSync(join(dir, 'traces-v2', 'notes.jsonl'), '');
    const left = async () => (await traces.list()).map(({ traceId }) => traceId).reverse();
    await assert.rejects(pruneStore({ dir }), /say what to remove/);
    assert.equal((await pruneStore({ dir, all: true, dryRun: true })).removed, 4);
    await pruneStore({ dir, olderThanMs: 3_600_000 });
    assert.deepEqual(await left(), ids.slice(1));
    await pruneStore({ dir, maxBytes: 10_000 });
    assert.deepEqual(await left(), ids.slice(2));
    await pruneStore({ dir, all: true });
    assert.deepEqual(fs.readdirSync(join(dir, 'traces-v2')).sort(), ['.gitignore', 'notes.jsonl']);
  });
});
