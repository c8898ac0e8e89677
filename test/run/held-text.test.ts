// A browser gets no text that a check has yet to pass.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, defineTopology, pipeline, planned, reviewed, role, run } from 'spancast';
import { recordEachTest, useModel } from '../support/setup.js';
import { readSse, sseEvents } from '../support/sse.js';

recordEachTest();
const writer = role('Write.', (input: string) => ask(input));
const reviewer = (text: string) => ({ passed: !text.includes('bad') });
const check = (text: string) => (text.includes('bad') ? ['No.'] : []);
const checked = role('Write.', (input: string) => ask(input, { check }));
const planner = () => [{ id: 't1', worker: 'writer', instruction: 'Write.', needs: [] }];

async function shown(member, include) {
  const events = await readSse(run.stream(() => member('Go')).toResponse({ include }));
  return events.map(([, { delta = '' }]) => delta).join('');
}

const MEMBERS = {
  check: checked,
  verify: role('Write.', (input: string) => ask(input, { verify: reviewer })),
  reviewer: reviewed({ worker: writer, reviewer }),
  'reviewer after a check': reviewed({ worker: role('i', (input) => ask(input, { check: () => [] })), reviewer }),
  "draft's check": pipeline([checked, () => '']),
  "step's reviewer": planned({ workers: { writer }, planner, reviewer }),
  "own topology's review": defineTopology('own', async (input, team) => {
    for (let turn = 1; ; turn++) {
      const text = await team.send('writer', writer, input, { turn, final: true, reviewed: true });
      if ((await team.review('writer', reviewer, text, { round: turn })).passed) return text;
    }
  }),
};

for (const [name, member] of Object.entries(MEMBERS)) {
  test(`text waits for a ${name}, unless unchecked text is asked for`, async () => {
    useModel(['A bad one', 'A good one']);
    assert.equal(await shown(member, ['drafts']), 'A good one');
    useModel(['A bad one', 'A good one']);
    assert.equal(await shown(member, ['drafts', 'unchecked']), 'A bad oneA good one');
  });
}

test('a stream that fails its check, and a reply that was edited before its review, are never shown', async () => {
  useModel(() => 'A bad one');
  const streaming = role('i', (input) => ask.stream(input, { check }));
  assert.equal(await shown(streaming, []), '');
  const editing = role('i', async (input) => (await ask(input)).replace('bad', 'fine'));
  assert.equal(await shown(reviewed({ worker: editing, reviewer }), []), 'A fine one');
});

test('text comes once it has passed, while the run goes on', async () => {
  useModel(['A good one']);
  let finish;
  const told = new Promise((resolve) => {
    finish = resolve;
  });
  const response = run.stream(() => checked('Go').then((text) => told.then(() => text))).toResponse();
  const names = [];
  for await (const [name] of sseEvents(response)) finish(names.push(name));
  assert.deepEqual(names, ['text', 'done']);
});
