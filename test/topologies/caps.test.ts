import assert from 'node:assert/strict';
import { test } from 'node:test';
import { arbitrate, debate, judge, network, planned, reviewed, summarizer, supervisor, vote } from 'spancast';
import { says } from 'spancast/testing';
import { cutsPast, holdsUpTo, idle, refusesPast, text, times } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';

recordEachTest();
const exhausted = { name: 'ExhaustedError' };
const askedInVain = { name: 'CheckError' };
const counter = () => {
  let count = 0;
  return () => ++count;
};
const passesAfter = (reworks) => (draft) => ({ passed: draft > reworks, comment: `Redo ${draft}.` });
const delegate = (...tasks) => says({ action: 'delegate', tasks: tasks.map((task) => ({ worker: 'a', task })) });
const FINISH = says({ action: 'finish', tasks: [] });
const task = (id) => ({ id, worker: 'a', instruction: 'Work.' });

refusesPast(
  'Reworks in reviewed',
  2,
  (reworks) => reviewed({ worker: counter(), reviewer: passesAfter(reworks) })('Go'),
  exhausted,
);

refusesPast(
  'Rounds of a supervisor',
  4,
  (rounds) => {
    useModel([...times(rounds, (n) => delegate(`Task ${n}`)), FINISH]);
    return supervisor({ workers: { a: counter() } })('Go');
  },
  { reason: 'max_rounds' },
);

refusesPast(
  "Tasks in a supervisor's round",
  8,
  (tasks) => {
    useModel([delegate(...times(tasks, (n) => `Task ${n}`)), FINISH]);
    return supervisor({ workers: { a: counter() }, synthesize: () => 'Done.', retry: { attempts: 1 } })('Go');
  },
  askedInVain,
);

refusesPast('Rounds of a debate', 2, (rounds) => debate({ debaters: { firm: () => rounds, slow: counter() } })('Go'), {
  reason: 'unresolved',
});

const TIE = [
  { name: 'a', output: 'Yes' },
  { name: 'b', output: 'No' },
];

refusesPast(
  'Points that a judge leaves unresolved',
  3,
  (points) => {
    useModel(() => says({ reason: 'Both.', winner: 'none', unresolvedPoints: times(points, (n) => `Point ${n}`) }));
    return arbitrate(TIE, judge());
  },
  askedInVain,
);

holdsUpTo('Length of a position in a tie', 300, async (length) => {
  const output = text(length - 'a: '.length);
  const { unresolvedPoints } = await arbitrate([{ name: 'a', output }, TIE[1]], vote());
  return unresolvedPoints.includes(`a: ${output}`);
});

refusesPast(
  'Tasks in a plan',
  8,
  (tasks) => planned({ workers: { a: counter() }, planner: () => times(tasks, (n) => task(`t${n}`)) })('Go'),
  { message: /must have from 1 to/ },
);

refusesPast(
  "Length of a task's id",
  40,
  (length) => planned({ workers: { a: counter() }, planner: () => [task(text(length))] })('Go'),
  { message: /needs an id/ },
);

refusesPast(
  'Reworks of a planned task',
  2,
  (reworks) =>
    planned({ workers: { a: counter() }, planner: () => [task('t1')], reviewer: passesAfter(reworks) })('Go'),
  { name: 'IncompleteError', message: /maxReworks/ },
);

refusesPast(
  'Messages in a network',
  50,
  (messages) => {
    const a = ({ turn }, mail) => turn < messages && mail.send('a', 'Again');
    return network({ agents: { a }, start: 'a' })('Go');
  },
  { reason: 'max_messages' },
);

refusesPast(
  'Messages in a mailbox',
  100,
  (waiting) => {
    // The first is in hand, and does not wait.
    const a = (_message, mail) => times(waiting + 1, () => mail.send('b', 'Work')).length;
    return network({ agents: { a, b: () => 1 }, start: 'a', maxMessages: 1000 })('Go');
  },
  { reason: 'mailbox_full' },
);

test('Wait for the answer to a request', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  async function outputAfter(ms) {
    const answers = [new Promise((resolve) => setTimeout(resolve, ms, 'First.')), 'Second.'];
    const a = (_message, mail) => mail.request('b', '?');
    const output = network({ agents: { a, b: () => answers.shift() }, start: 'a' })('Go');
    await idle();
    t.mock.timers.tick(ms);
    return output;
  }
  assert.deepEqual([await outputAfter(120_000 - 1), await outputAfter(120_000)], ['First.', 'Second.']);
});

cutsPast('Length of a summary', 200, async (summary) => {
  useModel([says({ summary, data: [] })]);
  return (await summarizer()(text(1000))).summary;
});

refusesPast(
  'Facts with a summary',
  8,
  (facts) => {
    useModel(() => says({ summary: 'Short.', data: times(facts, (n) => ({ name: `Fact ${n}`, value: 'x' })) }));
    return summarizer()(text(1000));
  },
  askedInVain,
);
