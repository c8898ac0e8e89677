// `use` adds links to the model chain and to the tool chain.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  ask,
  configure,
  type Link,
  memoryRecordings,
  pipeline,
  readRecording,
  reviewed,
  role,
  run,
  tool,
} from 'spancast';
import { callsTool, fails, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const agent = (options = {}) =>
  role({ name: 'agent', instructions: 'Help.', ...options }, (input: string) => ask(input));
const mask: Link = {
  model: (call, next) =>
    next({ ...call, messages: JSON.parse(JSON.stringify(call.messages).replace(/\w+@\w+\.test/g, '[email]')) }),
};

function shop(options = {}) {
  const refunds = [];
  const input = z.object({ amount: z.number() });
  const refund = tool({ name: 'refund', description: 'Refund', input, ...options }, ({ amount }) => {
    refunds.push(amount);
    return 'Paid.';
  });
  const model = useModel(({ messages }) =>
    messages.at(-1).role === 'tool' ? messages.at(-1).content : callsTool('refund', { amount: 900 }),
  );
  return { refunds, model, clerk: agent({ tools: [refund] }) };
}

test('lists add up, the outermost first, and a link knows whom the call is for', async () => {
  useModel(() => 'ok');
  const seen = [];
  const named = (name): Link => ({
    model(call, next) {
      seen.push(`${name} ${call.agent} ${call.tenant}`);
      return next(call);
    },
  });
  configure({ use: [named('configure')] });
  const own = role({ name: 'agent', instructions: 'Help.', use: [named('role')] }, () =>
    ask('Hi', { use: [named('ask')] }),
  );
  await run(() => pipeline([own], { use: [named('topology')] })('Hi'), { tenant: 't', use: [named('run')] });
  assert.deepEqual(
    seen,
    ['configure', 'run', 'topology', 'role', 'ask'].map((name) => `${name} agent t`),
  );
});

test('what a link passes on is what is sent, shown and recorded, streamed or not, and it replays', async () => {
  configure({ content: true });
  const model = useModel(() => 'ok');
  let rounds = 0;
  const work = () =>
    reviewed({ worker: agent(), reviewer: () => ({ passed: ++rounds % 2 === 0, comment: 'Ask bo@shop.test.' }) })(
      'Mail ada@shop.test today.',
    );
  const options = { use: [mask], recordings: memoryRecordings() };
  const { runId } = await run(work, options);
  await run.stream(work, options).result;
  const { calls } = await readRecording(options.recordings, runId);
  const shown = recorder.spans
    .filter(({ name }) => name.startsWith('chat'))
    .map(({ attributes }) => attributes['gen_ai.input.messages']);
  for (const kept of [model.requests, calls, shown]) {
    assert.match(JSON.stringify(kept), /Mail \[email\] today/);
    assert.doesNotMatch(JSON.stringify(kept), /@shop/);
  }
  assert.doesNotMatch(JSON.stringify(calls), /sent the work back/);
  assert.equal((await run(work, { ...options, replay: runId })).usage.calls, 0);
});

test('a budget reserves what the link sends', async () => {
  const model = useModel(() => 'ok');
  const swell: Link = {
    model: (call, next) => next({ ...call, messages: [{ role: 'user', content: 'word '.repeat(5000) }] }),
  };
  await assert.rejects(
    run(() => agent()('Hi'), { use: [swell], budget: { tokens: 1000 } }),
    { code: 'BUDGET_EXCEEDED' },
  );
  assert.equal(model.requests.length, 0);
});

test('a fallback gets the masked prompt too, and an unmasked role is not told the goal', async () => {
  const spare = scriptedModel(() => 'ok');
  const first = useModel([fails(400), 'ok', 'ok']);
  await agent({ use: [mask], fallback: [spare.settings] })('Mail ada@shop.test.');
  await pipeline([agent({ use: [mask] }), agent()])('Mail ada@shop.test.');
  assert.doesNotMatch(JSON.stringify([first.requests, spare.requests]), /@shop/);
  assert.match(textOf(spare.requests[0]), /\[email\]/);
});

test('a link can answer by itself, change the reply, change the model, or refuse', async () => {
  const model = useModel(() => 'quiet');
  const through = (link) => agent({ use: [{ model: link }] })('Hi');
  assert.equal(await through(() => ({ text: 'Canned.' })), 'Canned.');
  await assert.rejects(
    through(() => Promise.reject(new RangeError())),
    RangeError,
  );
  assert.equal(model.requests.length, 0);
  const shout = async (call, next) => {
    const reply = await next(call);
    return { ...reply, text: reply.text.toUpperCase() };
  };
  assert.equal(await through(shout), 'QUIET');
  assert.equal(await through((call, next) => next({ ...call, model: scriptedModel(['Other.']) })), 'Other.');
});

test('a link that asks twice gets two replies, and both are recorded', async () => {
  useModel(['one', 'two']);
  const twice: Link = {
    model: async (call, next) => ({ text: `${(await next(call)).text} ${(await next(call)).text}` }),
  };
  const options = { use: [twice], recordings: memoryRecordings() };
  const { output, runId } = await run(() => agent()('Hi'), options);
  assert.deepEqual(
    [output, (await run(() => agent()('Hi'), { ...options, replay: runId })).output],
    ['one two', 'one two'],
  );
});

test('a link that asks twice at once has each call charged and recorded apart', async () => {
  useModel(['one', 'two']);
  const both: Link = {
    async model(call, next) {
      const replies = await Promise.all([0, 1].map((temperature) => next({ ...call, temperature })));
      return { text: replies.map(({ text }) => text).join(' ') };
    },
  };
  const options = { use: [both], recordings: memoryRecordings() };
  const { output, runId, usage } = await run(() => agent()('Hi'), options);
  assert.deepEqual([output, usage.calls], ['one two', 2]);
  assert.equal((await run(() => agent()('Hi'), { ...options, replay: runId })).output, 'one two');
});

test("a stream's reader gets a link's own reply, and its text through the link's onText", async () => {
  useModel(() => 'Mail ada@shop.test');
  const read = async (link) => {
    let text = '';
    for await (const delta of role({ instructions: 'Help.', use: [{ model: link }] }, () => ask.stream('Hi'))())
      text += delta;
    return text;
  };
  assert.equal(await read(() => ({ text: 'Canned.' })), 'Canned.');
  const held = async (call, next) => ({
    text: (await next({ ...call, onText: undefined })).text.replace(/\S+@\S+/, '[email]'),
  });
  assert.equal(await read(held), 'Mail [email]');
});

test('a link that has changed a reply is not streamed past, and is reported if that came too late', async () => {
  useModel(() => 'Mail ada@shop.test');
  const faults = [];
  configure({ onFault: (error) => faults.push(error.message) });
  const hide: Link = { model: async (call, next) => ({ text: (await next(call)).text.replace(/\S+@\S+/, '[email]') }) };
  const streaming = role({ instructions: 'Help.', use: [hide] }, () => ask.stream('Hi'));
  await streaming().result;
  const deltas = [];
  for await (const delta of streaming()) deltas.push(delta);
  assert.deepEqual(deltas, ['Mail [email]']);
  assert.match(faults.join('\n'), /^It changed a reply[^\n]*onText: undefined[^\n]*$/);
});

test('a tool that a link has kept from the model does not run', async () => {
  const { clerk, refunds } = shop();
  const { output } = await run(() => clerk('Go'), {
    use: [{ model: (call, next) => next({ ...call, tools: undefined }) }],
  });
  assert.deepEqual([/There is no "refund"/.test(output), refunds], [true, []]);
});

test('a tool link stands before the approval, and its answer is what the model is told', async () => {
  const { clerk, refunds } = shop({ approval: true });
  const approve = () => assert.fail('a person was asked');
  const { output } = await run(() => clerk('Go'), {
    approve,
    use: [{ tool: ({ name, args }) => `No ${name} of ${args.amount}.` }],
  });
  assert.deepEqual([output, refunds], ['No refund of 900.', []]);
});

test('the arguments that a tool link passes on are those approved, run and recorded', async () => {
  const { clerk, refunds } = shop({ approval: true });
  const asked = [];
  const cap: Link = { tool: (call, next) => next({ ...call, args: { amount: 100 } }) };
  const options = { use: [cap], recordings: memoryRecordings(), approve: ({ args }) => asked.push(args) > 0 };
  const { runId } = await run(() => clerk('Go'), options);
  const { calls } = await readRecording(options.recordings, runId);
  assert.deepEqual(
    [asked, refunds, calls.find(({ kind }) => kind === 'tool').request],
    [[{ amount: 100 }], [100], { amount: 100 }],
  );
});

test("a tool link's error goes to the model, and it can change a result", async () => {
  const { clerk, refunds } = shop();
  const through = (link) => run(() => clerk('Go'), { use: [{ tool: link }] }).then(({ output }) => output);
  assert.match(await through(() => Promise.reject(new Error('Not on Sundays.'))), /Not on Sundays/);
  assert.equal(await through(async (call, next) => `${await next(call)} Really.`), 'Paid. Really.');
  assert.deepEqual(refunds, [900]);
});

test('a wrong link is refused with the shape that is wanted', async () => {
  useModel(() => 'ok');
  for (const use of [mask, [mask.model], [{}], [{ model: 'mask' }], [{ ...mask, tools: () => {} }]]) {
    assert.throws(() => configure({ use }), { code: /INVALID_OPTION|UNKNOWN_OPTION/, message: /use/ });
  }
  await assert.rejects(agent({ use: [{ model: (_call, next) => next() }] })('Hi'), /the call, or a copy/);
  await assert.rejects(agent({ use: [{ model: () => {} }] })('Hi'), /A link in `use`: the reply/);
  await assert.rejects(agent({ use: [{ model: (call, next) => next({ ...call, model: 'gpt' }) }] })('Hi'), /a Model/);
});
