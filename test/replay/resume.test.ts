import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ask,
  configure,
  each,
  folderRecordings,
  memoryRecordings,
  pipeline,
  readRecording,
  reviewed,
  role,
  run,
  tool,
} from 'spancast';
import { callsTool, fails } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { aged, errorOf, record, tempDir, timingOut } from './support.js';

const spans = recordEachTest();
const named = (name, instructions = `You are ${name}.`) => role({ name, instructions }, (input) => ask(input));
const three = (second = 'Second.') => pipeline([named('a'), named('b', second), named('c')])('go');

test('after a failure it makes the failed call again and goes on, in a trace that links to the old', async () => {
  const recordings = memoryRecordings();
  useModel(['A', fails(400)]);
  const { traceId } = await errorOf(run(three, { recordings, runId: 'job' }));
  spans.clear();
  useModel(['B', 'C']);
  const resumed = await run(three, { recordings, resume: 'job' });
  assert.deepEqual([resumed.output, resumed.runId, resumed.usage.calls], ['C', 'job', 2]);
  assert.notEqual(resumed.traceId, traceId);
  assert.equal(spans.ofKind('workflow')[0].links[0].context.traceId, traceId);
  const { calls, outcome, output, input } = await readRecording(recordings, 'job');
  assert.deepEqual(
    [calls.map(({ result }) => result.text), outcome, input, output],
    [['A', 'B', 'C'], 'ok', 'go', 'C'],
  );
});

test('after a changed prompt it pays for that call, and for later ones only if their input changed', async () => {
  useModel(['A', 'B', 'C']);
  const { recording } = await record(three);
  useModel(['B']);
  assert.equal((await run(() => three('Changed.'), { resume: recording })).usage.calls, 1);
  useModel(['B2', 'C2']);
  assert.equal((await run(() => three('Changed.'), { resume: recording })).output, 'C2');
});

test('a failure that a killed run had got over comes again, so that what followed is not paid for twice', async () => {
  const model = useModel((request) => (/\bbad$/.test(textOf(request)) ? fails(400) : 'fine'));
  const team = () => pipeline([each(named('item'), { minSuccess: 1 }), named('sum')])(['good', 'bad']);
  const { recording } = await record(team);
  const { degraded } = await run(team, { resume: { ...recording, outcome: undefined } });
  assert.deepEqual([degraded, model.requests.length], [true, 3]);
});

test('a timeout that ended the run is tried again, and one that it got over comes again', async (t) => {
  const never = t.mock.fn(() => new Promise(() => {}));
  const stuckAt = (call, work, options = {}) =>
    timingOut(
      t,
      () => never.mock.callCount() === call,
      () => record(work, options),
    );
  useModel([never, 'A']);
  const failed = await stuckAt(1, () => named('a')('go'), { timeoutMs: 400 });
  assert.equal((await run(() => named('a')('go'), { resume: failed.recording })).output, 'A');

  const model = useModel((request) => (textOf(request).includes('slow') ? never() : 'B'));
  const team = (timeoutMs) =>
    pipeline([pipeline([named('slow')], { timeoutMs, onExhausted: () => 'stock' }), named('b')]);
  const { recording } = await stuckAt(2, () => team(400)('go'));
  const before = model.requests.length;
  const { degraded } = await run(() => team(3_600_000)('go'), { resume: { ...recording, outcome: undefined } });
  assert.deepEqual([degraded, model.requests.length], [true, before]);
});

test('`resume: true` starts a run that the store lacks; an id that it lacks is refused; no `resume` starts afresh', async () => {
  const options = { recordings: memoryRecordings(), runId: 'job' };
  useModel(['A', 'B', 'C', 'X']);
  await assert.rejects(run(three, { ...options, resume: 'job' }), { code: 'RECORDING_NOT_FOUND' });
  assert.equal((await run(three, { ...options, resume: true })).usage.calls, 3);
  assert.equal((await run(three, { ...options, resume: true })).usage.calls, 0);
  await run(() => named('x')('go'), options);
  assert.equal((await readRecording(options.recordings, 'job')).calls.length, 1);
});

test('a recording from elsewhere is copied into the store', async () => {
  useModel(['A', fails(400), 'B', 'C']);
  const { recording } = await record(three);
  const recordings = memoryRecordings();
  await run(three, { recordings, resume: recording });
  assert.equal((await run(three, { recordings, replay: recording.runId })).output, 'C');
});

test("another tenant's run is not resumed", async () => {
  useModel(['A', 'B', 'C']);
  const { recording } = await record(three, { tenant: 'acme' });
  await assert.rejects(run(three, { resume: recording, tenant: 'other' }), { code: 'RECORDING_FOREIGN' });
});

test('a configured store keeps a role that is called with no run()', async () => {
  const recordings = memoryRecordings();
  configure({ recordings });
  useModel(['A']);
  await named('a')('hi');
  const replay = spans.ofKind('agent')[0].attributes['spancast.run.id'];
  assert.equal((await run(() => named('a')('hi'), { replay })).output, 'A');
});

test('the run goes on from a call only once the store has it', async () => {
  const inner = memoryRecordings();
  const recordings = { ...inner, append: (id, line) => sleep(10).then(() => inner.append(id, line)) };
  useModel(async () => `${(await readRecording(inner, 'job')).calls.length} stored`);
  assert.equal((await run(three, { recordings, runId: 'job' })).output, '2 stored');
  assert.equal((await readRecording(inner, 'job')).outcome, 'ok');
});

test('a store that is down stops the run before it pays, or at the call that it could not keep', async () => {
  configure({ onFault: () => {} });
  for (const lines of [0, 1]) {
    let written = 0;
    const recordings = { ...memoryRecordings(), append: async () => assert.ok(written++ < lines, 'disk full') };
    const model = useModel(() => 'fine');
    const error = await errorOf(run(() => three().catch(() => three()), { recordings }));
    assert.deepEqual([error.code, model.requests.length], ['RECORDING_STORE_FAILED', lines]);
    assert.match(error.message, /disk full/);
  }
});

test('a line that a crash tore is passed over, and other damage is refused', async () => {
  const dir = tempDir();
  const options = { recordings: folderRecordings(dir), runId: 'job', resume: true };
  const file = join(dir, 'recordings-v1', 'run-job.jsonl');
  useModel(['A', fails(400), 'B', 'C']);
  await errorOf(run(three, options));
  if (process.platform !== 'win32') assert.equal(statSync(file).mode & 0o777, 0o600);
  appendFileSync(file, '\n{"call":{"kind":"mo');
  assert.equal((await run(three, options)).usage.calls, 2);
  assert.equal((await run(three, options)).usage.calls, 0);
  // A damaged last line loses the lease's release, and a resume would wait for the lease to end.
  const whole = readFileSync(file, 'utf8').replace(/^.*"lease".*$/gm, (line) => aged(line));
  writeFileSync(file, `${whole},`);
  assert.equal((await readRecording(options.recordings, 'job')).outcome, 'ok');
  for (const [text, code] of [
    [whole.replace('"call":', 'call:'), 'RECORDING_DAMAGED'],
    ['a,b\n1,2', 'RECORDING_DAMAGED'],
    ['{"resourceSpans":[]}', 'NOT_A_RECORDING'],
    [whole.replace('"version":2', '"version":3'), 'NEWER_FORMAT'],
    [whole.replace(/"outcome":"ok",(?!(?:.|\n)*"outcome")/, '$&,'), 'RECORDING_DAMAGED'],
    [whole.replace(/^.*"start".*$/m, ''), 'RECORDING_INCOMPLETE'],
  ]) {
    writeFileSync(file, text);
    await assert.rejects(run(three, options), { code });
  }
});

test('a run that is not recorded hashes nothing', async (t) => {
  const look = tool({ name: 'look', description: 'Look', input: z.object({}), readOnly: true }, () => 'found');
  const clerk = role({ name: 'clerk', instructions: 'Look.', tools: [look] }, () => ask('go'));
  const { mock } = t.mock.method(crypto, 'hash');
  syncBuiltinESMExports();
  t.after(() => {
    mock.restore();
    syncBuiltinESMExports();
  });
  useModel([callsTool('look'), 'Done.', callsTool('look'), 'Done.']);
  await run(clerk);
  assert.equal(mock.callCount(), 0);
  await record(clerk);
  assert.ok(mock.callCount() > 0);
});

describe('the idempotency key', () => {
  const charge = (amount = 5) => callsTool('charge', { amount, to: 'x' });
  function cashier(failing = () => false) {
    const keys = [];
    const input = z.object({ amount: z.number(), to: z.string() });
    const pay = tool({ name: 'charge', description: 'Charge', input }, (_, { idempotencyKey }) => {
      if (failing(keys.push(idempotencyKey))) throw new Error('timed out');
    });
    const clerk = role({ name: 'clerk', instructions: 'Charge.', tools: [pay] }, (q) => ask(q));
    // Each key as the number of the first call that had it.
    return { clerk, pattern: () => keys.map((key) => keys.indexOf(key)) };
  }

  test('is the same when the model repeats a call that failed, however it writes it, and new after a success', async () => {
    const { clerk, pattern } = cashier((n) => n === 1);
    useModel([charge(), callsTool('charge', '{ "to": "x", "amount": 5 }'), charge(), 'Done.']);
    await clerk('go');
    assert.deepEqual(pattern(), [0, 0, 2]);
  });

  test('differs for equal calls at once, other arguments, other items and other runs', async () => {
    const { clerk, pattern } = cashier();
    useModel((request) =>
      request.messages.length > 2 ? 'Done.' : callsTool('charge', { amount: 5, to: 'x' }, charge(), charge(6)),
    );
    await each(clerk)(['go', 'go']);
    await clerk('go');
    await clerk('go');
    assert.equal(new Set(pattern()).size, 12);
  });

  test('is the same when a rework makes the same call after a new effect', async () => {
    const { clerk, pattern } = cashier();
    useModel([charge(), 'Rude.', charge(6), charge(), 'Kind.']);
    await reviewed({ worker: clerk, reviewer: (text) => ({ passed: text === 'Kind.' }) })('go');
    assert.deepEqual(pattern(), [0, 1, 0]);
  });

  test('is the same when a resume runs the call that a crash interrupted', async () => {
    const { clerk, pattern } = cashier();
    useModel([charge(), charge(), 'Done.', 'Done.']);
    const { recording } = await record(() => clerk('go'));
    await run(() => clerk('go'), { resume: { ...recording, outcome: undefined, calls: recording.calls.slice(0, 3) } });
    assert.deepEqual(pattern(), [0, 1, 1]);
  });

  test('keeps apart the calls inside two calls of one tool, one of which is recorded', async () => {
    const { clerk, pattern } = cashier();
    const hand = tool({ name: 'hand', description: 'Hand on', input: z.object({ n: z.number() }) }, () => clerk('go'));
    const boss = role({ name: 'boss', instructions: 'Boss.', tools: [hand] }, (q) => ask(q));
    const second = [charge(), 'Done.', 'All done.'];
    useModel([callsTool('hand', { n: 1 }), charge(), 'Done.', callsTool('hand', { n: 2 }), ...second, ...second]);
    const { recording } = await record(() => boss('go'));
    const resume = { ...recording, outcome: undefined, calls: recording.calls.slice(0, 6) };
    assert.equal((await run(() => boss('go'), { resume })).usage.calls, 3);
    assert.deepEqual(pattern(), [0, 1, 1]);
  });
});
