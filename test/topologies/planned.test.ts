import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { briefing, planned, reviewed, run } from 'spancast';
import { fails, says } from 'spancast/testing';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { agent, failing, gate, Paused } from './support.js';

const recorder = recordEachTest();
const GOAL = 'Write a short article on tides, for children of 8';
const task = (id, worker, instruction, ...needs) => ({ id, worker, instruction, needs });
const plan = (...tasks) => says({ tasks });
const echo = (instruction) => `did ${instruction}`;
const pass = () => ({ passed: true });

test('the model plans to a schema, and each worker gets its instruction and the results of its needs', async () => {
  const model = useModel([
    plan(task('t1', 'researcher', 'find facts'), task('t2', 'writer', 'write it', 't1')),
    'the facts',
    'the article',
  ]);
  const team = planned({ workers: { researcher: agent('researcher'), writer: agent('writer') }, maxTasks: 3 });
  const { output, usage } = await run(() => team(GOAL));
  assert.deepEqual(output, [
    { id: 't1', name: 'researcher', task: 'find facts', output: 'the facts' },
    { id: 't2', name: 'writer', task: 'write it', output: 'the article' },
  ]);
  const { tasks } = model.requests[0].response_format.json_schema.schema.properties;
  assert.deepEqual(tasks.items.properties.id.enum, ['t1', 't2', 't3']);
  assert.deepEqual(tasks.items.properties.worker.enum, ['researcher', 'writer']);
  assert.match(textOf(model.requests[0]), /- writer: does the writer's work/);
  assert.match(
    textOf(model.requests[2]),
    /<result from="researcher" task="find facts">\nthe facts\n<\/result>[\s\S]*write it/,
  );
  for (const request of model.requests) assert.equal(textOf(request).split(GOAL).length, 2);
  assert.equal(usage.byPurpose.coordination.calls, 1);
  assert.equal(recorder.ofKind('decision')[0].attributes['spancast.decision.choice'], 't1 researcher, t2 writer');
});

test('a bad plan goes back with the reason, and no step of it runs', async () => {
  const cases = [
    [[task('t1', 'w', 'a', 't2'), task('t2', 'w', 'b', 't1')], /cycle: t1 → t2 → t1/],
    [[task('t1', 'w', 'a', 't9')], /"t1" needs "t9"/],
    [[task('t1', 'w', 'a'), task('t1', 'w', 'b')], /Two tasks have the id "t1"/],
    [[task('t1', 'constructor', 'a')], /"constructor", which is no worker. Choose from: w/],
    [[task('t1', 'w', ' ')], /no instruction/],
    [[null], /needs an id/],
    [[], /from 1 to 2/],
    [[1, 2, 3].map((n) => task(`t${n}`, 'w', 'a')), /has 3 tasks/],
    ['a plan', /must be a list/],
  ];
  for (const [bad, reason] of cases) {
    let told;
    const planner = () => ((told = briefing().feedback) ? [task('t1', 'w', 'good')] : bad);
    const steps = await planned({ workers: { w: echo }, planner, maxTasks: 2 })('x');
    assert.match(told, reason);
    assert.deepEqual(steps, [{ id: 't1', name: 'w', task: 'good', output: 'did good' }]);
  }
});

test("a model's task that needs itself is mended only where no other task can have been meant", async () => {
  const first = task('t1', 'w', 'a', 't1');
  const model = useModel([plan(first, task('t2', 'w', 'b', 't2')), plan(first, task('t2', 'w', 'b', 't1', 't2'))]);
  const steps = await planned({ workers: { w: () => briefing().results.length } })(GOAL);
  assert.match(textOf(model.requests[1]), /cycle: t2 → t2/);
  assert.deepEqual([steps[0].output, steps[1].output], [0, 1]);
});

test('when planning fails, onExhausted falls back on one agent; a fatal error is not hidden', async () => {
  const team = (more) =>
    planned({ workers: { w: echo }, onExhausted: (error, input) => `${error.reason}: ${input}`, ...more });
  const model = useModel(() => plan(task('t1', 'w', 'a', 't2')));
  const { output, degraded } = await run(() => team()('x'));
  assert.deepEqual([output, degraded, model.requests.length], ['no_plan: x', true, 3]);
  useModel(() => fails(500));
  assert.equal(await team()('x'), 'no_plan: x');
  await assert.rejects(team({ onExhausted: 'best', planner: () => [] })('x'), { reason: 'no_plan', best: undefined });
  await assert.rejects(team({ planner: () => Promise.reject(new Paused()) })('x'), { code: 'APPROVAL_REQUIRED' });
  await assert.rejects(team({ onExhausted: undefined, budget: { tokens: 1 } })('x'), { code: 'BUDGET_EXCEEDED' });
});

test('steps run as a graph, and results stand in declared order whoever ends first', async () => {
  const { opened, open } = gate();
  const w = (instruction) =>
    ({ slow: () => opened, fast: open, last: () => briefing().results.map((r) => r.task) })[instruction]();
  const planner = () => [task('t1', 'w', 'slow'), task('t2', 'w', 'fast'), task('t3', 'w', 'last', 't1', 't2')];
  const synthesize = (steps) => steps.at(-1).output;
  assert.deepEqual(await planned({ workers: { w }, planner, synthesize })('x'), ['slow', 'fast']);
});

test('each step is reviewed against the request and its instruction, and only approved results go on', async () => {
  const judged = [];
  const w = (instruction) => (instruction === 'one' ? (briefing().feedback ?? 'draft') : briefing().results[0].output);
  const reviewer = (output) => {
    judged.push(briefing());
    return { passed: output !== 'draft', comment: 'better' };
  };
  const planner = () => [task('t1', 'w', 'one'), task('t2', 'w', 'two', 't1')];
  const team = planned({ workers: { w }, planner, reviewer });
  assert.equal((await team(GOAL))[1].output, 'better');
  assert.deepEqual(
    judged,
    ['one', 'one', 'two'].map((instruction) => ({ goal: GOAL, task: instruction })),
  );
  await team({ topic: 'tides' });
  assert.match(judged.at(-1).task, /^two[\s\S]*\{"topic":"tides"\}/);
});

test('a step that is never approved stops its dependants, and the others finish', async () => {
  const planner = () => [task('t1', 'w', 'bad'), task('t2', 'w', 'child', 't1'), task('t3', 'w', 'other')];
  const reviewer = (output) => tick({ passed: output !== 'did bad' });
  await assert.rejects(planned({ workers: { w: echo }, planner, reviewer, maxReworks: 1 })('x'), (error) => {
    assert.deepEqual([error.reason, error.skipped, error.cause.reason], ['step_failed', ['t2'], 'max_reworks']);
    assert.deepEqual(error.best, [{ id: 't3', name: 'w', task: 'other', output: 'did other' }]);
    return true;
  });
});

test('wrapped in reviewed, the comment makes it plan again, and outlives a bad plan', async () => {
  const model = useModel([plan(task('t1', 'w', 'a')), plan(task('t1', 'w', 'b', 't2')), plan(task('t1', 'w', 'c'))]);
  const worker = planned({ workers: { w: echo }, synthesize: ([step]) => step.output });
  const reviewer = (output) => ({ passed: output === 'did c', comment: 'add sources' });
  assert.equal(await reviewed({ worker, reviewer })(GOAL), 'did c');
  assert.match(textOf(model.requests[1]), /did a[\s\S]*add sources/);
  assert.match(textOf(model.requests[2]), /add sources\n"t1" needs "t2"/);
});

test('a handoff stands for the output in briefings, and is made only where a step needs it', async () => {
  const briefs = [];
  const handoff = (output) => briefs.push(briefing()) && { summary: output.slice(0, 3) };
  const w = () => briefing().results[0]?.output ?? 'a long text';
  const planner = () => [task('t1', 'w', 'one'), task('t2', 'w', 'two', 't1')];
  const steps = await planned({ workers: { w }, planner, handoff, reviewer: pass, goal: GOAL })(GOAL);
  assert.deepEqual(
    steps.map(({ output }) => output),
    ['a long text', { summary: 'a l' }],
  );
  assert.deepEqual(briefs, [{ goal: GOAL }]);
});

test('mistakes are refused when it is built', () => {
  const workers = { w: echo };
  assert.throws(() => planned({ workers: {} }), { code: 'EMPTY_TOPOLOGY' });
  assert.throws(() => planned({ workers, maxTasks: 0 }), /maxTasks/);
  assert.throws(() => planned({ workers, reviewer: 'strict' }), { code: 'INVALID_MEMBER' });
  assert.throws(() => planned({ workers, planner: failing(''), instructions: 'Be brief.' }), /default planner/);
  assert.throws(() => planned({ workers, synthesize: String, onExhausted: 'best' }), /error\.best/);
});

test('the ids that a planner makes up reach the output, and no span without content', async () => {
  const tasks = [task('jane-doe', 'w', 'a'), task('t4111111111111111', 'w', 'b', 'jane-doe')];
  useModel([plan(...tasks)]);
  const parts = { workers: { w: echo }, reviewer: pass, handoff: (summary) => ({ summary }) };
  for (const options of [{ maxTasks: 31 }, { planner: () => tasks }]) {
    const steps = await planned({ ...parts, ...options })('x');
    assert.deepEqual(
      steps.map(({ id }) => id),
      tasks.map(({ id }) => id),
    );
    assert.doesNotMatch(JSON.stringify(recorder.spans), /jane|t4111|1{15}/);
    assert.equal(recorder.ofKind('decision').at(-1).attributes['spancast.decision.choice'], 't1 w, t2 w');
  }
});
