// The settings that were given to `run` hold in its forks, its cases and its fixture.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { OpenAI } from 'openai';
import {
  ask,
  configure,
  currentRun,
  evaluate,
  fork,
  memoryRecordings,
  pipeline,
  readRecording,
  role,
  withScope,
} from 'spancast';
import { readFixture, replayFixture } from 'spancast/testing';
import { redactRecording } from '../../packages/sdk/src/replay/redact.js';
import { record, tempDir } from '../replay/support.js';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

recordEachTest();
const budget = { tokens: 1_000_000 };
const settings = { model: 'gpt-4o-mini', temperature: 0, maxTokens: 300, params: { top_p: 0.5 } };
const stage = (name: string, own = {}) => role({ name, instructions: name, ...own }, (text: string) => ask(text));
const deskWith = (writer = {}) => pipeline([stage('reader'), stage('writer', writer)], { name: 'desk' });
const desk = deskWith();

async function server(t) {
  const { baseURL, seen, models } = await serveWires(t);
  const client = new OpenAI({ baseURL, apiKey });
  const asked = () =>
    seen
      .splice(0)
      .map(({ body }) => [body.model, body.temperature, body.max_tokens ?? body.max_completion_tokens, body.top_p]);
  return { client, asked, models };
}

/** A run with `settings`, in an application whose own model is another. */
async function recorded(t, more = {}) {
  const { client, asked } = await server(t);
  configure({ client, model: 'gpt-4o' });
  const { recording } = await record(() => desk('Hi'), { ...settings, ...more });
  asked();
  return { recording, asked };
}

test("a fork pays only for its change, with the run's settings under its own", async (t) => {
  const { recording, asked } = await recorded(t);
  await fork(recording, desk, { at: 'writer', instructions: 'New.', budget });
  assert.deepEqual(asked(), [['gpt-4o-mini', 0, 300, 0.5]]);
  await fork(recording, desk, { temperature: 1, params: { seed: 1 }, budget });
  assert.deepEqual(asked(), Array(2).fill(['gpt-4o-mini', 1, 300, 0.5]));
  await fork(recording, deskWith({ temperature: 0.7, model: 'gpt-4.1' }), { budget });
  assert.deepEqual(asked(), [['gpt-4.1', 0.7, 300, 0.5]]);
});

test("a case passes unchanged, and is updated with the run's settings, redacted", async (t) => {
  const { recording, asked } = await recorded(t, { params: { top_p: 0.5, user: 'ann@shop.org' } });
  const file = join(tempDir(), 'case.json');
  writeFileSync(file, JSON.stringify(redactRecording(recording, []).fixture));
  assert.equal((await evaluate(file, desk)).passed, true);
  assert.equal((await replayFixture(file, desk)).output, recording.output);
  const changed = deskWith({ instructions: 'New.' });
  await evaluate(file, changed, { budget, update: true, maxSteps: 3 });
  assert.equal((await evaluate(file, changed)).passed, true);
  assert.deepEqual(asked(), [['gpt-4o-mini', 0, 300, 0.5]]);
  assert.deepEqual(readFixture(file).settings, settings);
});

test('what is masked in the settings is never sent, and costs no unchanged call', async (t) => {
  const { baseURL, seen } = await serveWires(t);
  configure({ client: new OpenAI({ baseURL, apiKey }) });
  const extra = { region: 'eu', api_key: 'SECRET12345', owner: 'ann@shop.org', plan: 'Gold' };
  const { recording } = await record(() => desk('Hi'), { model: 'gpt-4o', params: { api_key: 'SECRET12345', extra } });
  const sentBy = async (origin) => {
    seen.length = 0;
    await replayFixture(origin, desk);
    await fork(origin, desk, { at: 'writer', instructions: 'New.', budget });
    return seen.map(({ body }) => [body.api_key, body.extra]);
  };
  assert.deepEqual(await sentBy(redactRecording(recording, [/Gold/g]).fixture), [[undefined, { region: 'eu' }]]);
  configure({ params: { api_key: 'VALID12345', extra: { api_key: 'VALID12345' } } });
  assert.deepEqual(await sentBy(recording), [['VALID12345', { ...extra, api_key: 'VALID12345' }]]);
});

test('a setting that the code has taken off a role or a topology is a change', async (t) => {
  const { asked } = await recorded(t);
  const onRole = await record(() => deskWith({ model: 'gpt-4.1' })('Hi'), settings);
  asked();
  await fork(onRole.recording, desk, { budget });
  assert.deepEqual(asked(), [['gpt-4o-mini', 0, 300, 0.5]]);

  // With no `run`, the topology is the root of its recording.
  const recordings = memoryRecordings();
  configure({ recordings });
  let runId = '';
  const note = (text: string) => {
    runId = currentRun()?.runId ?? '';
    return text;
  };
  const team = (own = {}) => pipeline([stage('reader'), note], { name: 'team', ...own });
  await withScope({ maxTokens: 300 }, () => team({ temperature: 0.7 })('Hi'));
  asked();
  await fork(await readRecording(recordings, runId), team(), { budget });
  assert.deepEqual(asked(), [['gpt-4o', undefined, 300, undefined]]);
});

test("a recorded name sends nothing to the default server where the application's model is elsewhere", async (t) => {
  const { client, asked, models } = await server(t);
  const { recording } = await record(() => desk('Hi'), { client, model: 'private' });
  const other = await serveWires(t);
  configure({ model: other.models.anthropic });
  asked();
  const { usage } = await fork(recording, desk, { at: 'writer', instructions: 'New.', budget });
  await replayFixture(recording, desk, { live: ['reader', 'writer'] });
  assert.deepEqual([Object.keys(usage.byModel), other.seen.length, asked()], [[models.anthropic.modelId], 4, []]);
});

test('a file gives a run no other option than these settings', async (t) => {
  const { recording, asked } = await recorded(t);
  const edited = { ...recording, settings: { ...settings, fallback: [{ model: 'x' }], client: {}, live: ['writer'] } };
  await replayFixture(edited, desk);
  assert.deepEqual(asked(), []);
});

const lacks = (setting: RegExp) => ({ code: 'RECORDING_NO_SETTING', message: setting });
const change = { at: 'writer', instructions: 'New.', budget };

test("a fork asks no other model in the place of the run's `Model`", async (t) => {
  const { client, asked } = await server(t);
  const model = { name: 'own', generate: () => ({ text: 'Mine.' }) };
  const { recording } = await record(() => desk('Hi'), { model });
  configure({ client });
  assert.equal((await fork(recording, desk, { budget })).output, 'Mine.');
  await assert.rejects(fork(recording, desk, change), lacks(/model "own"/));
  configure({ model: 'gpt-4o' });
  await assert.rejects(fork(recording, desk, change), lacks(/model "own"/));
  assert.deepEqual(asked(), []);

  const given = await withScope({ model }, () => fork(recording, desk, change));
  assert.deepEqual([given.output, given.saved.calls], ['Mine.', 1]);
  await assert.rejects(fork(given.recording, desk, { budget }), lacks(/model "own"/));
  assert.equal((await fork(recording, desk, { model: 'gpt-4.1', budget })).output, 'Hello there');
});

test("a fork makes no live call without the run's `fallback`", async (t) => {
  const fallback = [{ model: 'gpt-4.1' }];
  const { recording, asked } = await recorded(t, { fallback });
  assert.equal((await fork(recording, desk, { budget })).saved.calls, 2);
  await assert.rejects(fork(recording, desk, change), lacks(/fallback\[0\] "gpt-4.1"/));
  configure({ fallback: [{ model: 'gpt-5' }] });
  await assert.rejects(fork(recording, desk, change), lacks(/fallback\[0\] "gpt-4.1"/));
  assert.deepEqual(asked(), []);

  await fork(recording, desk, { ...change, fallback: [] });
  configure({ fallback });
  await fork(recording, desk, change);
  assert.equal(asked().length, 2);
});

const shouting = { model: async (call, next) => ({ text: (await next(call)).text.toUpperCase() }) };
const CODE = {
  context: { maxTokens: 1000, summarize: stage('condense') },
  use: [shouting],
  params: { top_p: 0.5, onStep() {} },
};

for (const [key, value] of Object.entries(CODE)) {
  test(`a fork and a case do not start without the run's \`${key}\` that has code in it`, async (t) => {
    configure({ use: [{ model: (call, next) => next(call) }] });
    const { recording, asked } = await recorded(t, { [key]: value });
    await assert.rejects(fork(recording, desk, { budget }), lacks(new RegExp(`given ${key}`)));
    const file = join(tempDir(), 'case.json');
    writeFileSync(file, JSON.stringify(redactRecording(recording, []).fixture));
    const [one] = (await evaluate(file, desk, { budget })).cases;
    assert.deepEqual([one?.status, one?.error?.code], ['not_run', 'RECORDING_NO_SETTING']);

    assert.equal((await fork(recording, desk, { [key]: value, budget })).output, recording.output);
    assert.equal((await withScope({ [key]: value }, () => evaluate(file, desk))).passed, true);
    assert.deepEqual(asked(), []);
  });
}
