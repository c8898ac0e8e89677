// Format 2 of the store: long texts in shared pieces, searching, and what pruning keeps.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import fc from 'fast-check';
import { ask, role, run, tool } from 'spancast';
import { loadRecording, openTraces, startTelemetry } from 'spancast/otel';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { seeded } from '../../bench/random.js';
import {
  addToStore,
  findRuns,
  inBackground,
  pruneSteps,
  pruneStore,
  scoreSpan,
} from '../../packages/traces/src/internal.js';
import { ROOT, tempDir } from '../otel/support.js';
import { age, store } from './written-store.js';

const random = seeded(1);
const prose = (words, separator = ' ') =>
  Array.from({ length: words }, () => random().toString(36).slice(2, 9)).join(separator);
const filesIn = (dir) =>
  fs
    .readdirSync(dir, { recursive: true })
    .map((name) => join(dir, String(name)))
    .filter((path) => fs.statSync(path).isFile());
const sizeOf = (dir) => filesIn(dir).reduce((sum, path) => sum + fs.statSync(path).size, 0);
const thumb = (value) => ({ name: 'helpful', value, label: undefined, comment: undefined });

describe('stored bytes', () => {
  /** `work` calls `step` 60 times. With each text stored whole, the last 20 steps take over twice what the 20 before the middle do. */
  async function growsInLine(t, work) {
    const dir = tempDir(t);
    const telemetry = startTelemetry({ store: dir });
    t.after(() => telemetry.shutdown());
    const sizes = [];
    let steps = 0;
    const result = await work(async () => {
      if (++steps % 10 > 0) return;
      // The index is written on a timer, which would put its lines in any of the measures.
      await telemetry.flush();
      sizes.push(sizeOf(dir));
    });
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
        await step();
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
      const read = tool({ name: 'read', description: 'Reads', input, readOnly: true }, async () => [
        await step(),
        prose(300),
      ]);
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
    await pruneStore({ dir, maxBytes: 48_500 });
    return (await openTraces(dir).list()).map(({ traceId }) => ids.indexOf(traceId)).sort((a, b) => a - b);
  }

  it('takes scored runs last', async (t) => {
    assert.deepEqual(await keptOf(t, (n) => n < 2), [0, 1, 32, 33, 34, 35, 36, 37, 38, 39]);
  });

  it('spares a run that is scored while it works', async (t) => {
    const { dir, folder, write, file, textOf } = store(t);
    const text = prose(1000);
    const ids = [write({}), write({ text })];
    for (const path of [...ids.map(file), ...filesIn(join(folder, 'blobs'))]) age(path, 1000);
    const steps = pruneSteps({ dir, maxBytes: 0 });
    // It pauses before the traces and before the blobs, so the traces have been looked at.
    steps.next();
    steps.next();
    addToStore(dir, scoreSpan(ids[1], undefined, thumb(0)));
    assert.equal((await inBackground(steps)).removed, 1);
    assert.equal(await textOf(ids[1]), text);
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
