// A goal that is only inferred shows a model nothing that the user's code kept from it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ask,
  briefing,
  configure,
  debate,
  deviationReviewer,
  each,
  graph,
  instrument,
  judge,
  network,
  parallel,
  pipeline,
  planned,
  reviewed,
  role,
  run,
  supervisor,
} from 'spancast';
import { fails, says, scriptedModel } from 'spancast/testing';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const REQUEST = 'Tell ann@example.com that "it" shipped';
const mask = (text: string) => text.replace(/\S+@\S+/g, '[email]');
const agent = (name: string, more = {}) => role({ name, instructions: name, ...more }, (input) => ask(input));
const masking = role('masking', (text: string) => ask(mask(text)));
const reviewer = role('reviewer', async (text: string) => ({ passed: Boolean(await ask(text)) }));
const whoSaw = (model) =>
  model.requests.filter((one) => textOf(one).includes('ann@')).map(({ messages }) => messages[0].content.slice(0, 10));
const withheld = () => recorder.spans.flatMap(({ attributes }) => attributes['spancast.goal.withheld'] ?? []);

function otherServer(script) {
  const model = scriptedModel(script);
  return { requests: model.requests, client: model.settings.client.withOptions({ baseURL: 'http://127.0.0.1:9/v1' }) };
}

test('what code masks reaches no request', async () => {
  const model = useModel(({ messages }) =>
    /You judge/.test(messages[0].content) ? says({ reason: '', winner: 'A' }) : 'ok',
  );
  const plan = (input) => [{ id: 't1', worker: 'w', instruction: mask(input), needs: [] }];
  const briefed = role('briefed', () => ask(`Goal: ${briefing().goal}`));
  for (const team of [
    pipeline([mask, agent('a')]),
    pipeline([mask, briefed]),
    pipeline([masking, agent('a')]),
    pipeline([mask, reviewed({ worker: agent('a'), reviewer })]),
    reviewed({ worker: masking, reviewer }),
    reviewed({ worker: (input: { to: string }) => masking(input.to), reviewer }).bind(null, { to: REQUEST }),
    planned({ workers: { w: agent('w') }, planner: plan, reviewer }),
    debate({ debaters: { a: masking, b: () => 'no' }, arbiter: judge() }),
    supervisor({ workers: { masking }, route: () => 'masking' }),
  ]) {
    await team(REQUEST);
  }
  assert.deepEqual(whoSaw(model), []);
  assert.ok(withheld().includes('not_sent'));
  await assert.rejects(reviewed({ worker: masking, reviewer: deviationReviewer() })(REQUEST), { code: 'MISSING_GOAL' });
});

test('a supervisor behind a mask sees the masked input alone', async () => {
  const move = says({ action: 'delegate', tasks: [{ worker: 'w', task: 'Do it.' }] });
  const model = useModel([move, 'ok', says({ action: 'finish' })]);
  await pipeline([mask, supervisor({ workers: { w: agent('w') } })])(REQUEST);
  assert.deepEqual(whoSaw(model), []);
});

test('a request that an earlier step has sent reaches the later ones', async () => {
  const model = useModel(() => 'ok');
  const quoting = role('quoting', (text) => ask({ text }));
  const direct = async (content) => {
    await instrument(model.settings.client).chat.completions.create({
      model: 'm',
      messages: [{ role: 'user', content }],
    });
    return 'ok';
  };
  const front = async ({ body }, mail) => mail.request('back', await agent('a')(body));
  for (const team of [
    pipeline([agent('a'), () => 'notes', agent('last')]),
    pipeline([quoting, agent('last')]),
    pipeline([direct, agent('last')]),
    parallel({ members: { a: agent('a') }, merge: agent('last') }),
    graph({ a: { run: agent('a') }, b: { run: agent('last'), needs: ['a'] } }),
    network({ agents: { front, back: ({ body }) => agent('last')(body) }, start: 'front' }),
  ]) {
    await team(REQUEST);
    assert.ok(textOf(model.requests.at(-1)).includes(`<request>\n${REQUEST}`), team.name);
  }
  await reviewed({ worker: agent('a'), reviewer })({ to: REQUEST });
  assert.match(textOf(model.requests.at(-1)), /^reviewer.*<task>\n\{"to":"Tell ann@/s);
});

test('a parallel step never counts as earlier, whichever comes first', async () => {
  const model = useModel(() => 'ok');
  const slow = (text) => sleep(30).then(() => masking(text));
  await parallel({ members: { a: agent('a'), slow } })(REQUEST);
  await parallel({ members: { a: agent('a'), masking }, concurrency: 1 })(REQUEST);
  await graph({ a: { run: agent('a') }, b: { run: slow }, c: { run: agent('c'), needs: ['b'] } })(REQUEST);
  assert.deepEqual(whoSaw(model), ['a', 'a', 'a']);
});

test('another server is not sent it, as a fallback either', async () => {
  const first = useModel(({ messages }) => (messages[0].content === 'falls' ? fails(500) : 'ok'));
  const { client, ...other } = otherServer(() => 'ok');
  const falls = agent('falls', { fallback: [{ client }], retry: { attempts: 1 } });
  await pipeline([agent('a', { fallback: [{ client }] }), agent('b', { client }), falls])(REQUEST);
  assert.deepEqual([whoSaw(first), whoSaw(other), other.requests.length], [['a', 'falls'], [], 2]);
  await run(() => pipeline([mask, agent('given', { client })])(REQUEST), { goal: REQUEST });
  assert.deepEqual(whoSaw(other), ['given']);
});

test('a document is no goal, so its parts cost what they hold', async () => {
  const model = useModel(() => 'ok');
  const document = 'word '.repeat(801);
  const split = async (text) => (await agent('reader')(text)) && text.match(/.{1,400}/g);
  await pipeline([split, each(agent('part'))])(document);
  assert.ok(model.requests.map(textOf).join('').length < 2.1 * document.length);
  assert.deepEqual(withheld(), ['document']);
});

test('the recording does not hold an inferred goal as a given one', async () => {
  useModel(() => 'ok');
  const lines = [];
  configure({
    recordings: { append: async (_id, line) => void lines.push(line), read: async () => [], delete: async () => {} },
  });
  await pipeline([agent('a')])(REQUEST);
  assert.match(lines.join(), /"input":"Tell ann/);
  assert.doesNotMatch(lines.join(), /"goal":"Tell ann/);
});

test('history: true keeps the history beside goal: false', async () => {
  const model = useModel(() => 'ok');
  const options = { goal: false, history: true } as const;
  for (const member of [
    agent('a', options),
    pipeline([agent('a')], options),
    role('a', (text) => ask(text, options)),
  ]) {
    await run(() => member('Hi'), { goal: REQUEST, history: [{ role: 'user', content: 'Before' }] });
    assert.equal(textOf(model.requests.at(-1)), 'a\nBefore\nHi');
  }
  assert.throws(() => agent('a', { history: [] }), /history must be true or false/);
});
