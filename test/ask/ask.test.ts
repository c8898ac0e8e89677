import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ask, briefing, CheckError, configure, ExhaustedError, role, run, tool } from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const asking = (prompt, options?, more = {}) =>
  role({ name: 'desk', instructions: 'Help.', ...more }, () => ask(prompt, options))();
const Refund = z.object({ refund: z.number() });
const reviews = () =>
  recorder
    .ofKind('review')
    .map(
      ({ attributes: a }) =>
        `${a['spancast.review.layer']} ${a['spancast.review.round']} ${a['spancast.review.passed']}`,
    );

test('a list that can be a history is a prompt of messages too', async () => {
  const model = useModel(() => 'ok');
  const turns = [
    { role: 'user', content: 'Weather?' },
    { role: 'function', name: 'weather', content: 'Sunny.' },
  ];
  await role('', () => ask(turns))();
  assert.deepEqual(model.requests[0].messages, turns);
});

test('a prompt is a string, JSON data or chat messages, and each call has a fresh context', async () => {
  const model = useModel(() => 'ok');
  await role('Help.', async () => {
    await ask('text');
    await ask({ id: 7n, tags: new Set(['a']) });
    await ask([
      { role: 'system', content: 'More.' },
      { role: 'user', content: 'a' },
      { role: 'assistant', content: 'b' },
      { role: 'user', content: 'c' },
    ]);
    await ask([{ role: 'user', name: 'a row of data' }]);
  })();
  assert.deepEqual(
    model.requests.map((r) => r.messages.map((m) => m.content)),
    [
      ['Help.', 'text'],
      ['Help.', '{"id":"7","tags":["a"]}'],
      ['Help.\n\nMore.', 'a', 'b', 'c'],
      ['Help.', '[{"role":"user","name":"a row of data"}]'],
    ],
  );
  await assert.rejects(asking(Promise.resolve('x')), /Await it first/);
  await assert.rejects(asking({ drafts: [Promise.resolve('x')] }), /Await it first/);
  await assert.rejects(asking('x', Refund), /\{ output: schema \}/);
});

test('the goal joins a prompt of parts without touching them', async () => {
  const model = useModel(['ok']);
  const image = { type: 'image_url', image_url: { url: 'data:image/png;base64,AA==' } };
  await run(() => asking([{ role: 'user', content: [image] }]), { goal: 'Name the bird' });
  const [goal, kept] = model.requests[0].messages[1].content;
  assert.match(goal.text, /Name the bird/);
  assert.deepEqual(kept, image);
});

test('schema, check and verify run in that order, and each failure goes back to the model', async () => {
  const model = useModel([
    says({ refund: 'lots' }),
    says({ refund: 900 }),
    says({ refund: 400 }),
    says({ refund: 40 }),
  ]);
  const { output, usage } = await run(() =>
    asking('ticket', {
      output: Refund,
      retry: { attempts: 4 },
      check: ({ refund }) => (refund > 500 ? ['refund is over 500'] : []),
      verify: ({ refund }) => ({ passed: refund < 100, comment: 'the item cost 40' }),
    }),
  );
  assert.deepEqual(output, { refund: 40 });
  assert.deepEqual(reviews(), [
    'schema 1 false',
    'check 2 false',
    'check 3 true',
    'verify 3 false',
    'check 4 true',
    'verify 4 true',
  ]);
  assert.match(textOf(model.requests[3]), /refund.*\n- refund is over 500\n- the item cost 40$/);
  assert.deepEqual(
    model.requests.map((r) => r.messages.length),
    [2, 2, 2, 2],
  );
  assert.doesNotMatch(textOf(model.requests[3]), /900/);
  assert.deepEqual([usage.calls, usage.byPurpose.work.calls, usage.byPurpose.retry.calls], [4, 1, 3]);
});

test('only the last five problems go back, and the end is a CheckError with the latest output', async () => {
  let n = 0;
  const model = useModel(() => says({ refund: ++n }));
  const error = await asking('x', {
    output: Refund,
    retry: { attempts: 8 },
    check: (r) => [`problem ${r.refund}`],
  }).catch((e) => e);
  assert.ok(error instanceof CheckError && error instanceof ExhaustedError);
  assert.deepEqual(
    textOf(model.requests[7]).match(/problem \d/g),
    [3, 4, 5, 6, 7].map((i) => `problem ${i}`),
  );
  assert.deepEqual(
    [error.best, error.problems.at(-1), error.traceId],
    [{ refund: 8 }, 'problem 8', recorder.spans[0].traceId],
  );
  assert.doesNotMatch(recorder.spans[0].error, /problem \d/);
});

test('an empty reply is no answer', async () => {
  useModel([' ', 'something']);
  assert.equal(await asking('x'), 'something');
  assert.deepEqual(reviews(), ['schema 1 false', 'schema 2 true']);
});

test('a check or a verdict of the wrong shape is an error, never a pass', async () => {
  useModel(() => 'text');
  await assert.rejects(asking('x', { check: () => false }), { code: 'INVALID_CHECK' });
  await assert.rejects(asking('x', { verify: () => 'looks fine' }), { code: 'INVALID_VERDICT' });
});

test('verify sees the goal, the task and the output, and neither instructions nor tools', async () => {
  const model = useModel([callsTool('peek'), 'the draft', says({ passed: true })]);
  const peek = tool({ name: 'peek', description: 'd', input: z.object({}) }, () => 'SECRET RESULT');
  const judge = role('Judge.', (draft) => ask(draft, { output: z.object({ passed: z.boolean() }) }));
  const { usage } = await run(() => asking('write it', { verify: judge }, { tools: [peek] }), {
    goal: 'the whole goal',
  });
  const seen = textOf(model.requests[2]);
  for (const part of ['the whole goal', 'write it', 'the draft']) assert.ok(seen.includes(part), part);
  assert.doesNotMatch(seen, /Help\.|SECRET/);
  assert.equal(model.requests[2].tools, undefined);
  assert.equal(usage.byPurpose.coordination.calls, 1);
});

test('tool calls run in parallel, and their results go back in the order of the calls', async () => {
  const model = useModel([callsTool('wait', { id: 'a' }, callsTool('wait', { id: 'b' })), 'done']);
  let release;
  const second = new Promise((resolve) => (release = resolve));
  const wait = tool({ name: 'wait', description: 'd', input: z.object({ id: z.string() }) }, async ({ id }) => {
    if (id === 'a') await second;
    else release();
    return { id };
  });
  let seen;
  await asking('x', { check: (_, { toolResults }) => void (seen = toolResults) }, { tools: [wait] });
  assert.deepEqual(
    model.requests[1].messages.slice(3).map((m) => m.content),
    ['{"id":"a"}', '{"id":"b"}'],
  );
  assert.deepEqual(seen[0], { name: 'wait', args: { id: 'a' }, result: { id: 'a' } });
});

test("bad arguments, a made-up tool and a tool's own error all go back to the model", async () => {
  const model = useModel([callsTool('find', { id: 5 }, callsTool('fnd'), callsTool('find', { id: 'x' })), 'sorry']);
  let runs = 0;
  const find = tool({ name: 'find', description: 'd', input: z.object({ id: z.string() }) }, () => {
    runs++;
    throw new Error('no such order');
  });
  assert.equal(await asking('x', {}, { tools: [find] }), 'sorry');
  const [bad, unknown, thrown] = model.requests[1].messages.slice(3).map((m) => m.content);
  assert.match(bad, /not valid.*id/);
  assert.match(unknown, /no "fnd".*find/);
  assert.equal(thrown, 'Error: no such order');
  assert.equal(runs, 1);
  assert.deepEqual(
    recorder.ofKind('tool').map((s) => [s.name, s.error !== undefined]),
    [
      ['execute_tool find', true],
      ['execute_tool unknown', true],
      ['execute_tool find', true],
    ],
  );
});

test('a failed check keeps the tool results, so no tool runs twice', async () => {
  const model = useModel([callsTool('charge'), 'bad', 'good']);
  let charges = 0;
  const charge = tool({ name: 'charge', description: 'd', input: z.object({}) }, () => `receipt ${++charges}`);
  await asking('x', { check: (text) => (text === 'bad' ? ['say good'] : []) }, { tools: [charge] });
  assert.match(textOf(model.requests[2]), /say good[\s\S]*receipt 1/);
  assert.equal(charges, 1);
});

test('maxSteps bounds the loop, and tools whose results nobody would read are not run', async () => {
  const model = useModel(() => callsTool('again'));
  let runs = 0;
  const again = tool({ name: 'again', description: 'd', input: z.object({}) }, () => ++runs);
  await assert.rejects(asking('x', { maxSteps: 3 }, { tools: [again] }), {
    reason: 'max_steps',
    message: /Raise maxSteps/,
  });
  assert.deepEqual([model.requests.length, runs], [3, 2]);
});

test("a tool and an inner role start without the caller's instructions, tools and briefing", async () => {
  const model = useModel([callsTool('inner'), 'from the tool', 'from the role', 'done']);
  const other = role('Other.', () => ask('b'));
  let brief;
  const inner = tool({ name: 'inner', description: 'd', input: z.object({}) }, async () => {
    brief = briefing();
    return [await ask('a'), await other()];
  });
  await run(() => asking('x', {}, { tools: [inner] }), { goal: 'g' });
  assert.deepEqual(brief, { goal: 'g' });
  assert.deepEqual(
    model.requests.slice(1, 3).map((r) => [r.tools, textOf(r).includes('Help.')]),
    [
      [undefined, false],
      [undefined, false],
    ],
  );
});

test('a cut-off reply is a typed error: it is not repaired, asked again, or run as a tool call', async () => {
  let runs = 0;
  const go = tool({ name: 'go', description: 'd', input: z.object({}) }, () => ++runs);
  const model = useModel([
    says('{"refund":4', { finishReason: 'length' }),
    { ...callsTool('go'), finishReason: 'length' },
  ]);
  await assert.rejects(asking('x', { output: Refund, maxTokens: 20 }), {
    code: 'TRUNCATED',
    message: /20 tokens.*maxTokens/,
  });
  await assert.rejects(asking('x', {}, { tools: [go] }), { code: 'TRUNCATED' });
  assert.deepEqual([model.requests.length, runs], [2, 0]);
});

test('a stream is drained whatever the pace of its reader, and its role lasts as long as it does', async () => {
  useModel([says('one two three', { delayMs: 20 })]);
  const stream = role({ name: 'desk', instructions: 'i' }, () => ask.stream('x'))();
  assert.equal(await stream.result, 'one two three');
  await sleep(0);
  assert.equal(recorder.tree(), 'invoke_agent desk\n  chat scripted');
  assert.equal(recorder.spans[0].attributes['spancast.usage.calls'], 1);
  const parts = [];
  for await (const part of stream) parts.push(part);
  assert.deepEqual(parts, ['one ', 'two ', 'three']);
});

test('a stream uses tools, and throws a failed check after its text', async () => {
  useModel([callsTool('now'), 'it is noon']);
  const now = tool({ name: 'now', description: 'd', input: z.object({}) }, () => '12:00');
  const stream = role({ instructions: 'i', tools: [now] }, () => ask.stream('x', { check: () => ['wrong'] }))();
  let text = '';
  await assert.rejects(async () => {
    for await (const part of stream) text += part;
  }, CheckError);
  assert.equal(text, 'it is noon');
});

test('content is recorded only on request, through redact, and stays valid JSON', async () => {
  useModel(() => 'mail "bob@example.com"');
  await asking('I am ann@example.com');
  assert.doesNotMatch(JSON.stringify(recorder.spans), /example\.com/);
  recorder.clear();
  configure({ content: true, redact: (text) => text.replace(/\w+@example\.com/g, '"hidden"') });
  await asking('I am ann@example.com');
  const { attributes } = recorder.ofKind('llm')[0];
  assert.deepEqual(JSON.parse(attributes['gen_ai.input.messages']), [
    { role: 'user', parts: [{ type: 'text', content: 'I am "hidden"' }] },
  ]);
  assert.equal(attributes['spancast.redacted'], true);
  assert.doesNotMatch(JSON.stringify(recorder.spans), /example\.com/);
});

test('a redact that throws costs the content, not the run', async () => {
  useModel(['private']);
  const faults = [];
  configure({ content: true, redact: () => assert.fail('broken'), onFault: (error) => faults.push(error.message) });
  assert.equal(await asking('private'), 'private');
  assert.doesNotMatch(JSON.stringify(recorder.spans), /private/);
  assert.equal(faults[0], 'broken');
});

test("a client or a key in a role's arguments is not recorded", async () => {
  const { client } = useModel(['ok']);
  client.apiKey = 'sk-configured-key';
  configure({ content: true });
  await role('i', () => ask('x'))({ own: client.withOptions({ apiKey: 'sk-another-key' }), key: client.apiKey });
  assert.doesNotMatch(JSON.stringify(recorder.spans), /sk-/);
});

test('a history that the prompt already holds is sent once', async () => {
  const model = useModel(['ok']);
  const history = [
    { role: 'system', content: 'Earlier.' },
    { role: 'user', content: 'a' },
    { role: 'assistant', content: 'b' },
  ];
  await run(() => asking([...history, { role: 'user', content: 'c' }]), { history });
  assert.equal(textOf(model.requests[0]), 'Help.\n\nEarlier.\na\nb\nc');
});
