// What work inherits from the scope that it happens to start in.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep, setImmediate as tick } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import {
  ask,
  Budget,
  configure,
  currentRun,
  currentTenant,
  detached,
  instrument,
  memoryRecordings,
  pipeline,
  role,
  run,
  tool,
  withScope,
} from 'spancast';
import { callsTool, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { until } from '../support/limits.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { gate } from '../topologies/support.js';

const recorder = recordEachTest();
const agent = role({ name: 'agent', instructions: 'Help.' }, (input: string) => ask(input));
const OF_A = { goal: 'secret goal', history: [{ role: 'user', content: 'secret history' }] } as const;
const costly = () => says('ok', { usage: { inputTokens: 100, outputTokens: 100 } });

/** Runs one job at a time. Each starts when the last settles, and so in the scope of whoever started the first. */
function queue() {
  const waiting: (() => void)[] = [];
  let busy = false;
  const next = () => {
    busy = waiting.length > 0;
    waiting.shift()?.();
  };
  return <T>(job: () => Promise<T>) =>
    new Promise<T>((resolve, reject) => {
      waiting.push(() => job().then(resolve, reject).finally(next));
      if (!busy) next();
    });
}

const direct = (client) =>
  instrument(client).chat.completions.create({ model: 'm', messages: [{ role: 'user', content: 'of b' }] });
const JOBS = {
  run: () => run(() => agent('of b'), { tenant: 'b' }),
  role: () => withScope({ tenant: 'b' }, () => agent('of b')),
  topology: () => withScope({ tenant: 'b' }, () => pipeline([agent])('of b')),
  direct: (client) => withScope({ tenant: 'b' }, async () => direct(client)),
  detached: () => detached(() => withScope({ tenant: 'b' }, () => agent('of b'))),
};

for (const [name, job] of Object.entries(JOBS)) {
  for (const when of ['goes on', 'has ended', 'is only a scope']) {
    test(`another tenant's ${name} gets nothing of a request that ${when}`, async () => {
      const shared = useModel(() => says('for b', { delayMs: 5 }));
      const own = scriptedModel(() => 'for a');
      const recordings = memoryRecordings();
      const budget = new Budget({ name: `a ${name} ${when}`, tokens: 1e6 });
      const leaving = new AbortController();
      const add = queue();
      const options = { ...OF_A, ...own.settings, tenant: 'a', attributes: { user: 'ann' }, budget, concurrency: 1 };
      const ofA = async () => {
        const answer = await add(() => agent('of a').finally(() => when === 'has ended' && void add(() => sleep(5))));
        if (when === 'goes on') await sleep(1);
        return answer;
      };
      const stream =
        when === 'is only a scope'
          ? undefined
          : run.stream(ofA, { ...options, signal: leaving.signal, recordings, runId: 'r' });
      const a = stream?.result ?? withScope({ ...options, signal: leaving.signal }, ofA);
      const b = add(async () => {
        if (when === 'has ended') await a;
        const work = job(shared.settings.client);
        leaving.abort();
        return work;
      });
      await Promise.all([b, a.catch(() => {})]);
      await sleep(70);

      assert.deepEqual([own.requests.length, shared.requests.length], [1, 1]);
      assert.doesNotMatch(textOf(shared.requests[0]), /secret/);
      assert.doesNotMatch((await recordings.read('r')).join(), /of b|for b/);
      const [first, second] = recorder.ofKind('llm');
      assert.notEqual(first.traceId, second.traceId);
      assert.deepEqual([second.attributes['spancast.tenant'], second.attributes.user], ['b', undefined]);
      const { attributes } = first;
      const spent = attributes['gen_ai.usage.input_tokens'] + attributes['gen_ai.usage.output_tokens'];
      assert.equal((await budget.status()).spent.tokens, spent);
    });
  }
}

const SAME_TENANT = {
  'a run': (work) => run(work),
  'another conversation': (work) => withScope({ conversationId: 'other' }, work),
  'a first tenant': (work) => withScope({ tenant: 'b' }, work),
};

for (const [name, enter] of Object.entries(SAME_TENANT)) {
  test(`${name} inside a run gets its limits, and no goal, history, stream or approver`, async () => {
    const model = useModel(['inner text', callsTool('pay')]);
    const pay = tool({ name: 'pay', description: 'd', input: z.object({}), approval: true }, assert.fail);
    const payer = role({ instructions: 'i', tools: [pay] }, () => ask('Pay'));
    const budget = new Budget({ name, tokens: 1e6 });
    const work = () => enter(() => agent('Hi').then(payer));
    const stream = run.stream(work, { ...OF_A, budget, approve: () => true, recordings: memoryRecordings() });
    const seen = [];
    await assert.rejects(
      async () => {
        for await (const event of stream) seen.push(event.name ?? event.type);
      },
      { code: 'APPROVAL_REQUIRED' },
    );
    assert.deepEqual(seen, ['run', 'run']);
    assert.doesNotMatch(model.requests.map(textOf).join(), /secret/);
    assert.ok((await budget.status()).spent.tokens > 0);
  });
}

test('what withScope hands to a run reaches it, wherever the two start', async () => {
  const model = useModel(costly);
  const history = [{ role: 'user', content: 'own history' }] as const;
  const job = () =>
    withScope({ history, budget: { tokens: 250 }, maxTokens: 100 }, async () => {
      await sleep(5);
      await run(() => agent('1'));
      await assert.rejects(
        run(() => agent('2')),
        { code: 'BUDGET_EXCEEDED' },
      );
    });
  await job();
  await run(job, OF_A);
  await (await run(() => ({ later: job() }), OF_A)).output.later;
  assert.deepEqual(model.requests.map(textOf), Array(3).fill('Help.\nown history\n1'));
});

test('a run after the end of another gets what stood around that one, and a role keeps its tenant', async () => {
  const model = useModel(() => 'ok');
  const look = async () => [currentTenant(), await agent('Hi')][0];
  const ended = gate();
  const leave = () => {
    const later = ended.opened.then(() => run(look));
    return { run: later, role: later.then(() => role('i', look)()) };
  };
  const { output } = await withScope({ temperature: 0.5, ...OF_A }, () =>
    run(leave, { ...OF_A, tenant: 'a', temperature: 1 }),
  );
  ended.open();
  assert.deepEqual([(await output.run).output, await output.role], [undefined, 'a']);
  assert.deepEqual(
    model.requests.map((request) => [request.temperature, textOf(request)]),
    [0.5, 1].map((temperature) => [temperature, 'Help.\nHi']),
  );
});

test("a batch's budget holds for each of its tenants, also for one that another woke", async () => {
  const model = useModel(costly);
  const add = queue();
  const one = (tenant: string) => withScope({ tenant }, () => add(() => run(() => agent('Hi'), { tenant })));
  await run(() => Promise.allSettled(['a', 'b', 'c', 'd'].map(one)), { budget: { tokens: 450 }, maxTokens: 100 });
  assert.equal(model.requests.length, 2);
});

test("work from a timer spends from its run's budget, a configured one too", async () => {
  const later = () => ({
    work: sleep(5).then(async () => {
      for (let n = 0; n < 10; n++) await agent('Hi');
    }),
  });
  const budget = { tokens: 450 };
  for (const start of [() => run(later, { budget }), () => [configure({ budget }), run(later)][1]]) {
    const model = useModel(costly);
    configure({ maxTokens: 100 });
    await assert.rejects((await start()).output.work, { code: 'BUDGET_EXCEEDED' });
    assert.equal(model.requests.length, 2);
  }
});

test('a run that fails aborts what it started, and leaves no rejection unhandled', async () => {
  const model = useModel(() => says('late', { delayMs: 60_000 }));
  let timer: Promise<unknown> | undefined;
  const failure = new RangeError('One item failed.');
  const leaves = role({ instructions: 'i', timeoutMs: 60_000 }, () => void ask('Left behind'));
  const body = async () => {
    leaves();
    agent('Never awaited');
    pipeline([agent])('Never awaited');
    while (model.requests.length < 3) await tick();
    timer = sleep(20).then(() => agent('From a timer'));
    // On a busy machine it can fire before the run has ended.
    timer.catch(() => {});
    throw failure;
  };
  for (const start of [() => run(body), role('i', body)]) {
    model.requests.length = 0;
    recorder.clear();
    await assert.rejects(start(), failure);
    await assert.rejects(timer, { code: 'ABORTED', cause: failure, message: /detached/ });
    assert.equal(model.requests.length, 3);
    assert.equal(recorder.spans[0].attributes['spancast.outcome'], 'failed');
  }
});

test("a job that names its tenant does not fail with that tenant's run that woke it", async () => {
  useModel(() => 'ok');
  let jobs: Promise<unknown> | undefined;
  const fails = async () => {
    const both = () => Promise.all([withScope({ tenant: 'a' }, () => agent('Hi')), run(() => agent('Hi'))]);
    jobs = sleep(5).then(both);
    throw new RangeError();
  };
  await assert.rejects(run(fails, { tenant: 'a' }), RangeError);
  await jobs;
});

for (const tenant of [undefined, 'a']) {
  test(`a failed job does not take the next request's run with it, for tenant ${tenant}`, async () => {
    useModel(() => says('ok', { delayMs: 5 }));
    const add = queue();
    const first = run(() => add(() => sleep(5).then(() => Promise.reject(new RangeError()))), { tenant });
    const next = add(() => run(() => agent('Hi'), { tenant }));
    await assert.rejects(first, RangeError);
    assert.equal((await next).output, 'ok');
  });
}

test('a run that has been at work inside another ends with its failure', async () => {
  useModel(() => says('ok', { delayMs: 60_000 }));
  let inner: Promise<unknown> | undefined;
  const outer = run(async () => {
    inner = run(() => agent('Hi')).catch((error) => error.code);
    await tick();
    await tick();
    throw new RangeError();
  });
  await assert.rejects(outer, RangeError);
  assert.equal(await inner, 'ABORTED');
});

test("a middleware's conversation does not reach its tenant's next request", async () => {
  const model = useModel(() => 'ok');
  const add = queue();
  const twice = async () => [await run(() => agent('one'), { tenant: 'a' }), await run(() => agent('two'))];
  await Promise.all([
    withScope({ tenant: 'a', ...OF_A }, () => add(twice)),
    add(() => run(() => agent('next'), { tenant: 'a' })),
    add(() => withScope({ tenant: 'a' }, () => agent('next'))),
  ]);
  const secrets = model.requests.map((request) => textOf(request).match(/secret/g)?.length ?? 0);
  assert.deepEqual(secrets, [2, 2, 0, 0]);
});

test('an effect that has begun when its run fails finishes, and a resume finds it recorded', async () => {
  useModel(({ messages }) => (messages.at(-1).role === 'tool' ? 'Paid.' : callsTool('pay')));
  let [begun, paid] = [0, 0];
  const pay = tool({ name: 'pay', description: 'd', input: z.object({}) }, async (_args, { signal }) => {
    begun++;
    await sleep(80, undefined, { signal });
    paid++;
  });
  const payer = role({ instructions: 'i', tools: [pay] }, () => ask('Pay'));
  const fails = async () => {
    while (begun === 0) await tick();
    throw new RangeError();
  };
  const options = { recordings: memoryRecordings(), runId: 'r', resume: true };
  await assert.rejects(
    run(() => Promise.all([payer(), fails()]), options),
    RangeError,
  );
  assert.equal(paid, 1);
  assert.equal((await run(() => payer(), options)).output, 'Paid.');
  assert.equal(begun, 1);
});

test("a middleware's signal stops work that starts after it has returned, under an outer signal too", async () => {
  const model = useModel(() => says('late', { delayMs: 60_000 }));
  const inner = new AbortController();
  const work = new Promise((resolve) =>
    withScope({ signal: new AbortController().signal }, () =>
      withScope({ signal: inner.signal }, () => void setImmediate(() => resolve(agent('Hi')))),
    ),
  );
  await until(() => model.requests.length === 1);
  inner.abort();
  await assert.rejects(work, { code: 'ABORTED' });
});

test('a signal that lasts keeps nothing of the signals that were joined with it', async () => {
  setFlagsFromString('--expose-gc');
  const { signal } = new AbortController();
  const joined = [];
  const watch = () => {
    currentRun().signal.addEventListener('abort', () => {});
    joined.push(new WeakRef(currentRun().signal));
  };
  await withScope({ signal }, async () => {
    for (let n = 0; n < 20; n++) {
      await withScope({ signal: new AbortController().signal }, () => run(watch));
      await run(watch, { signal: new AbortController().signal });
    }
  });
  await tick();
  runInNewContext('gc')();
  assert.ok(joined.filter((one) => one.deref()).length < 4);
  assert.equal(getEventListeners(signal, 'abort').length, 1);
});

test('currentRun() gives a snapshot of the usage, and reads each charge once', async () => {
  useModel(costly);
  let reads = 0;
  configure({ onUsage: (event) => Object.defineProperty(event, 'estimated', { get: () => !++reads }) });
  await run(async () => {
    await agent('1');
    const { usage } = currentRun();
    const before = reads;
    for (let n = 0; n < 100; n++) currentRun();
    assert.equal(reads, before);
    await agent('2');
    assert.deepEqual([usage.byAgent.agent.calls, currentRun().usage.byAgent.agent.calls], [1, 2]);
  });
});

for (const [name, enter] of Object.entries({ withScope, run: (options, fn) => run(fn, options) })) {
  test(`a queued ${name} stays under the plan that its tenant was named with, whoever wakes it`, async () => {
    useModel(costly);
    const planOf = (plan) => new Budget({ name: `${plan} ${name}`, tokens: 1e6, perTenant: true });
    const [plan, other, ownOfA] = [planOf('plan'), planOf('other'), new Budget({ name: `a ${name}`, tokens: 1e6 })];
    const add = queue();
    const request = (tenant, budget) =>
      withScope({ tenant, budget }, () => add(async () => enter({ tenant }, () => agent('Hi'))));
    await Promise.all([request('a', [plan, ownOfA]), request('b', plan), request('c', other), request('a', plan)]);
    const spent = (budget) => Promise.all([...'abc'].map(async (tenant) => (await budget.status(tenant)).spent.tokens));
    assert.deepEqual(
      [await spent(plan), await spent(other)],
      [
        [400, 200, 0],
        [0, 0, 200],
      ],
    );
    assert.equal((await ownOfA.status()).spent.tokens, 400);
  });
}
