// Requests that a server refuses, though the program did nothing wrong.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { run, tool } from 'spancast';
import { z } from 'zod';
import { alternating, oneSystemTurn, paired, withPlainIds } from '../../packages/sdk/src/ask/reshape.js';
import { recordEachTest } from '../support/setup.js';
import { asked, completion, refusal, serverThat } from './support.js';

const recorder = recordEachTest();
const once = { retry: { attempts: 1 } };
const callOf = (id, name = 'lookup') => ({ id, type: 'function', function: { name, arguments: '{}' } });
const calling = (id, name?, content = null) => ({ role: 'assistant', content, tool_calls: [callOf(id, name)] });
const resultOf = (id, content = 'Found.') => ({ role: 'tool', tool_call_id: id, content });
const user = (content) => ({ role: 'user', content });
const lookup = (give = () => 'Found.') => [tool({ name: 'lookup', description: '-', input: z.object({}) }, give)];
const callsIn = (messages) => messages.flatMap(({ tool_calls = [] }) => tool_calls);

/** Calls a tool, if it is given one to call, and then answers. `objects` gives the words of a refusal. */
const strict = (objects, call?, status = 400) =>
  serverThat(({ messages }) => {
    const words = objects(messages);
    if (words) return refusal(status, words);
    return completion(call && messages.at(-1).role !== 'tool' ? call : 'Done.');
  });

const withHistory = async (history, settings) => (await run(() => asked(once), { ...settings, history })).output;

/** The messages that a Model of the user's own is given. */
async function seenBy(history, prompt = 'Go') {
  let seen: unknown;
  const generate = ({ messages }) => {
    seen = messages;
    return { text: 'Done.' };
  };
  await run(() => asked({}, prompt), { model: { name: 'own', generate }, history });
  return JSON.parse(JSON.stringify(seen));
}

test('no request holds half of a surrogate pair, and whole pairs stay', async () => {
  const half = 'Thanks 😀'.slice(0, 8);
  const { settings, requests } = strict(() => false, calling('a'));
  const tools = [tool({ name: 'lookup', description: half, input: z.object({}) }, () => half)];
  const prompt = [user([{ type: 'text', text: `😀 ${'😀'.slice(1)}` }])];
  await asked({ ...settings, params: { user: half } }, prompt, tools);
  assert.doesNotMatch(JSON.stringify(requests), /\\ud[89a-f]/);
  assert.equal(requests[1].messages.at(-1).content, 'Thanks \uFFFD');
  assert.equal((await seenBy([], `😀${half}`))[1].content, '😀Thanks \uFFFD');
});

test('a result with no call is left out, a call with no result gets one, and whole pairs stay', async () => {
  const history = [resultOf('gone'), user('A'), calling('a'), user('B'), resultOf('a'), resultOf('a'), calling('b')];
  assert.deepEqual((await seenBy(history)).slice(1, -1), [
    ...[user('A'), calling('a'), resultOf('a'), user('B')],
    ...[calling('b'), resultOf('b', 'The result of this call is not known.')],
  ]);
});

test('system turns anywhere in the history join the instructions', async () => {
  const history = [{ role: 'system', content: 'Summary.' }, user('A'), { role: 'developer', content: 'Note.' }];
  assert.deepEqual(await seenBy(history), [
    { role: 'system', content: 'Help.\n\nSummary.\n\nNote.' },
    user('A'),
    user('Go'),
  ]);
});

test('any window of any history becomes one that the strictest server takes', () => {
  const id = fc.constantFrom('a', 'b', 'call_1', 'abcdefghi');
  const said = fc.record({ role: fc.constantFrom('system', 'user', 'assistant'), content: fc.constant('Text.') });
  const turn = fc.oneof(
    said,
    id.map((one) => calling(one)),
    id.map((one) => resultOf(one)),
  );
  const property = fc.property(fc.array(turn, { maxLength: 12 }), (history) => {
    const turns = alternating(withPlainIds(paired(oneSystemTurn([...history, user('Go')]))));
    const shape = turns.map((one) => (one.tool_calls ? 'c' : one.role[0])).join('');
    assert.match(shape, /^s?(u(ct)*a)*u$/);
    const ids = callsIn(turns).map((call) => call.id);
    assert.deepEqual(
      [...new Set(ids)],
      turns.flatMap(({ tool_call_id }) => tool_call_id ?? []),
    );
    for (const one of ids) assert.match(one, /^[a-zA-Z\d]{9}$/);
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

for (const name of [
  'orders.lookup',
  'multi_tool_use.parallel',
  'lookup<|channel|>commentary',
  '9 lives',
  'x'.repeat(70),
]) {
  test(`the made-up tool ${name.slice(0, 30)} is told of in a request that the server takes`, async () => {
    const isInvalid = (call) => !/^[a-zA-Z_][\w-]{0,63}$/.test(call.function.name);
    const { settings, requests } = strict(
      (messages) => callsIn(messages).some(isInvalid) && 'Bad name.',
      calling('a', name),
    );
    assert.equal(await asked(settings, 'Go', lookup()), 'Done.');
    assert.equal(requests.length, 2);
    assert.match(requests[1].messages.at(-1).content, /lookup/);
  });
}

test("so it is in the Responses API's own items", async () => {
  const call = { type: 'function_call', id: 'fc_1', call_id: 'c', name: 'orders.lookup', arguments: '{}' };
  const reasoning = { type: 'reasoning', encrypted_content: 'gAAA' };
  const answer = { type: 'message', content: [{ type: 'output_text', text: 'Done.' }] };
  const { settings, requests } = serverThat([{ output: [reasoning, call] }, { output: [answer] }]);
  await asked({ ...settings, api: 'responses' }, 'Go', lookup());
  assert.deepEqual(requests[1].input.slice(2, 4), [reasoning, { ...call, name: 'orders_lookup' }]);
});

const EMPTY = [
  [null, '', 'messages: text content blocks must be non-empty'],
  ['', null, "Invalid value for 'content': expected a string, got null."],
];

for (const [taken, refused, words] of EMPTY) {
  test(`a turn with only a tool call has the content ${JSON.stringify(taken)} where the server wants that`, async () => {
    const objects = (messages) => messages.some(({ content }) => content === refused) && words;
    const own = strict(objects, calling('a', 'lookup', taken));
    assert.equal(await asked({ ...own.settings, ...once }, 'Go', lookup()), 'Done.');
    assert.equal(own.requests.length, 2);
    const other = strict(objects);
    const history = [user('A'), calling('a', 'lookup', refused), resultOf('a')];
    for (const _ of [1, 2]) assert.equal(await withHistory(history, other.settings), 'Done.');
    assert.equal(other.requests.length, 3);
  });
}

test("a fallback gets another server's ids in a form that it takes, and no tool runs twice", async () => {
  let runs = 0;
  const first = serverThat([completion(calling('call_Zk3vQ81mPx0aLr7TqW5nYb2c')), () => refusal(503, 'Down.')]);
  const mistral = strict((messages) => {
    const odd = callsIn(messages).find(({ id }) => !/^[a-zA-Z\d]{9}$/.test(id));
    return odd && `Tool call id was ${odd.id} but must be a-z, A-Z, 0-9, with a length of 9.`;
  });
  const options = { ...first.settings, ...once, fallback: [mistral.settings] };
  assert.equal(
    await asked(
      options,
      'Go',
      lookup(() => ++runs),
    ),
    'Done.',
  );
  const [call, result] = mistral.requests.at(-1).messages.slice(-2);
  assert.deepEqual([result.tool_call_id, runs], [call.tool_calls[0].id, 1]);
  const { events } = recorder.ofKind('llm').at(-1);
  assert.deepEqual(
    events.map(({ attributes }) => attributes['spancast.adaptation']),
    ['plain_call_ids'],
  );
});

test('a Model of your own is given what its server asks for too', async () => {
  const generate = ({ messages }) => {
    if (callsIn(messages).every(({ id }) => /^[\w-]+$/.test(id))) return { text: 'Done.' };
    throw Object.assign(new Error('messages.1.content.0.tool_use.id: String should match pattern'), { status: 400 });
  };
  const history = [user('A'), calling('functions.lookup:0'), resultOf('functions.lookup:0')];
  assert.equal(await withHistory(history, { model: { name: 'own', generate } }), 'Done.');
});

for (const [status, words] of [
  [500, 'Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/...'],
  [400, "Unexpected role 'user' after role 'tool'"],
  [400, 'A conversation must start with a user message.'],
]) {
  test(`turns alternate for a server that says: ${words}`, async () => {
    const shapeOf = (messages) => messages.map(({ role }) => role[0]).join('');
    const { settings } = strict((messages) => shapeOf(messages) !== 'suatau' && words, undefined, status);
    assert.equal(await withHistory([calling('a'), resultOf('a'), user('A')], settings), 'Done.');
  });
}

const OVERFLOWS = {
  'vLLM 0.8': (input, limit) =>
    `This model's maximum context length is 4096 tokens. However, you requested ${input + limit} tokens (${input} in the messages, ${limit} in the completion).`,
  'vLLM 0.11': (input, limit) =>
    `'max_tokens' or 'max_completion_tokens' is too large: ${limit}. This model's maximum context length is 4096 tokens and your request has ${input} input tokens (${limit} > 4096 - ${input}).`,
  'vLLM 0.20': (_input, limit) =>
    `This model's maximum context length is 4096 tokens. However, you requested ${limit} output tokens and your prompt contains at least ${Math.max(1, 4097 - limit)} input tokens, for a total of at least 4097 tokens.`,
  Anthropic: (input, limit) => `input length and \`max_tokens\` exceed context limit: ${input} + ${limit} > 4096`,
  TGI: (input, limit) =>
    `\`inputs\` tokens + \`max_new_tokens\` must be <= 4096. Given: ${input} \`inputs\` tokens and ${limit} \`max_new_tokens\``,
};

for (const [server, words] of Object.entries(OVERFLOWS)) {
  test(`an output limit is lowered to fit the context of ${server}, and a prompt that does not fit fails`, async () => {
    const holding = (input) =>
      serverThat(({ max_tokens = 1 }) =>
        input + max_tokens > 4096
          ? refusal(400, words(input, max_tokens))
          : completion('Done.', 'stop', { prompt_tokens: input }),
      );
    const budget = { tokens: 20_000 };
    for (const options of [{ budget }, { maxTokens: 4090 }, { budget, maxTokens: 5000 }]) {
      const { settings, requests } = holding(20);
      assert.equal(await asked({ ...settings, ...once, ...options }), 'Done.');
      assert.equal(requests.at(-1).max_tokens, server === 'vLLM 0.20' ? undefined : 4076);
      await assert.rejects(asked({ ...holding(5000).settings, ...options }), { code: 'CONTEXT_TOO_LONG' });
    }
  });
}

test('a reply that fills the context is not asked for again', async () => {
  const full = completion('Cut', 'length', { prompt_tokens: 20, completion_tokens: 4076 });
  const { settings, requests } = serverThat([() => refusal(400, OVERFLOWS['vLLM 0.8'](20, 4096)), full]);
  await assert.rejects(asked({ ...settings, budget: { tokens: 20_000 } }), { code: 'TRUNCATED' });
  assert.equal(requests.length, 2);
});

test('a tool call that the server could not read is asked for again, and no tool runs twice', async () => {
  let runs = 0;
  const failed = () =>
    refusal(400, { message: 'Failed to call a function.', code: 'tool_use_failed', failed_generation: '<f' });
  const { settings } = serverThat([completion(calling('a')), failed, completion('Done.')]);
  assert.equal(
    await asked(
      settings,
      'Go',
      lookup(() => ++runs),
    ),
    'Done.',
  );
  assert.equal(runs, 1);
  await assert.rejects(asked(serverThat(failed).settings), { code: 'INVALID_REPLY', message: /stronger model/ });
});

const google = (...details) => ({ code: 429, message: 'You exceeded your current quota.', details });
const WAIT = { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '45.8s' };
const quota = (per) => ({ violations: [{ quotaId: `GenerateRequestsPer${per}PerProjectPerModel-FreeTier` }] });
const limited = (retryAfterMs?) => ({ code: 'RATE_LIMITED', retryable: true, retryAfterMs });
const SPENT = { code: 'QUOTA_EXCEEDED', retryable: false };

const REPORTS = {
  "Gemini's delay": [429, [{ error: google(quota('Minute'), WAIT) }], limited(45_800)],
  "Gemini's delay, quoted by a gateway": [429, { error: { message: JSON.stringify(google(WAIT)) } }, limited(45_800)],
  'a delay in words': [429, { error: { message: 'Please try again in 1m2.5s. Need more?' } }, limited(62_500)],
  "Gemini's quota for the day": [429, [{ error: google(quota('Day'), WAIT) }], SPENT],
  "DashScope's throttle": [
    429,
    { error: { code: 'insufficient_quota', message: 'See error-code#token-limit' } },
    limited(),
  ],
  "Anthropic's empty account": [
    400,
    { error: { type: 'invalid_request_error', message: 'Your credit balance is too low.' } },
    SPENT,
  ],
};

for (const [name, [status, body, expected]] of Object.entries(REPORTS)) {
  test(`${name} is understood`, () =>
    assert.rejects(asked({ ...serverThat(() => Response.json(body, { status })).settings, ...once }), expected));
}
