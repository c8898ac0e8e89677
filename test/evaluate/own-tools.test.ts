// An application's own tool loop in a trial, and its own calls of Spancast's tools.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { tool as langchainTool } from '@langchain/core/tools';
import { ChatOpenAI } from '@langchain/openai';
import { tool as aiTool, generateText, Output, stepCountIs, streamText } from 'ai';
import {
  type ApprovalRequiredError,
  compare,
  evaluate,
  fork,
  instrument,
  memoryRecordings,
  role,
  run,
  tool,
  type UnsettledEffectError,
} from 'spancast';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { crashing, errorOf, offering, record, tempDir } from '../replay/support.js';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

recordEachTest();
const budget = { tokens: 1_000_000 };
const schema = z.object({ id: z.string() });
const about = { name: 'refund', description: 'Refunds' };

/** A model that asks for a refund of the order in the prompt, and then says what the tool gave. */
async function refundingServer(t) {
  t.after(instrument());
  const server = await serveWires(t, ({ messages }) => {
    const { role, content } = messages.at(-1);
    return role === 'tool' ? { text: `Told: ${content}` } : { call: { name: 'refund', input: { id: content } } };
  });
  const llm = new ChatOpenAI({ model: 'gpt-4o-mini', apiKey, configuration: { baseURL: server.baseURL } });
  return { ...server, llm };
}

const LOOPS = {
  LangChain:
    ({ llm }, refund) =>
    async (id: string) => {
      const own = langchainTool((args) => refund(args), { ...about, schema });
      const [model, messages] = [llm.bindTools([own]), [{ role: 'user', content: id }] as unknown[]];
      const reply = await model.invoke(messages);
      return (await model.invoke([...messages, reply, await own.invoke(reply.tool_calls[0])])).content;
    },
  "the AI SDK's stream":
    ({ models }, refund) =>
    async (prompt: string) => {
      const tools = { refund: aiTool({ inputSchema: schema, execute: async (args) => refund(args) }) };
      return streamText({ model: models.openai, prompt, tools, stopWhen: stepCountIs(2), onError() {} }).text;
    },
};

function payments() {
  const paid: string[] = [];
  const pay = ({ id }: { id: string }) => {
    paid.push(id);
    return `refunded ${id}`;
  };
  return { paid, pay };
}

for (const [name, loop] of Object.entries(LOOPS)) {
  test(`a tool of ${name} runs in no trial, unless it is named`, async (t) => {
    const { paid, pay } = payments();
    const support = role('Help.', loop(await refundingServer(t), pay));
    const catching = (id: string) => support(id).catch(() => 'Sorry.');
    const { recording } = await record(() => support('A'));
    const refusal = { code: 'EFFECT_IN_TRIAL', message: /"refund".*tool\(\).*--live refund/ };
    await assert.rejects(fork(recording, catching, { budget }), refusal);
    await assert.rejects(fork({ ...recording, input: 'B' }, catching, { budget }), refusal);
    await assert.rejects(compare({ variants: { catching }, cases: ['C'], score: () => 1 }), refusal);
    const file = join(tempDir(), 'case.json');
    writeFileSync(file, JSON.stringify(recording));
    assert.equal((await evaluate(file, catching)).cases[0]?.status, 'not_run');
    assert.deepEqual(paid, ['A']);

    assert.equal((await fork(recording, support, { budget, live: ['refund'] })).output, 'Told: refunded A');
    await compare({ variants: { support }, cases: ['C'], score: () => 1, live: ['refund'] });
    assert.deepEqual(paid, ['A', 'A', 'C']);
  });

  test(`a tool() inside one of ${name} gives its recorded result, or a stand-in`, async (t) => {
    const { paid, pay } = payments();
    const refund = tool({ ...about, input: schema }, pay);
    const support = role({ instructions: 'Help.', tools: [refund] }, loop(await refundingServer(t), refund));
    const { recording } = await record(() => support('A'));
    const same = await fork(recording, support, { budget, live: ['refund'] });
    assert.deepEqual(
      [same.output, same.usage.calls, same.wouldRun],
      ['Told: refunded A', 0, [{ name: 'refund', args: { id: 'A' }, recorded: true }]],
    );
    assert.equal((await fork(recording, support, { budget, at: 'refund', output: 'denied' })).output, 'Told: denied');
    assert.equal((await fork({ ...recording, input: 'B' }, support, { budget })).output, 'Told: Done.');
    const { trials } = await compare({ variants: { support }, cases: ['C'], score: () => 1 });
    assert.deepEqual([trials[0]?.output, paid], ['Told: Done.', ['A']]);
  });
}

test('structured output by a forced tool reaches the application once it is named', async (t) => {
  const { llm } = await refundingServer(t);
  const extract = (text: string) =>
    llm.withStructuredOutput(schema, { name: 'refund', method: 'functionCalling' }).invoke(text);
  const { recording } = await record(() => extract('A'));
  const forked = (live: string[]) => fork(recording, () => extract('B'), { budget, live });
  await assert.rejects(forked([]), { code: 'EFFECT_IN_TRIAL', message: /structured output.*--live refund/ });
  assert.deepEqual((await forked(['refund'])).output, { id: 'B' });
});

test("the AI SDK's own tool for structured output needs no name, and the application's tool `json` does", async (t) => {
  t.after(instrument());
  const { models } = await serveWires(t, () => ({ call: { name: 'json', input: { id: 'A' } } }));
  const request = { model: models.anthropic, prompt: 'A' };
  const providerOptions = { anthropic: { structuredOutputMode: 'jsonTool' } };
  const extract = async () =>
    (await generateText({ ...request, providerOptions, output: Output.object({ schema }) })).output;
  assert.deepEqual((await fork((await record(extract)).recording, extract, { budget })).output, { id: 'A' });

  const { paid, pay } = payments();
  const tools = { json: aiTool({ inputSchema: schema, execute: pay }) };
  const act = async () => (await generateText({ ...request, tools, toolChoice: 'required' })).text;
  await assert.rejects(fork((await record(act)).recording, act, { budget }), { code: 'EFFECT_IN_TRIAL' });
  assert.deepEqual(paid, ['A']);
});

for (const sendsResult of [true, false]) {
  test(`a forced tool runs in no trial, where its result is ${sendsResult ? '' : 'not '}sent back`, async () => {
    const { paid, pay } = payments();
    const client = instrument(scriptedModel(() => callsTool('refund', { id: 'A' })).settings.client);
    const tools = [{ type: 'function', function: { name: 'refund' } }];
    const create = (messages, more = {}) => client.chat.completions.create({ model: 'scripted', messages, ...more });
    const support = role('Help.', async (id: string) => {
      const messages = [{ role: 'user', content: id }];
      const { message } = (await create(messages, { tools, tool_choice: tools[0] })).choices[0];
      const result = { role: 'tool', tool_call_id: message.tool_calls[0].id, content: pay({ id }) };
      if (sendsResult) await create([...messages, message, result]);
    });
    const { recording } = await record(() => support('A'));
    const refusal = { code: 'EFFECT_IN_TRIAL' };
    await assert.rejects(fork(recording, support, { budget }), refusal);
    await assert.rejects(fork({ ...recording, input: 'B' }, support, { budget }), refusal);
    await assert.rejects(compare({ variants: { support }, cases: ['C'], score: () => 1 }), refusal);
    const file = join(tempDir(), 'rows.jsonl');
    writeFileSync(file, '{"input":"D"}\n');
    assert.equal((await evaluate(file, support, { budget })).cases[0]?.status, 'not_run');
    assert.deepEqual(paid, ['A']);
  });
}

const inLoop = (team) => offering(['refund'], team);

const FORMS = {
  'a synchronous tool': (fn) => fn,
  'an async tool': (fn) => async (args, context) => fn(args, context),
  'a tool that returns a promise': (fn) => (args, context) => Promise.resolve().then(() => fn(args, context)),
};

for (const [name, form] of Object.entries(FORMS)) {
  describe(`the program's own call of ${name}`, () => {
    const refundOf = (fn, more = {}) => tool({ ...about, input: schema, ...more }, form(fn));

    test('runs once over a run, a replay and a resume, and keeps its kind of result', async () => {
      const { paid, pay } = payments();
      const refund = refundOf(pay);
      const team = async () => {
        const result = refund({ id: 'A' });
        return [result instanceof Promise, await result, await refund({ id: 'A' })];
      };
      const { recording, output } = await record(inLoop(team));
      assert.deepEqual(output, [name !== 'a synchronous tool', 'refunded A', 'refunded A']);
      assert.deepEqual((await run(inLoop(team), { replay: recording })).output, output);
      assert.deepEqual((await run(inLoop(team), { resume: recording })).output, output);
      const other = async () => refund({ id: 'B' });
      await assert.rejects(run(inLoop(other), { replay: recording }), { code: 'REPLAY_MISMATCH' });
      await assert.rejects(run(inLoop(other), { resume: recording }), { code: 'RESUME_DIVERGED' });
      assert.deepEqual(paid, ['A', 'A']);
    });

    test('fails again in a replay, and is tried again with its key by the resume of the run that it stopped', async () => {
      const keys: string[] = [];
      const refund = refundOf((_args, { idempotencyKey }) => {
        if (keys.push(idempotencyKey) === 1) throw new Error('The bank is down.');
        return 'paid';
      });
      const team = async () => refund({ id: 'A' });
      const { recording } = await record(inLoop(team));
      assert.equal((await errorOf(run(inLoop(team), { replay: recording }))).message, 'The bank is down.');
      assert.equal((await run(inLoop(team), { resume: recording, recordings: memoryRecordings() })).output, 'paid');
      assert.deepEqual(keys, [keys[0], keys[0]]);
    });

    test('runs again where it only reads, and its result is more than data', async () => {
      class Order {
        total = () => 40;
      }
      const find = refundOf(() => new Order(), { readOnly: true });
      const team = async () => (await find({ id: 'A' })).total();
      assert.equal((await run(inLoop(team), { replay: (await record(inLoop(team))).recording })).output, 40);
    });

    test('runs as before in a recording of version 1, which lacks it', async () => {
      const { paid, pay } = payments();
      const replay = { format: 'spancast.recording', version: 1, runId: 'old', outcome: 'ok', calls: [] } as const;
      await run(() => refundOf(pay)({ id: 'A' }), { replay });
      assert.deepEqual(paid, ['A']);
    });
  });
}

for (const [name, loop] of Object.entries(LOOPS)) {
  describe(`a tool() that needs approval, inside one of ${name},`, () => {
    async function desk(t, more = {}) {
      const { paid, pay } = payments();
      const refund = tool({ ...about, input: schema, approval: true, ...more }, pay);
      const own = loop(await refundingServer(t), refund);
      const support = role({ instructions: 'Help.', tools: [refund] }, own);
      return { paid, own, support, team: () => support('A') };
    }

    test('stops the run and its loop, and runs once when it is approved', async (t) => {
      const { paid, team } = await desk(t);
      const recordings = memoryRecordings();
      const { pending, recording } = await errorOf<ApprovalRequiredError>(run(team, { recordings }));
      assert.deepEqual([pending.map(({ args }) => args), recording.calls.length, paid], [[{ id: 'A' }], 1, []]);
      const answered = { recordings, resume: pending[0].runId, approvals: { [pending[0].id]: true } };
      for (const _ of [1, 2]) assert.equal((await run(team, answered)).output, 'Told: refunded A');
      assert.deepEqual(paid, ['A']);
    });

    test('does not run when it is refused, under any name, or where nobody can be asked', async (t) => {
      const approve = () => ({ approved: false, reason: 'Too much.' });
      for (const name of ['refund', 'payBack']) {
        const { paid, team, own } = await desk(t, { name });
        const told = await run(team, { approve }).then(({ output }) => output, String);
        assert.match(told, /refused.*Too much/s);
        await assert.rejects(run(team), { code: 'NOT_RECORDED' });
        if (name === 'refund') assert.match(await own('A').catch(String), /only a run can ask/);
        assert.deepEqual(paid, []);
      }
    });

    test('asks nobody in a trial', async (t) => {
      const { paid, team, support } = await desk(t);
      const { recording } = await record(team, { approve: () => true });
      assert.equal((await fork(recording, support, { budget })).output, 'Told: refunded A');
      const { trials } = await compare({ variants: { support }, cases: ['C'], score: () => 1 });
      assert.deepEqual([trials[0]?.output, paid], ['Told: Done.', ['A']]);
    });
  });
}

test('a role and a generator that are tools need their approval too', async () => {
  const { paid, pay } = payments();
  const options = { ...about, input: schema, approval: true };
  const clerk = tool(options, role('Pay.', pay));
  const steps = tool(options, async function* (args) {
    yield pay(args);
  });
  for (const team of [() => clerk({ id: 'A' }), async () => (await steps({ id: 'A' }).next()).value]) {
    await assert.rejects(run(inLoop(team), { approve: () => false }), { code: 'TOOL_REFUSED' });
    assert.equal((await run(inLoop(team), { approve: () => true })).output, 'refunded A');
  }
  assert.deepEqual(paid, ['A', 'A']);
});

test('the loop of a client that is not instrumented needs an approval too', async (t) => {
  const { baseURL } = await serveWires(t, () => ({ call: { name: 'refund', input: { id: 'A' } } }));
  const llm = new ChatOpenAI({ model: 'gpt-4o-mini', apiKey, configuration: { baseURL } });
  const refund = tool({ ...about, input: schema, approval: true }, () => assert.fail('It ran.'));
  const team = () => LOOPS.LangChain({ llm }, refund)('A');
  await assert.rejects(run(team, { approve: () => false }), { code: 'TOOL_REFUSED' });
});

test('a call stays synchronous where it needs no approval, or no model can be behind it', async () => {
  const refund = tool(
    { name: 'repay', description: 'Pays', input: schema, approval: ({ id }) => id === 'A' },
    payments().pay,
  );
  assert.equal(refund({ id: 'A' }), 'refunded A');
  assert.deepEqual((await run(() => [refund({ id: 'A' })])).output, ['refunded A']);
  assert.deepEqual((await run(inLoop(() => [refund({ id: 'B' })]))).output, ['refunded B']);
});

for (const [name, form] of Object.entries(FORMS)) {
  describe(`after a crash, the program's own call of ${name}`, () => {
    /** A store that has only what was durable at the crash, which a line is not at once. */
    function slowlyCrashing() {
      const { recordings, ...rest } = crashing();
      const append = (runId, line) => setImmediate().then(() => recordings.append(runId, line));
      return { ...rest, recordings: { ...recordings, append } };
    }

    test('is not repeated, even after an attempt that failed sooner', async (t) => {
      const { recordings, left, crash } = slowlyCrashing();
      const { paid, pay } = payments();
      const refund = tool(
        { ...about, input: schema },
        form((args) => crash() ?? pay(args)),
      );
      const support = LOOPS.LangChain(await refundingServer(t), refund);
      const team = () => support('A');
      await run(team, { recordings, runId: 'one' });
      const again = { recordings: left, resume: 'one' };
      await errorOf(run(team, again));
      const { code, effects } = await errorOf<UnsettledEffectError>(run(team, again));
      assert.deepEqual([code, paid], ['EFFECT_UNKNOWN', ['A']]);
      const { output } = await run(team, { ...again, effects: { [effects[0].id]: { result: 'found' } } });
      assert.deepEqual([output, paid], ['Told: found', ['A']]);
    });

    test('runs where the reply that asks for it is new', async (t) => {
      const { recordings, left, crash } = slowlyCrashing();
      const { paid, pay } = payments();
      const support = LOOPS.LangChain(await refundingServer(t), tool({ ...about, input: schema }, form(pay)));
      const team = async () => [await support('A'), crash(), await support('B')];
      await run(team, { recordings, runId: 'one' });
      await run(team, { recordings: left, resume: 'one' });
      assert.deepEqual(paid, ['A', 'B', 'B']);
    });
  });
}
