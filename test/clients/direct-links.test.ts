import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { configure, instrument, run } from 'spancast';
import { record } from '../replay/support.js';
import { serveModel } from '../support/http-model.js';
import { recordEachTest } from '../support/setup.js';
import { completion, delta, sseText } from './support.js';

const recorder = recordEachTest();
const EMAIL = 'ada@example.com';
const model = 'm';

function answerTo(url: string, { stream }) {
  if (url.endsWith('/embeddings')) return { data: [{ embedding: [1] }], usage: { prompt_tokens: 1 } };
  if (url.endsWith('/completions'))
    return stream ? [delta({ content: 'Hi' }), delta({}, 'stop'), '[DONE]'] : completion('Hi');
  const output = [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hi' }] }];
  const response = { id: 'r', object: 'response', status: 'completed', output };
  const events = [
    { type: 'response.output_text.delta', delta: 'Hi' },
    { type: 'response.completed', response },
  ];
  return stream ? events : response;
}

async function served(t) {
  const seen = [];
  const server = await serveModel((text, response, { url }) => {
    seen.push(JSON.parse(text));
    const answer = answerTo(url, seen.at(-1));
    response.end(Array.isArray(answer) ? sseText(answer) : JSON.stringify(answer));
  });
  t.after(() => server.close());
  return { seen, client: instrument(server.settings.client) };
}

async function textIn(stream, pieceOf) {
  let text = '';
  for await (const event of await stream) text += pieceOf(event) ?? '';
  return text;
}

const chat = (content, more) => ({ model, messages: [{ role: 'user', content }], ...more });

/** Each asks, and gives the text that its caller reads. */
const CALLS = {
  chat: async (client, text, more?) =>
    (await client.chat.completions.create(chat(text, more))).choices[0].message.content,
  'streamed chat': (client, text, more?) =>
    textIn(client.chat.completions.create(chat(text, { ...more, stream: true })), (e) => e.choices[0].delta.content),
  responses: async (client, input, more?) => (await client.responses.create({ model, input, ...more })).output_text,
  'streamed responses': (client, input, more?) =>
    textIn(client.responses.create({ model, input, ...more, stream: true }), (event) => event.delta),
};

const hide = (text: string) => text.replaceAll(EMAIL, '[email]');
const hidden = (content) =>
  Array.isArray(content)
    ? content.map((part) => (part.text ? { ...part, text: hide(part.text) } : part))
    : hide(content);
const copied = (messages) => messages.map((message) => ({ ...message, content: hidden(message.content) }));

/** The ways in which a link may mask messages. */
const MASKS = {
  copies: (call, next) => next({ ...call, messages: copied(call.messages) }),
  'through JSON': (call, next) => next({ ...call, messages: JSON.parse(hide(JSON.stringify(call.messages))) }),
  'in place': (call, next) => {
    for (const message of call.messages) message.content = hidden(message.content);
    return next(call);
  },
};

const through = async (link, fn) => (await run(fn, { use: [{ model: link }] })).output;
const embed = (client, input) => client.embeddings.create({ model, input, encoding_format: 'float' });

for (const [name, ask] of Object.entries({ ...CALLS, embeddings: embed })) {
  it(`what a link masks in ${name} reaches no request, span or recording`, async (t) => {
    const { client, seen } = await served(t);
    configure({ content: true });
    for (const mask of Object.values(MASKS)) {
      const { recording } = await record(() => ask(client, `Write to ${EMAIL}.`), { use: [{ model: mask }] });
      assert.doesNotMatch(JSON.stringify([seen, recorder.spans, recording]), /ada@/);
      assert.match(JSON.stringify(seen.at(-1)), /Write to \[email\]/);
      if (ask !== embed) assert.match(JSON.stringify(recorder.ofKind('llm').at(-1)), /Write to \[email\]/);
    }
  });
}

for (const [name, ask] of Object.entries(CALLS)) {
  const limit = name.includes('chat') ? 'max_tokens' : 'max_output_tokens';

  describe(`a link before ${name}`, () => {
    it('changes params, the temperature and the limit', async (t) => {
      const { client, seen } = await served(t);
      const sent = async (change) => {
        const link = (call, next) => next({ ...call, ...change(call.params) });
        assert.equal(await through(link, () => ask(client, 'Go', { [limit]: 500, temperature: 1, user: 'u' })), 'Hi');
        const { user, temperature, direct, [limit]: tokens } = seen.at(-1);
        assert.equal(direct, undefined);
        return [user, temperature, tokens];
      };
      assert.deepEqual(await sent(() => ({ maxTokens: 50, temperature: 0 })), ['u', 0, 50]);
      assert.deepEqual(await sent(() => ({ maxTokens: 900, temperature: undefined })), ['u', undefined, 900]);
      assert.deepEqual(await sent((own) => ({ params: { ...own, [limit]: 40, temperature: 0 } })), ['u', 0, 40]);
      assert.deepEqual(await sent(() => ({ params: { user: 'v' } })), ['v', 1, 500]);
    });

    it('answers by itself', async (t) => {
      const { client, seen } = await served(t);
      assert.equal(
        await through(
          () => ({ text: 'We are closed.' }),
          () => ask(client, 'Go'),
        ),
        'We are closed.',
      );
      assert.deepEqual(seen, []);
    });

    it('changes the reply, on a replay too', async (t) => {
      const { client, seen } = await served(t);
      const link = async (call, next) => {
        const reply = await next({ ...call, onText: undefined });
        return { ...reply, text: `${reply.text}!` };
      };
      const use = [{ model: link }];
      const { output, recording } = await record(() => ask(client, 'Go'), { use });
      const replayed = await run(() => ask(client, 'Go'), { use, replay: recording });
      assert.deepEqual([output, replayed.output, seen.length], ['Hi!', 'Hi!', 1]);
    });

    if (!name.startsWith('streamed')) return;
    it('is told when it changes a reply that has been streamed', async (t) => {
      const { client } = await served(t);
      const link = async (call, next) => ({ ...(await next(call)), text: 'Other' });
      await assert.rejects(
        through(link, () => ask(client, 'Go')),
        { code: 'INVALID_OPTION', message: /onText: undefined/ },
      );
    });
  });
}

it("a link's own text and tool calls are read by the client's stream helpers", async (t) => {
  const { client } = await served(t);
  const link = () => ({ text: 'Looking.', toolCalls: [{ id: 'c1', name: 'find', arguments: '{"n":1}' }] });
  const { output } = await through(link, () => client.responses.stream({ model, input: 'Go' }).finalResponse());
  assert.deepEqual([output[0].content[0].text, output[1].call_id, output[1].arguments], ['Looking.', 'c1', '{"n":1}']);
  const message = await through(link, () => client.chat.completions.stream(chat('Go', {})).finalMessage());
  assert.deepEqual([message.content, message.tool_calls[0].function.arguments], ['Looking.', '{"n":1}']);
});

it('masking leaves the images, files, reasoning and calls of a Responses request as they were', async (t) => {
  const { client, seen } = await served(t);
  const shown = (image_url) => ({
    role: 'user',
    content: [
      { type: 'input_text', text: EMAIL },
      { type: 'input_image', image_url, detail: 'low' },
      { type: 'input_file', filename: 'a.txt', file_data: 'data:text/plain;base64,QQ==' },
    ],
  });
  const input = [
    shown('data:image/png;base64,AAAA'),
    { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed' },
    { type: 'function_call', id: 'fc_1', call_id: 'c1', name: 'find', arguments: '{}' },
    { type: 'function_call_output', call_id: 'c1', output: EMAIL },
    { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text: EMAIL }] },
    shown('data:image/png;base64,BBBB'),
  ];
  const masked = JSON.parse(hide(JSON.stringify(input)));
  const ask = () => CALLS.responses(client, input, { instructions: `Serve ${EMAIL}.` });
  for (const mask of Object.values(MASKS)) {
    await through(mask, ask);
    assert.deepEqual([seen.at(-1).instructions, seen.at(-1).input], ['Serve [email].', masked]);
  }
  const note = { role: 'user', content: 'Be brief.' };
  await through((call, next) => next({ ...call, messages: [...copied(call.messages), note] }), ask);
  assert.deepEqual(seen.at(-1).input, [...masked, note]);
});

it("a Responses request's call and its result keep their other fields when a link changes them", async (t) => {
  const { client, seen } = await served(t);
  const input = [
    { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed' },
    { type: 'function_call', id: 'fc_1', status: 'completed', call_id: 'c1', name: 'find', arguments: `"${EMAIL}"` },
    { type: 'function_call_output', id: 'fco_1', call_id: 'c1', output: 'Found.' },
  ];
  for (const change of [hide, (json) => json.replaceAll('"c1"', '"c2"')]) {
    const changed = (value) => JSON.parse(change(JSON.stringify(value)));
    await through(
      (call, next) => next({ ...call, messages: changed(call.messages) }),
      () => CALLS.responses(client, input),
    );
    assert.deepEqual(seen.at(-1).input, changed(input));
  }
});

it('a link changes the params of embeddings, leaves lists of tokens, and cannot answer for them', async (t) => {
  const { client, seen } = await served(t);
  const link = (call, next) => MASKS.copies({ ...call, params: { ...call.params, dimensions: 8 } }, next);
  assert.deepEqual((await through(link, () => embed(client, [[1, 2], [3]]))).data, [{ embedding: [1] }]);
  assert.deepEqual([seen[0].input, seen[0].dimensions], [[[1, 2], [3]], 8]);
  await assert.rejects(
    through(
      () => ({ text: 'No.' }),
      () => embed(client, 'Go'),
    ),
    { message: /embeddings/ },
  );
});
