import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, role, score, tool } from 'spancast';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { diagnose } from '../../packages/traces/src/analysis/diagnosis.js';
import { patternsAmong } from '../../packages/traces/src/analysis/patterns.js';
import { workspace } from '../cli/support.js';
import { member } from './why-support.js';

const { record, runOf, spancast, json } = workspace();

test('the command finds two causes among many runs, each in its own words', async () => {
  const stock = (isDown: boolean) =>
    tool({ name: 'stock', description: '-', input: z.object({}), readOnly: true }, () =>
      isDown ? Promise.reject(new Error('Down')) : 3,
    );
  for (let at = 0; at < 40; at++) {
    const [version, isDown] = [at % 4 === 0 ? 'v2' : 'v1', at % 6 === 1];
    const { settings } = scriptedModel([callsTool('stock'), 'Three are left.']);
    const clerk = role({ name: 'clerk', instructions: '-', version, tools: [stock(isDown)] }, (text: string) =>
      ask(text, settings),
    );
    const work = async () => {
      await clerk('How many are left?');
      await score('helpful', version === 'v2' || isDown ? 0 : 1);
      await score('stars', isDown ? 2 : 5);
    };
    await record(work, { tenant: `t${at % 5}` });
  }
  const { bad, good, patterns } = await json('why', '--all');
  assert.deepEqual([bad, good], [17, 23]);
  assert.deepEqual(
    patterns.map(({ text, bad, good, isSure }) => [text, bad, good, isSure]),
    [
      ['clerk has version v2', 10, 0, true],
      ['tool stock failed', 7, 0, true],
    ],
  );
  const { stdout, code } = await spancast(['why', '--score', 'stars<3', '--exit-code']);
  assert.match(
    stdout,
    /^7 bad runs and 23 good runs\n\n1\. tool stock failed\n +Bad runs: 7 of 7 \(100%\)\. Good runs: 0 of 23/,
  );
  assert.equal(code, 3);
});

let next = 0;
const runs = (count: number, work, outcome = 'ok') =>
  Array.from({ length: count }, (_, at) => ({ traceId: `${next++}`, outcome, attributes: {}, work: work(at) }));
const step = (kind: string, role: string, name?: string) => ({ kind, role, name, failed: 0 });
const found = (bad, good) => patternsAmong(bad, good).patterns.map(({ text, isSure }) => [text, isSure]);

test('a model, a route and a missing call are patterns, and chance is none', () => {
  const asking = (name: string) => () => [step('llm', 'a', name)];
  assert.deepEqual(found(runs(8, asking('mini')), runs(8, asking('large'))), [['mini was asked', true]]);
  assert.deepEqual(found(runs(2, asking('mini')), runs(2, asking('large'))), [['mini was asked', false]]);
  const mixed = (at: number) => [step('llm', 'a', `m${at % 3}`)];
  assert.deepEqual(found(runs(10, mixed), runs(30, mixed)), []);
  const through =
    (...roles: string[]) =>
    () =>
      roles.map((role) => step('agent', role));
  assert.deepEqual(found(runs(8, through('b', 'a')), runs(8, through('a', 'b'))), [['the route is b → a', true]]);
  const checked = runs(8, () => [step('agent', 'a'), step('tool', 'a', 'check')]);
  assert.deepEqual(found(runs(8, through('a')), checked), [['tool check was not called', true]]);
  assert.deepEqual(found(runs(8, through('a'), 'failed'), checked), []);
  assert.deepEqual(found(runs(8, asking('mini')), []), []);
});

test('a low score says that the answer is wrong, and its comment says how', async () => {
  const scored = async (value: number) => {
    const run = await runOf(async () => {
      await member('clerk', ['The chair is $45, and comes in 12 days.'])('What does the chair cost?');
      await score('helpful', value, { comment: 'It took far more than 12' });
    });
    return diagnose(run).suspects.map(({ evidence }) => evidence.split('.')[0]);
  };
  assert.deepEqual(await scored(0), ['12 is in the answer']);
  assert.deepEqual(await scored(1), []);
});
