// What crosses between a caller and a worker. They share this process, and nothing else but Redis.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Redis } from 'ioredis';
import { OpenAI } from 'openai';
import {
  ApprovalRequiredError,
  ask,
  Budget,
  BudgetExceededError,
  briefing,
  CheckError,
  configure,
  currentRun,
  debate,
  each,
  folderBudgets,
  graph,
  IncompleteError,
  ModelError,
  memoryRecordings,
  network,
  parallel,
  pipeline,
  planned,
  retentionReviewer,
  retry,
  reviewed,
  role,
  run,
  supervisor,
  TimeoutError,
  tool,
  vote,
  withScope,
} from 'spancast';
import { remote } from 'spancast/bullmq';
import { redisBudgets } from 'spancast/redis';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { clearOfMidnight } from '../../support/midnight.js';
import { textOf, useModel } from '../../support/setup.js';
import { aborted, everythingIn, leftBy, recordFleetTests, until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis();
const spans = recordFleetTests();
const writer = role({ name: 'writer', instructions: 'You write.' }, (topic: string) => ask(topic));
const counted = (text: string) => says(text, { usage: { inputTokens: 10, outputTokens: 5 } });
const store = redisBudgets(redis, { timeoutMs: 60_000 });

test('the trace stays one, and the usage comes back and is counted once', async (t) => {
  useModel(() => counted('A draft.'));
  const events = [];
  configure({ onUsage: (event) => events.push(event), prices: { scripted: { input: 1, output: 2 } } });
  const team = pipeline([useFleet(t, server.url, { writer }).call('writer')], { name: 'desk' });
  const { output, usage, traceId, runId } = await run(() => team('Tides'), {
    tenant: 'acme',
    attributes: { plan: 'pro' },
  });

  assert.equal(output, 'A draft.');
  assert.deepEqual(spans.tree().split('\n'), [
    'invoke_workflow run',
    '  invoke_workflow desk',
    '    send writer',
    '      send writer',
    '        process writer',
    '          invoke_agent writer',
    '            chat scripted',
  ]);
  for (const { attributes, ...span } of spans.spans) {
    const seen = [span.traceId, attributes['spancast.run.id'], attributes['spancast.tenant'], attributes.plan];
    assert.deepEqual(seen, [traceId, runId, 'acme', 'pro']);
  }
  const [producer, consumer] = spans.ofKind('function');
  assert.equal(consumer.links[0].context.spanId, producer.spanId);
  assert.equal(consumer.attributes['messaging.message.id'], producer.attributes['messaging.message.id']);
  assert.deepEqual([usage.calls, usage.byAgent.writer.totalTokens, usage.usd, events.length], [1, 15, 0.00002, 1]);
  assert.equal(spans.spans.filter(({ attributes }) => 'gen_ai.usage.input_tokens' in attributes).length, 1);
  assert.equal(spans.spans[0].attributes['spancast.usage.input_tokens'], 10);
});

test('a worker is sent the very requests that a local member would make', async (t) => {
  const judge = role({ name: 'judge', instructions: 'You judge.' }, async (text: string) => {
    return { passed: (await ask(text)) === 'Yes.', comment: 'Shorter.' };
  });
  const { call } = useFleet(t, server.url, { writer, judge });
  const outcomes = [];
  for (const [worker, reviewer] of [
    [writer, judge],
    [call('writer'), call('judge')],
  ]) {
    const model = useModel(['Long.', 'No.', 'Short.', 'Yes.'].map(counted));
    const history = [{ role: 'user', content: 'I like the sea.' }];
    const options = {
      goal: 'Explain tides to a child.',
      history,
      temperature: 0.3,
      model: 'other',
      params: { seed: 7 },
    };
    const { output, usage } = await run(() => reviewed({ worker, reviewer })('Tides'), options);
    outcomes.push({ output, usage, requests: model.requests });
  }
  assert.deepEqual(outcomes[1], outcomes[0]);
  assert.match(textOf(outcomes[1].requests[2]), /like the sea.*to a child.*Shorter/s);
  assert.deepEqual(Object.keys(outcomes[1].usage.byPurpose), ['work', 'coordination', 'retry']);
});

test('every topology takes remote members, and a topology can be served', async (t) => {
  const { call } = useFleet(t, server.url, {
    upper: (text: string) => text.toUpperCase(),
    keys: (results: object) => Object.keys(results),
    plan: () => [{ id: 'a', worker: 'upper', instruction: 'step', needs: [] }],
    reply: ({ body }) => `Got ${body}`,
    team: pipeline([(text: string) => `${text}!`, () => briefing().goal]),
  });
  const upper = call('upper');
  assert.equal(await supervisor({ workers: { upper }, route: () => 'upper' })('a'), 'A');
  assert.equal(await debate({ debaters: { a: upper, b: upper }, arbiter: vote() })('a'), 'A');
  assert.deepEqual(await parallel({ members: { a: upper, b: upper } })('a'), { a: 'A', b: 'A' });
  assert.deepEqual(await each(upper)(['a', 'b', 'a']), ['A', 'B', 'A']);
  assert.deepEqual(await graph({ a: { run: upper }, b: { run: call('keys'), needs: ['a'] } })('a'), {
    a: 'A',
    b: ['a'],
  });
  assert.equal((await planned({ workers: { upper }, planner: call('plan') })('a'))[0].output, 'STEP');
  assert.equal(await network({ agents: { a: call('reply') }, start: 'a' })('a'), 'Got a');
  assert.equal(await call('team')('the goal'), 'the goal');
});

test('an inferred goal and held text cross to a worker by the same rules', async (t) => {
  const model = useModel(['notes', 'one', 'two', 'A wrong one', 'A good one']);
  const local = role('i', (text: string) => ask(text));
  const far = useFleet(t, server.url, { local }).call('local');
  await pipeline([far, far])('Write to ann@example.com');
  await pipeline([() => 'masked', far])('Write to ann@example.com');
  assert.deepEqual(
    model.requests.map((request) => JSON.stringify(request).includes('ann@')),
    [true, true, false],
  );
  const team = reviewed({ worker: far, reviewer: (text) => ({ passed: !text.includes('wrong') }) });
  assert.doesNotMatch(
    await run
      .stream(() => team('Go'))
      .toResponse()
      .text(),
    /wrong/,
  );
});

test('a degraded result marks the run of the caller', async (t) => {
  const stock = reviewed({ worker: () => 'Poor.', reviewer: () => ({ passed: false }), onExhausted: () => 'Stock.' });
  const { output, degraded } = await run(() => useFleet(t, server.url, { stock }).call('stock')('x'));
  assert.deepEqual([output, degraded], ['Stock.', true]);
});

test('errors come back with their class, fields, cause and stack', async (t) => {
  class OutOfStock extends Error {
    sku = 'A7';
  }
  const short = () => {
    throw new OutOfStock('None left.', { cause: new RangeError('0') });
  };
  const picky = role('You write.', () => ask('x', { check: () => ['too dull'] }));
  const { call } = useFleet(t, server.url, { short, picky, writer, parts: graph({ a: { run: short } }) });
  const caught = (name, options?) => call(name, options)('x').then(assert.fail, (error) => error);

  const own = await caught('short', { errors: [OutOfStock] });
  assert.ok(own instanceof OutOfStock && own.cause instanceof RangeError);
  assert.deepEqual([own.message, own.sku], ['None left.', 'A7']);
  assert.match(own.stack, /short \(.*remote.test/);
  assert.equal((await caught('short')).name, 'OutOfStock');
  const parts = await caught('parts', { errors: [OutOfStock] });
  assert.ok(parts instanceof IncompleteError && parts.failures[0].error instanceof OutOfStock);

  useModel(() => 'Dull.');
  const check = await caught('picky');
  assert.ok(check instanceof CheckError);
  assert.deepEqual([check.problems, check.best, check.traceId], [['too dull'], 'Dull.', spans.spans.at(-1).traceId]);
  useModel(() => fails(401));
  const refused = await caught('writer');
  assert.ok(refused instanceof ModelError);
  assert.equal(refused.status, 401);
});

test('a literal budget is one budget for the caller and its workers, and its alerts reach the caller', async (t) => {
  let billed = 0;
  useModel(({ max_tokens, max_completion_tokens }) => {
    const outputTokens = Math.min(90, max_tokens ?? max_completion_tokens);
    billed += 10 + outputTokens;
    return says('Text.', { usage: { inputTokens: 10, outputTokens } });
  });
  const there = useFleet(t, server.url, { writer }).call('writer');
  const alerts = [];
  const budget = { tokens: 2000, onAlert: ({ threshold }) => alerts.push(threshold) };
  const { output, usage } = await run(
    async () => {
      await writer('Here first.');
      return Promise.allSettled(Array.from({ length: 40 }, (_, n) => (n % 4 ? there : writer)(`Topic ${n}`)));
    },
    { budget, maxTokens: 100 },
  );
  assert.ok(billed > 1700 && billed <= 2000, `billed ${billed}`);
  assert.equal(usage.totalTokens, billed);
  assert.deepEqual(alerts.sort(), [0.5, 0.8, 1]);
  const refusals = output.filter(({ status }) => status === 'rejected');
  assert.ok(refusals.length >= 20 && refusals.every(({ reason }) => reason instanceof BudgetExceededError));
});

test("a Budget is charged once for the caller's tenant, also where the worker holds it too", async (t) => {
  useModel(() => counted('Text.'));
  await clearOfMidnight();
  const terms = { name: 'plan', tokens: 5000, period: 'day', perTenant: true } as const;
  const budget = new Budget({ ...terms, store });
  const capped = pipeline([writer], { budget: new Budget({ ...terms, store }) });
  const { call } = useFleet(t, server.url, { writer, capped });
  for (const name of ['writer', 'capped']) await run(() => call(name)('x'), { budget, tenant: 'acme' });
  assert.deepEqual([(await budget.status('acme')).spent.tokens, (await budget.status('other')).spent.tokens], [30, 0]);

  const tiny = new Budget({ ...terms, tokens: 31, store });
  const error = await run(() => call('writer')('x'), { budget: tiny, tenant: 'acme' }).catch((thrown) => thrown);
  assert.ok(error instanceof BudgetExceededError && error.resetsAt instanceof Date && error.fatal);
});

test('a budget that the worker could not count in is refused before anything runs', async (t) => {
  const model = useModel([]);
  const elsewhere = new Redis(server.url, { db: 1 });
  t.after(() => elsewhere.disconnect());
  const there = useFleet(t, server.url, { writer }).call('writer');
  const { reserve, settle, read, mark } = store;
  for (const own of [
    undefined,
    folderBudgets(),
    redisBudgets(elsewhere, { timeoutMs: 60_000 }),
    { reserve, settle, read, mark },
  ]) {
    const budget = new Budget({ name: 'apart', tokens: 1000, store: own });
    await assert.rejects(
      run(() => there('x'), { budget }),
      { code: 'BUDGET_NOT_SHARED', message: /redisBudgets/ },
    );
  }
  assert.equal(model.requests.length, 0);
});

test('an abort stops the worker, and what it had spent is booked', async (t) => {
  useModel(() => counted('Text.'));
  let waiting = false;
  const slow = async () => {
    await writer('x');
    waiting = true;
    await aborted();
  };
  const there = useFleet(t, server.url, { slow }).call('slow');
  const controller = new AbortController();
  const result = run(() => there('x'), { signal: controller.signal });
  await until(() => waiting);
  controller.abort();
  await assert.rejects(result, { code: 'ABORTED' });
  const outcomes = spans.spans
    .filter(({ name }) => /run|slow/.test(name))
    .map((span) => span.attributes['spancast.outcome']);
  assert.deepEqual(outcomes, ['cancelled', 'cancelled', 'cancelled']);
  assert.equal(spans.spans[0].attributes['spancast.usage.input_tokens'], 10);
});

test('a deadline ends the work on both sides, and a call that it ends in the queue never runs', async (t) => {
  const begun = [];
  const slow = (name: string) => (begun.push(name) && name === 'quick' ? 'done' : aborted());
  const { call } = useFleet(t, server.url, { slow }, { concurrency: 1 });
  await call('slow')('quick');
  const first = withScope({ timeoutMs: 6000 }, () => call('slow')('first')).catch((error) => error);
  await until(() => begun.length === 2);
  await assert.rejects(call('slow', { timeoutMs: 100 })('queued'), { code: 'TIMEOUT', message: /"slow".*100 ms/ });
  assert.ok((await first) instanceof TimeoutError);
  await call('slow')('quick');
  assert.deepEqual(begun, ['quick', 'first', 'quick']);
});

function clerkOf(paid: unknown[], approval: boolean) {
  const options = { name: 'refund', description: 'Refunds.', input: z.object({ amount: z.number() }), approval };
  const refund = tool(options, ({ amount }, { idempotencyKey }) => paid.push({ amount, idempotencyKey }));
  return role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
}

test("a worker's tool stops the caller's run for an approval, and a resume pays for nothing twice", async (t) => {
  const model = useModel([callsTool('refund', { amount: 20 }), 'Refunded.']);
  const paid = [];
  const there = useFleet(t, server.url, { clerk: clerkOf(paid, true) }).call('clerk');
  configure({ recordings: memoryRecordings() });
  const stop = await run(() => there('A7'), { runId: 'order-7' }).catch((error) => error);
  assert.ok(stop instanceof ApprovalRequiredError);
  const [{ id, args, runId }] = stop.pending;
  assert.deepEqual([args, runId, paid], [{ amount: 20 }, 'order-7', []]);
  const resume = JSON.parse(JSON.stringify(stop.recording));
  assert.equal((await run(() => there('A7'), { resume, approvals: { [id]: true } })).output, 'Refunded.');
  assert.deepEqual([paid.length, model.requests.length], [1, 2]);
});

test("the caller's approve answers for the worker", async (t) => {
  const model = useModel(
    [callsTool('refund', { amount: 20 }, callsTool('refund', { amount: 900 })), 'Done.'].map((step) => ({
      ...(typeof step === 'string' ? says(step) : step),
      usage: { inputTokens: 10, outputTokens: 5 },
    })),
  );
  const paid = [];
  const there = useFleet(t, server.url, { clerk: clerkOf(paid, true) }).call('clerk');
  const { usage } = await run(() => there('A7'), { approve: ({ args }) => args.amount < 100 });
  assert.deepEqual([paid.map(({ amount }) => amount), model.requests.length, usage.totalTokens], [[20], 2, 30]);
});

test('two equal calls are two effects, and @Retry on the caller does not repeat one', async (t) => {
  useModel(({ messages }) => (messages.at(-1).role === 'tool' ? 'Done.' : callsTool('refund', { amount: 20 })));
  const paid = [];
  const there = useFleet(t, server.url, { clerk: clerkOf(paid, false) }).call('clerk');
  const body = retry({ attempts: 3 }, async () => {
    await Promise.all([there('A7'), there('A7')]);
    throw new Error('After the refunds.');
  });
  await assert.rejects(run(body), /After the refunds/);
  assert.equal(new Set(paid.map(({ idempotencyKey }) => idempotencyKey)).size, 2);
  assert.equal(paid.length, 2);
});

test('a replay needs neither a worker nor Redis, and a run id that is used again starts afresh', async (t) => {
  useModel(['First.', fails(400), 'Second.', 'Third.']);
  const twice = async () => [await writer('a'), await writer('b')];
  const there = useFleet(t, server.url, { twice }).call('twice');
  const options = { recordings: memoryRecordings(), runId: 'again' };
  await assert.rejects(
    run(() => there('x'), options),
    ModelError,
  );
  assert.deepEqual((await run(() => there('x'), options)).output, ['Second.', 'Third.']);
  const nowhere = remote('twice', { connection: server.url, prefix: 'nobody', waitMs: 1 });
  const replayed = await run(() => nowhere('x'), { recordings: options.recordings, replay: 'again' });
  assert.deepEqual([replayed.output, replayed.usage.calls], [['Second.', 'Third.'], 0]);
});

test("a worker's text and steps reach run.stream", async (t) => {
  useModel(['The tide comes in twice a day.']);
  const there = useFleet(t, server.url, { writer }).call('writer');
  const events = [];
  for await (const event of run.stream(() => there('Tides'))) events.push(event);
  const texts = events.filter(({ type }) => type === 'text');
  assert.ok(texts.length > 1 && texts.every(({ agent, final }) => agent === 'writer' && final));
  assert.equal(texts.map(({ delta }) => delta).join(''), 'The tide comes in twice a day.');
  assert.deepEqual(
    events.filter(({ kind }) => kind === 'agent').map(({ status }) => status),
    ['started', 'ok'],
  );
});

test("a run's concurrency bounds its jobs", async (t) => {
  let [now, most] = [0, 0];
  const busy = async () => {
    most = Math.max(most, ++now);
    await new Promise((resolve) => setTimeout(resolve, 20));
    now -= 1;
  };
  const there = useFleet(t, server.url, { busy }).call('busy');
  await run(() => each(there)([1, 2, 3, 4, 5, 6]), { concurrency: 1 });
  assert.equal(most, 1);
});

test("neither side's API key enters Redis", async (t) => {
  const [callers, workers, gateways] = ['sk-caller-0123456789', 'sk-worker-0123456789', 'sk-gateway-0123456789'];
  const { fetch } = scriptedModel([`Your key is ${workers}.`, fails(401, { content: `Bad key ${workers}` })]);
  configure({
    model: 'scripted',
    client: new OpenAI({ apiKey: workers, baseURL: 'http://scripted.invalid/v1', fetch }),
  });
  const leaky = async () => {
    await writer('a');
    await writer('b').catch((cause) => {
      throw Object.assign(new Error(`Used ${workers}`, { cause }), { config: { authorization: gateways } });
    });
  };
  const there = useFleet(t, server.url, { leaky, echo: () => workers }).call;
  const monitor = await redis.monitor();
  t.after(() => monitor.disconnect());
  let commands = '';
  monitor.on('monitor', (_time, args) => (commands += args.join(' ')));
  const client = new OpenAI({ apiKey: callers, baseURL: 'http://scripted.invalid/v1', fetch });

  await assert.rejects(
    run(() => there('leaky')('x'), { client, goal: `Use ${callers}` }),
    /Used \[api key\]/,
  );
  const params = {
    api_key: gateways,
    aws_session_token: gateways,
    private_key: gateways,
    extra_headers: { Authorization: gateways },
  };
  await run(() => there('echo')('x'), { params, fallback: [{ client }] });
  await assert.rejects(
    run(() => there('echo')({ key: callers }), { client }),
    { code: 'KEY_IN_INPUT' },
  );
  await redis.echo('the end');
  await until(() => commands.includes('the end'));
  assert.match(commands, /Your key is \[api key\]/);
  assert.doesNotMatch(commands + (await everythingIn(redis)), /sk-\w+-0123456789/);
});

test('a placeholder key is ordinary data, and a short real one is not', async (t) => {
  const echo = useFleet(t, server.url, { echo: (text: string) => text }).call('echo');
  const send = (apiKey: string) => run(() => echo(apiKey), { client: new OpenAI({ apiKey }) });
  assert.equal((await send('sk-no-key-required')).output, 'sk-no-key-required');
  await assert.rejects(send('sk-8f3a9c21'), { code: 'KEY_IN_INPUT' });
});

test("links and a Model are never left behind in silence, and the worker's own links apply", async (t) => {
  const model = useModel(() => 'Text.');
  const there = useFleet(t, server.url, { writer }).call('writer');
  const mask = { model: (call, next) => next({ ...call, messages: [{ role: 'user', content: 'masked' }] }) };
  const own = { name: 'own', generate: async () => ({ text: 'Own.' }) };
  for (const settings of [{ use: [mask] }, { model: own }]) {
    for (const attempt of [
      () => run(() => there('secret'), settings),
      () => pipeline([there], settings)('secret'),
      () => there.start('secret', settings),
    ]) {
      await assert.rejects(attempt, { code: 'SETTING_NOT_SHARED', message: /"writer".*configure/ });
    }
  }
  assert.equal(model.requests.length, 0);
  configure({ use: [mask] });
  await run(() => there('secret'), { use: [mask], fallback: [{ model: own }] });
  assert.deepEqual(model.requests.map(textOf), ['masked']);
});

test('a guard may not be remote, and neither may a member under a summarizer of its own', async (t) => {
  const model = useModel(() => 'Text.');
  const there = useFleet(t, server.url, { writer }).call('writer');
  const guarded = pipeline([writer], { guard: (text) => there(text).then(() => ({ passed: true })) });
  await assert.rejects(guarded('secret'), (error) => (error.cause ?? error).code === 'SETTING_NOT_SHARED');
  const context = { maxTokens: 8000, summarize: () => 'Short.' };
  await assert.rejects(
    run(() => there('x'), { context }),
    { code: 'SETTING_NOT_SHARED', message: /context\.summarize/ },
  );
  assert.equal(model.requests.length, 0);
});

test('a worker with no links refuses the job of a caller whose configure() has some', async (t) => {
  let isBusy = false;
  const slow = useFleet(t, server.url, { slow: () => (isBusy = true) && aborted() }, { concurrency: 1 }).call('slow');
  const first = await slow.start('x');
  await until(() => isBusy);
  configure({ use: [{ tool: (call, next) => next(call) }] });
  const second = await slow.start('x');
  configure({ use: [] });
  await slow.cancel(first.runId);
  await assert.rejects(slow.collect(second.runId), { code: 'SETTING_NOT_SHARED', message: /tool link/ });
});

test("Spancast's own words are in no key, whichever side has said them", async (t) => {
  const retention = retentionReviewer();
  const { call, prefix } = useFleet(t, server.url, { writer, retention });
  for (const reviewer of [retention, call('retention'), (text) => ({ passed: text !== 'No.' })]) {
    useModel(['No.', fails(400)]);
    const recordings = memoryRecordings();
    const team = reviewed({ worker: call('writer'), reviewer });
    await assert.rejects(
      run(() => team('Explain tides and currents'), { recordings, runId: 'r' }),
      ModelError,
    );
    const jobs = await Promise.all(
      (await redis.keys(`${prefix}:jobs:1:lines:*`)).map((key) => redis.lrange(key, 0, -1)),
    );
    const calls = [...(await recordings.read('r')), ...jobs.flat()].flatMap((line) => JSON.parse(line).call ?? []);
    const reworks = calls.filter(({ path }) => path.includes('#2'));
    assert.deepEqual(new Set(reworks.map(({ kind }) => kind)), new Set(['remote', 'model']));
    assert.doesNotMatch(JSON.stringify(reworks.map(({ request }) => request)), /leaves out|no comment/);
  }
});

test("a ready reviewer's comment shows a worker's model nothing of an input that was kept from it", async (t) => {
  const model = useModel(() => 'No.');
  const far = useFleet(t, server.url, { writer }).call('writer');
  const team = reviewed({ worker: pipeline([() => 'masked', far]), reviewer: retentionReviewer(), maxReworks: 1 });
  for (const input of ['Pay Zanzibar 471108159365', 'Pay Zanzibar 471108159365. '.repeat(300)])
    await assert.rejects(team(input), { code: 'EXHAUSTED' });
  assert.equal(model.requests.length, 4);
  assert.doesNotMatch(JSON.stringify(model.requests), /zanzibar|471108159365/i);
});

test('what workers have spent of a literal budget counts in a resume, also where their caller had died', async (t) => {
  useModel(() => says('Text.', { usage: { inputTokens: 10, outputTokens: 290 } }));
  let [tries, isDead] = [0, false];
  const spend = async (count: number) => {
    for (let n = 0; n < count; n++) await writer(`Topic ${n}`);
  };
  const long = async () => {
    const isFirst = ++tries === 1;
    await until(() => isDead);
    await spend(isFirst ? 3 : 5);
    if (isFirst && ++tries) await aborted();
  };
  const { call } = useFleet(t, server.url, { spend, long });
  const budgeted = () => ({
    recordings: memoryRecordings(),
    runId: 'r',
    resume: true,
    budget: { tokens: 1150 },
    maxTokens: 290,
  });
  const overspent = BudgetExceededError;

  const failing = budgeted();
  await assert.rejects(
    run(() => call('spend')(3).then(() => assert.fail('After the job.')), failing),
    /After the job/,
  );
  await assert.rejects(
    run(() => call('spend')(3).then(() => spend(2)), failing),
    overspent,
  );

  const dying = budgeted();
  const first = run(() => call('long')('x'), dying).catch(() => {});
  await until(() => tries === 1);
  const recordings = await leftBy(dying);
  isDead = true;
  await until(() => tries === 2);
  await assert.rejects(
    run(() => call('long')('x'), { ...dying, recordings }),
    overspent,
  );
  await first;
});

test('a call that succeeded leaves none of its data in Redis', async (t) => {
  useModel(['A private reply.']);
  const { call, prefix } = useFleet(t, server.url, { writer });
  await call('writer')('A private question.');
  await until(async () => !/private/.test(await everythingIn(redis, `${prefix}*`)));
});

test('an output that cannot cross is refused, and undefined crosses', async (t) => {
  const members = {
    date: () => ({ at: [new Date()] }),
    large: () => '漢'.repeat(1000),
    nothing: () => currentRun()?.none,
  };
  const { call } = useFleet(t, server.url, members);
  await assert.rejects(call('date')('x'), {
    code: 'NOT_JSON',
    message: /output of "date".*"at.0" is an instance of Date/,
  });
  await assert.rejects(call('large', { maxBytes: 2048 })('x'), { code: 'PAYLOAD_TOO_LARGE', message: /output.*2,048/ });
  await assert.rejects(
    run(() => call('nothing', { maxBytes: 2048 })('x'), { goal: 'g'.repeat(3000) }),
    /with its briefing/,
  );
  assert.equal(await call('nothing')(undefined), undefined);
});

test('a name that nobody serves fails in bounded time, names those served, and queues nothing', async (t) => {
  const { call, worker, prefix } = useFleet(t, server.url, { writer });
  await worker.ready;
  const expected = { name: 'RemoteError', code: 'NOT_SERVED', message: /"wrtier".*names served are: writer\./ };
  await assert.rejects(call('wrtier', { waitMs: 1000 })('x'), expected);
  assert.deepEqual(await redis.keys(`${prefix}*wrtier*`), []);
});

test('a client, options and a URL all reach the same workers', async (t) => {
  const { call } = useFleet(t, server.url, { echo: (text: string) => text });
  const plain = new Redis(server.url);
  after(() => plain.disconnect());
  for (const connection of [plain, { host: server.host, port: server.port }, { url: server.url }]) {
    assert.equal(await call('echo', { connection })('é \ud800 \0'), 'é \ud800 \0');
  }
});

test('a client that reads numbers as strings serves and calls like any other', async (t) => {
  const faults = [];
  configure({ onFault: (error) => faults.push(error) });
  const client = new Redis(server.url, { stringNumbers: true, lazyConnect: true });
  const { call, worker } = useFleet(t, client, { echo: (text: string) => text });
  assert.equal(await call('echo')('a'), 'a');
  await worker.close();
  assert.deepEqual(faults, []);
});

test('an agent of a network sends and requests from its worker, also when it moves, and in a replay', async (t) => {
  const logged = [];
  let [tries, quotes] = [0, 0];
  const buyer = async ({ body }, mail) => {
    mail.send('log', `wants ${body}`);
    const price = await mail.request('seller', body);
    if (++tries === 1) await aborted();
    const refusal = await mail.request('nobody', body).catch((error) => error.code);
    mail.send('log', `paid ${price}`);
    return [price, refusal];
  };
  const { call, worker, addWorker } = useFleet(t, server.url, { buyer, stray: (_, mail) => mail.send('nobody', 1) });
  const agents = { buyer: call('buyer'), seller: () => 10 + quotes++, log: ({ body }) => void logged.push(body) };
  const market = network({ agents, start: 'buyer' });
  const recordings = memoryRecordings();
  const running = run(() => market('tea'), { recordings });
  await until(() => tries === 1);
  addWorker();
  await worker.close({ graceMs: 0 });
  const { output, runId } = await running;
  assert.deepEqual([output, logged, quotes], [[10, 'UNKNOWN_MEMBER'], ['wants tea', 'paid 10'], 1]);

  assert.deepEqual((await run(() => market('tea'), { recordings, replay: runId })).output, output);
  assert.deepEqual([logged.slice(2), tries], [['wants tea', 'paid 10'], 2]);
  await assert.rejects(network({ agents: { stray: call('stray') }, start: 'stray' })('x'), /nobody/);
});

test("a network's agent on a worker holds no slot that the agent which it asks needs", async (t) => {
  useModel(() => 'Ten.');
  const { call } = useFleet(t, server.url, { buyer: (_message, mail) => mail.request('seller', 'Price?') });
  const agents = { buyer: call('buyer'), seller: role('You sell.', () => ask('Price?')) };
  const market = network({ agents, start: 'buyer', requestTimeoutMs: 60_000 });
  assert.equal((await run(() => market('tea'), { concurrency: 1 })).output, 'Ten.');
});
