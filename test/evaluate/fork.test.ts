import assert from 'node:assert/strict';
import { beforeEach, describe, it } from 'node:test';
import {
  Agent,
  ask,
  Budget,
  configure,
  currentTenant,
  each,
  fork,
  instrument,
  pipeline,
  Role,
  role,
  roles,
  run,
  tool,
  withScope,
} from 'spancast';
import { callsTool, fails, type ScriptedRequest, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { findMember } from '../../packages/sdk/src/evaluate/find-member.js';
import { tryChange } from '../../packages/sdk/src/evaluate/tries.js';
import { errorOf, record } from '../replay/support.js';
import { recordEachTest, useModel } from '../support/setup.js';

const spans = recordEachTest();
// Near a limit, a budget would load a tokenizer.
beforeEach(() => configure({ countTokens: () => 20 }));
const budget = { tokens: 100_000 };
const usage = { inputTokens: 100, outputTokens: 10 };

/** Answers with its instructions around the last message, so that an output shows the way that it came. */
const echo = ({ messages }: ScriptedRequest) => says(`${messages[0]?.content}(${messages.at(-1)?.content})`, { usage });
const stage = (name: string, instructions = name) => role({ name, instructions }, (text: string) => ask(text));
const line = (...names: string[]) =>
  pipeline(
    names.map((name) => stage(name)),
    { goal: false },
  );

function shop() {
  const ran: string[] = [];
  const find = tool(
    { name: 'find', description: 'Find', input: z.object({ id: z.string() }), readOnly: true },
    ({ id }) => {
      ran.push(`find ${id} for ${currentTenant()}`);
      return { price: 40 };
    },
  );
  const input = z.object({ amount: z.number() });
  const refund = tool({ name: 'refund', description: 'Refund', input, approval: true }, ({ amount }) => {
    ran.push(`refund ${amount}`);
    return `receipt for ${amount}`;
  });
  const model = useModel(({ messages }) => {
    const told = messages.filter(({ role }) => role === 'tool').map(({ content }) => String(content));
    if (told.length === 0) return callsTool('find', { id: messages[0]?.content === 'other' ? 'B' : 'A' });
    return told.length === 1 ? callsTool('refund', { amount: JSON.parse(told[0] as string).price }) : `Got: ${told[1]}`;
  });
  const clerk = role({ name: 'clerk', instructions: 'Refund.', tools: [find, refund] }, (text: string) => ask(text));
  return { ran, model, clerk };
}

describe('fork', () => {
  it('pays for two calls where the fourth of five stages changes, and is a trace that links to its origin', async () => {
    const model = useModel(echo);
    const team = line('a', 'b', 'c', 'd', 'e');
    const { recording } = await record(() => team('x'));
    spans.clear();

    const forked = await fork(recording, team, { at: 'd', instructions: 'D', budget });

    assert.equal(forked.output, 'e(D(c(b(a(x)))))');
    assert.deepEqual([forked.usage.calls, model.requests.length - 5], [2, 2]);
    assert.deepEqual(forked.saved, { calls: 3, tokens: 330 });
    assert.ok(spans.spans.every(({ attributes }) => attributes['spancast.fork'] === true));
    const root = spans.spans.find(({ name }) => name === 'invoke_workflow fork');
    assert.equal(root?.attributes['spancast.recording.mode'], 'fork');
    assert.equal(root?.attributes['spancast.recording.trace_id'], recording.traceId);
    assert.notEqual(forked.traceId, recording.traceId);

    const again = await fork(forked.recording, team, { at: 'd', instructions: 'D', budget });
    assert.deepEqual([again.output, again.usage.calls], [forked.output, 0]);
  });

  it('takes changed code as it is, and follows stages that have moved', async () => {
    useModel(echo);
    const { recording } = await record(() => line('a', 'b', 'c')('x'));
    const trim = (text: string) => text.trim();
    const moved = pipeline([trim, stage('a'), stage('b'), stage('c', 'C')], { goal: false });
    const forked = await fork(recording, moved, { budget });
    assert.deepEqual([forked.output, forked.usage.calls, forked.saved.calls], ['C(b(a(x)))', 1, 2]);
  });

  it('changes a model at one step or everywhere, puts in a reply, or asks again', async () => {
    useModel(echo);
    const team = line('a', 'b', 'c');
    const { recording } = await record(() => team('x'));
    const model = { name: 'other', generate: () => ({ text: 'other', usage }) };
    const tried = async (change: object) => {
      const { output, usage } = await fork(recording, team, { ...change, budget });
      return [output, Object.entries(usage.byModel).map(([name, { calls }]) => `${name} ${calls}`)];
    };
    assert.deepEqual(await tried({ at: 'b', model }), ['c(other)', ['other 1', 'scripted 1']]);
    assert.deepEqual(await tried({ model }), ['other', ['other 3']]);
    assert.deepEqual(await tried({ at: 'b.b', output: 'mine' }), ['c(mine)', ['scripted 1']]);
    assert.deepEqual(await tried({ at: 'a' }), ['c(b(a(x)))', ['scripted 1']]);
  });

  it('gives data as the reply to an ask with a schema, which still checks it', async () => {
    const count = role({ name: 'count', instructions: 'Count.' }, (text: string) =>
      ask(text, { output: z.array(z.number()) }),
    );
    configure({ model: { name: 'm', generate: () => ({ text: '[1]' }) } });
    const { recording } = await record(() => count('x'));
    assert.deepEqual((await fork(recording, count, { at: 'count', output: [2, 3], budget })).output, [2, 3]);
    assert.equal((await errorOf(fork(recording, count, { at: 'count', output: 'no', budget }))).code, 'CHECK_FAILED');
  });

  it('asks the recorded model where the code names none, and changes an instrumented call', async () => {
    const model = scriptedModel(echo);
    const client = instrument(model.client);
    const direct = role({ name: 'direct', instructions: 'Unused.' }, async (content: string) => {
      const messages = [
        { role: 'system' as const, content: 'own' },
        { role: 'user' as const, content },
      ];
      return (await client.chat.completions.create({ model: 'theirs', messages })).choices[0]?.message.content ?? '';
    });
    const team = pipeline([direct, stage('b')], { goal: false });
    const { recording } = await record(() => team('x'), { client, model: 'of-that-day' });
    const forked = await fork(recording, team, { at: 'direct', instructions: 'new', model: 'next', client, budget });
    assert.equal(forked.output, 'b(new(x))');
    assert.deepEqual(
      model.requests.slice(2).map(({ model }) => model),
      ['next', 'of-that-day'],
    );
    assert.equal((await fork(recording, team, { at: 'direct', output: 'y', client, budget })).output, 'b(y)');
  });

  it('never has an effect: it gives the recorded result or a stand-in, and asks nobody', async () => {
    const { ran, clerk } = shop();
    const { recording } = await record(() => clerk('Refund A'), { approve: () => true });
    ran.length = 0;

    const same = await fork(recording, clerk, { at: 'clerk', instructions: 'Refund kindly.', budget });
    assert.equal(same.output, 'Got: receipt for 40');
    assert.deepEqual(same.wouldRun, [{ name: 'refund', args: { amount: 40 }, recorded: true }]);

    const other = await fork(recording, clerk, { at: 'find', output: { price: 4 }, budget });
    assert.deepEqual([other.output, other.usage.calls], ['Got: Done.', 2]);
    assert.deepEqual(other.wouldRun, [{ name: 'refund', args: { amount: 4 }, recorded: false }]);

    assert.equal((await fork(recording, clerk, { at: 'refund', output: 'declined', budget })).output, 'Got: declined');
    const reply = await fork(recording, clerk, { at: 'clerk', output: 'Sorry.', budget });
    assert.deepEqual([reply.output, reply.usage.calls, reply.wouldRun.length], ['Sorry.', 0, 1]);
    assert.equal((await errorOf(fork(recording, clerk, { at: 'refund', budget }))).code, 'UNKNOWN_STEP');
    assert.deepEqual(ran, []);
  });

  it('keeps to a recorded refusal, and goes past an approval that is still awaited', async () => {
    const { ran, clerk } = shop();
    const refused = await record(() => clerk('Refund A'), { approve: () => false });
    const forked = await fork(refused.recording, clerk, { budget });
    assert.deepEqual([forked.output, forked.usage.calls, forked.wouldRun], [refused.output, 0, []]);

    const waiting = await record(() => clerk('Refund A'));
    assert.equal((await fork(waiting.recording, clerk, { budget })).output, 'Got: Done.');
    assert.ok(!ran.includes('refund 40'));
  });

  it('runs a readOnly tool for the recorded tenant where its call is new, but not past an approval', async () => {
    const { ran, clerk } = shop();
    const { recording } = await record(() => clerk('Refund A'), { approve: () => true, tenant: 'acme' });
    ran.length = 0;
    await fork(recording, clerk, { at: 'clerk', instructions: 'other', budget });
    await fork(recording, clerk, { at: 'find', budget });
    assert.deepEqual(ran, ['find B for acme', 'find A for acme']);

    const peek = tool({ name: 'peek', description: 'Peek', input: z.object({}), readOnly: true, approval: true }, () =>
      ran.push('peek'),
    );
    useModel([callsTool('peek'), 'Refused.']);
    const nosy = role({ name: 'clerk', instructions: 'Peek.', tools: [peek] }, (text: string) => ask(text));
    assert.equal((await fork(recording, nosy, { budget })).output, 'Refused.');
    assert.ok(!ran.includes('peek'));
  });

  it("leaves out the program's own call of a tool, and a call with which the provider would act", async () => {
    useModel(echo);
    const sent: string[] = [];
    const mail = tool({ name: 'mail', description: 'Mail', input: z.string() }, async (text) => void sent.push(text));
    const team = async (text: string) => mail(await stage('a')(text), undefined as never);
    const { recording } = await record(() => team('x'));
    const { wouldRun } = await fork(recording, team, { at: 'a', output: 'y', budget });
    assert.deepEqual([sent, wouldRun], [['a(x)'], [{ name: 'mail', args: 'y', recorded: false }]]);

    const params = { tools: [{ type: 'mcp', server_label: 'crm' }] };
    assert.equal((await errorOf(fork(recording, team, { params, budget }))).code, 'EFFECT_IN_TRIAL');
  });

  it('reaches an agent inside a readOnly tool', async () => {
    useModel((request) =>
      request.tools && request.messages.length === 2 ? callsTool('expert', { q: 'x' }) : echo(request),
    );
    const inner = stage('inner');
    const expert = tool(
      { name: 'expert', description: 'Ask', input: z.object({ q: z.string() }), readOnly: true },
      ({ q }) => inner(q),
    );
    const outer = role({ name: 'outer', instructions: 'outer', tools: [expert] }, (text: string) => ask(text));
    const { recording } = await record(() => outer('x'));
    assert.equal((await fork(recording, outer, { budget })).usage.calls, 0);
    const forked = await fork(recording, outer, { at: 'inner', instructions: 'new', budget });
    assert.deepEqual([forked.output, forked.usage.calls], ['outer(new(x))', 2]);
  });

  it('never passes its budget, whoever calls it and whatever the program catches', async () => {
    const model = useModel(echo);
    const items = Array.from({ length: 30 }, (_, index) => `item ${index}`);
    const all = each(stage('a'), { onExhausted: () => ['stock answer'] });
    const { recording } = await record(() => all(items), { tenant: 'acme' });
    for (const budget of [{ tokens: 1000 }, new Budget({ name: 'forks', tokens: 1000 })]) {
      const before = model.requests.length;
      const tried = () => fork(recording, all, { at: 'a', instructions: 'A', maxTokens: 20, budget });
      assert.equal((await errorOf(withScope({ tenant: 'globex' }, tried))).code, 'BUDGET_EXCEEDED');
      assert.ok((model.requests.length - before) * 110 <= 1000);
    }
  });

  it('does not take a stock answer for a result when the server is down', async () => {
    useModel(echo);
    const team = (text: string) => stage('a')(text).catch(() => 'stock answer');
    const { recording } = await record(() => team('x'));
    useModel(() => fails(503));
    assert.equal((await errorOf(fork(recording, team, { at: 'a', budget }))).code, 'SERVER_ERROR');
  });

  it('is a run of its own inside another', async () => {
    useModel(echo);
    const team = line('a', 'b');
    const { recording } = await record(() => team('x'));
    const outer = await run(() => fork(recording, team, { at: 'b', instructions: 'B', budget }));
    assert.deepEqual([outer.output.output, outer.usage.calls], ['B(a(x))', 1]);
    assert.notEqual(outer.output.traceId, outer.traceId);
  });

  it('refuses what it cannot do, and names the fix', async () => {
    useModel(echo);
    const team = line('a', 'b');
    const { recording } = await record(() => team('x'));
    for (const [options, message] of [
      [{ at: 'a' }, /needs a `budget`/],
      [{ instructions: 'A', budget }, /say with `at`/],
      [{ at: 'a', output: 'y', model: 'm', budget }, /Leave out/],
      [{ at: 'writer', instructions: 'A', budget }, /changed nothing at "writer"\. The recorded run has: a, b\.$/],
      [{ at: '0123456789abcdef', budget }, /from its trace/],
      [{ live: 'a', budget }, /live.*a list of tools/],
    ] as const) {
      await assert.rejects(fork(recording, team, options as never), message);
    }
    await assert.rejects(fork({ ...recording, input: undefined }, team, { budget }), /\(\) => team\(input\)/);
  });
});

describe('A change that is tried several times', () => {
  const scorers = { good: ({ output }: { output: unknown }) => output === 'good' };

  it('is scored each time, against the recorded run', async () => {
    useModel(['bad', 'good', 'bad', 'good']);
    const { recording } = await record(() => stage('a')('x'));
    const { before, tries, usage } = await tryChange(recording, stage('a', 'A'), { times: 3, scorers, budget });
    assert.deepEqual([before.passed, tries.map(({ passed }) => passed), usage.calls], [false, [true, false, true], 3]);
  });

  it('keeps the tries that one budget has paid for', async () => {
    useModel(() => says('good', { usage }));
    const { recording } = await record(() => stage('a')('x'));
    const options = { at: 'a', times: 9, scorers, maxTokens: 10, budget: { tokens: 400 } };
    const { tries, stoppedBy } = await tryChange(recording, stage('a'), options);
    assert.deepEqual([tries.length, (stoppedBy as { code: string }).code], [3, 'BUDGET_EXCEEDED']);
  });
});

describe("The recorded run's member", () => {
  @Agent({ name: 'desk' })
  class Desk {
    @Role('Answer.')
    answer(text: string) {
      return ask(text);
    }
  }

  it('is found by its name among functions, instances and classes', async () => {
    useModel(echo);
    const [a, team, desk] = [stage('a'), line('a', 'b'), new Desk()];
    for (const [member, exports] of [
      [a, { team, first: a, same: a }],
      [team, { a, default: { team } }],
      [roles(desk).answer, { a, Desk }],
      [roles(desk).answer, { a, ...roles(desk) }],
      [roles(desk).answer, { default: { Desk, desk }, desk }],
      [roles(desk).answer, { Desk, desk, config: { port: 1 }, nothing: null }],
      [
        async (text: string) => stage('b')(await a(text)),
        { a, default: async (text: string) => stage('b')(await a(text)) },
      ],
    ] as const) {
      const { recording, output } = await record(() => member('x'));
      const forked = await fork(recording, findMember(exports, recording), { budget });
      assert.deepEqual([forked.output, forked.usage.calls], [output, 0]);
    }
  });

  it('is never guessed', async () => {
    useModel(echo);
    const exports = { long: line('a', 'b'), short: line('a') };
    const { recording } = await record(() => exports.long('x'));
    assert.throws(() => findMember(exports, recording), /several members of that name.+long, short/);
    assert.throws(() => findMember({ a: stage('a') }, recording), /called "pipeline".+There are: a\./);
    assert.equal(findMember(exports, recording, 'long'), exports.long);
  });
});
