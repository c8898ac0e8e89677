// Format 2 of the store: long texts in shared pieces, what pruning keeps, and the index of a large store.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';
import { ask, role, run, tool } from 'spancast';
import { loadRecording, openTraces, startTelemetry, storeProcessor } from 'spancast/otel';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { seeded } from '../../bench/random.js';
import { addToStore, findRuns, pruneStore, scoreSpan, statsOf, toOtlp } from '../../packages/traces/src/internal.js';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { span } from '../cli/support.js';
import { ROOT, tempDir } from './support.js';

const random = seeded(1);
const prose = (words, separator = ' ') =>
  Array.from({ length: words }, () => random().toString(36).slice(2, 9)).join(separator);
const filesIn = (dir) =>
  fs
    .readdirSync(dir, { recursive: true })
    .map((name) => join(dir, String(name)))
    .filter((path) => fs.statSync(path).isFile());
const sizeOf = (dir) => filesIn(dir).reduce((sum, path) => sum + fs.statSync(path).size, 0);
const age = (path, seconds) =>
  fs.utimesSync(path, new Date(Date.now() - seconds * 1000), new Date(Date.now() - seconds * 1000));
const thumb = (value) => ({ name: 'helpful', value, label: undefined, comment: undefined });

function store(t, dir = tempDir(t)) {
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

describe('stored bytes', () => {
  /** `work` calls `step` 60 times. With each text stored whole, the last 20 steps take over twice what the 20 before the middle do. */
  async function growsInLine(t, work) {
    const dir = tempDir(t);
    const telemetry = startTelemetry({ store: dir });
    t.after(() => telemetry.shutdown());
    const sizes = [];
    let steps = 0;
    const result = await work(() => ++steps % 10 === 0 && sizes.push(sizeOf(dir)));
    const [early, late] = [sizes[2] - sizes[0], sizes[5] - sizes[3]];
    assert.ok(late < early * 1.3, `${early} bytes, then ${late}`);
    return loadRecording(result.traceId, { from: dir });
  }

  it('grow in line with a conversation', async (t) => {
    const { settings } = scriptedModel(() => prose(200));
    const helper = role({ name: 'helper', instructions: 'You help.' }, (text: string) => ask(text));
    let history = [];
    const recording = await growsInLine(t, async (step) => {
      for (let turn = 1; ; turn++) {
        const result = await run(() => helper(prose(20)), { history, ...settings });
        step();
        if (turn === 60) return result;
        history = [...history, ...result.messages];
      }
    });
    assert.deepEqual([recording.history, history.length], [history, 118]);
  });

  it('grow in line with a tool loop', async (t) => {
    let calls = 0;
    const { settings } = scriptedModel(() => (++calls <= 60 ? callsTool('read', { page: calls }) : 'Done'));
    const recording = await growsInLine(t, (step) => {
      const input = z.object({ page: z.number() });
      const read = tool({ name: 'read', description: 'Reads', input, readOnly: true }, () => [step(), prose(300)]);
      return run(
        () =>
          role({ name: 'reader', instructions: 'You read.', tools: [read] }, () =>
            ask('Read it all', { maxSteps: 99 }),
          )(),
        settings,
      );
    });
    assert.equal(recording.calls.length, 121);
  });
});

describe('a long text', () => {
  it('comes back as it was', async (t) => {
    const { write, textOf } = store(t);
    const bit = fc.constantFrom(
      '"}',
      '\\n',
      '\n',
      '😀',
      '客',
      `$blob:${'a'.repeat(32)}`,
      'x'.repeat(5000),
      prose(200, '\n'),
    );
    const odd = fc.constantFrom('', '', '', '\0$blob:', '\ud83d');
    const property = fc.asyncProperty(fc.array(bit, { maxLength: 30, size: 'max' }), odd, async (bits, end) => {
      assert.equal(await textOf(write({ text: bits.join('') + end })), bits.join('') + end);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
    const huge = prose(60_000, '\n');
    assert.equal(await textOf(write({ text: huge })), huge);
  });

  it('is kept once for all writers, and goes with the last trace that has it', async (t) => {
    const { dir, folder, write, file, textOf } = store(t);
    const [shared, own] = [prose(5000), prose(5000)];
    const [first, second] = [write({ text: shared, own }), store(t, dir).write({ text: shared })];
    assert.equal(filesIn(join(folder, 'blobs')).length, 2);
    for (const path of [file(first), ...filesIn(join(folder, 'blobs'))]) age(path, 7200);
    await pruneStore({ dir, olderThanMs: 3_600_000 });
    assert.deepEqual([await textOf(second), filesIn(join(folder, 'blobs')).length], [shared, 1]);
    await pruneStore({ dir, all: true });
    assert.deepEqual(filesIn(dir), [join(folder, '.gitignore')]);
  });

  it('whose piece is damaged says so, and is mended by the next use', async (t) => {
    const { dir, folder, write, textOf } = store(t);
    const text = prose(1000);
    const traceId = write({ text });
    fs.truncateSync(filesIn(join(folder, 'blobs'))[0]);
    const { spans, warnings } = await openTraces(dir).load(traceId);
    assert.deepEqual(spans[0]?.attributes, { 'spancast.kind': 'llm', text: '[…]', 'spancast.content_cut': true });
    assert.match(warnings.join(), /Parts of long texts are missing/);
    write({ text });
    assert.equal(await textOf(traceId), text);
  });
});

it('a search reads only the traces that may match, and those that have changed', async (t) => {
  const { dir, folder, write, file } = store(t);
  const said = (text) => ({ 'spancast.content.input': text });
  const [short, long] = [write(said('A kettle')), write(said(`${prose(2000, '\n')} teapot ${prose(2000, '\n')}`))];
  const found = async (text) => (await findRuns(openTraces(dir), { text })).runs.map(({ traceId }) => traceId);
  for (const _round of ['sieving', 'sieved'])
    assert.deepEqual([await found('kettle'), await found('teapot')], [[short], [long]]);
  write(said('A toaster'), short);
  assert.deepEqual(await found('toaster kettle'), [short]);
  fs.writeFileSync(file(short), fs.readFileSync(file(short), 'utf8').replace('kettle', 'fridge'));
  assert.deepEqual([await found('fridge'), await found('kettle')], [[], []]);
  fs.truncateSync(join(folder, 'sieves'), 50);
  assert.deepEqual([await found('fridge'), await found('teapot')], [[short], [long]]);
  await pruneStore({ dir, all: true });
  assert.deepEqual(filesIn(dir), [join(folder, '.gitignore')]);
});

describe('pruning by size', () => {
  async function keptOf(t, isScored) {
    const { dir, write, file, provider } = store(t);
    const ids = Array.from({ length: 40 }, () => write({}));
    await provider.forceFlush();
    for (const [n, traceId] of ids.entries()) {
      if (isScored(n)) addToStore(dir, scoreSpan(traceId, undefined, thumb(0)));
      age(file(traceId), 1000 - n);
    }
    await pruneStore({ dir, maxBytes: 50_000 });
    return (await openTraces(dir).list()).map(({ traceId }) => ids.indexOf(traceId)).sort((a, b) => a - b);
  }

  it('takes scored runs last', async (t) => {
    assert.deepEqual(await keptOf(t, (n) => n < 2), [0, 1, 32, 33, 34, 35, 36, 37, 38, 39]);
  });

  it('leaves room for the latest run, however many are scored', async (t) => {
    assert.deepEqual(await keptOf(t, (n) => n < 20), [11, 12, 13, 14, 15, 16, 17, 18, 19, 39]);
  });
});

it('a run of format 1 takes a score, and is searched and pruned', async (t) => {
  const dir = tempDir(t);
  fs.cpSync(join(ROOT, 'test/formats/store-v1'), dir, { recursive: true });
  const [before] = await openTraces(dir).list();
  assert.deepEqual(fs.readdirSync(dir), ['traces-v1']);
  addToStore(dir, scoreSpan(before.traceId, undefined, thumb(0)));
  const { runs } = await findRuns(openTraces(dir), { text: "kettle's", score: [{ name: 'helpful' }] });
  assert.deepEqual(runs, [{ ...before, scores: [...before.scores, { name: 'helpful', value: 0, verdict: false }] }]);
  assert.equal((await pruneStore({ dir, all: true })).removed, 1);
  assert.deepEqual(filesIn(dir), [join(dir, 'traces-v2', '.gitignore')]);
});

it('the snapshot of a large store is used, and follows every change', async (t) => {
  const { dir, folder, write, file, provider } = store(t);
  age(file(write({})), 7200);
  await provider.forceFlush();
  const ids = Array.from({ length: 1100 }, (_, n) => String(n + 1).padStart(32, 'a'));
  const spansOf = (n) => [
    span(n + 1, undefined, 'chat', {
      traceId: ids[n],
      attributes: { 'spancast.kind': 'llm', 'spancast.tenant': `t${n % 3}` },
    }),
  ];
  for (const [n, traceId] of ids.entries()) {
    fs.writeFileSync(file(traceId), `${toOtlp(spansOf(n))}\n`);
    age(file(traceId), 3600);
  }
  const lasting = openTraces(dir);
  const first = await statsOf(lasting, ['tenant', 'model']);
  const [snapshot, index] = [join(folder, 'snapshot'), join(folder, 'index')];
  assert.ok(fs.existsSync(snapshot));
  assert.deepEqual(await statsOf(openTraces(dir), ['tenant', 'model']), first);
  const oldest = summarize({ traceId: ids[0], spans: spansOf(0), warnings: [] });
  assert.deepEqual((await findRuns(openTraces(dir), { until: 1002 })).runs, [oldest]);

  /** As a reader that stays, and a new one, see it. */
  async function assertSeen(runs, scored) {
    for (const source of [openTraces(dir), lasting]) {
      const { total } = await statsOf(source, ['tenant']);
      assert.deepEqual([total.runs, total.scores[0]?.runs], [runs, scored]);
    }
  }
  // Neither writer is flushed: it may be killed at any time.
  const score = { 'spancast.kind': 'score', 'gen_ai.evaluation.name': 'helpful', 'gen_ai.evaluation.score.value': 1 };
  write(score, ids[0]);
  write({});
  fs.rmSync(file(ids[1]));
  await assertSeen(1101, 1);
  fs.appendFileSync(index, 'a torn li');
  write(score, ids[2]);
  await assertSeen(1101, 2);
  const bytes = fs.readFileSync(snapshot);
  fs.writeFileSync(snapshot, bytes.fill(7, 1000, 2000));
  await assertSeen(1101, 2);
  write(score, ids[3]);
  await pruneStore({ dir, olderThanMs: 5_000_000 });
  await assertSeen(1100, 3);
  write(score, ids[4]);
  fs.rmSync(index);
  await assertSeen(1100, 4);
});
