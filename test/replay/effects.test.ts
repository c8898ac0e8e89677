// One intent of the user's causes an effect at most once.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import {
  ask,
  compare,
  debate,
  deleteRecording,
  each,
  folderRecordings,
  memoryRecordings,
  parallel,
  pipeline,
  readRecording,
  reviewed,
  role,
  run,
  supervisor,
  TimeoutError,
  tool,
  UnsettledEffectError,
  withScope,
} from 'spancast';
import { callsTool, fails, says } from 'spancast/testing';
import { z } from 'zod';
import { until } from '../support/limits.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { crashing, errorOf, tempDir, timingOut } from './support.js';

const spans = recordEachTest();

function shop(options = {}, onRefund = (_id) => {}) {
  const refunds = [];
  const keys = [];
  const input = z.object({ id: z.string() });
  const refund = tool({ name: 'refund', description: 'Refund', input, ...options }, async ({ id }, context) => {
    const number = refunds.push(id);
    keys.push(context.idempotencyKey);
    await onRefund(id);
    return `receipt ${number}`;
  });
  const clerk = (instructions = 'Refund.') => role({ name: 'clerk', instructions, tools: [refund] }, (q) => ask(q));
  return { refunds, keys, refund, clerk };
}

/** Refunds the order that the prompt names, then says what the tool gave. */
const refunding = ({ messages }) =>
  messages.at(-1).role === 'tool'
    ? messages.at(-1).content
    : callsTool('refund', { id: /order-\w+/.exec(messages.at(-1).content)[0] });

describe('an approval', () => {
  async function waiting(recordings) {
    const { clerk, refunds } = shop({ approval: true }, () => tick());
    const model = useModel(refunding);
    const work = () => clerk()('order-1');
    const history = [{ role: 'user', content: 'I am Ada.' }];
    const { pending } = await errorOf(run(work, { recordings, history, goal: 'Give me my money back.' }));
    const answer = (approved, store = recordings) =>
      run(work, { recordings: store, resume: pending[0].runId, approvals: { [pending[0].id]: approved } });
    return { refunds, answer, model };
  }

  test('that is sent five times at once, to five processes, pays once, and each gets the outcome', async () => {
    const dir = tempDir();
    const { refunds, answer, model } = await waiting(folderRecordings(dir));
    const results = await Promise.all([1, 2, 3, 4, 5].map(() => answer(true, folderRecordings(dir))));
    assert.deepEqual(new Set(results.map(({ output }) => output)), new Set(['receipt 1']));
    assert.deepEqual([refunds, model.requests.length], [['order-1'], 2]);
  });

  test('that was refused cannot be given afterwards, nor at the same time', async () => {
    const { refunds, answer } = await waiting(memoryRecordings());
    const outputs = [...(await Promise.all([answer(false), answer(true)])), await answer(true)];
    for (const { output } of outputs) assert.match(output, /refused/);
    assert.deepEqual(refunds, []);
  });

  test('goes on with the history and the goal, and pays for no call twice', async () => {
    const { answer, model } = await waiting(memoryRecordings());
    const { usage, messages } = await answer(true);
    assert.match(textOf(model.requests.at(-1)), /I am Ada.*Give me my money back/s);
    assert.deepEqual([usage.calls, messages[0].content], [1, 'Give me my money back.']);
  });

  test('cannot stop a run, or be answered, without a store', async () => {
    const { clerk, refunds } = shop({ approval: true });
    useModel(refunding);
    const work = () => clerk()('order-1');
    await assert.rejects(
      run(() => work().catch(() => 'caught')),
      { code: 'NOT_RECORDED', message: /folderRecordings/ },
    );
    const { recording, pending } = await errorOf(run(work, { recordings: memoryRecordings() }));
    await assert.rejects(run(work, { resume: recording, approvals: { [pending[0].id]: true } }), /needs a store/);
    assert.deepEqual(refunds, []);
  });
});

describe('a lease', () => {
  test('keeps a second attempt away for as long as the first lives', async (t) => {
    t.mock.timers.enable({ apis: ['Date', 'setInterval', 'setTimeout'] });
    let finish;
    const { clerk, refunds } = shop({}, () => new Promise((resolve) => (finish = resolve)));
    useModel(refunding);
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    const first = run(() => clerk()('order-1'), options);
    while (!finish) await tick();
    let error;
    run(() => clerk()('order-1'), options).catch((thrown) => (error = thrown));
    for (let seconds = 0; !error && seconds < 60; seconds++) {
      t.mock.timers.tick(1000);
      await tick();
    }
    assert.equal(error.code, 'RUN_IN_PROGRESS');
    finish();
    assert.deepEqual([(await first).output, refunds], ['receipt 1', ['order-1']]);
  });

  test('that has ended is taken over, and the attempt that was frozen runs no effect when it wakes', async (t) => {
    t.mock.timers.enable({ apis: ['Date'] });
    const { clerk, refunds } = shop();
    let wake;
    useModel([(request) => new Promise((resolve) => (wake = () => resolve(refunding(request)))), refunding, refunding]);
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    const frozen = errorOf(run(() => clerk()('order-1'), options));
    while (!wake) await tick();
    t.mock.timers.tick(30_000);
    await run(() => clerk()('order-1'), options);
    wake();
    assert.deepEqual([(await frozen).code, refunds], ['RUN_IN_PROGRESS', ['order-1']]);
    assert.equal((await readRecording(options.recordings, 'job')).outcome, 'ok');
  });
});

describe('an effect that was in flight at a crash', () => {
  async function crashed(options = {}) {
    const { recordings, crash, left } = crashing();
    const { clerk, refunds, keys } = shop(options, crash);
    useModel(refunding);
    const work = () => clerk()('order-1');
    await run(work, { recordings, runId: 'job' });
    return { refunds, keys, resume: (more = {}) => run(work, { recordings: left, resume: 'job', ...more }) };
  }

  test('stops each resume, until a person gives its result', async () => {
    const { refunds, keys, resume } = await crashed();
    await errorOf(resume());
    const error = await errorOf(resume());
    assert.ok(error instanceof UnsettledEffectError);
    assert.deepEqual(
      [error.code, error.effects],
      ['EFFECT_UNKNOWN', [{ id: keys[0], name: 'refund', args: { id: 'order-1' } }]],
    );
    assert.equal((await resume({ effects: { [keys[0]]: { result: 'by hand' } } })).output, 'by hand');
    assert.deepEqual([(await resume()).output, refunds], ['by hand', ['order-1']]);
  });

  test("runs again with its key on 'run', and once however often that is sent", async () => {
    const { keys, resume } = await crashed();
    for (const _ of [1, 2]) await resume({ effects: { [keys[0]]: 'run' } });
    assert.deepEqual(keys, [keys[0], keys[0]]);
  });

  test('runs again with its key if the tool is idempotent', async () => {
    const { keys, resume } = await crashed({ idempotent: true });
    await resume();
    assert.deepEqual(keys, [keys[0], keys[0]]);
  });

  test('is as unknown where an abort has cut it off', async () => {
    const recordings = memoryRecordings();
    const stop = new AbortController();
    const { clerk, refunds } = shop({}, () => {
      stop.abort();
      throw new Error('The connection was closed.');
    });
    useModel(refunding);
    await errorOf(run(() => clerk()('order-1'), { recordings, runId: 'job', signal: stop.signal }));
    await assert.rejects(
      run(() => clerk()('order-1'), { recordings, resume: 'job' }),
      { code: 'EFFECT_UNKNOWN' },
    );
    assert.equal(refunds.length, 1);
  });
});

describe('an effect that outlives a timeout', () => {
  /** Times out in a refund, which goes on until `finish`. */
  async function timedOut(t, wrap, limits = {}) {
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    let finish;
    const { clerk, refunds } = shop({}, () => new Promise((resolve) => (finish = resolve)));
    useModel(refunding);
    const attempt = () => run(() => wrap(clerk())('order-1'), { ...options, ...limits });
    await timingOut(t, () => finish, attempt).catch(({ code }) => assert.equal(code, 'TIMEOUT'));
    assert.equal(refunds.length, 1);
    return { refunds, finish, options, resume: () => run(() => wrap(clerk())('order-1'), options) };
  }
  const timeoutMs = 500;

  for (const [whose, wrap, limits] of [
    ["the run's", (clerk) => clerk, { timeoutMs }],
    ["a member's", (clerk) => pipeline([clerk], { timeoutMs })],
  ]) {
    test(`is waited for by a resume, though not by ${whose} timeout`, async (t) => {
      const { refunds, finish, options, resume } = await timedOut(t, wrap, limits);
      assert.equal((await readRecording(options.recordings, 'job')).outcome, 'failed');
      const resumed = resume();
      setTimeout(finish, 100);
      assert.deepEqual([(await resumed).output, refunds], ['receipt 1', ['order-1']]);
    });
  }

  test('is unknown after 30 s', async (t) => {
    const recordings = memoryRecordings();
    const { clerk, refunds } = shop({}, () => {
      t.mock.timers.enable({ apis: ['setTimeout'] });
      stop.abort(new TimeoutError('The run', 1));
      return new Promise((resolve) => (finish = resolve));
    });
    let finish;
    const stop = new AbortController();
    useModel(refunding);
    const attempt = (signal) =>
      errorOf(run(() => clerk()('order-1'), { recordings, runId: 'job', resume: true, signal }));
    const first = attempt(stop.signal);
    while (!stop.signal.aborted) await tick();
    t.mock.timers.tick(50);
    await first;
    const isReleased = async () => (await recordings.read('job')).at(-1).includes('"release"');
    t.mock.timers.tick(29_000);
    await tick();
    assert.equal(await isReleased(), false);
    t.mock.timers.tick(1000);
    await tick();
    assert.equal(await isReleased(), true);
    t.mock.timers.reset();
    const { code, message } = await attempt();
    assert.deepEqual([code, refunds], ['EFFECT_UNKNOWN', ['order-1']]);
    assert.match(message, /Outcome unknown: refund\({"id":"order-1"}\)\.$/);
    finish();
    await tick();
  });
});

describe('a resume whose prompt has drifted', () => {
  async function failed() {
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    const { clerk, refunds } = shop();
    useModel([callsTool('refund', { id: 'A7' }), fails(400)]);
    await errorOf(run(() => clerk('It is Monday.')('go'), options));
    return {
      refunds,
      options,
      clerk,
      resume: (more = {}) => run(() => clerk('It is Tuesday.')('go'), { ...options, ...more }),
    };
  }

  test('gets the result of an equal call, and may go on to other effects', async () => {
    const { refunds, resume, options, clerk } = await failed();
    useModel([callsTool('refund', { id: 'A7' }), callsTool('refund', { id: 'B8' }), 'Done.']);
    await resume();
    assert.deepEqual(refunds, ['A7', 'B8']);
    // What the first attempt left behind is no part of the finished run.
    await run(() => clerk('It is Tuesday.')('go'), { recordings: options.recordings, replay: 'job' });
  });

  test('stops before another form of that call, until a person lets it go on', async () => {
    const { refunds, resume } = await failed();
    useModel([callsTool('refund', { id: 'a7' }), callsTool('refund', { id: 'B8' }), 'Done.']);
    const { code, effects, unclaimed } = await errorOf(resume());
    assert.deepEqual(
      [code, effects[0].args, unclaimed[0].args, refunds],
      ['RESUME_DIVERGED', { id: 'a7' }, { id: 'A7' }, ['A7']],
    );
    await resume({ effects: { [effects[0].id]: { result: 'Refunded on Monday.' } } });
    assert.deepEqual(refunds, ['A7', 'B8']);
  });

  test('stops where the role was renamed', async () => {
    const { refunds, options, clerk } = await failed();
    useModel([callsTool('refund', { id: 'A7' })]);
    await assert.rejects(
      run(() => pipeline([clerk()])('go'), options),
      { code: 'RESUME_DIVERGED' },
    );
    assert.deepEqual(refunds, ['A7']);
  });

  test('is not taken to have drifted because a branch is yet to start', async () => {
    const { clerk, refunds } = shop({ approval: ({ id }) => id === 'order-1' });
    useModel(refunding);
    const members = { a: () => clerk()('order-1'), b: () => clerk()('order-2') };
    const work = () => parallel({ members, concurrency: 1 })('go');
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    const { pending } = await errorOf(run(work, options));
    await run(work, { ...options, approvals: { [pending[0].id]: true } });
    assert.deepEqual(refunds, ['order-2', 'order-1']);
  });

  test('waits for a parallel branch that is on its way to its own effect', async () => {
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    const { clerk, refunds } = shop();
    const team = (day) => () =>
      parallel({ members: { a: () => clerk(day)('order-a'), b: () => clerk(day)('order-b') }, minSuccess: 2 })('go');
    useModel(async (request) => {
      if (!textOf(request).includes('order-b')) return refunding(request);
      await until(() => refunds.length > 0);
      return fails(400);
    });
    await errorOf(run(team('Monday'), options));
    useModel(async (request) => {
      if (textOf(request).includes('order-a')) await new Promise((resolve) => setTimeout(resolve, 150));
      return refunding(request);
    });
    await run(team('Tuesday'), options);
    assert.deepEqual(refunds, ['order-a', 'order-b']);
  });
});

describe('a resumed each', () => {
  function batch(more = {}) {
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    const { clerk, refunds, keys } = shop();
    const member = (item) => clerk()(item.id ?? item);
    return { refunds, keys, go: (items) => run(() => each(member, more)(items), options) };
  }

  test('does only the items that were added, wherever they stand, and counts equal ones', async () => {
    const { refunds, keys, go } = batch();
    useModel(refunding);
    const { output: first } = await go(['order-a', 'order-b', 'order-c']);
    const { output, usage } = await go(['order-x', 'order-c', 'order-a', 'order-a']);
    assert.deepEqual([refunds.slice(3).sort(), usage.calls, new Set(keys).size], [['order-a', 'order-x'], 4, 5]);
    assert.deepEqual(output.slice(1, 3), [first[2], first[0]]);
    assert.equal((await go(['order-b'])).usage.calls, 0);
  });

  test('tries again the items that had failed, by an error or by their checks', async () => {
    const { refunds, go } = batch({ minSuccess: 1 });
    useModel((request) => {
      if (textOf(request).includes('order-b')) return fails(400);
      return textOf(request).includes('order-c') ? ' ' : refunding(request);
    });
    const items = ['order-a', 'order-b', 'order-c', 'order-d'];
    assert.equal((await go(items)).degraded, true);
    useModel(refunding);
    assert.equal((await go(items)).degraded, false);
    assert.deepEqual(refunds.sort(), items);
  });

  test('knows a changed item by its key, and without one stops before repeating its effect', async () => {
    useModel(refunding);
    const [before, after] = ['open', 'refunded'].map((status) => [{ id: 'order-a', status }]);
    const keyed = batch({ key: ({ id }) => id });
    await keyed.go(before);
    await keyed.go(after);
    const plain = batch();
    await plain.go(before);
    await assert.rejects(plain.go(after), { code: 'RESUME_DIVERGED' });
    assert.deepEqual([keyed.refunds, plain.refunds], [['order-a'], ['order-a']]);
  });
});

describe('a rework', () => {
  const thrice = () => {
    let rounds = 0;
    return () => ({ passed: ++rounds === 3 });
  };

  test('is told what was done, and an equal call gets that result and asks nobody', async () => {
    const { clerk, refunds } = shop({ approval: true });
    const model = useModel(refunding);
    let asked = 0;
    const team = () => reviewed({ worker: clerk(), reviewer: thrice() })('order-1');
    const options = { recordings: memoryRecordings(), runId: 'job' };
    const { output } = await run(team, { ...options, approve: () => ++asked > 0 });
    assert.deepEqual([output, refunds, asked], ['receipt 1', ['order-1'], 1]);
    assert.match(textOf(model.requests[2]), /<done tool="refund" arguments=.*order-1.*>\nreceipt 1\n/);
    assert.deepEqual(
      spans.ofKind('tool').map(({ attributes }) => attributes['spancast.source']),
      [undefined, 'rework', 'rework'],
    );
    assert.equal((await run(team, { recordings: options.recordings, replay: 'job' })).output, 'receipt 1');
  });

  test('runs an equal call again only after a new effect', async () => {
    const { clerk, refunds } = shop();
    const [fix1, fix2, tests] = ['fix 1', 'fix 2', 'tests'].map((id) => callsTool('refund', { id }));
    useModel([fix1, tests, 'One.', fix2, tests, 'Two.', fix2, tests, 'Three.']);
    await reviewed({ worker: clerk(), reviewer: thrice() })('go');
    assert.deepEqual(refunds, ['fix 1', 'tests', 'fix 2', 'tests']);
  });

  test('does not count an effect of the same reply, or of another debater, as new', async () => {
    const { clerk, refunds } = shop();
    const both = (note) => callsTool('refund', { id: note }, callsTool('refund', { id: 'A7' }));
    useModel([both('note 1'), 'One.', both('note 2'), 'Two.', both('note 3'), 'Three.']);
    await reviewed({ worker: clerk(), reviewer: thrice() })('go');
    assert.deepEqual(refunds.splice(0), ['note 1', 'A7', 'note 2', 'note 3']);
    useModel(refunding);
    await errorOf(
      debate({ debaters: { a: () => clerk()('order-a').then(() => 'a'), b: () => clerk()('order-b') } })('go'),
    );
    assert.deepEqual(refunds, ['order-a', 'order-b']);
  });

  test('is also what follows a failed check, where a new effect lets an equal call run again', async () => {
    const { refund, refunds } = shop();
    const check = (text) => (text === 'Good.' ? [] : ['Be good.']);
    const clerk = role({ instructions: 'Refund.', tools: [refund] }, () => ask('?', { check }));
    const [a, b] = [callsTool('refund', { id: 'A' }), callsTool('refund', { id: 'B' })];
    useModel([a, 'Bad.', a, 'Bad.', a, 'Good.']);
    await clerk();
    assert.deepEqual(refunds.splice(0), ['A']);
    useModel([a, a, 'Bad.', b, a, 'Good.']);
    await clerk();
    assert.deepEqual(refunds, ['A', 'A', 'B', 'A']);
  });

  test('is also what a supervisor asks for when it gives a task again', async () => {
    const { clerk, refunds } = shop();
    const again = says({ action: 'delegate', tasks: [{ worker: 'clerk', task: 'Refund it.' }] });
    const refund = callsTool('refund', { id: 'A7' });
    useModel([again, refund, fails(400), again, refund, 'Refunded.', says({ action: 'finish' })]);
    assert.equal(await supervisor({ workers: { clerk: clerk() } })('go'), 'Refunded.');
    assert.deepEqual(refunds, ['A7']);
  });

  test('is also a failed task that a supervisor gives in other words, and it is told what was done', async () => {
    const { clerk, refunds } = shop();
    const giving = (...tasks) => says({ action: 'delegate', tasks: tasks.map((task) => ({ worker: 'clerk', task })) });
    const moves = [
      giving('Refund order-1.', 'Refund order-2.'),
      giving('Now refund order-3 too.', 'Try order-2 once more.', 'Please pay back order-1.'),
      giving('Please pay back order-1.', 'Refund order-1.'),
      says({ action: 'finish' }),
    ];
    const model = useModel((request) => {
      if (textOf(request).includes('You supervise')) return moves.shift();
      if (request.messages.at(-1).role === 'tool') return moves.length === 3 ? fails(400) : 'Refunded.';
      return callsTool('refund', { id: /<task>[^<]*(order-\d)/.exec(textOf(request))[1] });
    });
    await supervisor({ workers: { clerk: clerk() } })('go');
    assert.deepEqual(refunds.toSorted(), ['order-1', 'order-2', 'order-3']);
    const told = model.requests.filter((request) => textOf(request).includes('You supervise'))[1];
    assert.match(textOf(told), /Failed.*refund\(\{"id":"order-1"\}\).*Failed.*refund\(\{"id":"order-2"\}\)/s);
  });
});

test("a worker's other tasks are not taken for the one that it has failed at", async () => {
  const refundsFor = async (tasks, idIn) => {
    const { clerk, refunds } = shop();
    const moves = tasks.map((task) => says({ action: 'delegate', tasks: [{ worker: 'clerk', task }] }));
    useModel((request) => {
      if (textOf(request).includes('You supervise')) return moves.shift() ?? says({ action: 'finish' });
      if (request.messages.at(-1).role === 'tool') return moves.length === tasks.length - 1 ? fails(400) : 'Refunded.';
      return callsTool('refund', { id: idIn(/<task>\n(.*)/.exec(textOf(request))[1]) });
    });
    await supervisor({ workers: { clerk: clerk() } })('go');
    return refunds;
  };
  const lastWord = (task) => task.split(' ').at(-1);
  assert.deepEqual(await refundsFor(['Refund order 1', 'Refund order 2', 'Refund order 1'], lastWord), ['1', '2']);
  assert.deepEqual(await refundsFor(['Refund Ann', 'Refund Bob', 'Now refund Ann'], lastWord), ['Ann', 'Bob']);
  assert.deepEqual(await refundsFor(['Refund a mug to Ann', 'Refund a mug to Bob'], () => 'mug'), ['mug', 'mug']);
});

describe('a trial', () => {
  const trial = (variant, more = {}) =>
    compare({ variants: { variant }, cases: ['order-1', 'order-2'], score: (output) => output === 'Done.', ...more });

  test('has no effect and asks nobody, under any tenant, unless the tool is named', async () => {
    const { clerk, refunds } = shop({ approval: true });
    useModel(refunding);
    const { trials } = await trial((order) =>
      run(() => clerk()(order), { tenant: order }).then(({ output }) => output),
    );
    assert.deepEqual([trials.map(({ score }) => score), refunds], [[1, 1], []]);
    const free = shop();
    await trial(free.clerk(), { live: ['refund'] });
    assert.deepEqual(free.refunds, ['order-1', 'order-2']);
  });

  test('refuses an effect that the program calls itself', async () => {
    const { refund, refunds } = shop();
    await assert.rejects(
      trial((id) => refund({ id }, {})),
      { code: 'EFFECT_IN_TRIAL' },
    );
    assert.deepEqual(refunds, []);
  });
});

describe('two tenants', () => {
  test('with one run id have their own keys and recordings, even when they start at once', async () => {
    const recordings = folderRecordings(tempDir());
    const { clerk, keys } = shop();
    useModel(refunding);
    const go = (tenant) => run(() => clerk()('order-1'), { recordings, tenant, runId: 'job', resume: true });
    const first = await Promise.all(['a', 'b', 'c'].map(go));
    await deleteRecording(recordings, 'job', { tenant: 'c' });
    const again = await Promise.all(['a', 'b'].map(go));
    assert.deepEqual([keys.length, new Set(keys).size], [3, 3]);
    assert.deepEqual(
      again.map(({ output, usage }) => [output, usage.calls]),
      first.slice(0, 2).map(({ output }) => [output, 0]),
    );
    const tenants = await Promise.all(['a', 'b', 'c'].map((tenant) => readRecording(recordings, 'job', { tenant })));
    assert.deepEqual(
      tenants.map((recording) => recording?.tenant),
      ['a', 'b', undefined],
    );
  });

  test("do not have an effect repeated by the resume of another tenant's run around them", async () => {
    const options = { recordings: memoryRecordings(), runId: 'nightly', resume: true, tenant: 'operator' };
    const { clerk, refunds } = shop();
    useModel(refunding);
    const forEach = (tenants, start) => async () => {
      for (const tenant of tenants) await start(tenant, () => clerk()(`order-${tenant}`));
    };
    const scoped = (tenant, work) => withScope({ tenant }, work);
    await run(forEach(['a'], scoped), options);
    const { code, effects } = await errorOf(
      run(
        forEach(['b', 'a'], (tenant, work) => run(work, { tenant })),
        options,
      ),
    );
    assert.deepEqual([code, refunds], ['EFFECT_UNKNOWN', ['order-a', 'order-b']]);
    await run(forEach(['a'], scoped), { ...options, effects: { [effects[0].id]: { result: 'Paid.' } } });
    assert.doesNotMatch(JSON.stringify(await readRecording(options.recordings, 'nightly')), /order-/);
    const resumed = (tenant, work) => run(work, { ...options, tenant });
    for (const _ of [1, 2]) await run(forEach(['c'], resumed), options);
    assert.deepEqual(refunds, ['order-a', 'order-b', 'order-c']);
  });

  test("in one run are never given each other's results", async () => {
    const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
    const { clerk, refunds } = shop();
    useModel(refunding);
    const go = (tenants) =>
      run(async () => {
        const outputs = {};
        for (const tenant of tenants) outputs[tenant] = await withScope({ tenant }, () => clerk()('order-1'));
        return outputs;
      }, options);
    await go(['a', 'b']);
    assert.deepEqual([(await go(['b', 'a'])).output, refunds.length], [{ a: 'receipt 1', b: 'receipt 2' }, 2]);
  });
});

describe('a literal budget', () => {
  let asked = 0;
  const spender = role({ name: 'spender', instructions: 'Go.', maxTokens: 500 }, async () => {
    for (;;) await ask(`Question ${asked++}`);
  });
  const usage = { inputTokens: 10, outputTokens: 490 };

  for (const [where, work, more] of [
    ['on the run', spender, { budget: { tokens: 3000 } }],
    ['on a topology', () => pipeline([spender], { budget: { tokens: 3000 } })('go'), {}],
  ]) {
    test(`${where} holds over all attempts`, async () => {
      const options = { recordings: memoryRecordings(), runId: 'job', resume: true, ...more };
      let calls = 0;
      useModel(() => (++calls % 3 === 0 ? fails(400) : says('x', { usage })));
      const codes = [];
      for (let attempt = 0; attempt < 8; attempt++) codes.push((await errorOf(run(work, options))).code);
      const paid = calls - Math.floor(calls / 3);
      assert.ok(paid >= 5 && paid <= 6, `${paid} calls were paid for`);
      assert.equal(codes.at(-1), 'BUDGET_EXCEEDED');
    });
  }

  test('counts in full the call that was in flight at a crash', async () => {
    const { recordings, crash, left } = crashing();
    useModel(() => crash() ?? fails(400));
    const options = { runId: 'job', resume: true, budget: { tokens: 3000 } };
    await errorOf(run(spender, { ...options, recordings }));
    const model = useModel(() => says('x', { usage }));
    const { spent } = await errorOf(run(spender, { ...options, recordings: left }));
    assert.ok(spent > 500 * model.requests.length, `${spent} after ${model.requests.length}`);
  });
});
