import assert from 'node:assert/strict';
import { test } from 'node:test';
import { seeded } from '../../bench/random.js';
import { statsOf } from '../../packages/traces/src/internal.js';
import { fisher } from '../../packages/traces/src/query/chance.js';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { span } from '../cli/support.js';

const START = new Date(2026, 2, 1, 12).getTime();

/** A run of one role, which started `minute` minutes after noon. */
function runOf(minute, { version = 'a', ms = 100, failed = false, usd = 0.01, stars = undefined }) {
  const [startMs, own] = [
    START + minute * 60_000,
    { 'gen_ai.agent.name': 'writer', 'spancast.prompt.version': version },
  ];
  const times = { startMs, endMs: startMs + ms, status: { code: failed ? 'error' : 'unset' } };
  const call = { 'spancast.kind': 'llm', 'gen_ai.usage.input_tokens': 10, ...(usd && { 'spancast.cost.usd': usd }) };
  const given = { 'spancast.kind': 'score', 'gen_ai.evaluation.name': 'stars', 'gen_ai.evaluation.score.value': stars };
  const spans = [
    span(1, undefined, 'writer', { ...times, attributes: { ...own, 'spancast.kind': 'agent' } }),
    span(2, 1, 'chat', { ...times, attributes: call }),
    span(3, 1, 'score', { attributes: given }),
  ];
  return summarize({ traceId: spans[0].traceId, spans, warnings: [] });
}

const stats = (runs, ...by) => statsOf({ name: 'runs', list: async () => runs.toReversed(), load: assert.fail }, by);
const many = (count, from, facts) => Array.from({ length: count }, (_, n) => runOf(from + n, facts(n)));
const marks = async (runs) =>
  (await stats(runs, 'version')).groups.flatMap(({ key, changes }) =>
    changes.map(
      ({ measure, better, fromVersion }) => `${fromVersion}→${key[1]} ${measure} ${better ? 'better' : 'worse'}`,
    ),
  );

test('a trend has the figures of each day, and an unknown price is not zero', async () => {
  const first = many(100, 0, (n) => ({ ms: n + 1, failed: n < 5, stars: n < 2 ? n + 3 : undefined }));
  const { groups, total } = await stats([...first, runOf(1440, { usd: 0 })], 'day');
  assert.deepEqual(groups[0], {
    ...{ key: ['2026-03-01'], runs: 100, count: 100, failed: 5, retries: 0, p50Ms: 50, p95Ms: 95, changes: [] },
    ...{ inputTokens: 1000, outputTokens: 0, usd: 1, pricedUsd: 1, scores: [{ name: 'stars', mean: 3.5, runs: 2 }] },
    ...{ firstMs: START, lastMs: START + 99 * 60_000 },
  });
  assert.deepEqual([groups[1]?.key, total.runs, total.usd, total.pricedUsd], [['2026-03-02'], 101, undefined, 1]);
  const hours = (await stats(first, 'hour')).groups.map(({ key, runs }) => [key[0], runs]);
  assert.deepEqual(hours, [
    ['2026-03-01 12:00', 60],
    ['2026-03-01 13:00', 40],
  ]);
});

test('each version is compared with the one before it', async () => {
  const runs = [
    ...many(80, 0, (n) => ({ version: 'z', failed: n < 1, stars: 4 })),
    ...many(80, 100, (n) => ({ version: 'y', failed: n < 20, stars: 4, ms: 50 })),
    ...many(80, 200, (n) => ({ version: 'x', failed: n < 22, stars: 5, ms: 50, usd: 0.02 })),
  ];
  assert.deepEqual((await marks(runs)).sort(), [
    'y→x score better',
    'y→x usd worse',
    'z→y durationMs better',
    'z→y failed worse',
  ]);
});

test('a few runs prove nothing', async () => {
  const old = many(200, 0, (n) => ({ failed: n < 4 }));
  assert.deepEqual(await marks([...old, ...many(3, 300, (n) => ({ version: 'b', failed: n < 1 }))]), []);
});

test('versions that are alike get a mark in at most one table of twenty', async () => {
  const random = seeded(1);
  const facts = () => ({ failed: random() < 0.2, ms: 100 / random(), usd: random(), stars: Math.ceil(random() * 5) });
  const pool = many(1000, 0, facts);
  let marked = 0;
  for (let table = 0; table < 200; table++) {
    const runs = Array.from({ length: 90 }, (_, n) => {
      const run = pool[Math.floor(random() * pool.length)];
      return { ...run, startMs: n, work: run.work.map((work) => ({ ...work, version: `v${Math.floor(n / 30)}` })) };
    });
    if ((await marks(runs)).length > 0) marked++;
  }
  assert.ok(marked <= 10, `${marked} of 200`);
});

test("Fisher's test gives the exact chance", () => {
  // The ways to choose 4 of 8 are 70, and 1 + 16 + 16 + 1 of them are as uneven as 3 to 1.
  assert.ok(Math.abs(fisher(3, 4, 1, 4) - 34 / 70) < 1e-12);
  assert.ok(Math.abs(fisher(0, 5, 5, 5) - 2 / 252) < 1e-12);
  assert.equal(fisher(0, 9, 0, 4), 1);
  assert.ok(fisher(25_000, 50_000, 26_000, 50_000) < 1e-9);
});
