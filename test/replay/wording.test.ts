// A failure here means that users' recordings would no longer replay: words of Spancast's have reached a call's intent.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { run } from 'spancast';
import { readFixture } from 'spancast/testing';
import { recordEachTest } from '../support/setup.js';
import { OPTIONS, sampleOf, WORDING_RUNS } from './wording-runs.js';

const recorder = recordEachTest();

for (const [name, work] of Object.entries(WORDING_RUNS)) {
  test(`the stored run "${name}" replays, call for call`, async () => {
    const replay = readFixture(sampleOf(name));
    await run(work, { ...OPTIONS, replay });
    // A replay may leave calls out, and their wording would then go unchecked.
    const replayed = recorder.spans.filter(({ attributes }) => attributes['spancast.source'] === 'replay');
    assert.equal(replayed.length, replay.calls.length);
  });
}

test('every stored run is replayed', () => {
  const files = Object.keys(WORDING_RUNS).map((name) => `${name}.json`);
  assert.deepEqual(readdirSync(new URL('.', sampleOf('any'))).sort(), files.sort());
});
