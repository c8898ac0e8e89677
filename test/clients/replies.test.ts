// Replies as models and servers really give them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { run, tool } from 'spancast';
import { z } from 'zod';
import { recordEachTest } from '../support/setup.js';
import { asked, completion, delta, inPieces, serverThat, sse, sseText, streamed } from './support.js';

const recorder = recordEachTest();
const Ok = z.object({ ok: z.boolean() });
const Note = z.object({ note: z.string() });
const Words = z.array(z.string());
const Numbers = z.array(z.number());
const once = { retry: { attempts: 1 } };
const read = (output, text) => asked({ ...serverThat(completion(text)).settings, ...once, output });

const READABLE = [
  [Ok, '<think>maybe {"ok":false}</think>{"ok":true}', { ok: true }],
  [Ok, '\n<thinking>\n```json\n{"ok":false}\n```\n</thinking>\n{"ok":true}', { ok: true }],
  [Ok, 'maybe {"ok":false}</think>{"ok":true}', { ok: true }],
  [Ok, 'Well. <think>{"ok":false}</think> {"ok":true}', { ok: true }],
  [Ok, '[THINK]{"ok":false}[/THINK]{"ok":true}', { ok: true }],
  [Ok, 'Here it is:\n```json\n{"ok":true}\n```\nAnything else?', { ok: true }],
  [Ok, 'Not {"ok":false} but:\r\n```JSON\r\n{"ok":true}\r\n```', { ok: true }],
  [Ok, '```json\n{"ok":true}', { ok: true }],
  [Ok, '\ufeff{"ok":true}', { ok: true }],
  [Ok, '好的，结果如下：{“ok”：true}。', { ok: true }],
  [Ok, "As in [1] and {this} or [that's it]: {ok: True,}", { ok: true }],
  [Ok, '{"ok":true}\n{"ok":true}', { ok: true }],
  [Ok, '{"ok":true}}', { ok: true }],
  [Ok, '{\n  // sure\n  "ok": true /* yes */\n}', { ok: true }],
  [Ok, '{"type":"object","properties":{"ok":{"type":"boolean"}}}\nSo: {"ok":true}', { ok: true }],
  [Note, "{'note': 'it's fine'}", { note: "it's fine" }],
  [Note, '{"note": "one\ntwo"}', { note: 'one\ntwo' }],
  [Note, '{"note": "a "big" one"}', { note: 'a "big" one' }],
  [Note, '{"note": "\\d+"}', { note: '\\d+' }],
  [Note, '{"a": "x"\n"note": "y"}', { note: 'y' }],
  [Note, '{"note":"<think>a</think> ```json\\n{}``` // b,}"}', { note: '<think>a</think> ```json\n{}``` // b,}' }],
  [Note, 'Sure: {"note":"a</think>b"}', { note: 'a</think>b' }],
  [Words, 'Sure [1]: ["a", "b",]', ['a', 'b']],
  [Words, 'The tags are ["a","b"].', ['a', 'b']],
  [Words, 'There are none:\n[]', []],
  [Numbers, 'According to [1], they are:\n[4, 5]', [4, 5]],
  [Numbers, 'They are ```json [4, 5]```.', [4, 5]],
  [Numbers, 'Well. <think>[3]</think> [4, 5]', [4, 5]],
  [z.array(z.boolean()), 'They are [true, false].', [true, false]],
  [Words, '{"value":["a"]}', ['a']],
  [z.number(), '```\n42\n```', 42],
  [z.enum(['yes', 'no']), 'yes\n', 'yes'],
];

for (const [schema, text, expected] of READABLE) {
  test(`${JSON.stringify(text)} is read with one request, whole or streamed by the character`, async () => {
    assert.deepEqual(await read(schema, text), expected);
    const { settings } = serverThat(() => sse([...[...text].map((content) => delta({ content })), delta({}, 'stop')]));
    assert.deepEqual((await streamed({ ...settings, output: schema })).result, expected);
  });
}

const Loose = z.object({ name: z.string().optional() });
const UNREADABLE = [
  [Words, 'Sorry, I cannot help', /no JSON/],
  [Words, '[Sorry, I cannot help]', /no JSON/],
  [Numbers, 'According to [1], the values are 4 and 5.', /no JSON/],
  [Numbers, 'The values are 4 and 5 [1, 2].', /no JSON/],
  [Numbers, 'According to [1], they are ["four"].', /several/],
  [z.array(Numbers), 'See [[1]](a.html).', /no JSON/],
  [Words, 'I could not do it. - [ ] todo', /no JSON/],
  [Words, 'I could not read row["id"].', /no JSON/],
  [Words, 'See ["Tags"](a.html).', /no JSON/],
  [Words, 'I would give ["a"], but it is [].', /several/],
  [Loose, 'I could not fill in the {} there.', /no JSON/],
  [z.string(), 'Sorry, I cannot help', /no JSON/],
  [Words, '["build","test"', /ends before it is complete/],
  [Loose, '{"items":[{"name":"a"},{"name":"b"}', /ends before it is complete/],
  [Loose, '{"size": big, "child": {"name":"inner"}}', /expected a value near/],
  [Loose, '{"type":"object","properties":{"name":{"type":"string"}}}', /repeats the JSON Schema/],
  [Loose, '{"output":{"name":"Ada"}}', /None of the keys is in the JSON Schema. Use the keys "name"/],
  [Loose, '   ', /empty/],
  [Loose, '<think>I could say {"name":"a"}', /empty/],
  [Ok, '{"ok":true}\n{"ok":false}', /several/],
  [Ok, 'Like {"ok":false}:\n```json\n{"ok": "yes"}\n```', /Field "ok": expected boolean/],
  [Ok, '{"ok":false}\nNo, wait:\n{"ok":tr', /not valid/],
  [Words, '["say "a", "b" ok"]', /quote/],
  [z.array(z.number()), '[1 000, 2]', /JSON/],
  [z.json(), `${'['.repeat(101)}${']'.repeat(101)}`, /100 levels/],
  [z.json(), `Here: ${'['.repeat(200_000)}`, /100 levels/],
];

for (const [schema, text, problem] of UNREADABLE) {
  test(`${JSON.stringify(text.slice(0, 70))} is a failed check`, () =>
    assert.rejects(read(schema, text), { code: 'CHECK_FAILED', message: problem }));
}

test('a failed schema goes back to the model, with the field named', async () => {
  const { settings, requests } = serverThat([completion('{"lines":[{"n":"two"}]}'), completion('{"lines":[{"n":2}]}')]);
  const output = z.object({ lines: z.array(z.object({ n: z.number() })) });
  assert.deepEqual(await asked({ ...settings, output }), { lines: [{ n: 2 }] });
  assert.match(requests[1].messages.at(-1).content, /Field "lines\[0\]\.n": expected number, received string/);
});

function recording() {
  const calls = [];
  const made = (name) =>
    tool(
      { name, description: name, input: z.object({ n: z.number().optional() }) },
      (args) => void calls.push([name, args.n]),
    );
  return { calls, tools: [made('f'), made('g')] };
}
const call = (fields, name, args) => ({ ...fields, function: { name, arguments: args } });

for (const [message, reason, code] of [
  [{ content: '{"steps":["build","test"' }, 'length', 'TRUNCATED'],
  [{ content: '{"steps":[]}' }, 'MAX_TOKENS', 'TRUNCATED'],
  [{ content: '' }, 'length', 'TRUNCATED'],
  [{ tool_calls: [call({ id: 'a' }, 'f', '{"n":1')] }, 'length', 'TRUNCATED'],
  [{ content: '{"steps":[]}' }, 'content_filter', 'FILTERED'],
  [{ content: null, refusal: 'I cannot.' }, 'stop', 'REFUSED'],
]) {
  test(`${JSON.stringify(message)} that ends in ${reason} is ${code}, and is not asked for again`, async () => {
    const { calls, tools } = recording();
    const { settings, requests } = serverThat((body) =>
      body.stream ? sse([delta(message, reason), delta({}, 'stop')]) : completion(message, reason),
    );
    const options = { ...settings, output: z.object({ steps: Words }) };
    const expected = code === 'TRUNCATED' ? { code, message: /maxTokens/ } : { code };
    await assert.rejects(asked(options, 'Go', tools), expected);
    await assert.rejects(streamed(options, 'Go', tools), expected);
    assert.deepEqual([requests.length, calls], [2, []]);
  });
}

const TWO = [
  ['f', 1],
  ['f', 2],
];
const DELTAS = {
  'both index 0, with ids a and b': [
    [call({ index: 0, id: 'a' }, 'f', '{"n":1}'), call({ index: 0, id: 'b' }, 'f', '{"n":2}')],
    TWO,
  ],
  'one call in two deltas with no index': [[call({ id: 'a' }, 'f', '{"n"'), call({}, undefined, ':1}')], [['f', 1]]],
  'no ids and no index': [[call({}, 'f', '{"n":1}'), call({}, 'f', '{"n":2}')], TWO],
  'one id for all': [[call({ index: 0, id: 'a' }, 'f', '{"n":1}'), call({ index: 1, id: 'a' }, 'f', '{"n":2}')], TWO],
  interleaved: [
    [
      call({ index: 0, id: 'a' }, 'f', '{"n"'),
      call({ index: 1, id: 'b' }, 'f', '{"n"'),
      call({ index: 0 }, null, ':1}'),
      call({ index: 1 }, '', ':2}'),
    ],
    TWO,
  ],
  'id and name on every delta': [
    [call({ index: 0, id: 'a' }, 'f', '{"n"'), call({ index: 0, id: 'a' }, 'f', ':1}')],
    [['f', 1]],
  ],
  'a new id on every delta': [
    [call({ index: 0, id: 'a' }, 'f', '{"n"'), call({ index: 0, id: 'b' }, '', ':1}')],
    [['f', 1]],
  ],
  'a finished call repeated': [
    [call({ index: 0, id: 'a' }, 'f', '{"n":1}'), call({ index: 0, id: 'a' }, 'f', '{"n":1}')],
    [['f', 1]],
  ],
  'a placeholder first': [
    [call({ index: 1, id: 'a' }, 'f', '{}'), call({ index: 1 }, undefined, '{"n":1}')],
    [['f', 1]],
  ],
  'a named placeholder first': [
    [call({ index: 0, id: 'a' }, 'f', '{}'), call({ index: 0, id: 'a' }, 'f', '{"n":1}')],
    [['f', 1]],
  ],
  'arguments as an object, none, untidy or encoded twice': [
    [
      call({ id: 'a' }, 'f', { n: 1 }),
      call({ id: 'b' }, 'g', ''),
      call({ id: 'c' }, 'f', '{n: 2,}'),
      call({ id: 'd' }, 'f', '"{\\"n\\":3}"'),
    ],
    [
      ['f', 1],
      ['f', 2],
      ['f', 3],
      ['g', undefined],
    ],
  ],
};

for (const [name, [deltas, expected]] of Object.entries(DELTAS)) {
  test(`tool-call deltas that end in stop: ${name}`, async () => {
    const { calls, tools } = recording();
    const { settings, requests } = serverThat([
      () => sse([...deltas.map((one) => delta({ tool_calls: [one] })), delta({}, 'stop')]),
      () => sse([delta({ content: 'done' }, 'stop')]),
    ]);
    await streamed(settings, 'Go', tools);
    assert.deepEqual(calls.sort(), expected);
    const sentBack = requests[1].messages.find(({ role }) => role === 'assistant').tool_calls;
    assert.equal(new Set(sentBack.map(({ id }) => id)).size, expected.length);
    for (const { function: sent } of sentBack) assert.equal(typeof JSON.parse(sent.arguments), 'object');
  });
}

test('reasoning is sent back with its tool call, and stays out of the answer', async () => {
  const turn = { content: null, reasoning_content: 'hm', tool_calls: [call({ id: 'a' }, 'f', '{}')] };
  const { settings, requests } = serverThat([
    completion(turn),
    completion({ content: 'done', reasoning_content: 'so' }),
  ]);
  assert.equal(await asked(settings, 'Go', recording().tools), 'done');
  assert.equal(requests[1].messages[2].reasoning_content, 'hm');
});

test('a text that speaks of reasoning tags, or starts like one, is not altered', async () => {
  for (const text of ['Use <think>a</think> tags.', '  <thin ice>', '<th', '```\n</think>\n```', '[TODO] x']) {
    assert.equal(await asked(serverThat(completion(text)).settings), text);
  }
  assert.equal(await asked(serverThat(completion('So be it.\n</think>\n\nYes.')).settings), 'Yes.');
  const parts = [
    { type: 'thinking', thinking: [] },
    { type: 'text', text: 'Yes.' },
  ];
  assert.equal(await asked(serverThat(completion({ content: parts })).settings), 'Yes.');
});

const counts = { prompt_tokens: 7, completion_tokens: 2 };
const hi = delta({ content: 'Hi' }, 'stop');
for (const [name, respond] of Object.entries({
  'usage, then null': () => sse([hi, { choices: [], usage: counts }, { choices: [], usage: null }]),
  'running totals': () => sse([{ ...hi, usage: { ...counts, completion_tokens: 1 } }, { usage: counts }]),
  'usage, then zeros': () => sse([{ ...hi, usage: counts }, { usage: { prompt_tokens: 0, completion_tokens: 0 } }]),
  'thinking in the total alone': () => sse([{ ...hi, usage: { ...counts, completion_tokens: 1, total_tokens: 9 } }]),
  'no [DONE] and no last blank line': () => inPieces([sseText([{ ...hi, usage: counts }]).trim()]),
  'plain JSON for a stream': () => completion('Hi', 'stop', counts),
})) {
  test(`stream usage: ${name}`, async () => {
    const { output, usage } = await run(() => streamed(serverThat(respond).settings));
    assert.deepEqual([output.pieces, usage.inputTokens, usage.outputTokens], [['Hi'], 7, 2]);
  });
}

test('cache and reasoning tokens reach the span under either name', async () => {
  const details = { completion_tokens_details: { reasoning_tokens: 1 } };
  for (const cache of [{ prompt_cache_hit_tokens: 4 }, { prompt_tokens_details: { cached_tokens: 4 } }]) {
    await asked(serverThat(completion('Hi', 'stop', { ...counts, ...details, ...cache })).settings);
    const { attributes } = recorder.ofKind('llm').at(-1);
    assert.equal(attributes['gen_ai.usage.cache_read.input_tokens'], 4);
    assert.equal(attributes['gen_ai.usage.reasoning.output_tokens'], 1);
  }
});

test('a reply past the size limit is refused, and not asked for again', async () => {
  const { settings, requests } = serverThat(completion('x'.repeat(8_000_001)));
  await assert.rejects(asked(settings), { code: 'REPLY_TOO_LARGE', message: /8000000/ });
  assert.equal(requests.length, 1);
});

test('after tools and a failed schema, the answer is asked for under the response format', async () => {
  const { calls, tools } = recording();
  const turn = completion({ tool_calls: [call({ id: 'a' }, 'f', '{}')] });
  const { settings, requests } = serverThat([turn, completion('It is fine.'), completion('{"ok":true}')]);
  assert.deepEqual(await asked({ ...settings, output: Ok }, 'Go', tools), { ok: true });
  const offered = requests.map((body) => `${'tools' in body} ${'response_format' in body}`);
  assert.deepEqual([offered, calls.length], [['true false', 'true false', 'false true'], 1]);
});
