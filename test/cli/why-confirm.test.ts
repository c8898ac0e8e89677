import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, containsScorer, pipeline, role, tool } from 'spancast';
import { loadRecording, startTelemetry } from 'spancast/otel';
import { callsTool, fails, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { confirm } from '../../packages/cli/src/confirm.js';
import { diagnose } from '../../packages/traces/src/analysis/diagnosis.js';
import { runOfSpans, workspace } from './support.js';

const { store, record, spansOf } = workspace();
const GOAL = 'What does the chair cost?';

/** Each stage is a function of how often it was asked before, its input, and its instructions. */
function teamOf(stages, tools = []) {
  return pipeline(
    Object.entries(stages).map(([name, reply]) => {
      let times = 0;
      const { settings } = scriptedModel(({ messages }) =>
        reply(times++, String(messages.at(-1).content), String(messages[0].content)),
      );
      return role({ name, instructions: `You are the ${name}.`, tools }, (text: string) => ask(text, settings));
    }),
    { goal: false },
  );
}

async function verdicts(team, options = {}) {
  const id = await record(() => team(GOAL), { retry: { attempts: 1 } });
  const run = runOfSpans(await spansOf(id));
  const judging = run.summary.outcome === 'ok' && { expect: '$54', scorers: { contains: containsScorer() } };
  const { suspects } = await confirm(run, diagnose(run, { wrong: '' }), {
    ...{ recording: await loadRecording(id, { from: store }), member: team, budget: { tokens: 100_000 } },
    runOf: (forkId: string) =>
      startTelemetry()
        .flush()
        .then(async () => runOfSpans(await spansOf(forkId))),
    ...judging,
    ...options,
  });
  return [...new Set(suspects.map(({ agent, trial }) => `${agent} ${trial.verdict}: ${trial.reason}`))].join('\n');
}

const signs = (_: number, input: string) => `${input} Call us on 5550100.`;

test('the fork that mends the result is confirmed, and the others are cleared', async () => {
  const finder = (times: number) => (times === 0 ? 'It is $45.' : 'It is $54.');
  assert.equal(
    await verdicts(teamOf({ finder, writer: signs })),
    'finder confirmed: Asked again, it mended the result: “It is $54. Call us on 5550100.”.\n' +
      'writer cleared: The fork at finder mended the result without it.',
  );
});

test('an earlier step is not confirmed for what a later one did better', async () => {
  const finder = (times: number) => `It is $54, as of ${2020 + times}.`;
  const writer = (times: number, input: string) => (times === 0 ? input.replace('54', '45') : input);
  assert.match(await verdicts(teamOf({ finder, writer })), /^writer confirmed.*\nfinder cleared: The fork at writer/);
});

test('a step that errs each time is tried with the evidence, and is never cleared for being stubborn', async () => {
  const heeds = (_times, _input, told: string) =>
    /^You are the finder\..*45/s.test(told) ? 'It is $54.' : 'It is $45.';
  assert.match(await verdicts(teamOf({ finder: heeds })), /^finder confirmed: Asked again with this evidence/);
  const writer = (times: number, input: string) => (times === 0 ? signs(times, input) : input);
  assert.match(
    await verdicts(teamOf({ finder: (times: number) => `It is $${45 + times}.`, writer })),
    /^finder untested: .*shows nothing\.\nwriter cleared: .*still wrong/,
  );
});

test('a tool that reads is run again, and one with an effect never', async () => {
  const calls = { price: 0, order: 0 };
  const spec = (name: string, readOnly: boolean) => ({ name, description: '-', input: z.object({}), readOnly });
  const tools = [
    tool(spec('price', true), () => (calls.price++ === 0 ? [] : ['$54'])),
    tool(spec('order', false), () => `No. ${++calls.order}`),
  ];
  const finder = (_: number, input: string) => (input === GOAL ? callsTool('price') : `The list has ${input}.`);
  const buyer = (_: number, input: string) => (input.startsWith('No.') ? 'Done' : callsTool('order'));
  const team = teamOf({ finder }, tools);
  const orders = teamOf({ buyer }, tools);
  const both = pipeline([async (goal: string) => `${await team(goal)} ${await orders(goal)}`]);
  assert.match(await verdicts(both), /^finder confirmed: With its tool run again/);
  assert.deepEqual(calls, { price: 2, order: 1 });
});

test('a failed run is mended once it ends well', async () => {
  assert.match(
    await verdicts(teamOf({ finder: (times: number) => (times === 0 ? fails(500) : 'Fine') })),
    /^finder confirmed/,
  );
});

test('nothing is confirmed by a spent budget, by changed code, or by a scorer that passes anything', async () => {
  const team = () => teamOf({ finder: (times: number) => (times === 0 ? 'It is $45.' : 'It is $54.') });
  assert.match(await verdicts(team(), { budget: { tokens: 10 } }), /^finder untested: .*[Bb]udget/);
  assert.match(
    await verdicts(team(), { scorers: { any: () => true } }),
    /^finder untested: The scorers pass the recorded/,
  );
  const old = team();
  const member = async (goal: string) => (await old(goal)).replace('45', '54');
  assert.match(await verdicts(old, { member }), /^finder untested: With nothing changed/);
});
