// An effect on a worker happens at most once, as it does in the caller's own process.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  ask,
  Budget,
  compare,
  configure,
  defineTopology,
  each,
  fork,
  memoryRecordings,
  pipeline,
  planned,
  readRecording,
  retry,
  reviewed,
  role,
  run,
  TimeoutError,
  tool,
  UnsettledEffectError,
  type UsageEvent,
} from 'spancast';
import { callsTool, fails } from 'spancast/testing';
import { z } from 'zod';
import { textOf, useModel } from '../../support/setup.js';
import { aborted, leftBy, recordFleetTests, startChild, until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis();
recordFleetTests();
const input = z.object({ amount: z.number() });
const caught = (promise: Promise<unknown>) =>
  promise.then(
    (value) => assert.fail(JSON.stringify(value)),
    (error) => error,
  );

/** A clerk on a worker, with a list of what its tools have done. */
function useClerk(t, { approval = false, after = async (): Promise<unknown> => undefined } = {}) {
  const done: string[] = [];
  const act = (name: string, more = {}) =>
    tool({ name, description: 'Acts.', input, ...more }, ({ amount }) => `receipt ${done.push(`${name} ${amount}`)}`);
  const tools = [act('refund'), act('email', { approval })];
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools }, async (order: string) => {
    const answer = await ask(order);
    await after();
    return answer;
  });
  const fleet = useFleet(t, server.url, { clerk, echo: (text: string) => text });
  return { ...fleet, done, local: clerk, there: fleet.call('clerk') };
}

/** The model makes these calls one after another, such as 'refund 20', and then gives the last result. */
function modelCalls(calls: string[] | ((prompt: string) => string[]), end = (told: string): unknown => told) {
  return useModel((request) => {
    const told = request.messages.filter(({ role }) => role === 'tool');
    const [name, amount] = (Array.isArray(calls) ? calls : calls(textOf(request)))[told.length]?.split(' ') ?? [];
    return name ? callsTool(name, { amount: Number(amount) }) : end(told.at(-1)?.content ?? 'Nothing to do.');
  });
}

const stored = () => ({ recordings: memoryRecordings(), runId: 'order-7', resume: true });

test('a trial has no effect on a worker, unless it names the tool', async (t) => {
  modelCalls(['refund 20', 'email 1']);
  const { there, done, call, addWorker } = useClerk(t);
  addWorker({ desk: pipeline([there]) });
  const started = async (order: string) => there.collect((await there.start(order)).runId);
  const options = { variants: { there, desk: call('desk'), started }, cases: ['A7'], score: () => 1 };
  const { trials } = await compare(options);
  assert.deepEqual([trials.map(({ outcome }) => outcome), done], [['ok', 'ok', 'ok'], []]);
  await compare({ ...options, live: ['email'] });
  assert.deepEqual(done, ['email 1', 'email 1', 'email 1']);
});

test('a remote member that is live in a replay has only the effects that are named too', async (t) => {
  modelCalls(['refund 20', 'email 1']);
  const { there, done } = useClerk(t);
  const recordings = memoryRecordings();
  const { runId } = await run(() => there('A7'), { recordings });
  await run(() => there('A7'), { recordings, replay: runId, live: ['clerk', 'email'] });
  assert.deepEqual(done, ['refund 20', 'email 1', 'email 1']);
});

test('a fork has no effect on a worker, and spends from its budget there', async (t) => {
  modelCalls(['refund 20']);
  const { there, done } = useClerk(t);
  const recordings = memoryRecordings();
  const { runId } = await run(() => there('A7'), { recordings });
  const recording = await readRecording(recordings, runId);
  const budget = { tokens: 50_000 };
  assert.equal((await fork(recording, there, { budget })).usage.calls, 0);
  const { output, usage } = await fork(recording, () => there('B8'), { budget });
  assert.deepEqual([output, usage.calls, done], ['Done.', 2, ['refund 20']]);
  await assert.rejects(
    fork(recording, () => there('B8'), { budget: { tokens: 10 } }),
    { code: 'BUDGET_EXCEEDED' },
  );
});

test("a fork needs its tenant on a worker too, and is not at that tenant's cost", async (t) => {
  modelCalls([]);
  const { there } = useClerk(t);
  const recordings = memoryRecordings();
  const recording = await readRecording(recordings, (await run(() => there('A7'), { recordings })).runId);
  const plan = new Budget({ name: 'plan', tokens: 50_000, perTenant: true });
  const events: UsageEvent[] = [];
  configure({ budget: plan, onUsage: (event) => events.push(event) });
  const tried = (tenant?: string) => fork(recording, () => there('B8'), { budget: { tokens: 50_000 }, tenant });
  await assert.rejects(tried(), { code: 'TENANT_REQUIRED' });
  await tried('acme');
  assert.deepEqual(
    events.map(({ tenant, trial }) => [tenant, trial]),
    [[undefined, { kind: 'fork', tenant: 'acme' }]],
  );
  assert.equal((await plan.status('acme')).spent.tokens, 0);
});

test('an idempotent tool that was in flight runs again with its key', async (t) => {
  const { there, prefix, takeOver } = useSurvivor(t, true);
  await useDoomed(t, prefix);
  const [output] = await Promise.all([there('A7'), takeOver(1)]);
  const keys = await redis.lrange(`${prefix}:paid`, 0, -1);
  assert.deepEqual([output, keys[1]], ['receipt 2', keys[0]]);
});

test('a reworked task has the effects, and is sent the prompts, that it would in this process', async (t) => {
  const { there, local, done } = useClerk(t);
  const rounds = [['refund 20'], ['refund 20', 'email 1'], ['refund 20'], ['email 2', 'refund 20']];
  const outcomes = [];
  for (const worker of [local, there]) {
    let round = 0;
    const model = modelCalls(() => rounds[round]);
    const reviewer = () => ({ passed: ++round === rounds.length, comment: 'Be kinder.' });
    const output = await reviewed({ worker, reviewer, maxReworks: 3 })('A7');
    outcomes.push({ output, done: done.splice(0), prompts: model.requests.map(textOf) });
  }
  assert.deepEqual(outcomes[1], outcomes[0]);
  assert.deepEqual(outcomes[1].done, ['refund 20', 'email 1', 'email 2', 'refund 20']);
  assert.match(outcomes[1].prompts[2], /effects stand.*receipt 1/s);
});

test('a new plan finds the effect of a task that has moved, and gives it to one task', async (t) => {
  const { there, done } = useClerk(t);
  modelCalls(['refund 20']);
  const plans = [['clerk'], ['look', 'clerk'], ['clerk', 'clerk']];
  let round = 0;
  const planner = () => plans[round].map((worker, n) => ({ id: `t${n}`, worker, instruction: 'A7' }));
  const worker = planned({ workers: { clerk: there, look: () => 'seen' }, planner, concurrency: 1 });
  const counts: number[] = [];
  const reviewer = () => ({ passed: (round = counts.push(done.length)) === plans.length });
  await reviewed({ worker, reviewer })('go');
  assert.deepEqual(counts, [1, 1, 2]);
});

for (const first of [['clerk'], ['look', 'clerk'], ['look', 'look', 'clerk']]) {
  test(`of two equal tasks at once that replace task ${first.length}, one has its effect, under a new key`, async (t) => {
    const keys: string[] = [];
    const refund = tool({ name: 'refund', description: 'Acts.', input }, (_, call) => keys.push(call.idempotencyKey));
    const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
    const workers = { clerk: useFleet(t, server.url, { clerk }).call('clerk'), look: () => 'seen' };
    modelCalls(['refund 20']);
    const plans = [first, ['clerk', 'clerk'], ['clerk', 'clerk']];
    let round = 0;
    const planner = () => plans[round].map((worker, n) => ({ id: `t${n}`, worker, instruction: 'A7' }));
    await reviewed({ worker: planned({ workers, planner }), reviewer: () => ({ passed: ++round === 3 }) })('go');
    assert.deepEqual([keys.length, new Set(keys).size], [2, 2]);
  });
}

test('a rework after a resume knows the effects of the rounds before it, each item its own', async (t) => {
  modelCalls(['refund 20']);
  const { there, done } = useClerk(t);
  let [isDown, reviews] = [true, 0];
  const reviewer = async () => {
    await until(() => done.length >= 2);
    if (isDown) throw new Error('The reviewer is away.');
    return { passed: ++reviews > 3 };
  };
  const team = each(reviewed({ worker: there, reviewer, maxReworks: 5 }), { concurrency: 2 });
  const options = stored();
  await caught(run(() => team(['A7', 'B8']), options));
  isDown = false;
  const { output } = await run(() => team(['A7', 'B8']), options);
  assert.deepEqual([output.sort(), done.length], [['receipt 1', 'receipt 2'], 2]);
});

test('a task that is given again knows the effects of its failed round, also after a resume', async (t) => {
  modelCalls(['refund 20', 'email 1']);
  let rounds = 0;
  const { there, done } = useClerk(t, { after: async () => ++rounds === 1 && assert.fail('After the effects.') });
  const sign = tool({ name: 'sign', description: 'Signs.', input, approval: true }, () => 'Signed.');
  const signer = role({ name: 'signer', instructions: 'You sign.', tools: [sign] }, () => ask('Sign.'));
  const twice = defineTopology('twice', async (order: string, team) => {
    await caught(team.send('clerk', there, order, { taskId: 't1', turn: 1 }));
    modelCalls(['sign 1']);
    await signer();
    modelCalls(['refund 20', 'email 1']);
    return team.send('clerk', there, order, { taskId: 't1', turn: 2 });
  });
  const options = stored();
  const { pending } = await caught(run(() => twice('A7'), options));
  await run(() => twice('A7'), { ...options, approvals: { [pending[0].id]: true } });
  assert.deepEqual([rounds, done], [2, ['refund 20', 'email 1']]);
});

test('a round that runs out of time in its effect does not have it again in the next, here or on a worker', async (t) => {
  modelCalls(['refund 20']);
  let [paid, finish, isSlow] = [0, () => {}, false];
  const refund = tool({ name: 'refund', description: 'Refunds.', input }, async () => {
    if (++paid === 1) await new Promise<void>((resolve) => (finish = resolve));
    return `receipt ${paid}`;
  });
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
  const fleet = useFleet(t, server.url, { clerk });
  const there = fleet.call('clerk');
  const twice = (worker) =>
    defineTopology('twice', async (order: string, team) => {
      const late = new AbortController();
      void until(() => paid === 1).then(() => late.abort(new TimeoutError('the round', 1)));
      await caught(team.send('clerk', worker, order, { taskId: 't1', turn: 1, signal: late.signal }));
      if (!isSlow) setTimeout(finish, 200);
      return team.send('clerk', worker, order, { taskId: 't1', turn: 2 });
    });
  for (const [worker, slow, told] of [
    [clerk, false, /receipt 1/],
    [there, false, /receipt 1/],
    [there, true, /outcome is unknown/],
  ] as const) {
    [paid, isSlow] = [0, slow];
    const { output } = await run(() => twice(worker)('A7'), stored()).finally(() => finish());
    assert.equal(paid, 1);
    assert.match(String(output), told);
  }
  await fleet.worker.close();
});

async function useDoomed(t, prefix: string) {
  const { process } = await startChild('doomed.ts', { REDIS_URL: server.url, PREFIX: prefix });
  t.after(() => process.kill('SIGKILL'));
}

function useSurvivor(t, idempotent = false) {
  modelCalls(['refund 20']);
  const fleet = useFleet(t, server.url, { idle: () => {} }, { failoverMs: 3000 });
  const paid = () => redis.llen(`${fleet.prefix}:paid`);
  const refund = tool(
    { name: 'refund', description: 'Refunds.', input, idempotent },
    async (_args, { idempotencyKey }) => {
      return `receipt ${await redis.rpush(`${fleet.prefix}:paid`, idempotencyKey)}`;
    },
  );
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
  const takeOver = async (afterPayments: number) => {
    await until(async () => (await paid()) === afterPayments);
    return fleet.addWorker({ clerk });
  };
  return { ...fleet, paid, takeOver, there: fleet.call('clerk') };
}

test("a tool that was in flight when its worker died stops the caller's run, until a person settles it", async (t) => {
  const { there, paid, prefix, takeOver } = useSurvivor(t);
  await useDoomed(t, prefix);
  let tries = 0;
  const body = retry({ attempts: 3 }, () => (++tries && there('A7')).catch(() => 'A fallback.'));
  const options = stored();
  const [stop] = await Promise.all([caught(run(body, options)), takeOver(1)]);
  assert.ok(stop instanceof UnsettledEffectError);
  const [id] = await redis.lrange(`${prefix}:paid`, 0, -1);
  assert.deepEqual(
    [stop.code, stop.effects, tries],
    ['EFFECT_UNKNOWN', [{ id, name: 'refund', args: { amount: 20 } }], 1],
  );
  assert.equal((await caught(run(body, options))).code, 'EFFECT_UNKNOWN');
  const { output } = await run(body, { ...options, effects: { [id]: { result: 'It was paid.' } } });
  assert.deepEqual([output, await paid()], ['It was paid.', 1]);
});

test("a started run is settled by resume, and 'run' counts for one try", async (t) => {
  const { there, paid, prefix, takeOver } = useSurvivor(t);
  await useDoomed(t, prefix);
  const { runId } = await there.start('A7');
  const survivor = await takeOver(1);
  const stop = await caught(there.collect(runId));
  assert.ok(stop instanceof UnsettledEffectError);
  const effects = { [stop.effects[0].id]: 'run' };
  await assert.rejects(there.resume(runId, { effects: { a: true } }), { code: 'INVALID_OPTION' });

  await survivor.close();
  await useDoomed(t, prefix);
  await there.resume(runId, { effects });
  await takeOver(2);
  assert.deepEqual([(await caught(there.collect(runId))).code, await paid()], ['EFFECT_UNKNOWN', 2]);
  await Promise.all([there.resume(runId, { effects }), there.resume(runId, { effects })]);
  assert.deepEqual([(await there.collect(runId)).output, await paid()], ['receipt 3', 3]);
});

test('a job whose prompt drifts on the worker stops before another refund, called or started', async (t) => {
  let [day, isDown] = [0, true];
  const done = [];
  const refund = tool({ name: 'refund', description: 'Refunds.', input }, ({ amount }) => done.push(amount));
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, () => ask(`Day ${++day}`));
  modelCalls(
    () => [`refund ${isDown ? 20 : 21}`],
    (told) => (isDown ? fails(400) : told),
  );
  const there = useFleet(t, server.url, { clerk }).call('clerk');
  const options = stored();
  const { runId } = await there.start('A7');
  await Promise.all([caught(there.collect(runId)), caught(run(() => there('A7'), options))]);
  isDown = false;
  const again = [
    (effects?) => run(() => there('A7'), { ...options, effects }),
    (effects?) => there.resume(runId, { effects }).then(() => there.collect(runId)),
  ];
  for (const resume of again) {
    const { code, effects, unclaimed } = await caught(resume());
    assert.deepEqual([code, effects[0].args, unclaimed[0].args], ['RESUME_DIVERGED', { amount: 21 }, { amount: 20 }]);
    assert.equal((await resume({ [effects[0].id]: { result: 'Paid before.' } })).output, 'Paid before.');
  }
  assert.deepEqual(done, [20, 20]);
});

test('a worker that has lost its job, unawares, starts no effect', async (t) => {
  const { there, done, prefix } = useClerk(t);
  configure({ onFault: () => {} });
  modelCalls(['refund 20']);
  const move = async () => redis.hset((await redis.keys(`${prefix}:jobs:1:call:*`))[0], 'attempt', 2);
  let isOver = false;
  const takenAway = async (call, next) => {
    await move();
    return next(call).finally(() => (isOver = true));
  };
  configure({ use: [{ tool: takenAway }] });
  const { runId } = await there.start('A7');
  await until(() => isOver);
  assert.deepEqual([done, await there.status(runId)], [[], 'running']);
});

for (const [what, drifting] of Object.entries({
  input: (there, day, options) => run(() => there(`A7 on day ${day}`), options),
  briefing: (there, day, options) => run(() => pipeline([there], { goal: `Today is day ${day}.` })('A7'), options),
})) {
  const failingAfter = (there, isDown: () => boolean) => async (order: string) => {
    const answer = await there(order);
    if (isDown()) throw new Error('After the refund.');
    return answer;
  };

  test(`a finished call whose ${what} has drifted gets the results of its effects`, async (t) => {
    modelCalls(['refund 20', 'email 1']);
    const { there, done } = useClerk(t);
    const options = stored();
    let day = 0;
    const member = failingAfter(there, () => day < 3);
    while (++day < 3) assert.match((await caught(drifting(member, day, options))).message, /After the refund/);
    assert.deepEqual([(await drifting(member, day, options)).output, done], ['receipt 2', ['refund 20', 'email 1']]);
  });

  test(`a call whose ${what} has drifted stops before another effect, and is settled`, async (t) => {
    modelCalls((prompt) => [prompt.includes('day 1') ? 'refund 20' : 'refund 21', 'email 1']);
    const { there, done } = useClerk(t);
    const options = stored();
    await drifting(there, 1, options);
    const { code, effects } = await caught(drifting(there, 2, options));
    assert.deepEqual([code, effects[0].args], ['RESUME_DIVERGED', { amount: 21 }]);
    await drifting(there, 3, { ...options, effects: { [effects[0].id]: { result: 'Paid before.' } } });
    assert.deepEqual(done, ['refund 20', 'email 1']);
  });

  test(`a call that waited for an approval goes on although its ${what} has drifted`, async (t) => {
    modelCalls(['refund 20', 'email 1']);
    const { there, done } = useClerk(t, { approval: true });
    const options = stored();
    const { pending } = await caught(drifting(there, 1, options));
    await caught(drifting(there, 2, options));
    await drifting(there, 3, { ...options, approvals: { [pending[0].id]: true } });
    await drifting(there, 4, options);
    assert.deepEqual(done, ['refund 20', 'email 1']);
  });

  test(`the job of a caller that died is stopped and taken over although its ${what} has drifted`, async (t) => {
    modelCalls(['refund 20']);
    let tries = 0;
    const { there, done } = useClerk(t, { after: async () => ++tries === 1 && aborted() });
    const options = stored();
    const first = caught(drifting(there, 1, options));
    await until(() => tries === 1);
    const { output } = await drifting(there, 2, { ...options, recordings: await leftBy(options) });
    assert.deepEqual([output, done, (await first).code], ['receipt 1', ['refund 20'], 'ABORTED']);
  });
}

test('a call that has moved to another place in the program stops before its effect', async (t) => {
  modelCalls(['refund 20']);
  const { there, done } = useClerk(t);
  const options = stored();
  await run(() => there('A7'), options);
  assert.deepEqual(
    [(await caught(run(() => pipeline([there])('A7'), options))).code, done.length],
    ['RESUME_DIVERGED', 1],
  );
});

test('equal effects of two drifted calls are both found, and a call that is added runs', async (t) => {
  modelCalls((prompt) => [prompt.includes('C9') ? 'refund 9' : 'refund 20']);
  const { there, done } = useClerk(t);
  const options = stored();
  const all = (orders: string[], day: number) =>
    run(() => Promise.all(orders.map((id) => there(`${id} ${day}`))), options);
  await all(['A7', 'B8'], 1);
  assert.deepEqual((await all(['A7', 'B8'], 2)).output.sort(), ['receipt 1', 'receipt 2']);
  await all(['C9', 'A7', 'B8'], 2);
  assert.deepEqual(done, ['refund 20', 'refund 20', 'refund 9']);
});

test('of a list, an item that is replaced runs, and one that has only changed stops the run', async (t) => {
  modelCalls((prompt) => [`refund ${/order (\d+)/.exec(prompt)[1]}`]);
  const { there, done } = useClerk(t);
  const options = stored();
  const all = (orders: string[]) => run(() => each(there, { concurrency: 1 })(orders), options);
  await all(['order 1', 'order 2']);
  await all(['order 3', 'order 2']);
  assert.equal((await caught(all(['order 3', 'order 2, seen today']))).code, 'RESUME_DIVERGED');
  assert.deepEqual(done, ['refund 1', 'refund 2', 'refund 3']);
});

test('an effect that moves between the caller and a worker is not repeated, and a call with none goes on', async (t) => {
  modelCalls(['refund 20']);
  const { there, local, call, done } = useClerk(t);
  for (const [before, after, ending] of [
    [there, local, 'RESUME_DIVERGED'],
    [local, there, 'receipt 2'],
  ]) {
    const options = stored();
    const team = (clerk, day: number) => run(async () => clerk(await call('echo')(`Day ${day}`)), options);
    await team(before, 1);
    assert.equal((await team(before, 2)).output, `receipt ${done.length}`);
    assert.equal(
      await team(after, 3).then(
        ({ output }) => output,
        ({ code }) => code,
      ),
      ending,
    );
  }
  assert.equal(done.length, 2);
});

test('a failed call whose recording has expired does not start its effects afresh', async (t) => {
  let isDown = true;
  modelCalls(['refund 20'], (told) => (isDown ? fails(400) : told));
  const { there, done, prefix } = useClerk(t);
  const options = stored();
  await caught(run(() => there('A7'), options));
  await until(async () => (await redis.keys(`${prefix}:jobs:1:call:*`)).length === 0);
  await redis.del(await redis.keys(`${prefix}:jobs:1:lines:*`));
  isDown = false;
  const { code, effects } = await caught(run(() => there('A7'), options));
  assert.deepEqual([code, done.length], ['RESUME_DIVERGED', 1]);
  await run(() => there('A7'), { ...options, effects: { [effects[0].id]: 'run' } });
  assert.equal(done.length, 2);
});

test('a call that ran out of time in the queue is simply made on a resume', async (t) => {
  modelCalls(['refund 20']);
  let isBusy = true;
  const { local, done } = useClerk(t);
  const clerk = (order: string) => (order === 'first' ? until(() => !isBusy) : local(order));
  const { call } = useFleet(t, server.url, { clerk }, { concurrency: 1 });
  await call('clerk').start('first');
  const options = stored();
  assert.equal((await caught(run(() => call('clerk', { timeoutMs: 500 })('A7'), options))).code, 'TIMEOUT');
  isBusy = false;
  await run(() => call('clerk')('A7'), options);
  assert.deepEqual(done, ['refund 20']);
});

test("another tenant's remote call inside a run is not made again in silence by its resume", async (t) => {
  modelCalls(['refund 20']);
  const { there, done } = useClerk(t);
  const options = { ...stored(), tenant: 'a' };
  const body = () => run(() => there('A7'), { tenant: 'b' });
  await run(body, options);
  assert.deepEqual([(await caught(run(body, options))).code, done.length], ['EFFECT_UNKNOWN', 1]);
});

test('two tenants with one run id have their own jobs, approvals and idempotency keys', async (t) => {
  modelCalls(['refund 20']);
  const keys = [];
  const refund = tool({ name: 'refund', description: 'Refunds.', input, approval: true }, (_args, { idempotencyKey }) =>
    keys.push(idempotencyKey),
  );
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
  const there = useFleet(t, server.url, { clerk }).call('clerk');
  const options = stored();
  const go = (tenant: string, approvals?) => run(() => there('A7'), { ...options, tenant, approvals });
  const [a, b] = (await Promise.all([caught(go('a')), caught(go('b'))])).map(({ pending }) => pending[0].id);
  assert.equal((await caught(go('b', { [a]: true }))).code, 'APPROVAL_REQUIRED');
  await Promise.all([go('a', { [a]: true }), go('b', { [b]: true })]);
  assert.deepEqual([keys.length, new Set(keys).size], [2, 2]);
});
