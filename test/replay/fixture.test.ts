// A fixture replays wherever its test runs.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { ask, configure, currentTenant, memoryRecordings, readRecording, role, run, withScope } from 'spancast';
import { replayFixture, reset, scriptedModel } from 'spancast/testing';
import { redactRecording } from '../../packages/sdk/src/replay/redact.js';

afterEach(() => {
  reset();
  delete process.env.SPANCAST_MODEL;
});

const desk = (more = {}) =>
  role({ name: 'desk', instructions: 'Help.', ...more }, (...args) => ask(JSON.stringify(args)));

async function fixtureOf(work, options = {}) {
  const recordings = memoryRecordings();
  const { runId } = await run(work, { ...scriptedModel(['Done.']).settings, recordings, ...options });
  return redactRecording(await readRecording(recordings, runId), []).fixture;
}

test('where a tenant is required, a fixture gets a stand-in unless it is given one', async () => {
  configure({ requireTenant: true });
  const fixture = await fixtureOf(() => desk()('Hi'), { tenant: 'acme' });
  const member = async (input) => `${await desk()(input)} ${currentTenant()}`;
  assert.equal((await replayFixture(fixture, member)).output, 'Done. fixture');
  assert.equal((await replayFixture(fixture, member, { tenant: 'own' })).output, 'Done. own');
  assert.equal((await withScope({ tenant: 'own' }, () => replayFixture(fixture, member))).output, 'Done. own');
  reset();
  assert.equal((await replayFixture(fixture, member)).output, 'Done. undefined');
});

test('a role gets its arguments as it got them, and one list stays one list', async () => {
  for (const args of [['a', 2], [['a', 2]], [['a'], ['b']]]) {
    assert.equal((await replayFixture(await fixtureOf(() => desk()(...args)), desk())).output, 'Done.');
  }
  const greet = role({ name: 'greet', instructions: '-' }, (name, language = 'en') => ask(`${name} ${language}`));
  assert.equal((await replayFixture(await fixtureOf(() => greet('Ada', undefined)), greet)).output, 'Done.');
});

test("the shell's model does not count in a replay, and the code's does", async () => {
  configure({ model: 'scripted' });
  const fixture = await fixtureOf(() => desk()('Hi'), { model: undefined });
  reset();
  const changed = { code: 'REPLAY_MISMATCH', difference: /model.*scripted.*other/s };
  process.env.SPANCAST_MODEL = 'other';
  assert.equal((await replayFixture(fixture, desk())).output, 'Done.');
  await assert.rejects(replayFixture(fixture, desk({ model: 'other' })), changed);
  configure({ model: 'other' });
  await assert.rejects(replayFixture(fixture, desk()), changed);
});

test('a fixture of a role that streams gives the whole answer', async () => {
  const tell = role({ name: 'tell', instructions: '-' }, (topic) => ask.stream(topic));
  const { output, recording } = await replayFixture(await fixtureOf(() => tell('Hi')), tell);
  assert.deepEqual([output, recording.output], ['Done.', 'Done.']);
});

test('personal data is found in the digits and the width of any script, and the rest of the text stays', async () => {
  const said = [
    'カード４１１１１１１１１１１１１１１１で、３個',
    '٤١١١١١١١١١١١١١١١ ٧',
    '४१११\u00a0११११\u00a0११११\u00a0११११',
    '＋８１　９０　１２３４　５６７８（夜）',
    'ａｄａ＠ｓｈｏｐ．ｔｅｓｔ',
  ];
  const fixture = await fixtureOf(() => desk()(said));
  const card = '4000000000000010';
  assert.deepEqual(fixture.input, [
    `カード${card}で、３個`,
    `${card} ٧`,
    card,
    '+15550000001（夜）',
    'person1@example.com',
  ]);
  assert.equal((await replayFixture(fixture, desk())).output, 'Done.');
});
