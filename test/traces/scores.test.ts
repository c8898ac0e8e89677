// Scores, and the queries that find and group runs.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { test } from 'node:test';
import { configure, score } from 'spancast';
import { openTraces } from 'spancast/otel';
import { callsTool } from 'spancast/testing';
import { buildRun, findRuns, statsOf } from '../../packages/traces/src/internal.js';
import { agent, desk, workspace } from '../cli/support.js';

const { store, record, spansOf, save } = workspace({ redact: (text) => text.replace('4242', '####') });
configure({ prices: { scripted: { input: 1, output: 10 } } });
mkdirSync(store, { recursive: true });
const source = openTraces(store);
const runOf = async (traceId) => buildRun(await source.load(traceId));
const ids = async (query) => (await findRuns(source, query)).runs.map(({ traceId }) => traceId);
const hello = (options = {}) => record(() => agent('greeter', ['Hello'])('Hi'), options);

test('a score inside a run is an evaluation result in its trace, and no step', async () => {
  const traceId = await record(async () => {
    await agent('greeter', ['Hello'])('Hi');
    await score('polite', true, { comment: 'Card 4242 was not asked for.' });
    await score('polite', 0.5);
  });
  const span = (await spansOf(traceId)).find(({ name }) => name === 'score polite');
  assert.deepEqual(
    span?.events.map(({ name, attributes }) => [name, attributes]),
    [
      [
        'gen_ai.evaluation.result',
        {
          'gen_ai.evaluation.name': 'polite',
          'gen_ai.evaluation.score.value': 1,
          'gen_ai.evaluation.score.label': 'pass',
          'gen_ai.evaluation.explanation': 'Card #### was not asked for.',
        },
      ],
    ],
  );
  const { summary, steps } = await runOf(traceId);
  assert.deepEqual(summary.scores, [{ name: 'polite', value: 0.75, verdict: false }]);
  assert.deepEqual(
    steps.map(({ kind }) => kind),
    ['workflow', 'agent', 'llm'],
  );
});

test('a late score replaces the earlier, and takes nothing of the run that gives it', async () => {
  const traceId = await hello({ tenant: 'acme' });
  await score('liked', 0, { traceId });
  const judge = await record(() => score('liked', 1, { traceId: traceId.toUpperCase() }), { tenant: 'judge' });
  assert.deepEqual((await runOf(traceId)).summary.scores, [{ name: 'liked', value: 1, verdict: false }]);
  assert.doesNotMatch(JSON.stringify(await spansOf(traceId)), /judge/);
  assert.deepEqual((await runOf(judge)).scores, []);
});

test('a score whose run is gone is kept, and is no run', async () => {
  const [latest, traceId] = [await hello(), 'c'.repeat(32)];
  await score('orphan', 1, { traceId });
  assert.equal((await runOf(traceId)).scores.length, 1);
  assert.deepEqual([await ids({ score: [{ name: 'orphan' }] }), (await source.load()).traceId], [[], latest]);
});

test('a wrong score says what is wrong', async () => {
  const traceId = 'c'.repeat(32);
  await assert.rejects(score('helpful', 1), /outside a run\. Give it the traceId/);
  await assert.rejects(score('helpful', 1, { traceId: 'c0ffee' }), /32 hexadecimal digits/);
  for (const value of [-1, Number.NaN, '1', undefined])
    await assert.rejects(score('a', value, { traceId }), /the value must be/);
  for (const name of ['', ' ', 'a<b', 'a'.repeat(101), 7])
    await assert.rejects(score(name, 1, { traceId }), /the name must be/);
  await assert.rejects(score('a', 1, { traceID: traceId }), { code: 'UNKNOWN_OPTION' });
});

test('verdicts are scores of the run and of the role that was judged', async () => {
  const traceId = await record(() => desk()('Tides?'), { tenant: 'desk' });
  const results = (await spansOf(traceId)).flatMap(({ events }) =>
    events.filter(({ name }) => name.startsWith('gen_ai.')),
  );
  assert.deepEqual(
    results.map(({ attributes }) => Object.values(attributes)),
    [
      ['review', 0, 'fail', 'Say how often.'],
      ['review', 1, 'pass'],
    ],
  );
  assert.deepEqual(await ids({ score: [{ name: 'review', is: ['=', 0.5] }] }), [traceId]);
  const rows = async (...by) =>
    (await statsOf(source, by, { tenant: 'desk' })).groups.map((group) => [
      ...group.key,
      group.count,
      group.retries,
      group.usd,
      ...group.scores.map(({ mean }) => mean),
    ]);
  assert.deepEqual(await rows('role'), [
    ['critic', 2, 0, 0.0004],
    ['writer', 2, 2, 0.0006, 0.5],
  ]);
  assert.deepEqual(await rows('model'), [['scripted', 5, 2, 0.001, 0.5]]);
  assert.deepEqual(await rows('agent', 'tool'), [['writer', 'search', 1, 0, 0]]);
  assert.deepEqual(await rows('tenant'), [['desk', 1, 2, 0.001, 0.5]]);
});

test('text is found in any script, in the store and in a file alike', async () => {
  const said = [
    '订单A17没有收到',
    'Größe im Café',
    'ΟΔΟΣ Σίσυφος',
    'ｆｕｌｌ ｗｉｄｔｈ',
    '환불해 주세요',
    'كَتَبَ',
    'He said "it’s"\nlate C:\\temp',
    'नमस्ते',
  ];
  const traces = [];
  for (const text of said) traces.push(await record(() => agent('echo', ['Noted'])(text), { tenant: 'text' }));
  const long = `${'A line of the contract.\n'.repeat(900)}Clause Ω-9.\n${'Another line of it.\n'.repeat(900)}`;
  traces.push(
    await record(() => agent('echo', [callsTool('search', { q: 'broken' }), 'Noted'])(long), { tenant: 'text' }),
  );
  const file = openTraces(save('all.json', (await Promise.all(traces.map(spansOf))).flat()));
  const cases = {
    a17: [0],
    收到: [0],
    'cafe\u0301 GRÖSSE': [1],
    'σισυφοσ οδος': [2],
    FULL: [3],
    환불: [4],
    화: [],
    كتب: [5],
    '"it\'s" late': [6],
    'c:\\temp': [6],
    nlate: [],
    नमस्ते: [7],
    'ω-9 noted': [8],
    locked: [8],
    'a17 café': [],
    'You are': [],
    assistant: [],
    parts: [],
    '.*': [],
  };
  for (const [text, wanted] of Object.entries(cases)) {
    for (const from of [source, file]) {
      const { runs } = await findRuns(from, { text, tenant: 'text' });
      assert.deepEqual(
        runs.map(({ traceId }) => traces.indexOf(traceId)),
        wanted,
        `${text} in ${from.name}`,
      );
    }
  }
});

test('pages do not shift when runs are added', async () => {
  const all = [];
  for (let turn = 0; turn < 5; turn++) all.unshift(await hello({ conversationId: 'paged' }));
  for (const filter of [{}, { text: 'hello' }]) {
    const seen = [];
    let after: string | undefined;
    do {
      const page = await findRuns(source, { ...filter, conversation: 'paged', limit: 2, after });
      seen.push(...page.runs.map(({ traceId }) => traceId));
      after = page.next;
      await hello();
    } while (after);
    assert.deepEqual(seen, all);
  }
});

test('forks are left out unless asked for', async () => {
  const real = await hello({ tenant: 'forked' });
  const forked = await hello({ tenant: 'forked', attributes: { 'spancast.fork': true } });
  assert.deepEqual(
    [await ids({ tenant: 'forked' }), await ids({ tenant: 'forked', forks: true })],
    [[real], [forked, real]],
  );
  assert.equal((await statsOf(source, ['day'], { tenant: 'forked' })).total.runs, 1);
  assert.equal((await source.load()).traceId, real);
});
