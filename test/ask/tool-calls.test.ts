// Tool calls and results as weak models, servers without a parser and careless tools make them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, configure, role, run, tool } from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();

function desk(input = z.object({ id: z.string() }), options = {}, work = () => 'Shipped.') {
  const calls = [];
  const lookup = tool({ name: 'lookup', description: 'Finds an order', input }, (args) => calls.push(args) && work());
  const withTool = (fn) => role({ name: 'desk', instructions: 'Help.', tools: [lookup] }, fn);
  return {
    calls,
    answer: withTool(() => ask('Where is A7?', options)),
    stream: withTool(() => ask.stream('Where is A7?', options)),
  };
}

/** A `Model` of the user's, which gives each reply in turn and then repeats the last. Text comes in small chunks. */
function own(...replies) {
  const requests = [];
  const generate = (request) => {
    const reply = replies[Math.min(requests.push(request), replies.length) - 1];
    if (typeof reply !== 'string') return reply;
    for (const chunk of reply.match(/.{1,3}/gs)) request.onText?.(chunk);
    return { text: reply };
  };
  configure({ model: { name: 'mine', generate } });
  return requests;
}

const calling = (args) => ({ toolCalls: [{ id: 'c1', name: 'lookup', arguments: args }] });
const told = (request) => request.messages.at(-1).content;
const CALL = '{"name":"lookup","arguments":{"id":"A7"}}';

test('a reply that is nothing but marked calls is run, and no reader sees it', async () => {
  const written = [
    `<tool_call>${CALL}</tool_call>`,
    `\n<tool_call>\n${CALL}\n`,
    `[TOOL_CALLS] [${CALL}]`,
    '<|python_tag|>{"type":"function","name":"lookup","parameters":{"id":"A7"}}',
  ];
  for (const text of written) {
    const requests = own(text, 'It has shipped.');
    const { calls, stream } = desk();
    let read = '';
    for await (const delta of stream()) read += delta;
    assert.deepEqual([read, calls], ['It has shipped.', [{ id: 'A7' }]], text);
    const [call, result] = requests[1].messages.slice(2);
    assert.deepEqual([call.content, call.tool_calls[0].id, result.content], ['', result.tool_call_id, 'Shipped.']);
  }
  useModel([written[0].repeat(2), 'Both have shipped.']);
  const { calls, answer } = desk();
  assert.deepEqual([await answer(), calls.length], ['Both have shipped.', 2]);
});

test("any other call in text is asked for again, and at worst the error names the server's parser", async () => {
  const written = [
    `Let me look.\n<tool_call>${CALL}</tool_call>`,
    '<tool_call>{"name":"lookup","arguments":{"id":"A7"</tool_call>',
    '<tool_call>{"name":"lookup","arguments":{"id":1234567890123456789}}</tool_call>',
    '<tool_call>\n<function=lookup>\n<parameter=id>A7</parameter>\n</function>\n</tool_call>',
    '<function=lookup>{"id":"A7"}</function>',
    'One moment. <function_calls><invoke name="lookup"><parameter name="id">A7</parameter></invoke></function_calls>',
    '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>lookup<｜tool▁sep｜>{"id":"A7"}<｜tool▁call▁end｜>',
    '<|channel|>commentary to=functions.lookup <|message|>{"id":"A7"}',
    '[TOOL_CALLS]lookup[ARGS]{"id":"A7"}',
    '[lookup(id="A7")]',
    '```tool_code\nprint(default_api.lookup(id="A7"))\n```',
    CALL,
    `I will look it up:\n\`\`\`json\n${CALL}\n\`\`\``,
    '{"tool_calls":[{"function":{"name":"lookup","arguments":"{}"}}]}',
  ];
  for (const text of written) {
    const requests = own(text, calling('{"id":"A7"}'), 'It has shipped.');
    const { calls, answer } = desk();
    assert.deepEqual([await answer(), calls.length], ['It has shipped.', 1], text);
    assert.match(told(requests[1]), /writes a tool call as text/);
    own(text);
    await assert.rejects(answer(), { code: 'CHECK_FAILED', message: /server's tool parser/, best: undefined });
  }
});

test('a call in text does not pass for an output that has a name', async () => {
  own(`Here: <tool_call>${CALL}</tool_call>`, CALL, '{"name":"Ada"}');
  assert.deepEqual(await desk(undefined, { output: z.object({ name: z.string() }) }).answer(), { name: 'Ada' });
});

test('an answer that only speaks of calls, or is asked to be one, stands', async () => {
  const answers = [
    'I used lookup(id="A7"), and it has shipped.',
    'Qwen wraps a call such as lookup in `<tool_call>` tags, as in `<tool_call>lookup`.',
    `A call looks like\n\`\`\`\n<tool_call>${CALL}</tool_call>\n\`\`\`\nand the server parses it.`,
    '{"name":"Ada","arguments":["for","against"]}',
    '<b>A7</b>',
    '[1]',
  ];
  for (const text of answers) {
    own(text);
    const { calls, stream } = desk();
    let read = '';
    for await (const delta of stream()) read += delta;
    assert.deepEqual([read, calls], [text, []]);
  }
  own(CALL);
  const output = z.object({ name: z.string(), arguments: z.object({ id: z.string() }) });
  assert.deepEqual(await desk(undefined, { output }).answer(), JSON.parse(CALL));
  assert.equal(await role('No tools.', () => ask('Show a call.'))(), CALL);
});

test('a call in text does not get round tool_choice: none', async () => {
  own(`<tool_call>${CALL}</tool_call>`, 'I cannot look.');
  const { calls, answer } = desk(undefined, { params: { tool_choice: 'none' } });
  assert.deepEqual([await answer(), calls], ['I cannot look.', []]);
});

test('a string is read as JSON where the schema takes no string and the result passes', async () => {
  const list = z.array(z.string());
  const cases = [
    [list, '["red","big"]', ['red', 'big']],
    [list.optional(), '["red"]', ['red']],
    [
      z.object({ at: z.date(), tags: list }),
      '{"at":"2030-01-31","tags":"[\\"red\\"]"}',
      { at: new Date('2030-01-31'), tags: ['red'] },
    ],
    [z.array(z.object({ n: z.int() })), ['{"n":"7"}'], [{ n: 7 }]],
    [z.boolean(), 'false', false],
    [z.string(), '["red"]', '["red"]'],
    [z.union([list, z.string()]), '["red"]', '["red"]'],
    [z.unknown(), '["red"]', '["red"]'],
    [list, '[1]', undefined],
    [list, 'red, big', undefined],
    [z.union([list, z.string().max(2)]), '["red"]', undefined],
    [z.array(z.unknown()), '['.repeat(500) + ']'.repeat(500), undefined],
  ];
  for (const [schema, given, expected] of cases) {
    own(calling(JSON.stringify({ value: given, count: '2' })), 'Done.');
    const { calls, answer } = desk(z.object({ value: schema, count: z.number() }));
    await answer();
    assert.deepEqual(calls, expected === undefined ? [] : [{ value: expected, count: 2 }], JSON.stringify(given));
  }
});

test('no tool runs with another integer than the model wrote', async () => {
  const cases = [
    [z.number(), '1234567890123456789'],
    [z.number(), '-9007199254740993'],
    [z.number(), '10000000000000000001'],
    [z.number(), '1234567890123456800'],
    [z.number(), '1.234567890123456789e18'],
    [z.number(), '"1234567890123456789"'],
    [z.coerce.number(), '"1234567890123456789"'],
    [z.number().transform(String), '1234567890123456789'],
    [z.unknown(), "{'ids': [1234567890123456789,]}"],
    [z.array(z.number()), '"[1234567890123456789]"'],
  ];
  for (const [id, written] of cases) {
    const requests = own(calling(`{"id":${written}}`), 'Sorry.');
    const { calls, answer } = desk(z.object({ id }));
    await answer();
    assert.deepEqual(calls, [], written);
    assert.match(told(requests[1]), /Field "id.*more digits than a number can hold/);
  }
  const exact =
    '{"a":9007199254740991,"b":"1234567890123456789","c":6.02214076e23,"d":0.12345678901234567891,"e":10000000000000000000}';
  own(calling(exact), 'Done.');
  const { calls, answer } = desk(z.looseObject({}));
  await answer();
  assert.deepEqual(calls, [JSON.parse(exact)]);
});

test('nor is an output given with one', async () => {
  own('{"id":1234567890123456789}', '{"id":"1234567890123456789"}');
  const output = z.object({ id: z.union([z.number(), z.string()]) });
  assert.deepEqual(await desk(undefined, { output }).answer(), { id: '1234567890123456789' });
});

test('a forced choice holds until a tool has run in that ask', async () => {
  const allowed = (mode) => ({ type: 'allowed_tools', allowed_tools: { mode, tools: [] } });
  const choices = [
    ['required'],
    [{ type: 'function', function: { name: 'lookup' } }],
    [{ type: 'any' }],
    [allowed('required'), allowed('auto')],
  ];
  for (const [choice, after] of choices) {
    const model = useModel([
      callsTool('lookup', { id: 7 }),
      callsTool('lookup', { id: 'A7' }),
      '',
      'It has shipped.',
      'Again.',
    ]);
    const { calls, answer } = desk(undefined, { params: { tool_choice: choice, seed: 1 } });
    assert.deepEqual([await answer(), calls.length], ['It has shipped.', 1]);
    await answer();
    assert.deepEqual(
      model.requests.map(({ tool_choice }) => tool_choice),
      [choice, choice, after, after, choice],
    );
    assert.ok(model.requests.every(({ seed }) => seed === 1));
  }
});

test('it ends after a tool that threw, and for a fallback too', async () => {
  const params = { tool_choice: 'required' };
  const spare = scriptedModel(({ tool_choice }) =>
    tool_choice ? callsTool('lookup', { id: 'A7' }) : says('It failed.'),
  );
  useModel(() => fails(401));
  const { calls, answer } = desk(undefined, { params, fallback: [{ ...spare.settings, params }] }, () =>
    assert.fail('Down.'),
  );
  assert.deepEqual([await answer(), calls.length], ['It failed.', 1]);
});

test('the model and the span can read whatever a tool throws, but for its credentials', async () => {
  configure({ content: true });
  const reason = 'row is locked';
  const cyclic = { reason, id: 7n, body: Buffer.alloc(5000, 200) };
  cyclic.self = cyclic;
  const thrown = [
    { status: 409, error: { reason } },
    { message: 'Conflict', details: reason },
    { message: { reason } },
    { errors: [new Error(reason)] },
    { response: { data: reason, headers: { cookie: 'sid=hunter2hunter2' } }, password: 'hunter2hunter2' },
    Object.assign(Object.create(null), { reason }),
    [{ reason }],
    new Map([['reason', reason]]),
    new Response(null, { status: 409, statusText: reason }),
    { toString: () => reason },
    cyclic,
    reason,
  ];
  for (const value of thrown) {
    recorder.clear();
    const model = useModel([callsTool('lookup', { id: 'A7' }), 'It is locked.']);
    await run(desk(undefined, {}, () => Promise.reject(value)).answer);
    for (const text of [textOf(model.requests[1]), recorder.ofKind('tool')[0].error]) {
      assert.match(text, /row is locked/);
      assert.doesNotMatch(text, /hunter2|200,200|\[object/);
    }
  }
});
