// A recording is keyed on what was meant. The samples in wording.test.ts show that Spancast's wording is no part of it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { ask, each, pipeline, reviewed, role, run, supervisor, tool } from 'spancast';
import { callsTool, says } from 'spancast/testing';
import * as v from 'valibot';
import { z } from 'zod';
import { until } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { record } from './support.js';

recordEachTest();
const named = (name) => role({ name, instructions: `You are ${name}.` }, (input) => ask(input));

const filling = (schema) => {
  const save = tool({ name: 'save', description: 'Save', input: schema }, () => 'Saved.');
  return role({ name: 'filler', instructions: 'Fill.', tools: [save] }, () => ask('go', { output: schema }));
};
const Part = z.object({ size: z.enum(['s', 'm']) });
const fields = { email: z.email().describe('Whom to tell'), note: z.string().nullable(), parts: z.array(Part) };
const RIGHT = { email: 'a@b.test', note: null, parts: [] };

async function filled() {
  useModel([callsTool('save', { email: 1 }), callsTool('save', RIGHT), says({ email: 'no' }), says(RIGHT)]);
  return (await record(filling(z.object(fields)))).recording;
}

test("another library's way of writing a schema, and of wording its problems, replays", async () => {
  const replay = await filled();
  const inValibot = v.object({
    parts: v.array(v.object({ size: v.union([v.literal('m'), v.literal('s')]) })),
    note: v.nullable(v.string()),
    email: v.pipe(v.string(), v.email(), v.description('Whom to tell')),
  });
  const byReference = z.strictObject({ ...fields, parts: z.array(Part.meta({ id: 'Part' })) });
  for (const schema of [toStandardJsonSchema(inValibot), byReference]) {
    assert.deepEqual((await run(filling(schema), { replay })).output, RIGHT);
  }
});

test('a changed name, type, choice or description does not, however deep', async () => {
  const replay = await filled();
  for (const change of [
    { more: z.string().optional() },
    { note: z.number().nullable() },
    { note: z.string().nullish() },
    { email: z.email().describe('Who asked') },
    { parts: z.array(z.object({ size: z.enum(['s', 'l']) })) },
  ]) {
    await assert.rejects(run(filling(z.object({ ...fields, ...change })), { replay }), { code: 'REPLAY_MISMATCH' });
  }
  const deep = (leaf) => [1, 2, 3, 4, 5, 6].reduce((inner) => z.object({ in: inner.optional() }), leaf);
  useModel(['{}']);
  const { recording } = await record(filling(deep(z.string())));
  await assert.rejects(run(filling(deep(z.number())), { replay: recording }), { code: 'REPLAY_MISMATCH' });
});

test("a supervisor's recording holds the user's words and the team's data, and nothing that Spancast said", async () => {
  useModel([
    says({ action: 'delegate', tasks: [{ worker: 'a', task: 'Count.' }] }),
    'Forty.',
    says({ action: 'finish' }),
  ]);
  const team = (instructions) => () => supervisor({ workers: { a: named('a') }, instructions })('How many?');
  const { recording } = await record(team('Be thrifty.'));
  const { instructions, messages, output } = recording.calls[2].request;
  assert.deepEqual(
    [instructions[0].content, messages[0].parts[0].content.split('\n\n'), output],
    ['Be thrifty.', ['How many?', 'a', 'a', 'Count.', 'Forty.'], undefined],
  );
  await assert.rejects(run(team('Be lavish.'), { replay: recording }), { code: 'REPLAY_MISMATCH' });
});

test("a changed goal or reviewer's comment is a changed request", async () => {
  const team = (comment) => () =>
    reviewed({ worker: named('a'), reviewer: (text) => ({ passed: text === 'B', comment }) })('go');
  useModel(['A', 'B']);
  const { recording: replay } = await record(team('Shorter.'), { goal: 'Write.' });
  await assert.rejects(run(team('Longer.'), { replay }), { difference: /Longer/ });
  await assert.rejects(run(team('Shorter.'), { replay, goal: 'Draw.' }), { difference: /Draw/ });
});

test('a replay that leaves recorded calls unused is an error, unless that is allowed', async () => {
  useModel(['A', 'B']);
  const { recording: replay } = await record(() => pipeline([named('a'), named('b')])('go'));
  const shorter = () => pipeline([named('a')])('go');
  await assert.rejects(run(shorter, { replay }), {
    code: 'REPLAY_MISMATCH',
    path: '/pipeline/b#2/b.b',
    message: /allowUnused/,
  });
  assert.equal((await run(shorter, { replay, allowUnused: true })).output, 'A');
});

test('items whose content is masked keep their own tool results', async () => {
  let looked = 0;
  const look = tool({ name: 'look', description: 'Look', input: z.object({}), readOnly: true }, () => ++looked);
  const clerk = role({ name: 'clerk', instructions: 'Look.', tools: [look] }, (item) => ask(item));
  useModel(async ({ messages }) => {
    if (messages.length > 2) return `${messages.at(-1).content}`;
    if (messages[1].content.startsWith('a')) await until(() => looked > 0);
    return callsTool('look');
  });
  const team = (day) => () => each(clerk)([`a on day ${day}`, `b on day ${day}`]);
  const { recording: replay, output } = await record(team(1));
  const normalize = (text) => text.replace(/day \d/, 'DAY');
  assert.deepEqual(
    [output, (await run(team(2), { replay, normalize })).output],
    [
      ['2', '1'],
      ['2', '1'],
    ],
  );
});
