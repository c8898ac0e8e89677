// `rateLimit` and the pace after a 429, on a mock clock.
import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { OpenAI } from 'openai';
import { ask as askInRole, configure, instrument, role, run, withScope } from 'spancast';
import { fails, says, scriptedModel } from 'spancast/testing';
import { seeded } from '../../bench/random.js';
import { retryAfterOf } from '../../packages/sdk/src/values/retry-after.js';
import { times, watch } from '../support/limits.js';
import { recordEachTest } from '../support/setup.js';

const recorder = recordEachTest();
const ask = role('Help.', askInRole);
const tooMany = (retryAfterMs?) => Object.assign(new Error('Slow down.'), { status: 429, retryAfterMs });
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Mocks the clock, from 0, and gives a function that lets it run until a promise has settled. */
function useClock(t, stepMs = 10) {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'], now: 1.8e12 });
  let seed = 1;
  t.mock.method(Math, 'random', () => (seed = (seed * 48271) % 2147483647) / 2147483647);
  configure({ retry: undefined });
  return async (promise) => {
    const state = watch(promise);
    for (await turn(); !state.settled; await turn()) {
      assert.ok(now() < 1e6, 'it never ended');
      t.mock.timers.tick(stepMs);
    }
    return promise;
  };
}
const now = () => Date.now() - 1.8e12;

/** A model that takes a request if `admits` says so. */
function limited(admits = (_prompt) => true, { name = 'm', latencyMs = 0, retryAfterMs = undefined, tokens = 2 } = {}) {
  const taken = [];
  const model = {
    name,
    taken,
    refused: 0,
    async generate({ messages }) {
      const prompt = messages.at(-1).content;
      if (!admits(prompt)) {
        model.refused += 1;
        throw tooMany(retryAfterMs);
      }
      taken.push({ at: now(), prompt });
      if (latencyMs) await sleep(latencyMs);
      return { text: prompt, usage: { inputTokens: tokens - 1, outputTokens: 1 } };
    },
  };
  return model;
}

function window(most, windowMs) {
  const counts = new Map();
  return () => {
    const key = Math.floor(now() / windowMs);
    return counts.set(key, (counts.get(key) ?? 0) + 1).get(key) <= most;
  };
}

function bucket(perSecond) {
  let [left, at] = [perSecond, 0];
  return () => {
    [left, at] = [Math.min(perSecond, left + ((now() - at) * perSecond) / 1000), now()];
    return left >= 1 && left-- > 0;
  };
}

/** Refuses a share of the requests at random, whatever their rate. */
function strays(share) {
  const random = seeded(1);
  return () => random() >= share;
}

// The first call loads the price list, and a mock clock would run on while it does.
before(() => ask('x', { model: limited() }));

const batch = (size, model, options = {}) => Promise.all(times(size, (i) => ask(`${i}`, { model, ...options })));
const outcomes = (size, model) =>
  Promise.all(times(size, () => ask('x', { model }).catch((error) => `${error.code} ${error.status}`)));
const queued = () => recorder.ofKind('llm').map((span) => span.attributes['spancast.queued_ms']);

describe('with no setting', () => {
  const servers = {
    '20 a second': () => limited(window(20, 1000)),
    '20 a second, with Retry-After': () => limited(window(20, 1000), { retryAfterMs: 1000 }),
    'a bucket, and slow answers': () => limited(bucket(20), { latencyMs: 3000 }),
  };
  for (const [name, make] of Object.entries(servers)) {
    test(`a batch finishes near the pace of a server that allows ${name}`, async (t) => {
      const [model, size] = [make(), 200];
      assert.equal((await useClock(t)(batch(size, model))).length, size);
      assert.equal(model.taken.length, size);
      assert.ok(model.taken.at(-1).at < size * 50 * 1.6, `it took ${now()} ms`);
      assert.ok(model.refused - (size - 20) < size / 10, `${model.refused} were refused`);
      assert.ok(Math.max(...queued().filter(Boolean)) > 5000);
    });
  }

  /** Callers that each make one call after another. */
  const loops = (callers, calls, model) =>
    Promise.all(
      times(callers, async () => {
        for (let i = 0; i < calls; i++) await ask('x', { model });
      }),
    );

  for (const [share, retryAfterMs] of [
    [0.01, undefined],
    [0.03, 1000],
  ]) {
    test(`${share * 100}% of stray 429s${retryAfterMs ? ', with Retry-After,' : ''} hold up no other call`, async (t) => {
      const model = limited(strays(share), { latencyMs: 100, retryAfterMs });
      await useClock(t)(loops(100, 30, model));
      const halfAt = model.taken[1500].at;
      assert.ok(model.refused > 15 && halfAt < 2200, `${model.refused} refused, and half taken in ${halfAt} ms`);
      assert.deepEqual(queued().filter(Boolean), []);
    });
  }

  test('nor do the many strays of one large burst', async (t) => {
    const model = limited(strays(0.02), { latencyMs: 3000 });
    await useClock(t)(batch(1000, model));
    assert.ok(model.refused > 12);
    assert.deepEqual(queued().filter(Boolean), []);
  });

  test('a limit is followed among strays', async (t) => {
    const [isLucky, admits] = [strays(0.01), window(20, 1000)];
    const model = limited(() => isLucky() && admits(), { latencyMs: 100 });
    await useClock(t)(loops(20, 50, model));
    assert.ok(now() < 50_000 * 1.2 && model.refused < 100, `${now()} ms, ${model.refused} refused`);
  });

  test('a limit that sets in is noticed soon, however much was answered before', async (t) => {
    const pass = useClock(t);
    const model = limited(() => model.taken.length < 1000 || now() > 10_000, { latencyMs: 10, retryAfterMs: 20_000 });
    await pass(loops(10, 100, model));
    await pass(Promise.all(times(50, (i) => sleep(i * 20).then(() => ask('x', { model })))));
    assert.equal(model.refused, 11);
  });

  test('under a budget, a batch is charged for what was answered alone', async (t) => {
    const model = limited(window(5, 1000));
    const { usage } = await useClock(t)(run(() => batch(30, model), { budget: { tokens: 50_000 } }));
    assert.deepEqual([usage.calls, usage.totalTokens, model.refused > 0], [30, 60, true]);
  });

  test('a limit by the minute, with no hint, ends neither a batch nor a loop', async (t) => {
    const pass = useClock(t, 100);
    assert.equal((await pass(batch(50, limited(window(20, 60_000))))).length, 50);
    const model = limited(window(12, 60_000), { name: 'loop' });
    for (let i = 0; i < 30; i++) await pass(ask('x', { model }));
  });

  test('calls that wait for a slot are slowed too, and a paused model keeps no slot from another', async (t) => {
    const pass = useClock(t);
    configure({ concurrency: 2 });
    const [paused, other] = [limited(() => now() >= 3000, { retryAfterMs: 3000 }), limited(undefined, { name: 'b' })];
    await pass(Promise.all([batch(8, paused), sleep(100).then(() => batch(4, other))]));
    assert.ok(paused.refused <= 3 && other.taken.at(-1).at < 200);
  });

  test('the pace recovers', async (t) => {
    const pass = useClock(t, 50);
    const admits = window(5, 1000);
    const model = limited(() => now() > 3000 || admits());
    await pass(batch(15, model));
    const spread = async () => {
      const start = now();
      await pass(batch(10, model));
      return now() - start;
    };
    assert.ok((await spread()) > 500);
    await pass(sleep(30_000));
    assert.equal(await spread(), 0);
  });

  test('a server that refuses everything ends every call soon, with few requests', async (t) => {
    const model = limited(() => false);
    assert.deepEqual([...new Set(await useClock(t, 50)(outcomes(200, model)))], ['RATE_LIMITED 429']);
    assert.ok(now() < 30_000 && model.refused < 220, `${now()} ms, ${model.refused} requests`);
  });

  test('so does one that stops answering half way, or that says to come back in an hour', async (t) => {
    const pass = useClock(t, 200);
    for (const [retryAfterMs, withinMs] of [
      [undefined, 120_000],
      [3_600_000, 2000],
    ]) {
      const start = now();
      const model = limited(() => model.taken.length < 10, { name: `${retryAfterMs}`, retryAfterMs });
      assert.equal((await pass(outcomes(50, model))).filter((one) => one === 'RATE_LIMITED 429').length, 40);
      assert.ok(now() - start < withinMs, `${now() - start} ms`);
    }
  });

  test('a request that is always refused fails alone, while the others pass', async (t) => {
    const model = limited((prompt) => prompt !== 'huge');
    const pass = useClock(t, 200);
    const huge = watch(ask('huge', { model }));
    while (!huge.settled) await pass(Promise.all([batch(4, model), sleep(1000)]));
    assert.equal(huge.outcome.code, 'RATE_LIMITED');
    assert.ok(now() < 100_000);
  });

  test('one attempt is one request, and a call with a fallback does not wait', async (t) => {
    const pass = useClock(t);
    const model = limited(window(10, 60_000), { retryAfterMs: 20_000 });
    await pass(batch(10, model));
    await assert.rejects(pass(ask('x', { model, retry: { attempts: 1 } })), { code: 'RATE_LIMITED' });
    const spare = limited(undefined, { name: 'spare' });
    await pass(batch(3, model, { fallback: [{ model: spare }] }));
    assert.deepEqual([model.refused, spare.taken.length, now()], [1, 3, 0]);
  });

  test('a batch finishes through an instrumented fetch, though its client never retries', async (t) => {
    const admits = window(5, 1000);
    const { fetch, requests } = scriptedModel(() => (admits() ? says('ok') : fails(429)));
    const options = { apiKey: 'k', baseURL: 'http://scripted.invalid/v1', maxRetries: 0, fetch: instrument(fetch) };
    const client = new OpenAI(options);
    const create = () => client.chat.completions.create({ model: 'm', messages: [{ role: 'user', content: 'x' }] });
    const replies = await useClock(t)(Promise.all(times(30, create)));
    assert.deepEqual([replies.length, recorder.ofKind('llm').length, requests.length > 30], [30, 30, true]);
  });

  test("one key's 429 slows an instrumented client with that key, and no other", async () => {
    const arrivals = {};
    const { fetch } = scriptedModel(({ messages }) => {
      const prompt = messages.at(-1).content;
      arrivals[prompt] = Date.now();
      return prompt === 'first' ? fails(429, { headers: { 'retry-after-ms': '200' } }) : says('ok');
    });
    const client = (apiKey) => new OpenAI({ apiKey, fetch, baseURL: 'http://scripted.invalid/v1' });
    await assert.rejects(ask('first', { client: client('a'), model: 'm', retry: { attempts: 1 } }));
    const create = (key) =>
      instrument(client(key)).chat.completions.create({ model: 'm', messages: [{ role: 'user', content: key }] });
    await Promise.all([create('a'), create('b')]);
    assert.ok(arrivals.a - arrivals.first >= 195);
    assert.equal(queued().filter((ms) => ms !== undefined).length, 1);
  });
});

describe('rateLimit', () => {
  const timesOf = (model) => model.taken.map(({ at }) => at);

  test('spaces the requests to each model, and puts the wait on the span', async (t) => {
    const pass = useClock(t);
    configure({ rateLimit: { requestsPerMinute: 600, models: { slow: { requestsPerMinute: 60 } } } });
    const [one, other, slow] = ['one', 'other', 'slow'].map((name) => limited(undefined, { name }));
    await pass(batch(3, one));
    assert.deepEqual(queued(), [0, 100, 200]);
    await pass(Promise.all([batch(2, other), batch(2, slow)]));
    assert.deepEqual([one, other, slow].map(timesOf), [
      [0, 100, 200],
      [200, 300],
      [200, 1200],
    ]);
  });

  test('no minute has more tokens than the limit, by the usage that is reported', async (t) => {
    const pass = useClock(t, 250);
    configure({ rateLimit: { tokensPerMinute: 10_000 } });
    const [large, small] = [limited(undefined, { tokens: 3000 }), limited(undefined, { name: 'small', tokens: 10 })];
    await pass(ask('x', { model: large }));
    await pass(Promise.all([batch(6, large), batch(100, small)]));
    assert.deepEqual(timesOf(large), [0, 0, 0, 61_000, 61_000, 61_000, 122_000]);
    assert.ok(timesOf(small).at(-1) <= 250);
    assert.equal((await pass(ask('x'.repeat(50_000), { model: small }))).length, 50_000);
  });

  for (const setting of [{ rateLimit: { requestsPerMinute: 600 } }, { concurrency: 1 }]) {
    test(`under ${Object.keys(setting)}, a tenant's batch does not hold up another's calls`, async (t) => {
      const pass = useClock(t);
      configure(setting);
      const model = limited(undefined, { latencyMs: 100 });
      const calls = (tenant, size) =>
        withScope({ tenant }, () => Promise.all(times(size, () => ask(tenant, { model }))));
      await pass(Promise.all([calls('a', 12), sleep(150).then(() => calls('b', 3))]));
      assert.match(model.taken.map(({ prompt }) => prompt).join(''), /^a{2,4}bababa+$/);
    });
  }

  test('tenants get equal tokens, whatever the size of their calls', async (t) => {
    const pass = useClock(t, 250);
    configure({ rateLimit: { tokensPerMinute: 20_000 } });
    const sent = [];
    const generate = ({ messages }) => ({ text: `${sent.push(messages.at(-1).content[0])}` });
    const calls = (tenant, size, length) =>
      withScope({ tenant }, () =>
        Promise.all(times(size, () => ask(tenant.repeat(length), { model: { name: 'm', generate }, maxTokens: 1 }))),
      );
    await pass(Promise.all([calls('a', 6, 16_000), calls('b', 20, 4000)]));
    assert.match(sent.join(''), /(b{3,4}a){4}/);
  });

  test('an abort or a timeout ends the wait, sends nothing and uses up no turn', async (t) => {
    const pass = useClock(t);
    configure({ rateLimit: { requestsPerMinute: 60 } });
    const [model, controller] = [limited(), new AbortController()];
    await pass(ask('x', { model }));
    setTimeout(() => controller.abort(), 50);
    const codes = [{ signal: controller.signal }, ...times(20, (i) => ({ timeoutMs: 100 + i * 10 }))].map((options) =>
      run(() => ask('x', { model }), options).catch(({ code }) => code),
    );
    assert.deepEqual([...new Set(await pass(Promise.all(codes)))], ['ABORTED', 'TIMEOUT']);
    assert.deepEqual(queued().slice(1, 3), [50, 100]);
    await pass(ask('x', { model }));
    assert.deepEqual(timesOf(model), [0, 1000]);
  });

  test('a request that fails after a long wait in line is still retried', async (t) => {
    const pass = useClock(t);
    configure({ rateLimit: { requestsPerMinute: 60 }, retry: { deadlineMs: 1000 } });
    let count = 0;
    const generate = () => (++count === 4 ? Promise.reject({ status: 503 }) : { text: 'ok' });
    assert.equal((await pass(batch(4, { name: 'm', generate }))).length, 4);
  });

  test('a store that fails is reported, and the process keeps the limit by itself', async (t) => {
    const pass = useClock(t);
    const [faults, model] = [[], limited()];
    const store = { take: () => Promise.reject(new Error('Away.')), adjust() {} };
    configure({ rateLimit: { requestsPerMinute: 600, store }, onFault: (error) => faults.push(error.message) });
    await pass(batch(2, model));
    assert.deepEqual([timesOf(model), faults[0]], [[0, 100], 'Away.']);
  });

  test('a wrong setting says the fix', () => {
    for (const [rateLimit, message] of [
      [500, /requestsPerMinute/],
      [{ rpm: 5 }, /no option "rpm"/],
      [{ tokensPerMinute: 0 }, /rateLimit.tokensPerMinute/],
      [{ models: { m: { requestsPerMinute: '5' } } }, /models\["m"\].requestsPerMinute/],
      [{ store: 'redis://:secret@host' }, /^(?!.*secret).*redisRateLimits/],
    ]) {
      assert.throws(() => configure({ rateLimit }), { message });
    }
  });
});

test('a 429 with no Retry-After waits for the reset of the limit that is used up', (t) => {
  useClock(t);
  const limit = (unit, remaining, reset) => ({
    [`x-ratelimit-remaining-${unit}`]: remaining,
    [`x-ratelimit-reset-${unit}`]: reset,
  });
  const soon = new Date(Date.now() + 7000).toISOString();
  for (const [headers, expected] of [
    [{ ...limit('requests', '0', '1.5s'), ...limit('tokens', '900', '6m0s') }, 1500],
    [{ ...limit('requests', '0', '120ms'), ...limit('tokens', '0', '1m2s') }, 62_000],
    [{ ...limit('requests', '0', '9s'), 'retry-after': '2' }, 2000],
    [{ 'anthropic-ratelimit-input-tokens-remaining': '0', 'anthropic-ratelimit-input-tokens-reset': soon }, 7000],
    [{ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${Date.now() + 4000}` }, 4000],
    [limit('requests', '3', '9s'), undefined],
    [limit('requests', '0', 'soon'), undefined],
  ]) {
    assert.equal(retryAfterOf(new Headers(headers), 429), expected, JSON.stringify(headers));
  }
  assert.equal(retryAfterOf(new Headers(limit('requests', '0', '9s')), 503), undefined);
});
