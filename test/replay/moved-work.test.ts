// Work that is done again finds its earlier effects, wherever it now stands.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  ask,
  conversation,
  debate,
  each,
  graph,
  memoryRecordings,
  network,
  parallel,
  pipeline,
  planned,
  readRecording,
  retry,
  reviewed,
  role,
  run,
  supervisor,
  tool,
  withScope,
} from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { idle, never, until } from '../support/limits.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { crashing, errorOf } from './support.js';

recordEachTest();

const fixing = ({ messages }) =>
  messages.at(-1).role === 'tool'
    ? messages.at(-1).content
    : callsTool('restart', { service: /(?:<task>\nrestart|reload) (\w+)/.exec(messages.at(-1).content)?.[1] ?? 'db' });

/** A fixer that restarts what its input names, and answers with the tool's result. */
function ops(onRestart = (_count): unknown => undefined) {
  const [restarts, keys] = [[], []];
  const input = z.object({ service: z.string() });
  const restart = tool({ name: 'restart', description: 'Restarts.', input }, async ({ service }, context) => {
    const count = restarts.push(service);
    keys.push(context.idempotencyKey);
    await onRestart(count);
    return `restart no. ${count}`;
  });
  const fixer = role({ name: 'fixer', instructions: 'You fix.', tools: [restart] }, (task: string) => ask(task));
  return { restarts, keys, restart, fixer, model: useModel(fixing) };
}

/** Has the worker that `make` gives do `count` rounds. `round()` counts them from 0. */
function inRounds(count, make) {
  let round = 0;
  const reviewer = () => ({ passed: ++round === count });
  return reviewed({ worker: make(() => round), reviewer, maxReworks: count })('restart db');
}

/** One round for each plan. Its tasks run in order, or in the reverse. */
function replanned(fixer, plans, { reverse = false, ...options } = {}) {
  const planOf = (plan) =>
    plan.map((instruction, n) => {
      const need = reverse ? n + 1 : n - 1;
      const worker = instruction === 'look' ? 'look' : 'fixer';
      return { id: `t${n}`, worker, instruction, needs: plan[need] ? [`t${need}`] : [] };
    });
  const workers = { fixer, look: () => 'seen' };
  return inRounds(plans.length, (round) => planned({ workers, planner: () => planOf(plans[round()]), ...options }));
}

const outputsOf = (steps) => steps.map(({ output }) => output);

describe('a new plan', () => {
  test('gets the result of a task that has moved, is told of it, and replays', async () => {
    const { fixer, restarts, model } = ops();
    const work = () => replanned(fixer, [['restart db'], ['look', 'restart db'], ['look', 'look', 'restart db']]);
    const recordings = memoryRecordings();
    const { output } = await run(work, { recordings, runId: 'job' });
    assert.deepEqual([outputsOf(output), restarts], [['seen', 'seen', 'restart no. 1'], ['db']]);
    assert.match(textOf(model.requests[2]), /<done tool="restart"/);
    assert.deepEqual((await run(work, { recordings, replay: 'job' })).output, output);
  });

  for (const reverse of [false, true]) {
    test(`that has the call twice runs it once more, under a new key (reverse: ${reverse})`, async () => {
      const { fixer, restarts, keys } = ops();
      const twice = ['restart db', 'restart db'];
      const steps = await replanned(fixer, [['restart db'], twice, ['look', ...twice]], { reverse });
      assert.deepEqual(outputsOf(steps).sort(), ['restart no. 1', 'restart no. 2', 'seen']);
      assert.deepEqual([restarts.length, new Set(keys).size], [2, 2]);
    });
  }

  test('keeps that key in a resume', async () => {
    const { recordings, crash, left } = crashing();
    const { fixer, keys } = ops((count) => count === 2 && crash());
    const work = () => replanned(fixer, [['restart db'], ['restart db', 'restart db']], { reverse: true });
    await run(work, { recordings, runId: 'job' });
    const { code, effects } = await errorOf(run(work, { recordings: left, resume: 'job' }));
    assert.deepEqual([code, effects[0].id], ['EFFECT_UNKNOWN', keys[1]]);
    await run(work, { recordings: left, resume: 'job', effects: { [keys[1]]: 'run' } });
    assert.deepEqual(keys.slice(2), [keys[1]]);
  });

  test('runs a moved call again after a new effect, and once only', async () => {
    const { fixer, restarts } = ops();
    await replanned(fixer, [['restart db'], ['restart web', 'restart db'], ['restart db']]);
    assert.deepEqual(restarts, ['db', 'web', 'db']);
  });

  test('waits for the effect of a plan that has run out of time', async (t) => {
    t.mock.timers.enable({ apis: ['setTimeout', 'Date'], now: Date.now() });
    let finish;
    const { fixer, restarts, model } = ops((count) => count === 1 && new Promise((resolve) => (finish = resolve)));
    const steps = replanned(fixer, [['restart db'], ['look', 'restart db']], {
      timeoutMs: 1000,
      onExhausted: () => [],
    });
    await until(() => finish);
    for (const ms of [1000, 50]) {
      t.mock.timers.tick(ms);
      await idle();
    }
    await until(() => model.requests.length >= 2);
    await idle();
    finish();
    assert.deepEqual([outputsOf(await steps), restarts], [['seen', 'restart no. 1'], ['db']]);
  });

  test('is not a second call of the same team', async () => {
    const { fixer, restarts } = ops();
    const work = () => replanned(fixer, [['restart db'], ['look', 'restart db']]);
    await run(() => work().then(() => replanned(fixer, [['restart db']])));
    assert.deepEqual(restarts, ['db', 'db']);
  });
});

describe('a rework', () => {
  const workers = {
    'a network that sends another request first': (fixer, round) =>
      network({
        start: 'lead',
        agents: {
          lead: async ({ body }, mail) => {
            if (round() > 0) await mail.request('look', body);
            return mail.request('fixer', body);
          },
          look: () => 'seen',
          fixer: ({ body }) => fixer(body),
        },
      }),
    'a list whose item is reworded': (fixer, round) => async () =>
      (await each(fixer)([round() > 0 ? 'Please restart db' : 'restart db']))[0],
    'a debate in a graph': (fixer, round) => {
      const debaters = () => ({ fixer, other: () => (round() > 0 ? 'restart no. 1' : 'Wait.'), third: () => 'Wait.' });
      const node = (task) => debate({ debaters: debaters(), maxRounds: 2 })(task);
      return async (task) => (await graph({ ...(round() > 0 && { look: () => 'seen' }), node })(task)).node;
    },
    'a body that is retried': (fixer, round) => {
      let hasFailed = false;
      const body = retry({ baseDelayMs: 0 }, async (task) => {
        const output = await fixer(task);
        if (round() === 0 || hasFailed) return output;
        hasFailed = true;
        throw new Error('Flaky.');
      });
      return (task) => body(task).catch(() => 'failed');
    },
  };
  for (const [name, make] of Object.entries(workers)) {
    test(`of ${name} repeats no effect`, async () => {
      const { fixer, restarts } = ops();
      await inRounds(2, (round) => make(fixer, round));
      assert.deepEqual(restarts, ['db']);
    });
  }

  test('of a supervisor that hands out another task first repeats no effect', async () => {
    const { fixer, restarts } = ops();
    const [look, fix] = ['look', 'fixer'].map((worker) =>
      says({ action: 'delegate', tasks: [{ worker, task: 'Go.' }] }),
    );
    const moves = [fix, says({ action: 'finish' }), look, fix, says({ action: 'finish' })];
    useModel((request) => (textOf(request).includes('You supervise') ? moves.shift() : fixing(request)));
    const output = await inRounds(2, () => supervisor({ workers: { fixer, look: () => 'seen' } }));
    assert.deepEqual([output, restarts], ['restart no. 1', ['db']]);
  });

  test('of a conversation that takes another way repeats no effect', async () => {
    const { fixer, restarts } = ops();
    const [desk, help] = ['desk', 'help'].map((name) => role({ name, instructions: 'You route.' }, (q) => ask(q)));
    const moves = ['fixer', 'help', 'fixer'].map((name) => callsTool(`transfer_to_${name}`));
    const restart = callsTool('restart', { service: 'db' });
    useModel([moves[0], restart, 'One.', moves[1], moves[2], restart, 'Two.']);
    await inRounds(2, () => conversation({ agents: { desk, help, fixer } }));
    assert.deepEqual(restarts, ['db']);
  });

  test('whose reply then fails a check repeats no effect', async () => {
    const { restart, restarts } = ops();
    const check = (text) => (text === 'Good.' ? [] : ['Be good.']);
    const call = callsTool('restart', { service: 'db' });
    useModel([call, 'Good.', call, 'Bad.', call, 'Good.']);
    await inRounds(2, () => role({ instructions: 'You fix.', tools: [restart] }, () => ask('?', { check })));
    assert.deepEqual(restarts, ['db']);
  });

  test('gives an item that is still listed its own result, and a new one a new effect', async () => {
    const { fixer } = ops();
    const lists = [['Ann'], ['Bob', 'Ann']];
    const outputs = await inRounds(2, (round) => () => each(fixer, { concurrency: 1 })(lists[round()]));
    assert.equal(outputs[0], 'restart no. 2');
    assert.notEqual(outputs[1], outputs[0]);
  });

  test('repeats no effect for a new one of a branch beside it', async () => {
    const { fixer, restarts } = ops();
    let round = () => 0;
    const later = async (task) => {
      await until(() => restarts.includes(`web${round()}`));
      await idle();
      return fixer(task);
    };
    await inRounds(2, (count) => {
      round = count;
      return parallel({ members: { first: () => fixer(`reload web${round()}`), later } });
    });
    assert.deepEqual(restarts, ['web0', 'db', 'web1']);
  });

  test('repeats no effect for that of an item which was added before it', async () => {
    const { fixer, restarts } = ops();
    const lists = [['restart db'], ['reload web', 'restart db']];
    await inRounds(2, (round) => () => each(fixer, { concurrency: 1 })(lists[round()]));
    assert.deepEqual(restarts, ['db', 'web']);
  });

  const chains = {
    'an earlier stage': (fixer, fix) => pipeline([fix, () => fixer('restart db')]),
    'a request': (fixer, fix) =>
      network({
        start: 'lead',
        agents: { lead: (_message, mail) => mail.request('fix', 'Go.').then(() => fixer('restart db')), fix },
      }),
  };
  for (const [name, make] of Object.entries(chains)) {
    test(`runs an equal call again after the new effect of ${name}`, async () => {
      const { fixer, restarts } = ops();
      await inRounds(2, (round) => make(fixer, () => fixer(`reload web${round()}`)));
      assert.deepEqual(restarts, ['web0', 'db', 'web1', 'db']);
    });
  }

  test('gives another worker the result of the same tool, and not that of a namesake', async () => {
    const [ours, theirs] = [ops(), ops()];
    const workerWith = (name, { restart }) => role({ name, instructions: 'You fix.', tools: [restart] }, (q) => ask(q));
    const workers = [ours.fixer, workerWith('deputy', ours), workerWith('stranger', theirs)];
    await inRounds(3, (round) => (task) => workers[round()](task));
    assert.deepEqual([ours.restarts, theirs.restarts], [['db'], ['db']]);
  });

  test("never gives one tenant another's result", async () => {
    const { fixer } = ops();
    const member = (tenant) => withScope({ tenant }, () => fixer('restart db'));
    assert.deepEqual(await inRounds(2, (round) => () => each(member)([`tenant-${round()}`])), ['restart no. 2']);
  });
});

describe('a request that is sent again', () => {
  /** `sre` does `work`, and then overruns the timeout once. */
  async function resent(t, fixer, work, isStuck, before = (_mail): unknown => undefined) {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    let deliveries = 0;
    const agents = {
      lead: async (_message, mail) => {
        await before(mail);
        return mail.request('sre', 'Go.');
      },
      sre: async (_message, mail) => {
        const isFirst = ++deliveries === 1;
        // So that its own requests have time left when it has none.
        if (isFirst) t.mock.timers.tick(500);
        const output = await work(mail, isFirst);
        return isFirst ? never() : output;
      },
      relay: ({ body }, mail) => mail.request('fixer', body),
      fixer: ({ body }) => fixer(body),
    };
    const recordings = memoryRecordings();
    const result = run(() => network({ start: 'lead', agents, requestTimeoutMs: 1000 })('Go.'), {
      recordings,
      runId: 'job',
    });
    await until(() => deliveries === 1 && isStuck());
    // The timeout, and then the time that `sre` and `fixer` each have to unwind.
    for (const ms of [500, 50, 50]) {
      await idle();
      t.mock.timers.tick(ms);
    }
    return { result, recordings };
  }

  for (const [name, work] of Object.entries({
    requests: (mail) => mail.request('fixer', 'restart db'),
    sends: (mail) => mail.send('fixer', 'restart db'),
    'asks another way': (mail, isFirst) => mail.request(isFirst ? 'fixer' : 'relay', 'restart db'),
  })) {
    test(`repeats no effect of an agent that its receiver ${name}`, async (t) => {
      const { fixer, restarts, model } = ops();
      const { result, recordings } = await resent(t, fixer, work, () => model.requests.length === 2);
      await result;
      assert.deepEqual([restarts, model.requests.length], [['db'], 4]);
      for (const { path } of (await readRecording(recordings, 'job')).calls) assert.match(path, /^\/network\/fixer:/);
    });
  }

  test('waits for such an effect that is still in flight', async (t) => {
    let finish;
    const { fixer, restarts } = ops((count) => count === 1 && new Promise((resolve) => (finish = resolve)));
    const work = (mail) => mail.request('fixer', 'restart db');
    const { result } = await resent(t, fixer, work, () => finish);
    finish();
    assert.deepEqual([(await result).output, restarts], ['restart no. 1', ['db']]);
  });

  test("has an effect that is equal to another request's", async (t) => {
    const { fixer, restarts, model } = ops();
    const work = (mail, isFirst) => isFirst || mail.request('fixer', 'restart db');
    const before = (mail) => mail.request('fixer', 'restart db');
    const { result } = await resent(t, fixer, work, () => model.requests.length === 2, before);
    assert.deepEqual([(await result).output, restarts], ['restart no. 2', ['db', 'db']]);
  });
});
