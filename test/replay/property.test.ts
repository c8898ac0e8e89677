// Every reply and tool result is random, so a replay can equal its run only by using the right recorded call.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';
import {
  ask,
  debate,
  each,
  graph,
  memoryRecordings,
  network,
  parallel,
  pipeline,
  planned,
  readRecording,
  reviewed,
  role,
  run,
  supervisor,
  tool,
} from 'spancast';
import { loadRecording, startTelemetry } from 'spancast/otel';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { idle, until, watch } from '../support/limits.js';
import { tempDir } from './support.js';

const LEAVES = ['plain', 'tools', 'stream', 'checked'];
const TEAMS = [
  'pipeline',
  'parallel',
  'each',
  'debate',
  'reviewed',
  'supervisor',
  'graph',
  'planned',
  'network',
  'all',
];

const shapes = fc.letrec((tie) => ({
  node: fc.oneof({ maxDepth: 2, depthSize: 'small' }, fc.record({ kind: fc.constantFrom(...LEAVES) }), {
    weight: 2,
    arbitrary: tie('team'),
  }),
  team: fc.record({ kind: fc.constantFrom(...TEAMS), lenient: fc.boolean(), a: tie('node'), b: tie('node') }),
})).team;

const text = (value) => (typeof value === 'string' ? value : JSON.stringify(value ?? null)).slice(0, 400);

function build({ kind, lenient, a: left, b: right }, tools) {
  const leaf = (body, own = []) =>
    role({ name: kind, instructions: `You are ${kind}.`, tools: own }, (input) => body(text(input)));
  if (kind === 'plain') return leaf((input) => ask(input));
  if (kind === 'tools') return leaf((input) => ask(input), tools);
  if (kind === 'stream') return leaf((input) => ask.stream(input).result);
  if (kind === 'checked')
    return leaf((input) => ask(input, { check: (reply) => (/[0-3]$/.test(reply) ? ['low'] : []) }));
  const [a, b] = [build(left, tools), build(right, tools)];
  const some = lenient ? { minSuccess: 1 } : {};
  const best = lenient ? { onExhausted: 'best' } : {};
  const reviewer = role({ name: 'judge', instructions: 'Judge.' }, async (output) => ({
    passed: /[3-9]$/.test(await ask(text(output))),
  }));
  const workers = { a, b };
  const plan = () => [
    { id: 'x', worker: 'a', instruction: 'x', needs: [] },
    { id: 'y', worker: 'b', instruction: 'y', needs: [] },
    { id: 'z', worker: 'a', instruction: 'z', needs: ['x'] },
  ];
  const teams = {
    pipeline: () => pipeline([a, b]),
    parallel: () => parallel({ members: workers, ...some }),
    each: () => pipeline([(input) => [input, input, input], each(a, { concurrency: 2, ...some })]),
    debate: () => debate({ debaters: workers, key: (output) => text(output).at(-1) < '5', onExhausted: () => 'split' }),
    reviewed: () => reviewed({ worker: a, reviewer, maxReworks: 1, ...best }),
    supervisor: () => supervisor({ workers, maxRounds: 2, ...best }),
    graph: () => graph({ x: { run: a }, y: { run: b }, z: { run: a, needs: ['x'] } }),
    planned: () => planned({ workers, planner: plan }),
    network: () =>
      network({
        start: 'hub',
        agents: {
          hub: ({ body }, mail) => Promise.all([mail.request('a', body), mail.request('b', body)]),
          a: ({ body }) => a(body),
          b: ({ body }) => b(body),
        },
      }),
    // Equal calls on one path, which only their count tells apart.
    all: () => (input) =>
      Promise.allSettled([a(input), a(input)]).then((all) => all.map(({ value, reason }) => value ?? reason.message)),
  };
  return teams[kind]();
}

const sleep = (ms, value = undefined) => new Promise((resolve) => setTimeout(() => resolve(value), ms));

/** Runs `work` at a millisecond for each turn of the event loop, so that the seed alone decides every race. */
async function onOwnClock(t, work) {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const state = watch(work());
  await until(() => state.settled || t.mock.timers.tick(1));
  // What the run has abandoned ends too.
  t.mock.timers.tick(10);
  await idle();
  t.mock.timers.reset();
  return state.outcome;
}

function world(seed) {
  let state = seed;
  const below = (n) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % n;
  };
  const counts = { tools: 0 };
  const act = async () => {
    counts.tools += 1;
    await sleep(below(5));
    if (below(5) === 0) throw new Error(`tool fault ${below(1000)}`);
    return { at: new Date(below(1e9)) };
  };
  const input = z.object({ n: z.number() });
  const tools = [
    tool({ name: 'look', description: 'Look', input, readOnly: true }, act),
    tool({ name: 'pay', description: 'Pay', input }, act),
  ];
  function answer({ tools: offered, messages }) {
    if (below(12) === 0) return fails([400, 503, 503][below(3)], { content: `fault ${below(1000)}` });
    const prompt = JSON.stringify(messages);
    if (prompt.includes('You supervise')) {
      if (prompt.includes('Do the results above') && below(3) > 0) return says({ action: 'finish', tasks: [] });
      return says({ action: 'delegate', tasks: ['a', 'b'].map((worker) => ({ worker, task: `task ${below(1000)}` })) });
    }
    if (!offered || messages.length > 5 || below(4) === 0) return says(`reply ${below(1e6)}`);
    return callsTool('pay', { n: below(2) }, callsTool(below(2) ? 'pay' : 'look', { n: below(2) }));
  }
  return { tools, counts, model: scriptedModel((request) => sleep(below(6), answer(request))) };
}

const endingOf = (result) =>
  result.then(
    ({ output, degraded }) => ({ output, degraded }),
    ({ name, code, message, best }) => ({ error: { name, code, message, best } }),
  );

test('a replay of random nested topologies, with random latencies and failures, equals the run and sends nothing', async (t) => {
  const from = tempDir();
  const telemetry = startTelemetry({ store: from });
  t.after(() => telemetry.shutdown());
  const seen = { calls: 0, failedCalls: 0, abortedCalls: 0, failedRuns: 0, degradedRuns: 0, cleanRuns: 0 };
  const property = fc.asyncProperty(shapes, fc.integer({ min: 1, max: 2 ** 30 }), async (shape, seed) => {
    const { tools, counts, model } = world(seed);
    const team = build(shape, tools);
    const recordings = memoryRecordings();
    const options = { ...model.settings, retry: { attempts: 2, baseDelayMs: 1 } };
    const original = await onOwnClock(t, () =>
      endingOf(run(() => team('go'), { ...options, recordings, runId: 'one' })),
    );
    await telemetry.flush();
    const stored = await readRecording(recordings, 'one');
    const done = [model.requests.length, counts.tools];
    for (const replay of [stored, await loadRecording(stored.traceId, { from })]) {
      assert.deepEqual(await endingOf(run(() => team('go'), { ...options, replay })), original);
      assert.deepEqual([model.requests.length, counts.tools], done, 'a replay did live work');
    }
    // A degraded run is resumed for the sake of its failed items.
    if (!original.error && !original.degraded)
      assert.deepEqual(await endingOf(run(() => team('go'), { ...options, resume: stored })), original);
    assert.deepEqual([model.requests.length, counts.tools], done);
    seen.calls += stored.calls.length;
    seen.failedCalls += stored.calls.filter(({ error }) => error).length;
    seen.abortedCalls += stored.calls.filter(({ aborted }) => aborted).length;
    seen[original.error ? 'failedRuns' : original.degraded ? 'degradedRuns' : 'cleanRuns'] += 1;
  });
  const { SEED = 7, RUNS = 40 } = process.env;
  await fc.assert(property, { seed: Number(SEED), numRuns: Number(RUNS), endOnFailure: true });
  t.diagnostic(JSON.stringify(seen));
  assert.ok(seen.failedCalls > 0 && seen.failedRuns > 0 && seen.cleanRuns > 0);
});
