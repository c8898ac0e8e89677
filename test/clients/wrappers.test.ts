// A client that another library has wrapped, given to `ask`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { observeOpenAI } from '@langfuse/openai';
import { wrapOpenAI } from 'langsmith/wrappers/openai';
import { configure, instrument, run } from 'spancast';
import { recordEachTest } from '../support/setup.js';
import { IMITATIONS, imitate } from './imitations.js';
import { SCENARIOS } from './scenarios.js';
import { asked, completion, delta, refusal, serverThat, sse, streamed } from './support.js';

const recorder = recordEachTest();

/** A proxy that hands out `chat.completions.create` of its own. */
function counting(client, seen = []) {
  const create = (body, options) => {
    seen.push(body);
    return client.chat.completions.create(body, options);
  };
  return new Proxy(client, { get: (target, key) => (key === 'chat' ? { completions: { create } } : target[key]) });
}

const WRAPPERS = {
  Langfuse: observeOpenAI,
  LangSmith: (client) => wrapOpenAI(client, { tracingEnabled: false }),
  'a proxy': counting,
  'Langfuse around instrument': (client) => observeOpenAI(instrument(client)),
};

for (const [name, wrap] of Object.entries(WRAPPERS)) {
  test(`${name}: runs answer, tokens are counted once, and errors keep their codes`, async () => {
    const settings = imitate(IMITATIONS.OpenAI);
    for (const scenario of ['text, with usage', 'a stream, with usage', 'a tool call, streamed']) {
      await SCENARIOS[scenario]({ ...settings, client: wrap(imitate(IMITATIONS.OpenAI).client) });
    }
    const failing = (reply) => ({
      client: wrap(serverThat(reply).settings.client),
      model: 'm',
      retry: { attempts: 1 },
    });
    await assert.rejects(asked(failing(() => refusal(429, 'Slow.', { 'retry-after': '2' }))), { retryAfterMs: 2000 });
    const broken = () => sse([delta({ content: 'Hel' }), { error: { message: 'Overloaded.' } }]);
    // Langfuse never ends its own span of a stream that fails.
    if (!name.includes('Langfuse')) await assert.rejects(streamed(failing(broken)), { code: 'SERVER_ERROR' });
    await assert.rejects(streamed(failing(() => sse([delta({ content: 'Hel' })]))), { code: 'REPLY_CUT' });
  });
}

test('a proxy and a spy see each request, a retry too', async (t) => {
  const seen = [];
  const flaky = () => serverThat([() => refusal(503, 'Down.'), completion('Hi')]).settings.client;
  await asked({ client: counting(flaky(), seen), model: 'm' });
  const client = flaky();
  const spy = t.mock.method(client.chat.completions, 'create');
  await asked({ client, model: 'm' });
  assert.deepEqual([seen.length, spy.mock.callCount()], [2, 2]);
});

test('Langfuse makes one generation for a call, through either API', async () => {
  for (const spec of [IMITATIONS.OpenAI, IMITATIONS['OpenAI, Responses API']]) {
    recorder.clear();
    const settings = imitate(spec);
    const { usage } = await run(() => streamed({}, 'Say hello.'), {
      ...settings,
      client: observeOpenAI(settings.client),
    });
    const generations = recorder.spans.filter(({ attributes }) => attributes['langfuse.observation.type']);
    assert.deepEqual([generations.length, usage.totalTokens], [1, 25]);
  }
});

test('onFault is told where a call passes the wrapper by', async () => {
  const faults = [];
  configure({ onFault: (error) => faults.push(error.message) });
  const settings = imitate(IMITATIONS['OpenAI, Responses API']);
  await asked({ ...settings, client: counting(settings.client) }, 'Say hello.');
  assert.match(faults.join(), /passes it by/);
});

test("an abort closes a wrapped client's request", async () => {
  const controller = new AbortController();
  let signal: AbortSignal;
  const { settings } = serverThat((_body, _url, init) => {
    signal = init.signal;
    controller.abort();
    return completion('Late.');
  });
  const options = { client: counting(settings.client), model: 'm', signal: controller.signal };
  await assert.rejects(asked(options), { code: 'ABORTED' });
  assert.ok(signal.aborted);
});
