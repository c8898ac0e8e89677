// Recordings that are read from spans, and the fixtures that are made of them.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { OpenAI } from 'openai';
import { ask, folderRecordings, instrument, memoryRecordings, readRecording, role, run, traced } from 'spancast';
import { loadRecording, openTraces, startTelemetry } from 'spancast/otel';
import { readFixture, replayFixture, reset, says, scriptedModel } from 'spancast/testing';
import { stripContent } from '../../packages/traces/src/read/safe-span.js';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { chunk, serveModel } from '../support/http-model.js';
import { useModel } from '../support/setup.js';
import { INPUT, OUTPUT, sampleRun, sampleScript } from './sample-run.js';
import { tempDir } from './support.js';

const BIN = fileURLToPath(new URL('../../dist/esm/cli/src/bin.js', import.meta.url));
const spancast = (cwd, ...args) => promisify(execFile)(process.execPath, [BIN, ...args], { cwd, env: {} });
const named = (name) => role({ name, instructions: `You are ${name}.` }, (input) => ask(input));
afterEach(reset);

/** Runs `fn` with telemetry in a folder of its own. */
async function tracing(fn, options = {}) {
  const cwd = tempDir();
  const from = join(cwd, '.spancast');
  const telemetry = startTelemetry({ store: from, ...options });
  const result = await fn().finally(() => telemetry.shutdown());
  const { spans } = await openTraces(from).load();
  const saveAs = (changed) => {
    const file = join(tempDir(), 'trace.json');
    writeFileSync(file, toOtlp(changed));
    return { from: file };
  };
  return { cwd, from, result, spans, saveAs, load: (more) => loadRecording(undefined, { from, ...more }) };
}

function sample(options = {}, runOptions = {}) {
  const { settings } = scriptedModel(sampleScript);
  const approve = () => ({ approved: true, by: 'Grace' });
  return tracing(() => run(() => sampleRun().team(INPUT), { ...settings, approve, ...runOptions }), options);
}

test("a trace's recording is of its conversation, which a fixture leaves out", async () => {
  const { cwd, load } = await sample({}, { conversationId: 'of-alice' });
  const resume = await load();
  assert.equal(resume.conversationId, 'of-alice');
  const asBob = run(() => sampleRun().team(INPUT), { resume, conversationId: 'of-bob' });
  await assert.rejects(asBob, { code: 'RECORDING_FOREIGN' });
  await spancast(cwd, 'fixture', '-o', 'case.json');
  assert.doesNotMatch(readFileSync(join(cwd, 'case.json'), 'utf8'), /of-alice/);
});

test("a trace's recording names the settings that it cannot hold", async () => {
  const { load } = await sample({}, { fallback: [{ model: 'spare' }], use: [{ model: (call, next) => next(call) }] });
  assert.deepEqual((await load()).lacksSettings, ['fallback[0] "spare"', 'use[0]']);
});

test("a trailing comma in a stored line costs neither its spans nor the run's outcome", async () => {
  const { from, result, load } = await sample();
  const whole = await load();
  const file = join(from, 'traces-v2', `${result.traceId}.jsonl`);
  const text = readFileSync(file, 'utf8');
  for (const slip of [']},\n', ',]}\n', '],}\n']) {
    writeFileSync(file, text.replaceAll(']}\n', slip));
    assert.deepEqual(await load(), whole);
  }
});

test('the local store and an OTLP file give the recording that a recordings store has', async () => {
  const recordings = memoryRecordings();
  const { result, from, spans, saveAs } = await sample({}, { recordings });
  const recording = await loadRecording(result.traceId.slice(0, 8), { from });
  assert.deepEqual(recording, await readRecording(recordings, result.runId));
  assert.deepEqual(await loadRecording(result.traceId, saveAs(spans)), recording);
  assert.deepEqual((await replayFixture(recording, sampleRun().team)).output, OUTPUT);
});

test('with content off, no span says anything of the run, and the trace is refused', async () => {
  const { spans, load } = await sample({ content: 'none' }, { recordings: memoryRecordings() });
  // A provider's own words stand in a failed span's status.
  assert.doesNotMatch(JSON.stringify(spans.map(({ attributes }) => attributes)), /ada@|Refund order|recording\.id/);
  await assert.rejects(load(), { code: 'RECORDING_NO_CONTENT', message: /without content/ });
});

test('what is exported by default has no part of the recording, and is refused', async () => {
  const { spans, saveAs } = await sample();
  const exported = spans.map((span) => ({ ...span, attributes: stripContent(span.attributes) }));
  assert.doesNotMatch(JSON.stringify(exported.map(({ attributes }) => attributes)), /ada@|"model [0-9a-f]{32}/);
  await assert.rejects(loadRecording(undefined, saveAs(exported)), { code: 'RECORDING_NO_CONTENT' });
});

test('a redacted trace is refused; one in which redact found nothing is not', async () => {
  const { load, spans } = await sample({ redact: (text) => text.replaceAll('ada@', '*@') });
  assert.doesNotMatch(JSON.stringify(spans), /ada@/);
  await assert.rejects(load(), { code: 'RECORDING_REDACTED' });
  const untouched = await sample({ redact: (text) => text.replace(/[0-9a-f]{32}/g, '*') });
  assert.deepEqual((await replayFixture(await untouched.load(), sampleRun().team)).output, OUTPUT);
});

test('a trace that is cut short is refused: a dropped span, a cut attribute, too much content', async () => {
  const { spans, saveAs } = await sample();
  const refused = (changed, message) =>
    assert.rejects(loadRecording(undefined, saveAs(changed)), { code: 'RECORDING_INCOMPLETE', message });
  await refused(
    spans.filter(({ name }) => name !== 'execute_tool refund'),
    /spans of 1 of its calls/,
  );
  const limit = ([key, value]) => [key, typeof value === 'string' ? value.slice(0, 150) : value];
  await refused(
    spans.map((span) => ({ ...span, attributes: Object.fromEntries(Object.entries(span.attributes).map(limit)) })),
    /was cut/,
  );
  useModel(['Long.']);
  const { load } = await tracing(() => named('a')('x'.repeat(1_000_001)));
  await assert.rejects(load(), { code: 'RECORDING_INCOMPLETE', message: /more content/ });
});

test('a newer or a foreign trace is refused', async () => {
  const { spans, saveAs } = await sample();
  const newer = JSON.parse(JSON.stringify(spans).replaceAll('{\\"version\\":2', '{\\"version\\":3'));
  await assert.rejects(loadRecording(undefined, saveAs(newer)), { code: 'NEWER_FORMAT' });
  await assert.rejects(loadRecording(undefined, saveAs([{ ...spans[0], attributes: {} }])), {
    code: 'NOT_A_RECORDING',
  });
});

test('the trace of a run that never ended replays up to there, and says why it stops', async () => {
  useModel(['A', 'B']);
  const both = async () => [await named('a')('1'), await named('b')('2')];
  const { spans, saveAs } = await tracing(() => run(both));
  const replay = await loadRecording(
    undefined,
    saveAs(spans.filter(({ attributes }) => attributes['spancast.role'] === 'a')),
  );
  await assert.rejects(run(both, { replay }), /"\/b.b": the recording is cut short/);
});

test('several runs in one trace replay as one, and resume one by one', async () => {
  const model = useModel(['A', 'B']);
  const handler = traced('handler', async () => [await named('a')('same'), await named('a')('same')]);
  const { load } = await tracing(handler);
  const joined = await load();
  assert.deepEqual((await run(handler, { replay: joined })).output, ['A', 'B']);
  await assert.rejects(run(handler, { resume: joined }), /joins several runs/);
  const resume = await load({ runId: joined.runIds[1] });
  assert.equal((await run(() => named('a')('same'), { resume })).output, 'B');
  await assert.rejects(load({ runId: 'other' }), /has no run "other"/);
  assert.equal(model.requests.length, 2);
});

test('spancast fixture writes a redacted recording that replays, and that fails when the prompt changes', async () => {
  const { cwd, result } = await sample();
  const { stdout } = await spancast(cwd, 'fixture', result.traceId.slice(0, 6));
  const file = join(cwd, 'fixtures', `${result.traceId.slice(0, 8)}.json`);
  assert.match(stdout, /^Wrote 8 calls to fixtures.*email address \(2\)/);
  // A random id or a hash may hold any four digits.
  const saved = readFileSync(file, 'utf8').replace(/"(traceId|spanId|hash)": "[0-9a-f]+"/g, '');
  assert.doesNotMatch(saved, /ada@|customer\.test|4111|7946|Grace/);
  const { team, ran } = sampleRun();
  const { output, recording } = await replayFixture(file, team);
  assert.deepEqual([output, ran], [recording.output, []]);
  assert.equal(output.note, 'A note for person1@example.com today.');
  await assert.rejects(replayFixture(file, sampleRun('You refuse.').team), { code: 'REPLAY_MISMATCH' });
  await assert.rejects(
    run(() => team(INPUT), { resume: recording }),
    { code: 'RECORDING_REDACTED' },
  );
  await assert.rejects(spancast(cwd, 'fixture'), { code: 1, stderr: /exists.*--force/ });
});

test('the test that spancast fixture suggests passes on each argument of a role', async () => {
  useModel(['Hallo.']);
  const translate = role({ name: 'translate', instructions: '-' }, (text, to) => ask(`${text} in ${to}`));
  const { cwd } = await tracing(() => translate('Hello', 'German'));
  const { stdout } = await spancast(cwd, 'fixture', '-o', 'two.json');
  assert.match(stdout, /\(arg1, arg2\) => yourTeam\(arg1, arg2\)/);
  assert.equal((await replayFixture(join(cwd, 'two.json'), translate)).output, 'Hallo.');
});

test('a fixture takes further patterns, reads a folder of recordings, and keeps people apart', async () => {
  const cwd = tempDir();
  useModel(({ messages }) =>
    says(`Hello ${messages[1].content}`, { delayMs: messages[1].content.includes('ann') ? 40 : 0 }),
  );
  const greet = role({ name: 'all', instructions: '-' }, (people) =>
    Promise.all(people.toReversed().map(named('greeter'))),
  );
  await run(() => greet(['ann@a.test Ng', 'bob@b.test Ng']), {
    runId: 'job',
    recordings: folderRecordings(join(cwd, '.spancast')),
  });
  const { stdout } = await spancast(cwd, 'fixture', '--run', 'job', '--redact', '\\bNg\\b', '-o', '-');
  const { output } = await replayFixture(JSON.parse(stdout), greet);
  assert.deepEqual(output, ['Hello person2@example.com [redacted]', 'Hello person1@example.com [redacted]']);
  await assert.rejects(spancast(cwd, 'fixture', '--redact', '('), { code: 2 });
});

test("an address that is split over an instrumented stream's events reaches neither a redacted span nor a fixture", async () => {
  const server = await serveModel((_body, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(
      ['Ask ', 'ada', '@customer', '.test'].map((content) => chunk({ content })).join('') + chunk({}, 'stop'),
    );
  });
  const client = instrument(new OpenAI({ baseURL: server.baseURL, apiKey: 'none' }));
  const talk = async () => {
    const stream = await client.chat.completions.create({
      model: 'm',
      messages: [{ role: 'user', content: 'Who?' }],
      stream: true,
    });
    let text = '';
    for await (const { choices } of stream) text += choices[0].delta.content ?? '';
    return text;
  };
  const { spans } = await tracing(() => run(talk), { redact: (text) => text.replace(/\S+@\S+/g, '*') });
  const { cwd } = await tracing(() => run(talk));
  await server.close();
  const { stdout } = await spancast(cwd, 'fixture', '-o', '-');
  assert.doesNotMatch(JSON.stringify(spans) + stdout, /@customer/);
  assert.equal((await replayFixture(JSON.parse(stdout), talk)).output, 'Ask person1@example.com');
});

test('a fixture reads the same however it was saved, and a bad file gets a clear error', () => {
  const original = new URL('../formats/recording-v1/fixture.json', import.meta.url);
  const text = readFileSync(original, 'utf8');
  const file = join(tempDir(), 'fixture.json');
  const read = (bytes) => {
    writeFileSync(file, bytes);
    return readFixture(file);
  };
  for (const bytes of [
    `\ufeff${text.replaceAll('\n', '\r\n')}`,
    Buffer.from(`\ufeff${text}`, 'utf16le'),
    Buffer.from(text, 'latin1'),
  ]) {
    assert.deepEqual(read(bytes), readFixture(original));
  }
  assert.throws(() => read(text.slice(0, 500)), { code: 'RECORDING_DAMAGED' });
  assert.throws(() => read(''), { code: 'NOT_A_RECORDING' });
  assert.throws(() => readFixture(`${file}.missing`), { code: 'RECORDING_NOT_FOUND' });
});
