import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import {
  ask,
  briefing,
  deviationReviewer,
  pipeline,
  planned,
  retention,
  retentionReviewer,
  reviewed,
  role,
  summarizer,
} from 'spancast';
import { says } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { agent } from '../topologies/support.js';

const recorder = recordEachTest();
const GOAL = 'Please recommend waterproof headphones for running, under $1,200';
const lost = (goal, text) => {
  const { lostTerms, lostNumbers } = retention(goal, text);
  return [...lostTerms, ...lostNumbers];
};

describe('retention', () => {
  test('it gives the share that survives, and what was kept and lost', () => {
    assert.deepEqual(retention(GOAL, 'This headphone suits a long run, at $12,000.'), {
      score: 0.5,
      lostTerms: ['waterproof'],
      lostNumbers: ['1,200'],
      keptTerms: ['headphones', 'running'],
      keptNumbers: [],
    });
    assert.deepEqual(
      [retention(GOAL, '').score, retention('', 'x').score, retention(GOAL, undefined).score],
      [0, 1, 0],
    );
  });

  test('Chinese and Japanese', () => {
    const chinese = '帮我推荐一款3000元以内的降噪耳机，用于跑步和通勤';
    assert.deepEqual(lost(chinese, '这款降噪耳机售价三千元，适合跑步。'), ['通勤']);
    assert.deepEqual(lost(chinese, '这款耳机售价300元，适合跑步通勤。'), ['降噪', '3000']);
    const japanese = '3万円以下でランニング用の軽いイヤホンを教えてください';
    assert.deepEqual(lost(japanese, 'このワイヤレスイヤホンは軽くて、３０，０００円です。'), ['ランニング']);
  });

  test('numbers match by value, and never as part of another', () => {
    const same = [
      ['3,000', '3000.00'],
      ['1.1k', '1100'],
      ['2 million', '2,000,000'],
      ['三千五', '3500'],
      ['两万零五', '20005'],
      ['3', 'three'],
      ['500ms', '500 ms'],
      ['15', '十五'],
    ];
    for (const [goal, text] of same) assert.deepEqual(lost(goal, text), [], goal);
    const different = [
      ['30', '300'],
      ['5', '1.5'],
      ['7', 'A7'],
      ['1.2.3', '1.2.30'],
      ['12345678901234567890', '12345678901234567891'],
      ['-5', '5'],
    ];
    for (const [goal, text] of different) assert.deepEqual(lost(goal, text), [goal]);
    assert.deepEqual(lost('5-10', 'from 5 to 10'), []);
  });

  test('a word matches its other forms, however they were saved, and no word that merely holds it', () => {
    assert.deepEqual(
      lost('\ufeffBatteries, café’s prices, planned boxes', 'BAT\u00adTERY\r\ncafe\u0301 pricing, plan a box'),
      [],
    );
    assert.deepEqual(lost('art in the US', 'a party for us all').slice(0, 1), ['art']);
    assert.deepEqual(lost('Kopfhörer наушники', 'НАУШНИКИ'), ['Kopfhörer']);
  });

  test('data is read as its keys and values', () => {
    assert.deepEqual(lost('battery life: tides 1 200', { batteryLife: [1, 200], note: 'a\ntides' }), []);
  });

  test('any text keeps all of itself', () => {
    const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.string({ unit: fc.constantFrom(...'a1,. -千三の耳ン') }));
    fc.assert(
      fc.property(text, (goal) => retention(goal, goal).score === 1),
      { seed: 5, numRuns: 500 },
    );
  });
});

describe('ready reviewers', () => {
  test('a retention gate sends drift back, with what was lost, before the next stage sees it', async () => {
    const model = useModel(['Try these headphones.', 'Waterproof running headphones under 1200 dollars.']);
    const gated = reviewed({ worker: agent('writer'), reviewer: retentionReviewer() });
    assert.match(await pipeline([gated, (text) => text.toUpperCase()])(GOAL), /^WATERPROOF/);
    assert.match(textOf(model.requests[1]), /Cover them: 1,200; waterproof; running/);
    assert.equal(recorder.ofKind('review')[0].attributes['spancast.review.reviewer'], 'retention');
  });

  test('a lost number fails whatever the score, and a step can be held against its task', async () => {
    const gate = (options) =>
      reviewed({ worker: () => 'waterproof running headphones', reviewer: retentionReviewer(options), maxReworks: 0 });
    await assert.rejects(gate()(GOAL), /Cover them: 1,200$/);
    await gate({ keepNumbers: false })(GOAL);
    const planner = () => [{ id: 't1', worker: 'w', instruction: 'list brands' }];
    const team = (against) =>
      planned({ workers: { w: () => 'two brands' }, planner, reviewer: retentionReviewer({ against }) });
    await team('task')(GOAL);
    await assert.rejects(team('goal')(GOAL), { code: 'INCOMPLETE' });
  });

  test("a model's deviation score gates a reply, as verify", async () => {
    const scored = (deviation) => says({ reason: 'It is about phones.', deviation });
    const model = useModel(['phones', scored(4), 'headphones', scored(3)]);
    assert.equal(await role('Advise.', (text) => ask(text, { verify: deviationReviewer() }))(GOAL), 'headphones');
    assert.match(textOf(model.requests[1]), /waterproof[\s\S]*<result>\nphones/);
    assert.match(textOf(model.requests[2]), /Deviation 4 of 10\. It is about phones/);
  });

  test('with nothing to compare with, a gate does not pass', async () => {
    assert.throws(() => retentionReviewer()('text'), { code: 'MISSING_GOAL' });
    await assert.rejects(deviationReviewer()('text'), { code: 'MISSING_GOAL' });
    assert.throws(() => retentionReviewer({ minScore: 60 }), /from 0 to 1/);
    assert.throws(() => deviationReviewer({ max: 3 }), /no option "max"/);
  });
});

describe('summarizer', () => {
  const LONG = `The Aero costs $1,200. ${'It is good. '.repeat(50)}`;

  test('later members get at most 200 characters and the key data, without figures that the source lacks', async () => {
    const data = [
      ['price', '1200 dollars'],
      ['weight', '2 kg'],
      ['__proto__', 'good'],
    ].map(([name, value]) => ({ name, value }));
    useModel([says({ summary: '😀'.repeat(150), data })]);
    const planner = () => ['t1', 't2'].map((id, n) => ({ id, worker: 'w', instruction: id, needs: n ? ['t1'] : [] }));
    const w = () => briefing().results[0]?.output ?? LONG;
    const [, { output }] = await planned({ workers: { w }, planner, handoff: summarizer() })(GOAL);
    assert.equal(output.summary, `${'😀'.repeat(99)}…`);
    assert.equal(JSON.stringify(output.data), '{"price":"1200 dollars","__proto__":"good"}');
  });

  test('a short output costs no call, and the data may have a schema', async () => {
    useModel([says({ summary: 'Good.', data: { price: 1200 } })]);
    assert.deepEqual(await summarizer()({ ok: true }), { summary: '{"ok":true}' });
    assert.deepEqual(await summarizer({ data: z.object({ price: z.number() }) })(LONG), {
      summary: 'Good.',
      data: { price: 1200 },
    });
  });
});
