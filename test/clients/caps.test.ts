import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { tool } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { serverOf } from '../../packages/sdk/src/clients/openai/client.js';
import { BodyParser } from '../../packages/sdk/src/clients/wire/body.js';
import { dialectFor, remember } from '../../packages/sdk/src/clients/wire/lessons.js';
import { cutsPast, happensAt, holdsUpTo, refusesPast, text, times, until, watch } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { asked, completion, delta, refusal, serverThat, sseText, streamed } from './support.js';

recordEachTest();
const once = { retry: { attempts: 1 } };
const answered = (reply, options = {}) => asked({ ...serverThat(reply).settings, ...once, ...options });
const lists = (levels) => '['.repeat(levels) + ']'.repeat(levels);

describe('size', () => {
  const tooLarge = { code: 'REPLY_TOO_LARGE' };

  refusesPast(
    'Length of a reply, with reasoning and tool calls',
    8_000_000,
    (length) => answered(completion({ reasoning_content: text(1000), content: text(length - 1000) })),
    tooLarge,
  );

  refusesPast(
    'Length of a response body, or of one event',
    64_000_000,
    (length) => answered(() => new Response(JSON.stringify(completion('Done.')).padEnd(length))),
    tooLarge,
  );

  // Parsing half a gigabyte would take many seconds, so all but the last bytes are a buffer that only claims its length.
  refusesPast(
    'Bytes in a stream',
    512_000_000,
    (bytes) => {
      const parser = new BodyParser(() => {});
      parser.add(Object.defineProperty(Buffer.from(': comment\n'), 'length', { value: bytes - 1 }));
      parser.add(Buffer.from('\n'));
    },
    { kind: 'REPLY_TOO_LARGE' },
  );

  cutsPast("Length of a server's words in an error", 1000, (words) =>
    answered(() => refusal(400, words)).catch(String),
  );
  cutsPast('Length of a refusal in an error', 500, (words) => answered(completion({ refusal: words })).catch(String));
});

describe('JSON', () => {
  const anything = z.object({ a: z.unknown() });

  refusesPast(
    "Levels of JSON in an answer or a tool's arguments",
    100,
    (levels) => answered(completion(`{"a":${lists(levels - 1)}}`), { output: anything }),
    { message: /levels/ },
  );

  holdsUpTo("Levels of JSON in an answer or a tool's arguments", 100, async (levels) => {
    let ran = false;
    useModel([callsTool('f', `{"a":${lists(levels - 1)}}`), 'Done.']);
    await asked({}, 'Go', [tool({ name: 'f', description: '-', input: anything }, () => (ran = true))]);
    return ran;
  });

  refusesPast(
    'JSON values in a reply',
    16,
    (values) => {
      const reply = [...times(values - 1, (n) => `{"aside":${n}}`), '{"a":1}'].join('\n');
      return answered(completion(reply), { output: z.object({ a: z.number() }) });
    },
    { name: 'CheckError' },
  );

  async function isStrict(output) {
    const { settings, requests } = serverThat(() => refusal(401, 'Only the request matters.'));
    await assert.rejects(asked({ ...settings, output }), { status: 401 });
    return requests[0].response_format.json_schema.strict;
  }
  const nested = (levels) => (levels > 0 ? z.object({ a: nested(levels - 1) }) : z.string());
  const field = z.string();

  holdsUpTo('Levels in a strict schema', 10, (levels) => isStrict(nested(levels)));
  holdsUpTo('Properties in a strict schema', 5000, (count) =>
    isStrict(z.object(Object.fromEntries(times(count, (n) => [`p${n}`, field])))),
  );
  holdsUpTo('Enum values in a strict schema', 1000, (count) =>
    isStrict(z.object({ a: z.enum(times(count, (n) => `v${n}`)) })),
  );
});

describe('a stream that stalls', () => {
  async function stalledAfter(t, events) {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    let signal: AbortSignal;
    const { settings } = serverThat((_body, _url, init) => {
      signal = init.signal;
      const start = (controller) => controller.enqueue(Buffer.from(sseText(events)));
      return new Response(new ReadableStream({ start }), { headers: { 'content-type': 'text/event-stream' } });
    });
    const call = watch(streamed({ ...settings, ...once }));
    await until(() => signal);
    return { call, signal };
  }

  test('Silence once output flows', async (t) => {
    const { call } = await stalledAfter(t, [delta({ content: 'Hel' })]);
    await happensAt(t, 120_000, () => call.settled);
    assert.equal(call.outcome.code, 'IDLE_TIMEOUT');
  });

  test('Wait for usage after the finish reason', async (t) => {
    const { call } = await stalledAfter(t, [delta({ content: 'Hello.' }, 'stop')]);
    await happensAt(t, 5000, () => call.settled);
    assert.equal(call.outcome.result, 'Hello.');
  });

  test('Wait for a connection to end after [DONE]', async (t) => {
    const { call, signal } = await stalledAfter(t, [delta({ content: 'Hello.' }, 'stop'), '[DONE]']);
    assert.equal(call.outcome.result, 'Hello.');
    await happensAt(t, 250, () => signal.aborted);
  });
});

refusesPast(
  'Changes to one request after refusals',
  8,
  (count) => {
    // Each of these makes the request take the other name for its token limit.
    const refusals = times(count, () => () => refusal(400, 'Unsupported: max_tokens or max_completion_tokens.'));
    return answered([...refusals, completion('Done.')], { maxTokens: 10 });
  },
  { code: 'BAD_REQUEST' },
);

test('Models whose refusals, failures and added input are remembered', (_t) => {
  const { client } = serverThat([]).settings;
  const callTo = (model) => ({ settings: { server: serverOf(client), model: `m${model}` }, request: {} });
  const learn = (model) => remember(callTo(model), [{ change: { api: 'responses' } }]);
  for (let model = 0; model < 1000; model++) learn(model);
  assert.equal(dialectFor(callTo(0)).api, 'responses');
  learn(1000);
  assert.equal(dialectFor(callTo(0)).api, 'chat');
});
