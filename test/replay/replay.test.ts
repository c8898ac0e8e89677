import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { OpenAI } from 'openai';
import {
  AbortError,
  ask,
  BudgetExceededError,
  configure,
  currentRun,
  instrument,
  ModelError,
  memoryRecordings,
  parallel,
  pipeline,
  ReplayMismatchError,
  readRecording,
  role,
  run,
  TimeoutError,
  tool,
} from 'spancast';
import { callsTool, fails, reset, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { chunk, serveModel } from '../support/http-model.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { errorOf, record, timingOut } from './support.js';

for (const name of ['OPENAI_API_KEY', 'OPENAI_BASE_URL', 'SPANCAST_MODEL']) delete process.env[name];
const spans = recordEachTest();
const named = (name, instructions = `You are ${name}.`) => role({ name, instructions }, (input) => ask(input));
const echo = (request) => `<${request.messages.at(-1).content}>`;
const using = (tools, options = {}) => role({ name: 'clerk', instructions: 'Help.', tools }, (q) => ask(q, options));
const toolOf = (name, fn, options = {}) =>
  tool({ name, description: name, input: z.object({ id: z.number() }), ...options }, fn);

test('a replay sends nothing, runs no tool, costs nothing, and links to the run that it repeats', async () => {
  const model = useModel([callsTool('pay', { id: 1 }), 'Paid.']);
  let paid = 0;
  const clerk = using([toolOf('pay', () => ++paid)]);
  const { recording } = await record(() => clerk('pay'));
  const [original] = spans.ofKind('workflow');
  spans.clear();
  const { output, usage } = await run(() => clerk('pay'), { replay: recording, budget: { tokens: 1 } });
  assert.deepEqual([output, usage.calls, model.requests.length, paid], ['Paid.', 0, 2, 1]);
  for (const { attributes } of [...spans.ofKind('llm'), ...spans.ofKind('tool')]) {
    assert.equal(attributes['spancast.source'], 'replay');
    assert.equal(attributes['gen_ai.usage.input_tokens'], undefined);
  }
  const [{ links, attributes }] = spans.ofKind('workflow');
  assert.deepEqual([links[0].context.traceId, links[0].context.spanId], [original.traceId, original.spanId]);
  assert.equal(attributes['spancast.recording.mode'], 'replay');
});

test('it needs no client, key or model name, but a model that is named must be the same', async () => {
  useModel(echo);
  const writer = named('writer');
  const { recording } = await record(() => writer('hi'));
  reset();
  assert.equal((await run(() => writer('hi'), { replay: recording })).output, '<hi>');
  await assert.rejects(
    run(() => writer('hi'), { replay: recording, live: ['writer'] }),
    /is live, and so needs a server/,
  );
  const error = await errorOf(run(() => writer('hi'), { replay: recording, model: 'other' }));
  assert.equal(error.difference, '  model\n  - "scripted"\n  + "other"');
});

test('a mismatch says where it is, and what changed in the prompt', async () => {
  useModel(echo);
  const team = (instructions) => pipeline([named('draft'), named('polish', instructions)]);
  const { recording } = await record(() => team('Be brief.')('hi'));
  const error = await errorOf(run(() => team('Be kind.\u001b[2J\u009b')('hi'), { replay: recording }));
  assert.ok(error instanceof ReplayMismatchError);
  assert.match(error.path, /^\/pipeline\/polish.*\/polish\.polish$/);
  assert.equal(error.difference, '  instructions[0]\n  - "Be brief."\n  + "Be kind.\\u001b[2J\\u009b"');
  assert.match(error.message, /add "polish" to `live`/);
  assert.doesNotMatch(error.summary, /Be brief/);
});

test('a call that was never recorded is a mismatch, even if the program catches it', async () => {
  const model = useModel(echo);
  const { recording } = await record(() => named('a')('hi').then(named('c')));
  const work = () =>
    named('a')('hi')
      .then(named('b', 'New.'))
      .catch(() => 'stock answer');
  const error = await errorOf(run(work, { replay: recording }));
  assert.match(error.message, /in "\/b.b": the recorded run made none there, and its next was in "\/c.c"/);
  const twice = () => Promise.all([named('a')('hi'), named('a')('hi')]);
  assert.match((await errorOf(run(twice, { replay: recording }))).message, /made only 1 there/);
  assert.equal(model.requests.length, 2);
});

test("a replay of another team's recording says whose it is", async () => {
  useModel(echo);
  const stages = [...'abcdefg'].map((name) => named(name, `Be ${name}.`));
  const { recording: replay } = await record(() => pipeline(stages)('hi'));
  const { message } = await errorOf(run(() => named('other', 'Be other.')('hi'), { replay }));
  assert.equal(
    message,
    'The replay left its recording at the model call in "/other.other": no call has matched, so the recording may be ' +
      'of another team. It begins in "/pipeline/a#1/a.a", and its model calls are by "a.a", "b.b", "c.c", "d.d", ' +
      '"e.e" and 2 more. Replay it on the agent or topology that was recorded, or record this one. If only this call ' +
      'is new, add "other" to `live` to run it for real.',
  );
});

test('a member that has moved is told where its call was recorded, with or without a model', async () => {
  useModel(echo);
  const [draft, polish] = [named('draft', 'Draft.'), named('polish', 'Polish.')];
  const { recording: replay } = await record(() => pipeline([draft, polish])('hi'));
  const longer = pipeline([draft, (text) => text, polish]);
  await assert.rejects(
    run(() => longer('hi'), { replay }),
    /"\/pipeline\/polish#3\/polish.polish": the recorded run made that request in "\/pipeline\/polish#2\/polish.polish"/,
  );
  reset();
  await assert.rejects(
    run(() => draft('hi'), { replay }),
    /made that request in "\/pipeline\/draft#1\/draft.draft". A call is found by the names and the order/,
  );
});

test('normalize masks what changes from run to run, and nothing else', async () => {
  useModel(['Sunny.']);
  const forecast = (day, city) => named('weather', `Today is ${day}.`)(city);
  const { recording: replay } = await record(() => forecast('2026-01-01', 'Oslo'));
  const normalize = (text) => text.replace(/\d{4}-\d\d-\d\d/g, 'DATE');
  await assert.rejects(
    run(() => forecast('2027-05-06', 'Oslo'), { replay }),
    ReplayMismatchError,
  );
  assert.equal((await run(() => forecast('2027-05-06', 'Oslo'), { replay, normalize })).output, 'Sunny.');
  const { difference } = await errorOf(run(() => forecast('2027-05-06', 'Rome'), { replay, normalize }));
  assert.equal(difference, '  messages[0] (user)\n  - "Oslo"\n  + "Rome"');
  await assert.rejects(
    run(() => forecast('', ''), { replay, normalize: () => {} }),
    /normalize must return a string/,
  );
});

test('another image is another request', async () => {
  useModel(['A cat.']);
  const look = (url) => named('eye')([{ role: 'user', content: [{ type: 'image_url', image_url: { url } }] }]);
  const { recording: replay } = await record(() => look('data:cat'));
  assert.equal((await run(() => look('data:cat'), { replay })).output, 'A cat.');
  await assert.rejects(
    run(() => look('data:dog'), { replay, normalize: (text) => text }),
    ReplayMismatchError,
  );
});

test('live runs the named agent on recorded inputs, and no other', async () => {
  useModel(['draft', 'bad']);
  const team = (instructions) => pipeline([named('draft'), named('polish', instructions)]);
  const { recording: replay } = await record(() => team('Old.')('hi'));
  const model = useModel(['good']);
  const { output, usage } = await run(() => team('New.')('hi'), { replay, live: ['polish'] });
  assert.deepEqual([output, usage.calls], ['good', 1]);
  assert.match(textOf(model.requests[0]), /New\.[\s\S]*draft/);
  await assert.rejects(
    run(() => team('Old.')('hi'), { replay, live: ['polsh'] }),
    { code: 'UNKNOWN_LIVE' },
  );
});

test('a live agent may read anew, but has a side effect only through a tool that is named too', async () => {
  const ran = [];
  const clerk = using([
    toolOf('look', ({ id }) => ran.push(`look ${id}`), { readOnly: true }),
    toolOf('pay', ({ id }) => ran.push(`pay ${id}`)),
  ]);
  const script = (id) => [
    callsTool('look', { id: 1 }),
    callsTool('look', { id: 2 * id }),
    callsTool('pay', { id }),
    'Done.',
  ];
  useModel(script(1));
  const { recording: replay } = await record(() => clerk('go'));
  ran.length = 0;
  useModel(script(2));
  await assert.rejects(
    run(() => clerk('go'), { replay, live: ['clerk'] }),
    /tool call .*add "pay" to `live`/,
  );
  assert.deepEqual(ran.splice(0), ['look 4']);
  useModel(script(2));
  await run(() => clerk('go'), { replay, live: ['clerk', 'pay'] });
  assert.deepEqual(ran, ['look 4', 'pay 2']);
});

test('check gets the same tool results: dates, maps, bigints and the like', async () => {
  const value = () => ({
    at: new Date(5),
    tags: new Set(['a']),
    byId: new Map([[1, { n: 10n }]]),
    none: undefined,
    odd: [Number.NaN, -0],
    bytes: Buffer.from('hi'),
    url: new URL('https://example.com/a'),
    $: 'Date',
    own: JSON.parse('{"__proto__":1}'),
  });
  const seen = [];
  const clerk = using([toolOf('get', value)], { check: (_, { toolResults }) => void seen.push(toolResults) });
  useModel([callsTool('get', { id: 1 }), 'Done.']);
  const { recording } = await record(() => clerk('go'));
  await run(() => clerk('go'), { replay: JSON.parse(JSON.stringify(recording)) });
  assert.deepEqual(seen[1], [{ name: 'get', args: { id: 1 }, result: value() }]);
});

test('an instance of a class comes back as its data, and a check that reads it is told', async () => {
  class Money {
    toJSON() {
      return '1.50';
    }
  }
  const faults = [];
  configure({ onFault: (error) => faults.push(error.message) });
  const tools = [toolOf('get', () => new Money())];
  useModel([callsTool('get', { id: 1 }), 'Done.']);
  const { recording: replay } = await record(() => using(tools)('go'));
  await run(() => using(tools)('go'), { replay });
  assert.deepEqual(faults, []);
  const check = (_, { toolResults }) => assert.equal(toolResults[0].result, '1.50');
  await run(() => using(tools, { check })('go'), { replay });
  assert.match(faults.join(), /"get".*\(Money\)/);
});

test('a result that cannot be printed replays as the model was told of it', async () => {
  const clerk = using([toolOf('get', () => ({ toJSON: () => assert.fail('no text') }))]);
  const model = useModel([callsTool('get', { id: 1 }), 'Sorry.']);
  const { recording: replay } = await record(() => clerk('go'));
  assert.match(model.requests[1].messages.at(-1).content, /cannot be shown: no text/);
  assert.equal((await run(() => clerk('go'), { replay })).output, 'Sorry.');
});

test('failures come again: of a tool, of a server, of a budget', async () => {
  const model = useModel([callsTool('get', { id: 1 }), fails(402, { code: 'no_money' })]);
  const clerk = using([toolOf('get', () => Promise.reject(new Error('no such order')))]);
  const { error, recording } = await record(() => clerk('go'));
  const again = await errorOf(run(() => clerk('go'), { replay: recording }));
  assert.ok(again instanceof ModelError);
  assert.deepEqual([again.message, again.code, again.status], [error.message, error.code, 402]);
  assert.notEqual(again.traceId, error.traceId);
  assert.equal(model.requests.length, 2);

  const poor = await record(() => clerk('go'), { budget: { tokens: 2 } });
  const spent = await errorOf(run(() => clerk('go'), { replay: poor.recording }));
  assert.ok(spent instanceof BudgetExceededError);
  assert.deepEqual([spent.fatal, spent.limit, spent.reason], [true, 2, 'budget']);
});

test('a call that a fallback answered replays, whatever the breakers say now', async () => {
  const down = scriptedModel(() => fails(503));
  const backup = scriptedModel(echo);
  const options = { ...down.settings, fallback: [{ client: backup.client, model: 'backup' }], retry: { attempts: 1 } };
  const writer = named('writer');
  const four = async () => [await writer('1'), await writer('2'), await writer('3'), await writer('4')];
  const { output, recording } = await record(four, options);
  const fresh = scriptedModel([]);
  for (const client of [down.client, fresh.client]) {
    assert.deepEqual((await run(four, { ...options, client, replay: recording })).output, output);
  }
  assert.deepEqual([down.requests.length, backup.requests.length, fresh.requests.length], [2, 4, 0]);
});

test('a race ends as it did', async () => {
  useModel((request) => says(echo(request), { delayMs: textOf(request).includes('slow') ? 150 : 0 }));
  const order = async () => {
    const seen = [];
    await Promise.all(['slow', 'fast'].map(async (name) => seen.push(await named(name)(name))));
    return seen;
  };
  const { output, recording } = await record(order);
  assert.deepEqual((await run(order, { replay: recording })).output, output);
  const reversed = { ...recording, calls: recording.calls.toReversed() };
  assert.deepEqual((await run(order, { replay: reversed })).output, output.toReversed());
});

test('a sibling that was aborted between two calls is aborted again, though it now gets further', async () => {
  let release;
  const firstDone = new Promise((resolve) => (release = resolve));
  useModel(async (request) => (textOf(request).includes('bad') ? firstDone.then(() => fails(400)) : 'fine'));
  const team = (between) =>
    parallel({ members: { good: pipeline([named('one'), between, named('two')]), bad: named('bad') } });
  const { error, recording } = await record(() =>
    team(async () => {
      release();
      await once(currentRun().signal, 'abort');
    })('go'),
  );
  assert.equal((await errorOf(run(() => team((text) => text)('go'), { replay: recording }))).message, error.message);
});

test('a timeout comes again without the wait, in a model call or in a tool that ignores its signal', async (t) => {
  const never = () => new Promise(() => {});
  for (const step of [never, callsTool('slow', { id: 1 })]) {
    const { requests } = useModel([step]);
    let finish;
    const clerk = using([toolOf('slow', () => new Promise((resolve) => (finish = resolve)))]);
    const isStuck = () => (step === never ? requests.length > 0 : finish);
    const { error, recording } = await timingOut(t, isStuck, () => record(() => clerk('go'), { timeoutMs: 400 }));
    assert.ok(error instanceof TimeoutError);
    finish?.();
    await assert.rejects(
      run(() => clerk('go'), { replay: recording, timeoutMs: 3_600_000 }),
      TimeoutError,
    );
  }
});

test('a run that its caller cancelled is cancelled again', async () => {
  const controller = new AbortController();
  useModel([() => controller.abort() ?? says('late', { delayMs: 60_000 })]);
  const { recording } = await record(() => named('a')('go'), { signal: controller.signal });
  await assert.rejects(
    run(() => named('a')('go'), { replay: recording }),
    AbortError,
  );
});

async function read(stream, limit = Number.POSITIVE_INFINITY) {
  const parts = [];
  try {
    for await (const part of stream) if (parts.push(part) >= limit) break;
  } catch {
    parts.push('broke');
  }
  return parts;
}

const STREAMS = {
  whole: [(response) => response.end(chunk({}, 'stop')), undefined],
  broken: [(response) => response.end(), undefined],
  'left early': [() => {}, 2],
};

for (const [name, [finish, limit]] of Object.entries(STREAMS)) {
  test(`a stream that was ${name} replays chunk by chunk, from ask and from an instrumented client`, async () => {
    const server = await serveModel((_body, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(chunk({ content: 'He' }) + chunk({ content: 'llo 🙂' }));
      finish(response);
    });
    const client = instrument(new OpenAI({ baseURL: server.baseURL, apiKey: 'none' }));
    const body = { model: 'm', messages: [{ role: 'user', content: 'hi' }], stream: true };
    const both = role({ name: 'talk', instructions: 'Talk.' }, async () => {
      const parts = [
        await read(ask.stream('hi'), limit),
        await read(await client.chat.completions.create(body), limit),
      ];
      // A stream that is left is aborted a moment later.
      while (spans.open.some(({ attributes }) => attributes['spancast.kind'] === 'llm')) await sleep(1);
      return parts;
    });
    const { output, recording } = await record(both, server.settings);
    await server.close();
    assert.deepEqual(output[0].slice(0, 2), ['He', 'llo 🙂']);
    assert.equal(output[1][1].choices[0].delta.content, 'llo 🙂');
    assert.deepEqual((await run(both, { ...server.settings, replay: recording })).output, output);
  });
}

test("an instrumented call gives the same body, or the client's own error", async () => {
  const model = scriptedModel(['Hello.', fails(401, { code: 'bad_key' })]);
  const client = instrument(model.client);
  const tools = [{ type: 'mcp', authorization: 'hosted-secret' }];
  const create = () =>
    client.chat.completions.create({ model: 'm', messages: [{ role: 'user', content: 'hi' }], tools });
  const twice = async () => [await create(), await create().catch((error) => error)];
  const { output, recording } = await record(twice);
  const [body, error] = (await run(twice, { replay: recording })).output;
  assert.deepEqual(body, output[0]);
  assert.ok(error instanceof OpenAI.AuthenticationError);
  assert.deepEqual([error.status, error.code, error.error], [401, 'bad_key', output[1].error]);
  assert.equal(model.requests.length, 2);
  assert.doesNotMatch(JSON.stringify(recording), /hosted-secret/);
});

test('run.stream has the text of a replay, though the recorded run did not stream', async () => {
  useModel(['Hello there.']);
  const { recording } = await record(() => named('a')('hi'));
  const events = await read(run.stream(() => named('a')('hi'), { replay: recording }));
  assert.deepEqual(
    events.flatMap((event) => event.delta ?? []),
    ['Hello there.'],
  );
});

test('a run inside a replay is replayed too', async () => {
  const model = useModel(echo);
  const outer = async () => (await run(() => named('a')('hi'))).output;
  const { recording } = await record(outer);
  assert.equal((await run(outer, { replay: recording })).output, '<hi>');
  assert.equal(model.requests.length, 1);
});

test('the API key is not recorded, and a run that met it still replays', async () => {
  const model = scriptedModel([callsTool('get', { id: 1 }), 'Done.']);
  const apiKey = 'sk-live-0123456789';
  configure({ model: 'm', client: new OpenAI({ apiKey, baseURL: 'http://scripted.invalid', fetch: model.fetch }) });
  const clerk = using([toolOf('get', () => `The key is ${apiKey}`)]);
  const { recording } = await record(() => clerk('go'));
  assert.doesNotMatch(JSON.stringify(recording), /sk-live/);
  assert.equal((await run(() => clerk('go'), { replay: recording })).output, 'Done.');
});

test('options that cannot work are refused with the fix', async () => {
  useModel(echo);
  const { recording } = await record(() => named('a')('hi'));
  for (const [options, message] of [
    [{ replay: recording, resume: recording }, /not both/],
    [{ replay: 'abc123' }, /no store.*loadRecording/],
    [{ replay: Promise.resolve(recording) }, /await it/],
    [{ replay: null }, /not a Spancast recording/],
    [{ resume: true }, /needs the `runId`/],
    [{ resume: recording, runId: 'other' }, /keeps its id/],
    [{ live: ['a'] }, /needs `replay`/],
    [{ replay: recording, live: 'a' }, /a list of names/],
    [{ recordings: '.spancast' }, /folderRecordings/],
    [{ approvals: { id: 'yes' } }, /true, false or/],
  ]) {
    await assert.rejects(
      run(() => assert.fail('it ran'), options),
      message,
    );
  }
});

test('text that was taken back when its reply broke off is not replayed', async (t) => {
  const replies = [chunk({ content: 'Wrong ' }), chunk({ content: 'Hello' }, 'stop')];
  const server = await serveModel((_body, response) => response.end(replies.shift()));
  t.after(() => server.close());
  const greet = role('You greet.', () => ask('Hi'));
  const recordings = memoryRecordings();
  const shown = async (options) => {
    const events = [];
    for await (const event of run.stream(greet, { ...server.settings, retry: { baseDelayMs: 1 }, ...options })) {
      if (event.type === 'text' || event.type === 'reset') events.push(event.type === 'text' ? event.delta : 'reset');
    }
    return events;
  };
  assert.deepEqual(await shown({ recordings, runId: 'r' }), ['Wrong ', 'reset', 'Hello']);
  assert.deepEqual(await shown({ replay: await readRecording(recordings, 'r') }), ['Hello']);
});
