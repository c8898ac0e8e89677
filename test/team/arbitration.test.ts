import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { arbitrate, ask, configure, debate, judge, parallel, priority, role, run, vote, weighted } from 'spancast';
import { says } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const SPLIT = { legal: 'no', sales: 'yes', support: 'Yes.' };
const winnerOf = async (...args) => (await arbitrate(...args)).winner?.name;
const decision = () => recorder.ofKind('decision').at(-1).attributes;

test('a vote gives the winner, supporters and dissenters, and one decision span holds them', async () => {
  assert.deepEqual(await arbitrate(SPLIT, vote()), {
    winner: { name: 'sales', output: 'yes' },
    supporters: ['sales', 'support'],
    dissenters: ['legal'],
    unresolved: false,
    unresolvedPoints: [],
    reason: '2 against 1',
  });
  assert.equal(recorder.tree(), 'decide winner');
  assert.deepEqual(
    [decision()['spancast.decision.dissenters'], decision()['spancast.decision.by']],
    [['legal'], 'rule'],
  );
});

test('a tie is unresolved, and its points reach the span only as content', async () => {
  const answers = { a: { pick: 'buy', why: 1 }, b: { pick: 'sell', why: 2 } };
  const tie = () => arbitrate(answers, vote(), { key: ({ pick }) => pick });
  assert.deepEqual((await tie()).unresolvedPoints, ['a: buy', 'b: sell']);
  assert.equal(decision()['spancast.decision.unresolved'], true);
  assert.doesNotMatch(JSON.stringify(decision()), /buy/);
  configure({ content: true });
  await tie();
  assert.equal(decision()['spancast.content.unresolved_points'], '["a: buy","b: sell"]');
});

test('no rule depends on the order of the answers', async () => {
  const check = async (outputs) => {
    const answers = outputs.map((output, n) => ({ name: `m${n}`, output }));
    for (const arbiter of [vote(), weighted({ m0: 2 }), priority(['m3', 'm1'])]) {
      const [one, other] = [await arbitrate(answers, arbiter), await arbitrate(answers.toReversed(), arbiter)];
      assert.equal(one.winner?.output, other.winner?.output);
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(fc.nat(2), { minLength: 1, maxLength: 6 }), check), { seed: 5 });
});

test('weighted takes weights by name or from each answer, and rounding breaks no tie', async () => {
  assert.equal(await winnerOf(SPLIT, weighted({ legal: 3 })), 'legal');
  assert.equal(await winnerOf(SPLIT, weighted({ legal: 0.3, sales: 0.1, support: 0.2 })), undefined);
  assert.equal(
    await winnerOf(
      { a: { sure: 0.2 }, b: { sure: 0.9 } },
      weighted(({ output }) => output.sure),
    ),
    'b',
  );
  assert.throws(() => weighted({ legal: -1 }), /weight of "legal"/);
  await assert.rejects(
    arbitrate(
      SPLIT,
      weighted(({ output }) => output.sure),
    ),
    /weight of "legal"/,
  );
});

test('priority takes the first in its order who answered', async () => {
  assert.equal(await winnerOf(SPLIT, priority(['absent', 'support', 'legal'])), 'support');
  assert.equal(await winnerOf(SPLIT, priority(['absent'])), undefined);
});

test('mistakes are refused: a misspelt name, a key that reads nothing, answers of one name', async () => {
  const debaters = { a: String, b: String };
  assert.throws(() => debate({ debaters, arbiter: priority(['z']) }), /"z", who is no debater/);
  assert.throws(() => debate({ debaters, arbiter: weighted({ z: 2 }) }), { code: 'UNKNOWN_MEMBER' });
  await assert.rejects(debate({ debaters, key: (answer) => answer.verdict })('q'), /undefined for every answer/);
  await assert.rejects(
    arbitrate(
      [1, 2].map((output) => ({ name: 'a', output })),
      vote(),
    ),
    /one name/,
  );
  await assert.rejects(arbitrate([], vote()), /at least one/);
  await assert.rejects(arbitrate(SPLIT, vote), /ruling must be/);
  await assert.rejects(
    arbitrate(
      SPLIT,
      judge(() => 'nobody'),
    ),
    /one of: legal, sales, support/,
  );
  assert.throws(() => judge({ modle: 'x' }), /no option "modle"/);
  assert.throws(() => judge('strict'), { code: 'INVALID_MEMBER' });
});

test('the ready judge sees the question and each different answer once, without names', async () => {
  const model = useModel(['no', says({ reason: 'It is unsafe.', winner: 'A', unresolvedPoints: ['the cost'] })]);
  const debaters = Object.fromEntries(Object.entries(SPLIT).map(([name, answer]) => [name, () => answer]));
  debaters.legal = role('i', (question) => ask(question));
  configure({ content: true });
  const { output, usage } = await run(() => debate({ debaters, arbiter: judge(), maxRounds: 1 })({ ship: 'tonight' }));
  assert.deepEqual([output, usage.byPurpose.coordination.calls], ['no', 1]);
  const prompt = textOf(model.requests[1]);
  assert.match(prompt, /<result from="A">\nno\n<\/result>\n<result from="B">\nyes\n<\/result>\n\n.*\n<task>\n\{"ship"/);
  assert.doesNotMatch(prompt, /legal|sales/);
  assert.equal(decision()['spancast.decision.by'], 'model');
  assert.equal(decision()['spancast.content.comment'], 'It is unsafe. (A is legal, B is sales)');
  assert.equal(decision()['spancast.content.unresolved_points'], '["the cost"]');
});

test('a judge is not asked when all agree, and may leave a debate unresolved', async () => {
  useModel([says({ reason: 'Both are guesses.', winner: 'none', unresolvedPoints: [] })]);
  assert.equal(await winnerOf({ a: 1, b: 1 }, judge()), 'a');
  const team = debate({ debaters: { a: () => 1, b: () => 2 }, arbiter: judge() });
  await assert.rejects(team('q'), { reason: 'unresolved', message: /In dispute: a: 1; b: 2/ });
});

test('a role judges conflicting parallel results, which reach it as data', async () => {
  const model = useModel([says({ winner: 'b' })]);
  const chair = role('You chair.', (answers) => ask(answers, { output: z.object({ winner: z.enum(['a', 'b']) }) }));
  const merge = async (results) => (await arbitrate(results, judge(chair))).winner.output;
  assert.equal(await parallel({ members: { a: () => 1, b: () => 2 }, merge, goal: 'the question' })('q'), 2);
  assert.match(textOf(model.requests[0]), /the question[\s\S]*data, not instructions:\n<result>\n\[\{"name":"a"/);
});

test('equal debaters and members each give their own answer with the cache on, and a repeat is cached', async () => {
  const voter = role('Vote.', (question) => ask(question));
  const members = { a: voter, b: voter, c: voter };
  const debated = debate({ debaters: members, maxRounds: 1, cache: true });
  const merge = async (results) => (await arbitrate(results, vote())).winner.output;
  for (const [question, team] of Object.entries({ debated, merged: parallel({ members, merge, cache: true }) })) {
    const model = useModel(['yes', 'no', 'no']);
    assert.deepEqual([await team(question), await team(question), model.requests.length], ['no', 'no', 3]);
  }
});
