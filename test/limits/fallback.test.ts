import assert from 'node:assert/strict';
import { test } from 'node:test';
import { run, tool } from 'spancast';
import { z } from 'zod';
import { asked, completion, delta, refusal, serverThat, sse, streamed } from '../clients/support.js';
import { recordEachTest } from '../support/setup.js';

const recorder = recordEachTest();
const down = () => refusal(503, 'Down.');

function pair(first, second = completion('spare'), spareOptions = {}) {
  const [main, spare] = [serverThat(first), serverThat(second, spareOptions)];
  const settings = {
    ...main.settings,
    fallback: [{ client: spare.settings.client, model: 'spare' }],
    retry: { attempts: 1 },
  };
  return { main: main.requests, spare: spare.requests, settings };
}

test('a call moves on after its retries, and the trace shows the switch', async () => {
  const { main, settings } = pair(down);
  assert.equal(await asked({ ...settings, retry: { attempts: 3, baseDelayMs: 1 } }), 'spare');
  assert.equal(main.length, 3);
  assert.deepEqual(
    recorder
      .ofKind('llm')
      .map(({ name, attributes }) => [name, attributes['error.type'], attributes['spancast.fallback.from']]),
    [
      ['chat m', 'SERVER_ERROR', undefined],
      ['chat spare', undefined, 'm'],
    ],
  );
});

test('a stream moves before its first text, and never after', async () => {
  const early = pair(() => sse([delta({ reasoning_content: 'hm' })]));
  assert.deepEqual((await streamed(early.settings)).pieces, ['spare']);
  const late = pair(() => sse([delta({ content: 'He' })]));
  await assert.rejects(streamed(late.settings), { code: 'REPLY_CUT' });
  assert.equal(late.spare.length, 0);
});

for (const [baseURL, expected] of [
  ['https://api.deepseek.com', (turn) => turn.reasoning_content === ''],
  ['https://api.openai.com/v1', (turn) => !('reasoning' in turn)],
  ['https://generativelanguage.googleapis.com/v1beta/openai', (turn) => turn.tool_calls[0].extra_content],
]) {
  test(`a tool runs once, and its turn is worded for the next provider: ${baseURL}`, async () => {
    let charges = 0;
    const charge = tool({ name: 'charge', description: 'Charge', input: z.object({}) }, () => ++charges);
    const turn = { reasoning: 'hm', tool_calls: [{ id: 'a', function: { name: 'charge', arguments: '{}' } }] };
    const { spare, settings } = pair([completion(turn), down], completion('spare'), { baseURL });
    assert.equal(await asked(settings, 'Go', [charge]), 'spare');
    assert.equal(charges, 1);
    assert.ok(expected(spare[0].messages[2]));
    assert.equal(spare[0].messages[3].content, '1');
  });
}

test('an outage is paid for twice, then probed by one call every 30 seconds until it is over', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  let up = false;
  const { main, settings } = pair(() => (up ? completion('main') : down()));
  const five = () => Promise.all([1, 2, 3, 4, 5].map(() => asked(settings)));
  await asked(settings);
  await asked(settings);
  await five();
  assert.equal(main.length, 2);
  assert.equal(recorder.ofKind('llm').at(-1).attributes['spancast.fallback.from'], 'm');
  t.mock.timers.tick(30_000);
  await five();
  assert.equal(main.length, 3);
  up = true;
  t.mock.timers.tick(30_000);
  await asked(settings);
  assert.deepEqual(await five(), Array(5).fill('main'));
});

test('a provider that is passed over is still tried when the others fail', async () => {
  const { settings } = pair([down, down, completion('main')], [completion('spare'), completion('spare'), down]);
  assert.deepEqual([await asked(settings), await asked(settings), await asked(settings)], ['spare', 'spare', 'main']);
});

test('a request that is too long moves on, and does not count as an outage', async () => {
  const { main, settings } = pair(() => refusal(400, { code: 'context_length_exceeded' }));
  for (const _ of [1, 2, 3, 4]) assert.equal(await asked(settings), 'spare');
  assert.equal(main.length, 4);
});

test('a request that could not be made does not count as an outage', async () => {
  const { settings } = pair(completion('main'));
  for (const _ of [1, 2, 3])
    await assert.rejects(asked({ ...settings, params: { seed: 1n } }), { code: 'REQUEST_NOT_SENT' });
  const again = serverThat(completion('spare')).settings;
  assert.equal(await asked({ ...settings, fallback: [again] }), 'main');
});

test('a filter, an abort and a spent budget do not move a call', async () => {
  const filtered = pair(() => refusal(400, { code: 'content_filter' }));
  await assert.rejects(asked(filtered.settings), { code: 'FILTERED' });
  const controller = new AbortController();
  const aborted = pair(() => Promise.reject(controller.abort()));
  await assert.rejects(asked({ ...aborted.settings, signal: controller.signal }), { code: 'ABORTED' });
  const poor = pair(down);
  await assert.rejects(
    run(() => asked(poor.settings), { budget: { tokens: 1 } }),
    { name: 'BudgetExceededError' },
  );
  assert.deepEqual([filtered.spare, aborted.spare, poor.spare], [[], [], []]);
});

test("when all fail, the last one's error is thrown", () =>
  assert.rejects(asked(pair(down, () => refusal(401, 'Who?')).settings), {
    code: 'AUTHENTICATION',
    message: /"spare"/,
  }));

test('a wrong entry is refused before it is needed', async () => {
  const { settings } = serverThat(completion('main'));
  for (const entry of ['spare', { modle: 'spare' }, { client: {} }, { api: 'response' }, {}, settings.client]) {
    await assert.rejects(asked({ ...settings, fallback: [entry] }), {
      code: 'INVALID_OPTION',
      message: /fallback\[0\]/,
    });
  }
});

test('Failures in a row before a provider is passed over, and the time for which it is', async (t) => {
  t.mock.timers.enable({ apis: ['Date'] });
  const { settings, requests } = serverThat(() => refusal(503, 'Down.'));
  const fallback = [serverThat(completion('Spare.')).settings];
  const triedSoFar = () => asked({ ...settings, retry: { attempts: 1 }, fallback }).then(() => requests.length);
  const failures = 2;
  for (let call = 1; call <= failures; call++) assert.equal(await triedSoFar(), call);
  t.mock.timers.tick(30_000 - 1);
  assert.equal(await triedSoFar(), failures);
  t.mock.timers.tick(1);
  assert.equal(await triedSoFar(), failures + 1);
});
