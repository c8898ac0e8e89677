import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  configure,
  debate,
  defineTopology,
  deviationReviewer,
  each,
  graph,
  network,
  parallel,
  planned,
  reviewed,
  role,
  summarizer,
  supervisor,
  tool,
} from 'spancast';
import { z } from 'zod';

const a = () => 1;
const two = { a, b: a };
const wrong = { misspelt: 1 };

const CASES = {
  debate: [() => debate({ debaters: two, ...wrong }), 'debaters, key, arbiter, maxRounds'],
  each: [() => each(a, wrong), 'concurrency, minSuccess, key'],
  graph: [() => graph({ a: { run: a } }, wrong), 'concurrency'],
  network: [
    () => network({ agents: two, start: 'a', ...wrong }),
    'agents, start, maxMessages, maxMailbox, requestTimeoutMs',
  ],
  parallel: [() => parallel({ members: two, ...wrong }), 'members, merge, concurrency, minSuccess'],
  planned: [
    () => planned({ workers: two, ...wrong }),
    'workers, planner, instructions, reviewer, synthesize, handoff, maxTasks, maxReworks, concurrency',
  ],
  reviewed: [() => reviewed({ worker: a, reviewer: a, ...wrong }), 'worker, reviewer, maxReworks'],
  supervisor: [
    () => supervisor({ workers: two, ...wrong }),
    'workers, route, synthesize, handoff, askUser, instructions, maxRounds',
  ],
  mine: [() => defineTopology('mine', a, { drafts: 3, ...wrong }, ['drafts']), 'drafts'],
  deviationReviewer: [() => deviationReviewer(wrong), 'maxDeviation'],
  summarizer: [() => summarizer(wrong), 'maxLength, data'],
};

for (const [kind, [build, own]] of Object.entries(CASES)) {
  test(`${kind}() lists its own options for one that it does not know`, () => {
    const message = new RegExp(`^${kind}\\(\\) has no option "misspelt". Use one of: ${own}, name, .*budget`);
    assert.throws(build, { code: 'UNKNOWN_OPTION', message });
  });
}

test("a topology's own options are left to it", async () => {
  assert.equal(await defineTopology('mine', a, { signal: 'green' }, ['signal'])(), 1);
  assert.throws(() => defineTopology('mine', a, {}, 'drafts'), /must be a list of names/);
});

const look = { name: 'look', description: 'Looks.', input: z.object({}) };
const OF_ANOTHER_TYPE = [
  ['tool()', 'readOnly', () => tool({ ...look, readOnly: 'false' }, a)],
  ['tool()', 'idempotent', () => tool({ ...look, idempotent: 'false' }, a)],
  ['configure()', 'content', () => configure({ content: 'all' })],
  ['configure()', 'requireTenant', () => configure({ requireTenant: 'false' })],
  ['configure()', 'params', () => configure({ params: 'top_p=0.9' })],
  ['role()', 'goal', () => role({ name: 'writer', instructions: 'Write.', goal: true }, a)],
  ['each()', 'goal', () => each(a, { goal: true })],
  ['supervisor()', 'instructions', () => supervisor({ workers: two, instructions: a })],
];

for (const [owner, option, build] of OF_ANOTHER_TYPE) {
  test(`${owner} refuses ${option} of another type`, () => {
    assert.throws(build, { code: 'INVALID_OPTION', message: new RegExp(`: ${option} must be `) });
  });
}
