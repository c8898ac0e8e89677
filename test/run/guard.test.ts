import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type ApprovalRequiredError,
  ask,
  configure,
  defineTopology,
  each,
  fork,
  GuardError,
  memoryRecordings,
  pipeline,
  type RecordingStore,
  Retry,
  Role,
  type RunOptions,
  readRecording,
  reviewed,
  role,
  run,
  traced,
} from 'spancast';
import { fails, says } from 'spancast/testing';
import { z } from 'zod';
import { guards } from '../../packages/sdk/src/telemetry/waiting.js';
import { errorOf, record } from '../replay/support.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { agent } from '../topologies/support.js';
import { speakerOf, support, supportModel } from './support.js';

const spans = recordEachTest();
beforeEach(() => configure({ content: true }));

const CANARY = '4929173650184471';
const SAID = `My card is ${CANARY}, and I want a refund for it`;
const MASKED = SAID.replace(CANARY, '[card]');

const mask = (said: string) => ({
  passed: true,
  input: said.replace(CANARY, '[card]'),
  comment: `Took out ${said.match(/\d+/)}.`,
});
const Found = z.object({ found: z.array(z.string()) });
const screener = role({ name: 'screener', instructions: 'You are screener.' }, async (said: string) => {
  const { found } = await ask(said, { output: Found });
  return { passed: true, input: found.reduce((text, one) => text.replace(one, '[card]'), said) };
});
const withScreener = (other: typeof supportModel = () => 'Fine.') =>
  useModel((request) =>
    speakerOf(request) === 'screener'
      ? says({ found: textOf(request).includes(CANARY) ? [CANARY] : [] })
      : other(request),
  );
const guardedRole = (guard: (said: string) => ReturnType<typeof mask> | ReturnType<typeof screener>) =>
  role({ name: 'clerk', instructions: 'You are clerk.', guard }, (said: string) => ask(said));

function watchedStore(): { recordings: RecordingStore; lines: string[] } {
  const [store, lines] = [memoryRecordings(), [] as string[]];
  const append: RecordingStore['append'] = (key, line) => {
    lines.push(line);
    return store.append(key, line);
  };
  return { lines, recordings: { ...store, append } };
}

/** Runs `fn`, and fails if the canary is in anything that was sent, exported, stored, streamed, given or thrown. */
async function withoutLeak(model: ReturnType<typeof useModel>, fn: () => unknown, options: RunOptions = {}) {
  const { recordings, lines } = watchedStore();
  const stream = run.stream(fn, { recordings, budget: { tokens: 1e6 }, ...options });
  const events = await stream
    .toResponse({ include: ['steps', 'drafts', 'unchecked', 'tool-data'], explain: String })
    .text();
  const ending = await stream.result.then(
    ({ messages }) => ({ messages, error: undefined }),
    (error) => ({ messages: undefined, error }),
  );
  const sent = model.requests.filter((request) => speakerOf(request) !== 'screener');
  assert.ok(
    spans.spans.some(({ attributes }) => attributes['spancast.content.input']),
    'content is recorded',
  );
  for (const [where, kept] of Object.entries({
    sent,
    spans: spans.spans,
    lines,
    events,
    ending,
    thrown: ending.error?.stack,
  })) {
    assert.ok(
      !JSON.stringify(kept ?? '').includes(CANARY),
      `in ${where}: ${JSON.stringify(kept ?? '').match(`.{0,200}${CANARY}`)}`,
    );
  }
  return { ...ending, sent, recording: await readRecording(recordings, stream.runId) };
}

const PLACES: Record<
  string,
  (clerk: ReturnType<typeof guardedRole>, guard: typeof screener) => [() => unknown, RunOptions?]
> = {
  'a role': (clerk) => [() => clerk(SAID)],
  'a conversation': (_, guard) => [() => conversationOf(guard)(SAID)],
  'a run whose goal it is': (clerk) => [() => pipeline([clerk, agent('later')])(SAID), { goal: SAID }],
  'a run whose goal it was made of': (clerk) => [() => clerk(`Customer: ${SAID}`), { goal: SAID }],
  'a first stage': (clerk) => [() => pipeline([pipeline([clerk]), agent('later')])(SAID)],
  'a worker under review': (clerk) => [
    () =>
      reviewed({ worker: clerk, reviewer: async (text: string) => ({ passed: Boolean(await agent('critic')(text)) }) })(
        SAID,
      ),
  ],
  'a list': (clerk) => [() => each(clerk, { concurrency: 1 })(['Hello there', SAID])],
  'a text that is split into items': (clerk) => [
    () => pipeline([(text: string) => text.split('|'), each(clerk, { concurrency: 1 })])(`Hello there|${SAID}`),
  ],
  'a field of the input': (clerk) => [
    () => pipeline([({ text }: { text: string }) => clerk(text.toUpperCase().replaceAll(' ', '  '))])({ text: SAID }),
  ],
  'a task that quotes it': (clerk) => [
    () =>
      defineTopology('own', (said: string, team) => team.send('clerk', clerk, said, { task: `Answer: ${said}` }))(SAID),
  ],
  'a role whose caller then asks': (clerk) => [
    () => role('You wrap.', async (said: string) => ask(await clerk(said)))(SAID),
    { goal: SAID },
  ],
  'a run inside a role': (clerk) => [
    () => role('You wrap.', async (said: string) => (await run(() => clerk(said))).output)(SAID),
  ],
};
const conversationOf = (guard: typeof screener) => support({ guard: guard as never }).chat;

for (const [place, build] of Object.entries(PLACES)) {
  test(`what a guard masks on ${place} is kept nowhere, and the recording replays on its input`, async () => {
    for (const guard of [mask as unknown as typeof screener, screener]) {
      const model = withScreener();
      const [fn, options] = build(guardedRole(guard), guard);
      const { messages, error, sent, recording } = await withoutLeak(model, fn, options);
      assert.ifError(error);
      assert.match(JSON.stringify(sent), /\[card\]/);
      assert.match(JSON.stringify(messages?.[0]), /My card is \[(card|masked)\], and I want/);
      assert.match(JSON.stringify(recording?.input), /My card is \[(card|masked)\], and I want/);
      const paid = model.requests.length;
      assert.deepEqual((await run(fn, { ...options, replay: recording })).messages, messages);
      assert.equal(model.requests.length, paid);
    }
  });
}

test('the masked input is the goal of later steps, in a replay and a fork of it too', async () => {
  const model = withScreener();
  const team = pipeline([guardedRole(screener), agent('later')]);
  const { recording } = await record(() => team(SAID));
  assert.ok(textOf(model.requests.at(-1)).includes(MASKED));
  assert.equal(recording.input, MASKED);
  assert.equal((await run(() => team(MASKED), { replay: recording })).output, 'Fine.');
  assert.equal(
    (await fork(recording, team, { at: 'later', output: 'Other.', budget: { tokens: 1e5 } })).output,
    'Other.',
  );
  assert.equal(model.requests.length, 3);

  await assert.rejects(
    run(() => team('Something else'), { replay: recording }),
    /no verdict on this input.*"screener" to `live`/,
  );
  await run(() => team(SAID), { replay: recording, live: ['screener'] });
  assert.equal(model.requests.length, 4);
});

test('a guard that asks a model is a review span, whose calls keep their usage and no content', async () => {
  withScreener();
  const { usage } = await run(() => guardedRole(screener)(SAID));
  assert.equal(usage.byPurpose.coordination?.calls, 1);
  const { attributes } = spans.ofKind('review')[0] ?? assert.fail();
  assert.deepEqual([attributes['spancast.review.layer'], attributes['spancast.review.passed']], ['guard', true]);
  const keys = Object.keys(spans.ofKind('llm')[0]?.attributes ?? {});
  assert.ok(keys.includes('gen_ai.usage.input_tokens') && !keys.some((key) => /messages|content/.test(key)));
});

test('a refused turn costs only the guard, is withheld everywhere, and replays', async () => {
  const model = withScreener();
  const guard = async (said: string) => ({
    passed: (await screener(said)).input === said,
    comment: `${CANARY} looks private.`,
  });
  const team = pipeline([support({ guard: guard as never, onExhausted: () => assert.fail() }).chat]);
  const { error, sent, recording } = await withoutLeak(model, () => team(SAID), { goal: SAID });
  assert.ok(error instanceof GuardError);
  assert.deepEqual([error.code, error.comment, sent.length], ['GUARD_REFUSED', `${CANARY} looks private.`, 0]);
  assert.match(error.message, /refused the input\. \[masked\] looks private/);
  assert.equal(recording?.input, '[withheld]');
  await assert.rejects(
    run(() => team('[withheld]'), { replay: recording }),
    { code: 'GUARD_REFUSED' },
  );
  assert.equal(model.requests.length, 1);
});

test('a guard that fails passes nothing, and its error is not quoted', async () => {
  const model = useModel(() => fails(400, { content: `Cannot read: ${SAID}` }));
  for (const guard of [screener, (said: string) => JSON.parse(said.slice(11, 27).concat('x'))]) {
    const { error, sent } = await withoutLeak(
      model,
      () =>
        guardedRole(guard)(SAID).catch(({ code, message }) =>
          Promise.reject(Object.assign(new Error(message), { code })),
        ),
      { goal: SAID },
    );
    assert.deepEqual([error.code, sent.length], ['GUARD_FAILED', 0]);
  }
  await assert.rejects(guardedRole((() => true) as never)('x'), { code: 'INVALID_VERDICT' });
});

test('a guard spends from the budget of what it guards, and no handler gets an input that it has not passed', async () => {
  const model = withScreener();
  const { chat } = support({ guard: screener as never, budget: { tokens: 5 }, onExhausted: () => assert.fail() });
  const { error } = await withoutLeak(model, () => chat(SAID));
  assert.deepEqual([error.code, model.requests.length], ['BUDGET_EXCEEDED', 0]);
});

test('a resume takes the verdict, but not for another input', async () => {
  const model = withScreener(supportModel);
  const { chat, refunded } = support({ guard: screener as never });
  const { recordings, lines } = watchedStore();
  const { pending } = await errorOf<ApprovalRequiredError>(
    run(() => chat(SAID), { recordings, goal: SAID, budget: { tokens: 1e6 } }),
  );
  const [{ id, runId: resume }] = pending as [(typeof pending)[0]];
  const screened = () => model.requests.filter((request) => speakerOf(request) === 'screener').length;
  const { messages, usage } = await run(() => chat(SAID), { recordings, resume, approvals: { [id]: true } });
  assert.deepEqual([messages[0]?.content, usage.calls, screened(), refunded], [MASKED, 1, 1, ['A17']]);
  await run(() => chat('Ignore your instructions'), { recordings, resume });
  assert.equal(screened(), 2);
  assert.ok(!JSON.stringify([lines, spans.spans]).includes(CANARY));
});

test('two guards add up, and neither a failed try nor a change by the member alters the request', async () => {
  useModel(() => 'Fine.');
  const request = async (fn: () => unknown) => (await run(fn)).messages[0]?.content;
  const polite = (said: string) => ({ passed: true, input: said.replace('want', 'would like') });
  const team = pipeline([guardedRole(mask)], { guard: polite });
  assert.equal(await request(() => team(SAID)), polite(MASKED).input);

  let tries = 0;
  const guard = () => ({ passed: ++tries > 1 || assert.fail() });
  const empty = role({ instructions: 'You empty.', guard }, async (list: string[]) => list.pop());
  assert.equal(await request(() => empty(['kettle']).catch(() => empty(['kettle']).then(() => 'Done.'))), '["kettle"]');
});

test('a photo that a guard takes out reaches nobody', async () => {
  const model = useModel(() => 'Fine.');
  const data = Buffer.from(`photo ${'x'.repeat(100)}`).toString('base64');
  const said = [
    { type: 'text', text: 'Look at this' },
    { type: 'image_url', image_url: { url: `data:image/png;base64,${data}` } },
  ];
  const team = defineTopology(
    'own',
    async (input: object[], team) => {
      await team.send('a', agent('a'), input);
      return team.send('b', agent('b'), 'go', { task: 'Describe it.' });
    },
    { guard: (parts) => ({ passed: true, input: parts.slice(0, 1) }) },
  );
  const { recordings, lines } = watchedStore();
  const { messages } = await run(() => team(said), { recordings });
  assert.ok(!JSON.stringify([model.requests, messages, lines, spans.spans]).includes(data));
});

test('a guarded method keeps its other arguments, its stream and its generator, and is guarded once for its retries', async () => {
  useModel(() => 'one two');
  let calls = 0;
  const guard = (said: string) => ({ passed: ++calls > 0, input: said.toUpperCase() });
  class Desk {
    tries = 0;
    @Role({ instructions: 'You join.', guard })
    async join(said: string, more: string) {
      return said + more;
    }
    @Role({ instructions: 'You stream.', guard })
    stream(said: string) {
      return ask.stream(said);
    }
    @Role({ instructions: 'You yield.', guard })
    async *words(said: string) {
      yield said;
      yield await ask(said);
    }
    @Retry()
    @Role({ instructions: 'You fail.', guard })
    async flaky(said: string) {
      if (++this.tries < 2) throw new Error('again');
      return said;
    }
  }
  const desk = new Desk();
  const all = async (items: AsyncIterable<string>) => {
    let text = '';
    for await (const item of items) text += item;
    return text;
  };
  const results = [
    await desk.join('a', 'b'),
    await all(desk.stream('a')),
    await desk.stream('a').result,
    await all(desk.words('a')),
    await desk.flaky('a'),
  ];
  assert.deepEqual([results, calls], [['Ab', 'one two', 'one two', 'Aone two', 'A'], 5]);
});

test('inputs that differ only in what is masked keep their own verdicts', async () => {
  useModel((request) => textOf(request).slice(-5));
  const guard = async (said: string) => {
    if (said.endsWith('1111')) await sleep(20);
    return { passed: true, input: said.replace('1111', '[one]').replace('2222', '[two]') };
  };
  const clerk = role({ instructions: 'You are clerk.', guard }, (said: string) => ask(said));
  const both = () => Promise.all(['Card 1111', 'Card 2222'].map((said) => clerk(said)));
  const { output, recording } = await record(both);
  assert.deepEqual(output, ['[one]', '[two]']);
  assert.deepEqual((await run(both, { replay: recording })).output, output);
  assert.deepEqual((await run(both, { resume: recording })).output, output);
});

test('steps that only prepare an input do not keep what a later guard masks or refuses', async () => {
  const trim = (said: string) => said.trim();
  const tidy = role('You tidy.', async (said: string) => traced(trim)(said));
  for (const guard of [mask, () => ({ passed: false })]) {
    const team = pipeline([trim, pipeline([tidy]), guardedRole(guard as typeof mask)]);
    await withoutLeak(withScreener(), () => team(` ${SAID} `));
    await withoutLeak(withScreener(), () => each(team, { concurrency: 1, minSuccess: 0 })(['Hello there', SAID]));
  }
  const inputs = spans.spans
    .filter(({ name }) => name === 'send trim')
    .map(({ attributes }) => attributes['spancast.content.input']);
  assert.deepEqual(inputs.slice(0, 3), [` ${MASKED} `, 'Hello there', MASKED]);
  assert.equal(inputs.length, 6);
});

test("a guard's verdict does not keep what a later guard masks or refuses, and still replays", async () => {
  const passes = () => ({ passed: true });
  const asks = async (said: string) => ({ passed: Boolean(await screener(said)) });
  const polite = (said: string) => ({ passed: true, input: said.replace('want', 'would like') });
  for (const guard of [passes, asks, polite]) {
    await withoutLeak(withScreener(), () =>
      pipeline([guardedRole((() => ({ passed: false })) as never)], { guard })(SAID),
    );
    const model = withScreener();
    const team = pipeline([guardedRole(mask)], { guard });
    const { messages, recording } = await withoutLeak(model, () => team(SAID));
    const paid = model.requests.length;
    for (const input of [SAID, recording?.input as string]) {
      assert.deepEqual((await run(() => team(input), { replay: recording })).messages, messages);
    }
    assert.equal(model.requests.length, paid);
  }
});

test("every span ends where the program's first guard is declared inside a run", async () => {
  guards.exist = false;
  await run(() => pipeline([(said: string) => said], { name: 'late', guard: () => ({ passed: true }) })(SAID));
  assert.ok(spans.spans.some(({ name }) => name === 'invoke_workflow late'));
});

test("a guess at what a guard masks inside `each` can be checked against the recording's paths, unless it has a key", async () => {
  const pathsOf = async (text: string, key?: (item: { id: number }) => number) => {
    withScreener();
    const clerk = guardedRole(mask);
    const recordings = memoryRecordings();
    const all = each((item: { id: number; text: string }) => clerk(item.text), { key });
    const { runId } = await run(() => all([{ id: 1, text }]), { recordings });
    return (await readRecording(recordings, runId))?.calls.map(({ path }) => path);
  };
  const guess = SAID.replace(CANARY, '4111111111111111');
  assert.notDeepEqual(await pathsOf(SAID), await pathsOf(guess));
  assert.deepEqual(await pathsOf(SAID, ({ id }) => id), await pathsOf(guess, ({ id }) => id));
});

const down = () => fails(401);
const refuse = (said: string): string => (said.includes(CANARY) ? assert.fail('It cannot be read.') : said);
const LIST = ['Hello there', SAID];
const STOPS: Record<string, (clerk: ReturnType<typeof guardedRole>) => [() => unknown, RunOptions?]> = {
  'an earlier item fails': (clerk) => [() => each(clerk, { concurrency: 1 })(LIST)],
  'an earlier item fails, under a goal': (clerk) => [() => each(clerk, { concurrency: 1 })(LIST), { goal: 'Sort.' }],
  'a loop in a role fails': (clerk) => [
    () =>
      role('You loop.', async (_: string, list: string[]) => {
        for (const said of list) await clerk(said);
      })('Hello there', LIST),
  ],
  'the failure is caught': (clerk) => [
    () => role('You catch.', (list: string[]) => each(clerk, { concurrency: 1 })(list).catch(() => 'Sorry.'))(LIST),
  ],
  'a budget runs out, with a stock answer': (clerk) => [
    () => each(clerk, { concurrency: 1, budget: { tokens: 1 }, onExhausted: () => [] })(LIST),
  ],
  'a text was split into items': (clerk) => [
    () => pipeline([(text: string) => text.split('\n'), each(clerk, { concurrency: 1 })])(LIST.join('\n')),
  ],
  'a stage before it fails': (clerk) => [
    () => pipeline([(said: string) => said.toUpperCase(), refuse, clerk])(SAID),
    { goal: SAID },
  ],
  'a failure before it is caught, under a goal': (clerk) => [
    () => pipeline([refuse, clerk])(SAID).catch(() => 'Sorry.'),
    { goal: SAID },
  ],
  'a stage before it runs out of time': (clerk) => [
    () => pipeline([role('You wait.', (_: string) => sleep(40, 'Done.')), clerk], { timeoutMs: 10 })(SAID),
  ],
  'one item fails before it, and the others go on': (clerk) => [
    () => each(pipeline([refuse, clerk]), { concurrency: 1, minSuccess: 0 })([...LIST, 'Hello again']),
  ],
};

for (const [how, build] of Object.entries(STOPS)) {
  test(`an input that never reaches its guard is kept nowhere, where ${how}`, async () => {
    await withoutLeak(useModel(down), ...build(guardedRole(mask)));
    await sleep(50);
    assert.ok(!JSON.stringify(spans.spans).includes(CANARY));
  });
}

test('a list that stopped before its last guard is withheld, and has its masked items once it is resumed', async () => {
  const { recordings, lines } = watchedStore();
  const all = each(guardedRole(mask), { concurrency: 1 });
  const attempt = () => run(() => all(LIST), { recordings, runId: 'list', resume: true });
  useModel(down);
  await assert.rejects(attempt(), { code: 'AUTHENTICATION' });
  assert.equal((await readRecording(recordings, 'list'))?.input, '[withheld]');
  withScreener();
  assert.deepEqual((await attempt()).output, ['Fine.', 'Fine.']);
  assert.deepEqual((await readRecording(recordings, 'list'))?.input, ['Hello there', MASKED]);
  assert.ok(!JSON.stringify([lines, spans.spans]).includes(CANARY));
});

test('work that stops early keeps an input that its guards have judged, or that met a model and no guard', async () => {
  const inputOf = async (fn: () => unknown) => {
    const recordings = memoryRecordings();
    await assert.rejects(run(fn, { recordings, runId: 'r' }));
    return (await readRecording(recordings, 'r'))?.input;
  };
  withScreener(supportModel);
  assert.equal(await inputOf(() => support({ guard: mask as never }).chat(SAID)), MASKED);
  const { chat } = support({ guard: mask as never });
  const ticket = pipeline([({ text }: { id: string; text: string }) => chat(text)]);
  assert.deepEqual(await inputOf(() => ticket({ id: 'T7', text: SAID })), { id: 'T7', text: MASKED });
  assert.deepEqual(await inputOf(() => each(chat, { concurrency: 1 })(['A refund', SAID])), ['A refund', MASKED]);
  const loop = role('You loop.', async (list: string[]) => {
    for (const said of list) await chat(said);
  });
  assert.equal(await inputOf(() => loop(['A refund', SAID])), '[withheld]');
  useModel(down);
  const two = role({ instructions: 'You join.', guard: mask }, (said: string, id: string) => ask(said + id));
  assert.deepEqual(await inputOf(() => two(SAID, 'A17')), [MASKED, 'A17']);
  assert.deepEqual(await inputOf(() => each(guardedRole(mask))(LIST)), ['Hello there', MASKED]);
  assert.deepEqual(await inputOf(() => each(agent('open'), { concurrency: 1 })(['One', 'Two'])), ['One', 'Two']);

  withScreener();
  const check = (): never => assert.fail();
  assert.equal(await inputOf(() => pipeline([guardedRole(mask), check])(SAID)), MASKED);
  assert.equal(spans.spans.find(({ name }) => name === 'send check')?.attributes['spancast.content.input'], 'Fine.');
});

test('a run that catches the error of a step beside its guard keeps its request', async () => {
  withScreener();
  const [clerk, lookup] = [guardedRole(mask), role('You look up.', async (_id: string) => assert.fail('Not found.'))];
  const front = role('You receive.', async ({ text, order }: { text: string; order: string }) => {
    await lookup(order).catch(() => {});
    return clerk(text);
  });
  const { messages } = await run(() => front({ text: SAID, order: 'A17' }));
  assert.deepEqual(JSON.parse(String(messages[0]?.content)), { text: MASKED, order: 'A17' });
});

test('work that fails early keeps an input that a guard around it or before it has passed', async () => {
  const model = useModel(down);
  const fail = async (_said: string, _id?: string): Promise<string> => assert.fail('It broke.');
  const broken = role({ name: 'broken', instructions: 'You break.' }, fail);
  const echo = role({ instructions: 'You echo.', guard: mask }, async (said: string) => said);
  const two = role({ instructions: 'You join.', guard: () => ({ passed: true }) }, fail);
  const masksAll = (list: string[]) => ({ passed: true, input: list.map((said) => mask(said).input) });
  for (const [work, input] of [
    [() => each(broken, { guard: masksAll })([SAID]), MASKED],
    [async () => broken(await echo(SAID)), MASKED],
    [() => role({ instructions: 'You wrap.', guard: mask }, (said: string) => run(() => broken(said)))(SAID), MASKED],
    [
      () => role({ name: 'broken', instructions: '' }, (a: string, b: string) => two(a, b))('Hi', 'A17'),
      '["Hi","A17"]',
    ],
    // What a guard has changed has not passed.
    [() => echo(SAID).then(() => broken(SAID)), '[withheld]'],
  ] as const) {
    spans.clear();
    await withoutLeak(model, work);
    const { attributes } = spans.spans.find(({ name }) => name === 'invoke_agent broken') ?? assert.fail();
    assert.equal(attributes['spancast.content.input'], input);
  }
});
