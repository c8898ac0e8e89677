import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, compare, configure, reviewed, role } from 'spancast';
import { says } from 'spancast/testing';
import { inTheory, measureChain } from '../../bench/teams/chains.js';
import { criticalT, intervalOf } from '../../packages/sdk/src/evaluate/compare/interval.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { agent, failing } from '../topologies/support.js';

const recorder = recordEachTest();
const range = (count) => [...Array(count).keys()];
const usage = { inputTokens: 90, outputTokens: 10 };
const verdictsOf = async (variants, cases, repeats = 1) =>
  (await compare({ variants, cases: range(cases), score: Number, repeats })).differences.map(({ verdict }) => verdict);

test("it reports tokens, cost and coordination for each variant, without the scorer's, and links each run to its trace", async () => {
  useModel(() => says('ok', { usage }));
  configure({ prices: { scripted: { input: 1, output: 1 } }, cache: true });
  const reviewer = role('Review.', async (text) => ({ passed: (await ask(text)) === 'ok' }));
  const progress = [];
  const { variants, trials, report } = await compare({
    variants: { single: agent('a'), team: reviewed({ worker: agent('a'), reviewer }) },
    cases: ['ok', 'other'].map((expected) => ({ input: 'q', expected })),
    score: async (output, { expected }) => (await agent('scorer')(output)) === expected,
    repeats: 2,
    onProgress: ({ done, total, trial }) => progress.push(`${done}/${total} ${trial.variant}`),
  });
  assert.deepEqual(
    variants.map(({ quality, tokens, usd, coordinationShare }) => [
      quality.mean,
      tokens,
      usd.toFixed(6),
      coordinationShare,
    ]),
    [
      [0.5, 100, '0.000100', 0],
      [0.5, 200, '0.000200', 0.5],
    ],
  );
  assert.deepEqual(progress.slice(0, 4), ['1/8 single', '2/8 team', '3/8 team', '4/8 single']);
  assert.equal(new Set(trials.map(({ traceId }) => traceId)).size, 8);
  for (const trial of trials) {
    const { name, attributes } = recorder.spans.find(({ traceId }) => traceId === trial.traceId);
    assert.deepEqual([name, attributes['spancast.compare.case']], [`invoke_workflow ${trial.variant}`, trial.case]);
  }
  assert.deepEqual([...new Set(recorder.spans.map(({ attributes }) => attributes['spancast.fork']))], [true]);
  assert.match(
    report,
    /team against single: 0 points .* The difference is noise.*\n.* too few .* 2\.00 times the cost/,
  );
  assert.ok(report.includes(`single: trace ${trials[4].traceId}, cases[1] scored 0%`));
});

test('cost has a verdict of its own, in dollars where there are prices', async () => {
  useModel(({ messages }) => says('ok', { usage: { inputTokens: Number(messages.at(-1).content), outputTokens: 0 } }));
  const spending = (tokensOf) => (index) => agent('a')(String(tokensOf(index)));
  const variants = {
    base: spending((index) => 1000 + 500 * index),
    dear: spending((index) => 1100 + 510 * index),
    cheap: spending((index) => 900 + 490 * index),
    alike: spending((index) => 1000 + 500 * index + (index % 2 ? 300 : -250)),
  };
  const compared = () => compare({ variants, cases: range(6), score: () => 1 });
  const { differences, report } = await compared();
  assert.deepEqual(
    differences.map(({ costVerdict, costUnit, cost }) => `${costVerdict} ${cost.mean} ${costUnit}`),
    ['dearer 125 tokens', 'cheaper -125 tokens', 'noise 25 tokens'],
  );
  // The differences 100, 110 … 150 have a standard error of 7.638, and t is 3.534 at 1 - 0.05 / 3.
  assert.ok(Math.abs(differences[0].cost.high - (125 + 3.534 * 7.638)) < 0.05);
  assert.match(report, /It is dearer: 1\.06 times the tokens \(1\.04 to 1\.07\)/);
  configure({ prices: { scripted: { input: 1, output: 1 } } });
  assert.equal((await compared()).differences[0].costUnit, 'usd');
});

test('a difference needs enough cases, and repeats are no substitute for them', async () => {
  const variants = { wrong: () => 0, right: () => 1 };
  assert.deepEqual(await verdictsOf(variants, 1), ['noise']);
  assert.deepEqual(await verdictsOf(variants, 5, 20), ['noise']);
  assert.deepEqual(await verdictsOf(variants, 6), ['better']);
  assert.deepEqual(await verdictsOf({ base: (n) => n % 2, same: (n) => 1 - (n % 2), none: () => 0 }, 30), [
    'noise',
    'worse',
  ]);
});

test("the critical values are those of Student's t", () => {
  assert.deepEqual(
    [1, 2, 5, 10, 1000].map((degrees) => criticalT(0.95, degrees).toFixed(3)),
    ['12.706', '4.303', '2.571', '2.228', '1.962'],
  );
});

test('computed exactly, intervals cover the truth, and equal variants seldom differ', () => {
  const choose = (n, k) => range(k).reduce((product, i) => (product * (n - i)) / (i + 1), 1);
  const chance = (n, k, p) => choose(n, k) * p ** k * (1 - p) ** (n - k);
  for (const n of [3, 8, 20, 50]) {
    const scores = range(n + 1).map((k) =>
      intervalOf(
        range(n).map((i) => Number(i < k)),
        0,
        0.95,
      ),
    );
    for (const p of [0.02, 0.1, 0.3, 0.5, 0.9]) {
      const covered = scores.reduce((sum, { low, high }, k) => sum + (low <= p && p <= high ? chance(n, k, p) : 0), 0);
      assert.ok(covered >= 0.94, `${n} cases at ${p}: ${covered}`);
    }
    let falseAlarms = 0;
    for (const split of range(n + 1)) {
      for (const wins of range(split + 1)) {
        const { low, high } = intervalOf(
          range(n).map((i) => (i < wins ? 1 : i < split ? -1 : 0)),
          -1,
          0.95,
        );
        if (low > 0 || high < 0) falseAlarms += chance(n, split, 0.5) * chance(split, wins, 0.5);
      }
    }
    assert.ok(falseAlarms <= 0.05, `${n} cases: ${falseAlarms}`);
  }
});

test('a run that fails scores 0, keeps its tokens, and its error stays text', async () => {
  useModel(() => says('ok', { usage }));
  const broken = (input) => agent('a')(input).then(failing('\u001b[2Jgone\nnext'));
  const { variants, report } = await compare({ variants: { broken }, cases: ['q'], score: () => assert.fail() });
  assert.deepEqual(
    [variants[0].failed, variants[0].tokens, variants[0].usd, variants[0].quality.mean],
    [1, 100, undefined, 0],
  );
  assert.match(report, /unknown[\s\S]*failed: {2}\[2Jgone next$/);
});

test('a spent budget stops it, and the error holds the cases that were finished', async () => {
  useModel(() => says('ok', { usage }));
  const variants = { a: agent('a'), b: agent('b') };
  await assert.rejects(
    compare({ variants, cases: range(20), score: () => 1, budget: { tokens: 900 }, maxTokens: 10 }),
    (error) => {
      assert.equal(error.code, 'BUDGET_EXCEEDED');
      assert.ok(error.best.trials.length >= 2 && error.best.trials.length % 2 === 0);
      return true;
    },
  );
});

test('mistakes stop it at once', async () => {
  let runs = 0;
  const options = { variants: { a: () => ++runs }, cases: range(9), score: () => 1 };
  await assert.rejects(
    compare({ ...options, score: () => 85 }),
    /score returns must be a number from 0 to 1, but is 85/,
  );
  await assert.rejects(compare({ ...options, cases: [] }), /cases must be a list/);
  await assert.rejects(compare({ ...options, score: undefined }), /score must be a function/);
  await assert.rejects(compare({ ...options, repeat: 3 }), /no option "repeat"/);
  await assert.rejects(compare({ ...options, signal: AbortSignal.abort() }), { code: 'ABORTED' });
  assert.equal(runs, 1);
});

test('checks lift a simulated chain as the theory says', async () => {
  for (const [checker, tolerance] of [
    ['none', 0.1],
    ['code', 0.02],
    ['model', 0.06],
  ]) {
    const { right, wrong } = await measureChain(3, checker, 150);
    assert.ok(Math.abs(right - inTheory(3, checker)) < tolerance, `${checker}: ${right}`);
    assert.equal(wrong === 0, checker === 'code');
  }
});
