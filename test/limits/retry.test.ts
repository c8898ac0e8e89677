// Retries, over real sockets where the socket matters.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OpenAI } from 'openai';
import { ask, configure, ModelError, Retry, Role, retry, role, run, tool } from 'spancast';
import { callsTool, fails, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { chunk } from '../support/http-model.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { serve } from './support.js';

const recorder = recordEachTest();
const help = role({ name: 'desk', instructions: 'Help.' }, (options?) => ask('x', options));
const delays = () => recorder.ofKind('llm')[0].events.map((event) => event.attributes['spancast.retry.delay_ms']);

test('three attempts on the class, the method and the client make three requests, not 27', async (t) => {
  const model = scriptedModel(() => fails(429));
  const { baseURL } = await serve(t, model);
  configure({ client: new OpenAI({ baseURL, apiKey: 'k', maxRetries: 2 }) });
  @Retry({ attempts: 3 })
  class Desk {
    @Role('i')
    @Retry({ attempts: 3 })
    async outer() {
      return this.inner().catch((cause) => Promise.reject(new Error('wrapped', { cause })));
    }
    @Role('i')
    inner() {
      return ask('x');
    }
  }
  const error = await new Desk().outer().catch((e) => e);
  assert.ok(error.cause instanceof ModelError);
  assert.equal(model.requests.length, 3);
  assert.equal(recorder.ofKind('llm').length, 1);
  assert.deepEqual(
    recorder.ofKind('llm')[0].events.map((e) => e.attributes['http.response.status_code']),
    [429, 429, 429],
  );
});

test('Retry-After is obeyed, and one past the deadline ends the call at once', async () => {
  const arrivals = [];
  useModel(() =>
    arrivals.push(performance.now()) === 1 ? fails(429, { headers: { 'retry-after-ms': '120' } }) : 'ok',
  );
  assert.equal(await help(), 'ok');
  assert.ok(arrivals[1] - arrivals[0] >= 115);
  assert.equal(recorder.ofKind('llm')[0].error, undefined);
  const model = useModel(() => fails(429, { headers: { 'retry-after': '3600' } }));
  await assert.rejects(help(), { status: 429 });
  assert.equal(model.requests.length, 1);
});

test('backoff doubles, with jitter', async () => {
  useModel(() => fails(503));
  const firsts = new Set();
  for (let i = 0; i < 8; i++) {
    recorder.clear();
    await assert.rejects(help({ retry: { baseDelayMs: 24 } }));
    const [first, second, last] = delays();
    assert.ok(first >= 12 && first <= 24 && second >= 24 && second <= 48 && last === undefined, String(delays()));
    firsts.add(`${first} ${second}`);
  }
  assert.ok(firsts.size > 1);
});

for (const refusal of [fails(400), fails(401), fails(402), fails(429, { code: 'insufficient_quota' })]) {
  test(`no retry on ${refusal.status} ${refusal.code ?? ''}`, async () => {
    const model = useModel(() => refusal);
    await assert.rejects(retry(help)(), { status: refusal.status });
    assert.equal(model.requests.length, 1);
  });
}

test('a tool with a side effect runs once, whether the next request fails or the body throws', async () => {
  let charges = 0;
  const charge = tool({ name: 'charge', description: 'd', input: z.object({}) }, () => ++charges);
  useModel([callsTool('charge'), fails(503), 'paid']);
  const pay = retry(
    role({ instructions: 'i', tools: [charge] }, async () => {
      throw new Error(await ask('x'));
    }),
  );
  await assert.rejects(retry(() => pay())(), /paid/);
  assert.equal(charges, 1);
});

test('@Retry runs the body again after a read-only tool, and counts that as retry', async () => {
  const look = tool({ name: 'look', description: 'd', input: z.object({}), readOnly: true }, () => 1);
  useModel([callsTool('look'), 'bad', 'good']);
  const parse = retry(role({ instructions: 'i', tools: [look] }, async () => assert.equal(await ask('x'), 'good')));
  const { usage } = await run(parse);
  assert.deepEqual([usage.byPurpose.work.calls, usage.byPurpose.retry.calls], [2, 1]);
});

test("nested policies do not multiply, a user's error stays the same object, and `when` can refuse", async () => {
  const failure = new Error('mine');
  let calls = 0;
  const inner = retry(async () => {
    calls++;
    throw failure;
  });
  for (const expected of [3, 6]) {
    await assert.rejects(retry(() => inner())(), (error) => error === failure);
    assert.equal(calls, expected);
  }
  await assert.rejects(retry({ when: () => false }, inner)());
  assert.equal(calls, 7);
});

test('a sync method is retried and stays sync; a generator is retried only before its first value', async () => {
  let calls = 0;
  assert.equal(retry(() => (++calls < 3 ? assert.fail() : 'sync'))(), 'sync');
  let starts = 0;
  const seen = [];
  const feed = retry(async function* () {
    if (++starts === 1) throw new Error('before');
    yield starts;
    throw new Error('after');
  });
  await assert.rejects(async () => {
    for await (const value of feed()) seen.push(value);
  }, /after/);
  assert.deepEqual([seen, starts], [[2], 2]);
});

for (const ending of ['destroy', 'end']) {
  test(`a stream that stops after one delta (${ending}) is an error, and is not retried`, async (t) => {
    let requests = 0;
    let cut;
    await serve(t, (_body, response) => {
      requests++;
      cut = () => response[ending]();
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(chunk({ content: 'He' }));
    });
    await assert.rejects(
      role('i', async () => {
        for await (const _ of ask.stream('x')) cut();
      })(),
      ModelError,
    );
    assert.equal(requests, 1);
  });
}

test('a stream is retried before its first chunk', async () => {
  useModel([fails(500), 'fine']);
  assert.equal(await role('i', () => ask.stream('x').result)(), 'fine');
});

test('a tool with a side effect that the body calls itself is not repeated either', async () => {
  let charges = 0;
  const charge = tool({ name: 'charge', description: 'd', input: z.object({}) }, () => ++charges);
  await assert.rejects(retry(async () => assert.fail(`charged ${charge({})}`))(), /charged 1/);
});

test("an outer `when` does not reach an inner policy, and a role's own policy beats its class's", async () => {
  useModel([fails(503), 'ok']);
  assert.equal(await retry({ when: () => false }, () => help({ retry: { attempts: 2 } }))(), 'ok');
  const model = useModel(() => fails(503));
  @Retry({ attempts: 4 })
  class Desk {
    @Role({ instructions: 'i', retry: { attempts: 1 } }) help() {
      return ask('x');
    }
  }
  await assert.rejects(new Desk().help());
  assert.equal(model.requests.length, 1);
});

test('a body that is run again gets a new reply, which replaces the cached one', async () => {
  const model = useModel(['not JSON', '7']);
  const parse = retry(role({ instructions: 'i', cache: true }, async () => JSON.parse(await ask('x'))));
  assert.deepEqual([await parse(), await parse(), model.requests.length], [7, 7, 2]);
});
