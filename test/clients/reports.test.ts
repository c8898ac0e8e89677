// Faults that other SDKs have shipped, each in a small input of its kind.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tool } from 'spancast';
import { z } from 'zod';
import { recordEachTest } from '../support/setup.js';
import { asked, completion, delta, refusal, serverThat, sse, streamed } from './support.js';

recordEachTest();

const callOf = (id, args) => ({ id, type: 'function', function: { name: 'find', arguments: args } });
const calling = (...tool_calls) => completion({ content: null, tool_calls }, 'tool_calls');

function finder(input = z.object({ id: z.string() })) {
  const ran = [];
  return { ran, tools: [tool({ name: 'find', description: 'Finds.', input }, (args) => ran.push(args))] };
}

function isObjectJson(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

/** Gives `replies` in turn, but refuses earlier turns that a gateway to Anthropic, or vLLM, would. */
function choosy(...replies) {
  return serverThat(({ messages }) => {
    const turns = messages.filter(({ role }) => role === 'assistant');
    const calls = turns.flatMap((turn) => turn.tool_calls ?? []);
    if (new Set(calls.map(({ id }) => id)).size < calls.length) return refusal(400, '`tool_use` ids must be unique');
    if (!calls.every((call) => isObjectJson(call.function.arguments))) return refusal(400, 'Expecting value: line 1');
    if (turns.some((turn) => !turn.tool_calls && !turn.content?.trim())) return refusal(400, 'A turn has no content');
    const answered = messages.flatMap((message) => message.tool_call_id ?? []);
    assert.deepEqual(
      answered,
      calls.map(({ id }) => id),
    );
    const reply = replies.length > 1 ? replies.shift() : replies[0];
    return Array.isArray(reply) ? sse(reply) : reply;
  });
}

const done = [delta({ content: 'Done' }, 'stop')];
const piece = (fields) => delta({ tool_calls: [{ index: 0, ...fields }] });

test('a server gives every tool call the same id, in one reply and in the next', async () => {
  const { ran, tools } = finder();
  const [a, b, c] = ['a', 'b', 'c'].map((id) => callOf('call_0', JSON.stringify({ id })));
  assert.equal(await asked(choosy(calling(a, b), calling(c), completion('Done')).settings, 'Go', tools), 'Done');
  assert.deepEqual(ran, [{ id: 'a' }, { id: 'b' }, { id: 'c' }]);
});

test('a streamed call goes on with empty pieces after its arguments are whole', async () => {
  const { ran, tools } = finder();
  const empty = [{ function: { arguments: '' } }, { id: 'x', function: { name: 'find', arguments: '' } }];
  const { settings } = choosy([piece(callOf('x', '{"id":"a"}')), ...empty.map(piece), delta({}, 'tool_calls')], done);
  assert.equal((await streamed(settings, 'Go', tools)).result, 'Done');
  assert.deepEqual(ran, [{ id: 'a' }]);
});

test("a streamed call's later pieces have null or nothing for its type, id and name", async () => {
  const { ran, tools } = finder();
  const later = [null, ''].map((none, index) =>
    piece({ id: none, type: none, function: { name: none, arguments: [':"a', '"}'][index] } }),
  );
  await streamed(choosy([piece(callOf('x', '{"id"')), ...later, delta({}, 'tool_calls')], done).settings, 'Go', tools);
  assert.deepEqual(ran, [{ id: 'a' }]);
});

test('a streamed call of a tool that takes nothing has no arguments at all', async () => {
  const { ran, tools } = finder(z.object({}));
  await streamed(choosy([piece(callOf('x', '')), delta({}, 'tool_calls')], done).settings, 'Go', tools);
  assert.deepEqual(ran, [{}]);
});

for (const broken of ['{"id": ', '"a"', '[1]']) {
  test(`arguments such as ${broken} do not spoil the request that corrects them`, async () => {
    const { ran, tools } = finder();
    const { settings } = choosy(calling(callOf('x', broken)), calling(callOf('y', '{"id":"a"}')), completion('Done'));
    assert.equal(await asked(settings, 'Go', tools), 'Done');
    assert.deepEqual(ran, [{ id: 'a' }]);
  });
}

test('a reply that holds only reasoning is no answer, and the model is asked again', async () => {
  for (const message of [{ content: null, reasoning_content: 'Hm.' }, { content: '<think>Hm.</think>' }]) {
    assert.equal(await asked(choosy(completion(message), completion('Done')).settings), 'Done');
  }
});

test('an empty reply does not spoil the request that asks again', async () => {
  const { settings } = choosy(completion({ content: null }), completion('{"ok":true}'));
  assert.deepEqual(await asked({ ...settings, output: z.object({ ok: z.boolean() }) }), { ok: true });
});

for (const [reason, code] of [
  ['guardrail_intervened', 'FILTERED'],
  ['sensitive', 'FILTERED'],
  ['network_error', 'SERVER_ERROR'],
  ['model_context_window_exceeded', 'TRUNCATED'],
]) {
  test(`the finish reason ${reason} does not pass for an answer`, async () => {
    await assert.rejects(asked(choosy(completion('Sorry, the', reason)).settings), { code });
  });
}
