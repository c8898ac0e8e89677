import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  debate,
  defineTopology,
  deviationReviewer,
  each,
  graph,
  network,
  parallel,
  planned,
  reviewed,
  summarizer,
  supervisor,
} from 'spancast';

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
