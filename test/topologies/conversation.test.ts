import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import {
  type ApprovalRequiredError,
  ask,
  briefing,
  conversation,
  currentRun,
  HandoffLoopError,
  type Message,
  memoryRecordings,
  pipeline,
  retry,
  reviewed,
  role,
  run,
  tool,
} from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { errorOf, record } from '../replay/support.js';
import { rolesOf, speakerOf, support, supportModel, toolsOf } from '../run/support.js';
import { until } from '../support/limits.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { agent } from './support.js';

const spans = recordEachTest();
const stored = (messages: Message[]): Message[] => JSON.parse(JSON.stringify(messages));

test('the receiver answers in the same turn, and keeps the next one with what its tools gave', async () => {
  const model = useModel(supportModel);
  const first = await run(() => support().chat('Where is my order?'));
  assert.deepEqual([first.agent, first.output], ['billing', 'Billing is done.']);
  assert.deepEqual(first.messages, stored(first.messages));
  assert.equal(rolesOf(first.messages), 'user assistant tool assistant');
  assert.doesNotMatch(JSON.stringify(first.messages), /transfer/);
  assert.deepEqual(toolsOf(model.requests[0]), ['transfer_to_billing']);
  assert.match(JSON.stringify(model.requests[0]?.tools), /Money\./);
  assert.deepEqual(toolsOf(model.requests[1]), ['lookup', 'refund', 'transfer_to_triage']);
  assert.equal(rolesOf(model.requests[1]?.messages ?? []), 'system user');

  const sends = spans
    .ofKind('message')
    .map(({ attributes }) => ['from', 'to', 'type'].map((key) => attributes[`spancast.message.${key}`]));
  assert.deepEqual(sends, [
    ['conversation', 'triage', 'task'],
    ['triage', 'billing', 'handoff'],
  ]);
  assert.deepEqual(
    spans.ofKind('agent').map(({ attributes }) => attributes['spancast.outcome']),
    ['ok', 'ok'],
  );
  assert.ok(spans.spans.every(({ attributes }) => !attributes['error.type']));

  const second = await run(() => support().chat('Thanks'), { history: stored(first.messages) });
  assert.deepEqual([second.agent, second.usage.calls], ['billing', 1]);
  assert.match(textOf(model.requests.at(-1)), /INTERNAL-42/);
  assert.ok(model.requests.at(-1)?.messages.every((message) => !('name' in message)));

  const history = [{ role: 'assistant', name: 'retired', content: 'Bye.' }] as const;
  assert.equal((await run(() => support().chat('Hi'), { history })).agent, 'triage');
});

test('conversations at once keep to themselves', async () => {
  useModel(supportModel);
  const { chat } = support();
  const results = await Promise.all(
    Array.from({ length: 20 }, (_, n) => run(() => chat(n % 2 ? `order ${n}` : `hi ${n}`))),
  );
  for (const [n, { agent, messages }] of results.entries())
    assert.deepEqual([agent, messages.length], n % 2 ? ['billing', 4] : ['triage', 2]);
});

test('a loop is named, and a way back to another agent is none', async () => {
  const agents = { a: agent('a'), b: agent('b'), c: agent('c') };
  const to = (...names: string[]) => useModel([...names.map((name) => callsTool(`transfer_to_${name}`)), 'done']);
  to('b', 'c', 'b', 'c');
  const error = await errorOf<HandoffLoopError>(conversation({ agents })('x'));
  assert.ok(error instanceof HandoffLoopError);
  assert.deepEqual(error.cycle, ['b', 'c', 'b']);
  assert.match(error.message, /b → c → b/);
  const model = to('b', 'a', 'c');
  assert.equal((await run(() => conversation({ agents })('x'))).agent, 'c');
  assert.match(textOf(model.requests[2]), /went to b.*went to a/s);
  to('b', 'c');
  await assert.rejects(
    conversation({ agents, maxHandoffs: 1, onExhausted: 'best' })('x'),
    /maxHandoffs \(1\).*a → b → c/,
  );
  to('b', 'a', 'b');
  assert.equal(await conversation({ agents, onExhausted: () => 'A person will write.' })('x'), 'A person will write.');
});

test('only an allowed hand-off that succeeded counts, and of two the first', async () => {
  const agents = { a: agent('a'), b: agent('b'), c: agent('c') };
  const model = useModel([callsTool('transfer_to_c'), 'stayed']);
  assert.equal((await run(() => conversation({ agents, handoffs: { a: ['b'] } })('x'))).agent, 'a');
  assert.deepEqual(toolsOf(model.requests[0]), ['transfer_to_b']);
  useModel([callsTool('transfer_to_b'), 'stayed']);
  assert.equal((await run(() => conversation({ agents })('x'), { use: [{ tool: () => 'Not allowed.' }] })).agent, 'a');
  useModel([callsTool('transfer_to_c', {}, callsTool('transfer_to_b')), 'moved']);
  assert.equal((await run(() => conversation({ agents })('x'))).agent, 'c');
});

test('a tool that is called beside a hand-off runs, and the receiver has its result unless it has no history', async () => {
  const note = tool({ name: 'note', description: 'Notes.', input: z.object({}) }, () => 'NOTED');
  const a = role({ instructions: 'You are a.', tools: [note] }, (said: string) => ask(said));
  for (const history of [true, false]) {
    const model = useModel([callsTool('transfer_to_b', {}, callsTool('note')), 'done']);
    const b = role({ instructions: 'You are b.', history }, (said: string) => ask(said));
    const { messages } = await run(() => conversation({ agents: { a, b } })('x'));
    assert.equal(textOf(model.requests[1]).includes('NOTED'), history);
    assert.equal(rolesOf(messages), 'user assistant tool assistant');
    assert.doesNotMatch(JSON.stringify(messages), /transfer/);
  }
});

test("an agent's own catch, retry or stream does not stop a hand-off", async () => {
  const bodies = [
    (said: string) => ask(said).catch(() => 'sorry'),
    retry((said: string) => ask(said)),
    (said: string) => ask.stream(said),
  ];
  for (const body of bodies) {
    useModel([callsTool('transfer_to_b'), 'from b']);
    const chat = conversation({ agents: { a: role('You are a.', body), b: agent('b') } });
    assert.equal(await chat('x'), 'from b');
  }
});

test('in a topology only the member that gives the answer can hand over', async () => {
  const model = useModel(['notes', 'helped', callsTool('transfer_to_b'), 'from b']);
  const helper = agent('helper');
  const last = role('You are last.', async (said: string) => {
    assert.deepEqual(
      Reflect.ownKeys(briefing()).filter((key) => typeof key === 'symbol'),
      [],
    );
    return ask(await helper(said));
  });
  assert.equal(await conversation({ agents: { a: pipeline([agent('first'), last]), b: agent('b') } })('x'), 'from b');
  assert.deepEqual(model.requests.map(toolsOf), [undefined, undefined, ['transfer_to_b'], ['transfer_to_a']]);
});

test('inside other topologies it still keeps its agent and its tool results', async () => {
  useModel(supportModel);
  const { chat } = support();
  const team = pipeline([
    reviewed({ worker: chat, reviewer: () => ({ passed: true }) }),
    (text: string) => text.toUpperCase(),
  ]);
  const { messages, agent } = await run(() => team('my order'));
  assert.deepEqual(
    [agent, rolesOf(messages), messages.at(-1)?.content],
    ['billing', 'user assistant tool assistant', 'BILLING IS DONE.'],
  );
  assert.equal((await run(() => team('Thanks'), { history: messages })).agent, 'billing');
});

test('a conversation can be an agent of another, and each keeps its own', async () => {
  const model = useModel([
    callsTool('transfer_to_tech'),
    callsTool('transfer_to_net'),
    'one',
    'two',
    callsTool('transfer_to_desk'),
    'three',
  ]);
  const tech = conversation({ agents: { hardware: agent('hardware'), net: agent('net') } });
  const chat = conversation({ agents: { desk: agent('desk'), tech } });
  const history: Message[] = [];
  const answered = [];
  for (const said of ['1', '2', '3']) {
    const { messages, agent } = await run(() => chat(said), { history });
    history.push(...stored(messages));
    answered.push(agent);
  }
  assert.deepEqual(answered, ['net', 'net', 'desk']);
  assert.deepEqual(model.requests.map(speakerOf), ['desk', 'hardware', 'net', 'net', 'net', 'desk']);
  assert.equal(rolesOf(history), 'user assistant user assistant user assistant');
});

test("a conversation that serves a tool is not the user's", async () => {
  useModel([callsTool('consult'), 'inner', 'outer']);
  const inner = conversation({ agents: { a: agent('a') } });
  const consult = tool({ name: 'consult', description: 'Asks.', input: z.object({}), readOnly: true }, () =>
    inner('q'),
  );
  const result = await run(() =>
    role({ instructions: 'You ask.', tools: [consult] }, (said: string) => ask(said))('x'),
  );
  assert.deepEqual(result.messages, [
    { role: 'user', content: 'x' },
    { role: 'assistant', content: 'outer' },
  ]);
  assert.ok(!('agent' in result));
});

test("it streams the receiver's answer", async () => {
  useModel(supportModel);
  let shown = '';
  for await (const event of run.stream(() => support().chat('my order'))) {
    if (event.type === 'text' && event.final) shown += event.delta;
    if (event.type === 'reset' && event.final) shown = '';
    if (event.type === 'tool') assert.deepEqual(Object.keys(event), ['type', 'status', 'name', 'agent']);
    if (event.type === 'done') assert.equal(event.agent, 'billing');
  }
  assert.equal(shown, 'Billing is done.');
});

test('it replays, and resumes after an approval with its history', async () => {
  const model = useModel(supportModel);
  const { chat, refunded } = support();
  const { recording } = await record(() => chat('my order'));
  const { messages: history, agent } = await run(() => chat('my order'), { replay: recording });
  assert.deepEqual([agent, model.requests.length], ['billing', 3]);

  const recordings = memoryRecordings();
  const { pending } = await errorOf<ApprovalRequiredError>(
    run(() => chat('A refund, please'), { history, recordings }),
  );
  const [{ id, runId }] = pending as [(typeof pending)[0]];
  const resumed = await run(() => chat('A refund, please'), { recordings, resume: runId, approvals: { [id]: true } });
  assert.deepEqual([resumed.agent, resumed.usage.calls, refunded], ['billing', 1, ['A17']]);
  assert.match(textOf(model.requests.at(-1)), /INTERNAL-42/);
  assert.equal(rolesOf(resumed.messages), 'user assistant tool assistant');
});

test("an effect is in the turn's messages even where its agent fails beside it", async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  useModel([callsTool('pay', {}, callsTool('notify', {}), callsTool('hang', {}))]);
  const named = (name: string, work: () => unknown) => tool({ name, description: name, input: z.object({}) }, work);
  const tools = [
    named('pay', () => 'RECEIPT'),
    named('notify', () => assert.fail('No mail')),
    named('hang', () =>
      once(currentRun()?.signal as AbortSignal, 'abort').then(() => currentRun()?.signal?.throwIfAborted()),
    ),
  ];
  const desk = role({ instructions: 'You pay.', tools }, (said: string) => ask(said));
  const chat = conversation({ agents: { desk }, timeoutMs: 300, onExhausted: () => 'Sorry.' });
  const turn = run(() => chat('Pay'));
  await until(() => spans.ofKind('tool').length === 2);
  t.mock.timers.tick(300);
  const { messages } = await turn;
  assert.match(
    messages.flatMap(({ content }) => content ?? []).join('|'),
    /^Pay\|RECEIPT\|Error: No mail\|The turn ended before[^|]*\|Sorry\.$/,
  );
});

test('wrong options are refused when it is built', () => {
  const agents = { a: agent('a'), b: agent('b') };
  const wrong = (options: object, message: RegExp) =>
    assert.throws(() => conversation({ agents, ...options }), message);
  wrong({ agents: {} }, /at least 1 member/);
  wrong({ agents: { 'tech support': agents.a } }, /"tech support" cannot be part of a tool's name/);
  wrong({ start: 'c' }, /start must be one of the agents \(a, b\)/);
  wrong({ handoffs: { a: ['c'] } }, /handoffs\.a must be one of the agents/);
  wrong({ handoffs: { c: [] } }, /each key of handoffs/);
  wrong({ handoffs: { a: ['a'] } }, /a list of other agents/);
  wrong({ guard: true }, /guard must be a function/);
});
