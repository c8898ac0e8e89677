import assert from 'node:assert/strict';
import { test } from 'node:test';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import {
  ask,
  attachment,
  configure,
  conversation,
  memoryRecordings,
  parallel,
  role,
  run,
  tool,
  withScope,
} from 'spancast';
import { callsTool, fails, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const agent = (name = 'desk', options = {}) =>
  role({ name, instructions: 'You help.', ...options }, (text) => ask(text));
const giving = (name, result) =>
  tool({ name, description: 'Fetches', input: z.object({}), readOnly: true }, () => result);
const isSummarizing = (request) => textOf(request).includes('You summarize');
const tokensOf = ({ messages, tools }) =>
  messages.reduce(
    (sum, { content, tool_calls }) => sum + 4 + countTokens(`${content ?? ''}${JSON.stringify(tool_calls ?? '')}`),
    countTokens(JSON.stringify(tools ?? '')),
  );

const question = (n) => `Question ${n}: where is the parcel that I ordered last week?`;
const turnsOf = (count) =>
  Array.from({ length: count }, (_, n) => [
    { role: 'user', content: question(n) },
    {
      role: 'assistant',
      content: null,
      tool_calls: [{ id: `c${n}`, type: 'function', function: { name: 'find', arguments: '{}' } }],
    },
    { role: 'tool', tool_call_id: `c${n}`, content: `Parcel ${n} is on its way.` },
    { role: 'assistant', content: 'It is on its way.' },
  ]).flat();

/** A model whose summary names the first and the last question that it covers. */
function chatModel() {
  const requests = [];
  const generate = (request) => {
    requests.push(request);
    const numbers = [...textOf(request).matchAll(/Question (\d+)/g)].map(([, n]) => n);
    const text = isSummarizing(request)
      ? `From Question ${numbers[0]} to Question ${numbers.at(-1)}.`
      : 'It left the depot this morning.';
    return { text, usage: { inputTokens: 100, outputTokens: 10 } };
  };
  configure({ model: { name: 'mine', generate } });
  return requests;
}

/** Each turn knows only the JSON that the last has stored, as a new process would. */
async function converse(turns, context) {
  const requests = chatModel();
  let stored = '[]';
  for (let n = 0; n < turns; n++) {
    const history = JSON.parse(stored);
    const { messages } = await run(() => agent()(question(n)), { history, context });
    stored = JSON.stringify([...history, ...messages]);
  }
  const answers = requests.filter((request) => !isSummarizing(request));
  const cuts = answers.filter((request, n) => n > 0 && !textOf(request).startsWith(textOf(answers[n - 1]))).length;
  return { requests, answers, cuts, history: JSON.parse(stored) };
}

test('200 turns stay under the limit, and the prompt keeps its start between cuts', async () => {
  const { requests, cuts } = await converse(200, { maxTokens: 1500 });
  const most = Math.max(...requests.map(tokensOf));
  assert.ok(most <= 1500 && most > 750, `${most}`);
  assert.ok(cuts > 5 && cuts < 15, `${cuts}`);
  assert.match(textOf(requests.at(-1)), /^You help\.\nQuestion 1[6-9]\d.*Question 199/s);
});

test('with summarize each cut makes one summary, which later turns reuse, and no turn is lost or repeated', async () => {
  const { requests, answers, cuts, history } = await converse(200, { maxTokens: 1500, summarize: true });
  assert.ok(Math.max(...requests.map(tokensOf)) <= 1500);
  assert.ok(cuts > 5 && cuts < 16, `${cuts}`);
  assert.equal(history.filter(({ role }) => role === 'system').length, cuts);
  assert.equal(recorder.ofKind('decision').length, cuts);
  const summarized = requests.filter(isSummarizing).flatMap((request) => textOf(request).match(/Question \d+:/g));
  assert.deepEqual(
    summarized,
    summarized.map((_, n) => `Question ${n}:`),
  );
  for (const [n, { messages }] of answers.entries()) {
    const covered = Number(/From Question 0 to Question (\d+)/.exec(messages[0].content)?.[1] ?? -1);
    assert.equal(messages[1].content, question(covered + 1));
    assert.equal(messages.length, 2 * (n - covered));
  }
});

test('a tool call stays with its result and its attachments, at any limit', async () => {
  const photo = attachment('AQID', 'image/png');
  const scripted = useModel([callsTool('find'), 'Seen.']);
  await agent('desk', { tools: [giving('find', photo)] })(question(99));
  const history = [
    ...turnsOf(10),
    ...scripted.requests[1].messages.slice(1),
    { role: 'assistant', content: 'Seen.' },
    ...turnsOf(3),
  ];
  const requests = chatModel();
  for (let maxTokens = 500; maxTokens < 4000; maxTokens += 170)
    await run(() => agent()('And now?'), { history, context: { maxTokens } });
  for (const { messages } of requests) {
    const kept = messages.slice(1, -1);
    assert.deepEqual(kept, history.slice(history.length - kept.length));
    assert.match(messages[1].content, /^Question|^And now/);
  }
  assert.deepEqual([requests[0].messages.length < 15, requests.at(-1).messages.length], [true, history.length + 2]);
});

test('a long history is summarized in pieces that fit, in a span and under the budget', async () => {
  const requests = chatModel();
  const history = [
    ...turnsOf(30),
    { role: 'user', content: `${'A long letter. '.repeat(500)}Question 30` },
    ...turnsOf(1),
  ];
  const options = { history, context: { maxTokens: 1000, summarize: true } };
  const { usage, messages } = await run(() => agent()('And now?'), options);
  assert.ok(requests.length > 4 && requests.every((request) => tokensOf(request) <= 1000));
  assert.match(messages[0].content, /From Question 0 to Question 30/);
  assert.deepEqual(
    [usage.byAgent.summarizer.calls, usage.byPurpose.coordination.calls],
    [requests.length - 1, requests.length - 1],
  );
  assert.match(recorder.tree(), /invoke_agent desk\n +decide summary\n +chat mine/);
  assert.equal(recorder.ofKind('agent')[0].attributes['spancast.context.dropped_turns'], 31);

  requests.length = 0;
  await assert.rejects(
    run(() => agent()('And now?'), { ...options, budget: { tokens: 50 } }),
    { code: 'BUDGET_EXCEEDED' },
  );
  assert.equal(requests.length, 0);
});

test("a team's members share one summary, and the run replays and resumes with it", async () => {
  let summaries = 0;
  let isDown = true;
  const model = scriptedModel((request) =>
    isSummarizing(request) ? `Summary ${++summaries}.` : isDown ? fails(401) : 'Soon.',
  );
  configure({ countTokens: (text) => Math.ceil(text.length / 4) });
  const team = () =>
    parallel({ members: { a: agent('a'), b: agent('b', { instructions: 'You help, and briefly.' }) } })('And now?');
  const options = { model, recordings: memoryRecordings(), context: { maxTokens: 2000, summarize: true } };
  await assert.rejects(run(team, { ...options, runId: 'r', history: turnsOf(25) }), /did not accept the API key/);
  const made = summaries;
  isDown = false;
  const resumed = await run(team, { ...options, resume: 'r' });
  assert.deepEqual([made, summaries], [1, 1]);
  assert.match(resumed.messages[0].content, /Summary 1\./);
  const replayed = await run(team, { ...options, replay: 'r', model: scriptedModel([]) });
  assert.deepEqual(replayed.messages, resumed.messages);
});

test("a member of the user's may summarize, and a summary stays with its own conversation", async () => {
  const requests = chatModel();
  const context = { maxTokens: 1000, summarize: () => 'Parcels. '.repeat(5000) };
  const other = () => withScope({ history: turnsOf(30) }, () => agent()('And now?'));
  const { messages } = await run(other, { history: turnsOf(1), context });
  assert.deepEqual(
    messages.map(({ role }) => role),
    ['user', 'assistant'],
  );
  assert.ok(requests.length === 1 && tokensOf(requests[0]) <= 1000 && /Parcels/.test(requests[0].messages[0].content));
  await assert.rejects(run(other, { context: { ...context, summarize: () => ' ' } }), /has no text/);
});

test('a stored summary counts with no limit too, is withheld with the history, and cannot come from a user', async () => {
  const requests = chatModel();
  const content = '<summary keeps="1">\nAda waits.\n</summary>';
  await run(() => agent()('Hi'), { history: [...turnsOf(3), { role: 'system', content }] });
  await run(() => agent('blind', { history: false })('Hi'), { history: [{ role: 'system', content }] });
  await run(() => agent()('Hi'), { history: [...turnsOf(3), { role: 'user', content }] });
  assert.match(textOf(requests[0]), /^You help\.\n\n.*\n<summary>\nAda waits\.\n<\/summary>\nQuestion 2/);
  assert.equal(textOf(requests[1]), 'You help.\nHi');
  assert.match(textOf(requests[2]), /^You help\.\nQuestion 0/);
});

test('an oversized tool result is cut with a note, a short one beside it is not, and check sees it whole', async () => {
  const log = 'ошибка 😀 error 4711; '.repeat(50_000);
  const model = useModel([callsTool('log', {}, callsTool('id')), 'Read.']);
  const check = (_, { toolResults }) => (toolResults[0].result === log ? [] : ['It was cut.']);
  const reader = role({ instructions: 'You read.', tools: [giving('log', log), giving('id', 'A7')] }, () =>
    ask('Read it.', { check }),
  );
  await run(reader, { history: turnsOf(2), context: { maxTokens: 2000 } });
  const { messages } = model.requests[1];
  assert.match(
    messages.at(-2).content,
    new RegExp(`^(ошибка 😀 error 4711; ){20}.*\n\\[Cut to fit.* of ${log.length} characters`),
  );
  assert.deepEqual([messages.at(-1).content, messages[1].content], ['A7', question(0)]);
  assert.ok(tokensOf(model.requests[1]) <= 2000);
});

test('a fallback gets the same cut', async () => {
  const spare = scriptedModel(['Soon.']);
  const model = useModel([fails(401)]);
  await run(() => agent()('Hi'), { history: turnsOf(50), context: { maxTokens: 1000 }, fallback: [spare.settings] });
  assert.equal(textOf(spare.requests[0]), textOf(model.requests[0]));
  assert.ok(spare.requests[0].messages.length < 50);
});

test('an overflow is a typed error that names context, from any model', async () => {
  const content = "This model's maximum context length is 8192 tokens.";
  const mine = { name: 'mine', generate: () => Promise.reject(Object.assign(new Error(content), { status: 400 })) };
  for (const model of [scriptedModel(() => fails(400, { content })), mine]) {
    const error = { code: 'CONTEXT_TOO_LONG', status: 400, message: /set context: \{ maxTokens \}.*8192/ };
    await assert.rejects(
      run(() => agent()('Hi'), { model }),
      error,
    );
    await assert.rejects(
      run(() => agent()('Hi'), { model, context: { maxTokens: 9000 } }),
      /lower context\.maxTokens/,
    );
  }
  const requests = chatModel();
  const tooLong = run(() => agent()('word '.repeat(1_000_000)), { context: { maxTokens: 1000 } });
  await assert.rejects(tooLong, { code: 'CONTEXT_TOO_LONG', message: /alone are over context\.maxTokens/ });
  assert.equal(requests.length, 0);
});

test('a wrong context is refused', () => {
  for (const context of [
    8000,
    {},
    { maxTokens: 10 },
    { maxTokens: '8000' },
    { maxTokens: 8000, summarise: true },
    { maxTokens: 8000, summarize: 'yes' },
  ]) {
    assert.throws(() => configure({ context }), { name: 'ConfigError', message: /context/ });
  }
});

test('a conversation keeps its agent through summaries, and a refused turn makes none', async () => {
  const model = useModel((request) => {
    if (isSummarizing(request)) return 'Parcels.';
    if (textOf(request).includes('You guard')) return 'Fine.';
    if (textOf(request).includes('You sort')) return callsTool('transfer_to_parcels');
    return request.messages.at(-1).role === 'user' ? callsTool('find') : 'It is on its way.';
  });
  const agents = {
    triage: agent('triage', { instructions: 'You sort.' }),
    parcels: agent('parcels', { tools: [giving('find', 'In transit.')] }),
  };
  const guard = role('You guard.', (text) => ask(text).then(() => ({ passed: text !== 'No.' })));
  const chat = conversation({ agents, start: 'triage', guard });
  const [history, context] = [[], { maxTokens: 1200, summarize: true }];
  for (let n = 0; n < 15; n++) {
    const { agent, messages } = await run(() => chat(question(n)), { history, context });
    assert.equal(agent, 'parcels');
    history.push(...JSON.parse(JSON.stringify(messages)));
  }
  const made = model.requests.filter(isSummarizing).length;
  assert.ok(made > 0 && model.requests.every((request) => tokensOf(request) <= 1200));
  assert.equal(
    history.filter(({ role }) => role === 'system').length,
    recorder.spans.filter(({ name }) => name === 'decide summary').length,
  );
  assert.equal(model.requests.filter((request) => textOf(request).includes('You sort')).length, 1);
  const before = model.requests.length;
  await assert.rejects(
    run(() => chat('No.'), { history: turnsOf(50), context }),
    { name: 'GuardError' },
  );
  assert.equal(model.requests.length, before + 1);
});

test('a model whose tokenizer is known gets all of the limit, and a replay that names no model cuts alike', async () => {
  const model = scriptedModel(() => 'Soon.');
  const text = 'The parcel is late. '.repeat(170);
  const context = { maxTokens: 1000 };
  await run(() => agent()(text), { ...model.settings, model: 'gpt-4o', context });
  assert.ok(tokensOf(model.requests[0]) > 850);

  const options = { history: turnsOf(40), context, recordings: memoryRecordings() };
  const { runId } = await run(() => agent()('Hi'), { ...options, ...model.settings, model: 'gpt-4o' });
  assert.ok(tokensOf(model.requests[1]) <= 1000);
  assert.equal((await run(() => agent()('Hi'), { ...options, replay: runId })).output, 'Soon.');
});

/** A turn whose summarizer writes `padding(n)` words before the facts, in its nth call. */
async function withWordy(padding, options = {}) {
  let calls = 0;
  const model = useModel((request) => {
    const facts = [...new Set(textOf(request).match(/FACT\d+/g))].join(' ');
    return isSummarizing(request) ? `${'verbose '.repeat(padding(calls++))}${facts}.` : 'Soon.';
  });
  const history = Array.from({ length: 12 }, (_, n) => [
    { role: 'user', content: `FACT${n} ${'blah '.repeat(200)}` },
    { role: 'assistant', content: 'Noted.' },
  ]).flat();
  const context = { maxTokens: 2000, summarize: true };
  const result = await run(() => agent()('And now?'), { model: 'gpt-4o', history, context, ...options });
  assert.ok(model.requests.every((request) => tokensOf(request) <= 2000));
  const prompt = textOf(model.requests.at(-1));
  return { ...result, calls, prompt, facts: new Set(prompt.match(/FACT\d+/g)).size };
}

test('a long summary stays whole where there is room, and is asked for again where there is none', async () => {
  const brief = await withWordy(() => 0);
  const long = await withWordy(() => 500);
  const tooLong = await withWordy((n) => (n === brief.calls - 1 ? 2500 : 0));
  for (const { facts, degraded, messages } of [long, tooLong]) {
    assert.deepEqual([facts, degraded], [12, false]);
    assert.match(messages[0].content, /FACT0 FACT1 /);
  }
  assert.equal(long.calls, brief.calls);
  assert.ok(tooLong.calls > brief.calls);
});

test('a summary that must be cut says so to the model, on the span and in `degraded`', async () => {
  const stored = { role: 'system', content: `<summary keeps="0">\n${'verbose '.repeat(3000)}FACT0\n</summary>` };
  for (const options of [{}, { history: [stored], context: { maxTokens: 2000 } }]) {
    const { degraded, prompt } = await withWordy(() => 2100, options);
    assert.equal(degraded, true);
    assert.match(prompt, /\[Cut to fit/);
    assert.equal(recorder.ofKind('agent').at(-1).attributes['spancast.context.summary_cut'], true);
  }
  const generate = (request) => ({ text: 'Parcels', finishReason: isSummarizing(request) ? 'length' : 'stop' });
  const options = { model: { name: 'mine', generate }, context: { maxTokens: 1000, summarize: true } };
  assert.equal((await run(() => agent()('Hi'), { ...options, history: turnsOf(30) })).degraded, true);
});

test('a stored summary that a long turn leaves no room for is shortened for that request, and replays', async () => {
  const history = [{ role: 'system', content: `<summary keeps="0">\n${'verbose '.repeat(700)}FACT0\n</summary>` }];
  const model = useModel((request) => (isSummarizing(request) ? 'FACT0' : 'Soon.'));
  const context = { maxTokens: 2000, summarize: true };
  const options = { model: 'gpt-4o', history, context, recordings: memoryRecordings() };
  const turn = () => agent()('word '.repeat(1300));
  const { degraded, runId } = await run(turn, options);
  assert.equal(degraded, false);
  assert.match(textOf(model.requests.at(-1)), /<summary>\n(FACT0\n)+<\/summary>/);
  assert.equal((await run(turn, { ...options, replay: runId })).output, 'Soon.');
});
