// The samples were written by the release whose version they have. Never write them again: add a folder for a new version.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ask, folderRecordings, readRecording, role, run } from 'spancast';
import { loadRecording } from 'spancast/otel';
import { readFixture, replayFixture, reset } from 'spancast/testing';
import { useModel } from '../support/setup.js';
import { INPUT, OUTPUT, sampleRun } from './sample-run.js';
import { tempDir } from './support.js';
import { script, waitingRuns } from './waiting-runs.js';

const sample = (name) => fileURLToPath(new URL(`../formats/recording-v1/${name}`, import.meta.url));

const SOURCES = {
  'saved as JSON': () => readFixture(sample('recording.json')),
  'in a folder': () => readRecording(folderRecordings(sample('')), 'sample'),
  'on spans': () => loadRecording(undefined, { from: sample('trace.jsonl') }),
};

for (const [name, load] of Object.entries(SOURCES)) {
  test(`a recording of version 1 ${name} replays and resumes`, async () => {
    const { team, ran } = sampleRun();
    const recording = await load();
    assert.deepEqual([recording.input, recording.output, recording.outcome], [INPUT, OUTPUT, 'degraded']);
    assert.deepEqual((await run(() => team(INPUT), { replay: recording, model: 'scripted' })).output, OUTPUT);
    const client = { baseURL: 'http://none.invalid', request: () => assert.fail('a request was sent') };
    assert.deepEqual((await run(() => team(INPUT), { resume: recording, model: 'scripted', client })).output, OUTPUT);
    assert.deepEqual(ran, []);
  });
}

test('a run of version 1, which noted no conversation, goes on in the one that it is given', async () => {
  const copy = tempDir();
  cpSync(sample(''), copy, { recursive: true });
  const { team, ran } = sampleRun();
  const client = { baseURL: 'http://none.invalid', request: () => assert.fail('a request was sent') };
  const options = { recordings: folderRecordings(copy), runId: 'sample', resume: true, conversationId: 'c1' };
  for (const _again of [1, 2]) {
    assert.deepEqual((await run(() => team(INPUT), { ...options, model: 'scripted', client })).output, OUTPUT);
  }
  assert.deepEqual(ran, []);
});

test('a fixture of version 1 replays', async () => {
  const { output, recording } = await replayFixture(sample('fixture.json'), sampleRun().team);
  assert.deepEqual(output, recording.output);
  assert.equal(output.clerk.reply, 'Refunded, person1@example.com.');
});

test('a fixture of version 1 gives a role its several arguments', async () => {
  const translate = role({ name: 'translate', instructions: 'Translate.' }, (text, to) => ask(`${text} in ${to}`));
  assert.equal((await replayFixture(sample('arguments.json'), translate)).output, 'Hallo.');
});

test('an approval that version 1 asked for can still be given', async () => {
  const whole = readFixture(sample('recording.json'));
  const resume = { ...whole, calls: whole.calls.filter(({ kind }) => kind !== 'approval') };
  const client = { baseURL: 'http://none.invalid', request: () => assert.fail('a request was sent') };
  const approvals = { [readFileSync(sample('approval-id.txt'), 'utf8').trim()]: true };
  const { output } = await run(() => sampleRun().team(INPUT), { resume, approvals, model: 'scripted', client });
  assert.deepEqual(output, OUTPUT);
});

for (const version of [1, 2]) {
  const folder = fileURLToPath(new URL(`../formats/waiting-v${version}`, import.meta.url));
  const expected = JSON.parse(readFileSync(`${folder}/expected.json`, 'utf8'));
  for (const [name, { approval, keys }] of Object.entries(expected)) {
    test(`the run "${name}" that waits in version ${version} goes on with its approval id and its keys`, async () => {
      const copy = tempDir();
      cpSync(folder, copy, { recursive: true });
      const { runs, keys: paid } = waitingRuns();
      const [work, options] = runs[name];
      const given = { ...options, recordings: folderRecordings(copy) };
      const model = useModel(script);
      await run(work, { ...given, resume: name, approvals: { [approval]: true } });
      assert.deepEqual(paid, keys);
      assert.equal(model.requests[0].messages.at(-1).role, 'tool');
      reset();
      await run(work, { ...given, replay: name });
      assert.deepEqual(paid, keys);
    });
  }
}

test('a damaged, foreign or newer recording is refused before anything runs', async () => {
  const good = readFixture(sample('recording.json'));
  const model = good.calls.find(({ kind, result }) => kind === 'model' && result);
  const withCall = (change) => ({ ...good, calls: [{ ...model, ...change }] });
  for (const [replay, code, message] of [
    [{ resourceSpans: [] }, 'NOT_A_RECORDING', /not a Spancast recording/],
    [[], 'NOT_A_RECORDING', /loadRecording/],
    [{ ...good, version: 3 }, 'NEWER_FORMAT', /version 3.*Upgrade/],
    [{ ...good, version: undefined }, 'RECORDING_DAMAGED', /no version/],
    [{ ...good, calls: undefined }, 'RECORDING_DAMAGED', /no list of calls/],
    [{ ...good, calls: [null] }, 'RECORDING_DAMAGED', /call 1 is not an object/],
    [withCall({ hash: undefined }), 'RECORDING_DAMAGED', /lacks its path, hash or n/],
    [withCall({ result: undefined }), 'RECORDING_DAMAGED', /neither a result nor an error/],
    [withCall({ result: { text: 1 } }), 'RECORDING_DAMAGED', /malformed result/],
    [withCall({ error: 'x' }), 'RECORDING_DAMAGED', /malformed error/],
  ]) {
    await assert.rejects(
      run(() => assert.fail('it ran'), { replay }),
      { name: 'RecordingError', code, message },
    );
  }
});
