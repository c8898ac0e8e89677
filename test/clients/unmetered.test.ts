import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { generateText } from 'ai';
import { OpenAI, toFile } from 'openai';
import {
  ask,
  Budget,
  configure,
  instrument,
  role,
  run,
  SpancastError,
  tool,
  UnmeteredCallError,
  withScope,
} from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { serveModel } from '../support/http-model.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

const recorder = recordEachTest();
const messages = [{ role: 'user' as const, content: 'Hi' }];
const budget = { tokens: 100_000 };
const post = (url, body) =>
  fetch(url, { method: 'POST', body: JSON.stringify(body) }).then((response) => response.json());

test('calls around Spancast are counted apart, and leave the cost unknown', async (t) => {
  const { baseURL, origin, models, seen } = await serveWires(t);
  const openai = new OpenAI({ baseURL, apiKey });
  const around = role('', async function around() {
    await openai.chat.completions.create({ model: 'm', messages });
    await new Anthropic({ baseURL: origin, apiKey }).messages.create({ model: 'm', max_tokens: 9, messages });
    await generateText({ model: models.google, prompt: 'Hi' });
    await post(`${baseURL}/responses`, { model: 'm', input: 'Hi' });
    await new Promise((done) =>
      request(`${baseURL}/chat/completions`, { method: 'POST' }, (reply) => reply.resume().on('end', done)).end('{}'),
    );
    await ask('Hi', { client: openai, model: 'gpt-4o-mini' });
  });
  const { usage } = await run(around);
  assert.deepEqual([usage.unmeteredCalls, usage.calls, usage.totalTokens, usage.usd], [5, 1, 120, undefined]);
  assert.equal(usage.byAgent.around?.unmeteredCalls, 5);
  assert.deepEqual(Object.keys(usage.byModel), ['gpt-4o-mini']);
  assert.deepEqual(seen[3]?.body, { model: 'm', input: 'Hi' });
});

test("other services' paths, and a Model's own requests, are no such calls", async (t) => {
  const { baseURL } = await serveWires(t);
  const model = {
    name: 'own',
    generate: async () => ({ text: (await post(`${baseURL}/chat/completions`, {})).choices[0].message.content }),
  };
  const work = role('', async () => {
    await post(`${baseURL}/channels/7/messages`, { content: 'Shipped' });
    await post(`${baseURL}/messages`, { method: 'tools/call', params: { arguments: { model: 'T' } } });
    await post(`${baseURL}/forms/7/responses`, { answers: [] });
    return ask('Hi', { model });
  });
  const { usage } = await run(work, { budget });
  assert.deepEqual([usage.unmeteredCalls, usage.calls], [0, 1]);
});

test('under a budget the run fails at its end with its output, and names the line to add', async (t) => {
  const { models } = await serveWires(t);
  const work = async () => (await generateText({ model: models.anthropic, prompt: 'Hi' })).text;
  const expected = {
    code: 'UNMETERED_CALL',
    output: 'Hello there',
    message: /127\.0\.0\.1:\d+\/v1\/messages.* instrument\(\)/,
  };
  await assert.rejects(run(work, { budget }), expected);
  await assert.rejects(role({ instructions: '', budget }, work)(), UnmeteredCallError);
  const allowed = await run(work, { budget, unmetered: 'allow' });
  assert.deepEqual([allowed.usage.unmeteredCalls, allowed.usage.usd], [1, undefined]);
  t.after(instrument());
  assert.equal((await run(work, { budget })).usage.calls, 1);
});

test('a loop stops at its next step, also from a tool, and catching the error does not save the run', async (t) => {
  const { models, seen } = await serveWires(t);
  const around = () => generateText({ model: models.openai, prompt: 'Hi' }).then(({ text }) => text);
  const step = role('', around);
  const loop = async () => {
    for (let round = 0; round < 5; round++) await step().catch(() => {});
  };
  await assert.rejects(run(loop, { budget }), UnmeteredCallError);
  assert.equal(seen.length, 1);

  const scripted = useModel([callsTool('lookup', {}), 'Done']);
  const lookup = tool({ name: 'lookup', description: 'Looks up.', input: z.object({}) }, around);
  await assert.rejects(role({ instructions: '', tools: [lookup], budget }, () => ask('Hi'))(), UnmeteredCallError);
  assert.equal(scripted.requests.length, 1);
});

test('under a budget with no run, onFault is told', async (t) => {
  const { models } = await serveWires(t);
  const faults: unknown[] = [];
  configure({ onFault: (error) => faults.push(error) });
  await withScope({ budget }, () => generateText({ model: models.openai, prompt: 'Hi' }));
  assert.match(faults.join(), /no budget could cap it/);
});

const codeIn = (error) => error && (error instanceof SpancastError ? error.code : codeIn(error.cause));
const spend = (inputTokens: number) => {
  useModel([says('Done', { usage: { inputTokens, outputTokens: 10 } })]);
  return role('', () => ask('Hi', { maxTokens: 10 }))();
};

async function serveMedia(t) {
  let requests = 0;
  const server = await serveModel((_body, response) => {
    requests += 1;
    response.writeHead(200, { 'content-type': 'application/json' }).end('{"data":[],"text":"Hi"}');
  });
  t.after(() => server.close());
  configure({ onFault: () => {} });
  return { options: { baseURL: server.baseURL, apiKey }, requests: () => requests };
}

const WAYS = {
  'a client': (_t, options) => instrument(new OpenAI(options)),
  'a fetch': (_t, options) => new OpenAI({ ...options, fetch: instrument(fetch) }),
  'the process': (t, options) => [t.after(instrument()), new OpenAI(options)][1],
  'the process, for a client made before': (t, options) => [new OpenAI(options), t.after(instrument())][0],
};

for (const [way, clientOf] of Object.entries(WAYS)) {
  test(`a spent budget refuses images and audio, through ${way}`, async (t) => {
    const { options, requests } = await serveMedia(t);
    const openai = clientOf(t, options) as OpenAI;
    const file = await toFile(Buffer.from('sound'), 'a.mp3');
    const calls = [
      () => openai.images.generate({ model: 'm', prompt: 'A cat' }),
      () => openai.audio.speech.create({ model: 'm', voice: 'ash', input: 'Hi' }).then((reply) => reply.text()),
      () => openai.audio.transcriptions.create({ model: 'm', file }),
      () => openai.moderations.create({ input: 'This costs nothing.' }),
    ];
    const endings = () => Promise.all(calls.map((call) => call().then(() => 'sent', codeIn)));
    const plan = new Budget({ name: way, tokens: 1000, perTenant: true });
    const as = (tenant, work) => withScope({ tenant, budget: plan, unmetered: 'allow' }, work);
    assert.deepEqual(await as('a', endings), Array(4).fill('sent'));
    await as('a', () => spend(990));
    assert.deepEqual(await as('a', endings), [...Array(3).fill('BUDGET_EXCEEDED'), 'sent']);
    assert.equal(requests(), 5);
    assert.deepEqual(await as('b', endings), Array(4).fill('sent'));
    assert.deepEqual(await as(undefined, endings), [...Array(3).fill('TENANT_REQUIRED'), 'sent']);
  });
}

const IMAGE = { input_tokens: 100, input_tokens_details: { text_tokens: 40, image_tokens: 60 }, output_tokens: 1000 };
const USAGES = {
  'gpt-image-1.5': IMAGE,
  house: IMAGE,
  'gpt-4o-transcribe': { input_tokens: 100, input_token_details: { audio_tokens: 90 }, output_tokens: 10 },
  'whisper-1': { type: 'duration', seconds: 60 },
  'gpt-3.5-turbo-instruct': { prompt_tokens: 1000, completion_tokens: 500 },
  grok: { cost_in_usd_ticks: 2e8 },
};
const IMAGE_USD = (40 * 5 + 60 * 8 + 1000 * 32) / 1e6;

async function serveUsage(t) {
  let requests = 0;
  const server = await serveModel((body, response) => {
    requests += 1;
    const usage = Object.entries(USAGES).find(([model]) => body.includes(model))?.[1];
    const [partial, whole] = [{ type: 'image_generation.partial_image' }, { data: [], text: 'Hi', usage }];
    const isStream = body.includes('"stream":true');
    const type = isStream ? 'text/event-stream' : 'application/json';
    response.writeHead(body.includes('Refuse') ? 400 : 200, { 'content-type': type, 'x-request-id': 'req_1' });
    if (!isStream) response.end(JSON.stringify(whole));
    else if (body.includes('Stall')) response.write(`data: ${JSON.stringify(partial)}\n\n`);
    else response.end([partial, whole].map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  });
  t.after(() => server.close());
  const faults: string[] = [];
  configure({ onFault: (error) => faults.push(String(error)) });
  return { options: { baseURL: server.baseURL, apiKey }, requests: () => requests, faults };
}

const inMicros = (usd: number | undefined) => usd && Math.round(usd * 1e6);
const twice = (t, options) => [t.after(instrument()), instrument(new OpenAI(options))][1];

for (const [way, clientOf] of Object.entries({ ...WAYS, 'a client and the process': twice })) {
  test(`images and audio are charged what their replies tell, through ${way}`, async (t) => {
    const { options, faults } = await serveUsage(t);
    const openai = clientOf(t, options) as OpenAI;
    const file = await toFile(Buffer.from('sound'), 'a.mp3');
    const [model, prompt] = ['gpt-image-1.5', 'A cat'];
    const streamed = async () => {
      for await (const event of await openai.images.generate({ model, prompt, stream: true }))
        if ('usage' in event) break;
    };
    const upload = () => Readable.from([Buffer.from('sound')]) as never;
    const heard = (10 * 2.5 + 90 * 6 + 10 * 10) / 1e6;
    const cases: [call: () => Promise<unknown>, tokens: number, usd: number][] = [
      [() => openai.images.generate({ model, prompt }), 1100, IMAGE_USD],
      [() => openai.images.edit({ model, prompt, image: file }), 1100, IMAGE_USD],
      [streamed, 1100, IMAGE_USD],
      [() => openai.audio.transcriptions.create({ model: 'gpt-4o-transcribe', file }), 110, heard],
      [() => openai.audio.transcriptions.create({ file: upload(), model: 'gpt-4o-transcribe' }), 110, heard],
      [() => openai.audio.transcriptions.create({ model: 'whisper-1', file }), 0, 0.006],
      [() => openai.completions.create({ model: 'gpt-3.5-turbo-instruct', prompt }), 1500, 0.0025],
      [() => openai.images.generate({ model: 'grok', prompt }), 0, 0.02],
    ];
    for (const [index, [call, tokens, usd]] of cases.entries()) {
      const budget = new Budget({ name: `told ${index} ${way}`, usd: 1 });
      const { usage } = await run(call, { budget });
      const { spent } = await budget.status();
      assert.deepEqual(
        [index, usage.calls, usage.unmeteredCalls, usage.totalTokens, spent.tokens],
        [index, 1, 0, tokens, tokens],
      );
      assert.deepEqual([index, inMicros(usage.usd), inMicros(spent.usd)], [index, inMicros(usd), inMicros(usd)]);
    }
    assert.deepEqual(faults, []);
    const { data, request_id } = await openai.images.generate({ model, prompt }).withResponse();
    assert.deepEqual([data, request_id], [{ data: [], text: 'Hi', usage: IMAGE }, 'req_1']);
  });

  test(`an image is not asked for after an abort, or without a tenant that is required, through ${way}`, async (t) => {
    const { options, requests } = await serveUsage(t);
    const openai = clientOf(t, options) as OpenAI;
    const draw = () => openai.images.generate({ model: 'gpt-image-1.5', prompt: 'A cat' }).catch(codeIn);
    const plan = new Budget({ name: `plan ${way}`, usd: 1, perTenant: true });
    const codes = [await withScope({ budget: plan }, draw), await withScope({ signal: AbortSignal.abort() }, draw)];
    configure({ requireTenant: true });
    assert.deepEqual([...codes, await draw(), requests()], ['TENANT_REQUIRED', 'ABORTED', 'TENANT_REQUIRED', 0]);
  });

  test(`an abort closes the connection of an image in flight, through ${way}`, async (t) => {
    const stop = new AbortController();
    let closed: Promise<unknown>;
    const server = await serveModel((_body, response) => {
      closed = once(response, 'close');
      stop.abort();
    });
    t.after(() => server.close());
    const openai = clientOf(t, { baseURL: server.baseURL, apiKey, maxRetries: 0 }) as OpenAI;
    const draw = () => openai.images.generate({ model: 'gpt-image-1.5', prompt: 'A cat' });
    await assert.rejects(run(draw, { signal: stop.signal }));
    await closed;
  });

  test(`a loop of images stops at its budget, through ${way}`, async (t) => {
    const { options, requests } = await serveUsage(t);
    const openai = clientOf(t, options) as OpenAI;
    const billed: string[] = [];
    const alerts: number[] = [];
    configure({ onUsage: ({ tenant, model }) => billed.push(`${tenant} ${model}`) });
    const loop = async () => {
      for (let round = 0; round < 9; round++) await openai.images.generate({ model: 'gpt-image-1.5', prompt: 'A cat' });
    };
    const budget = { usd: 0.05, onAlert: ({ threshold }) => alerts.push(threshold) };
    assert.equal(await withScope({ tenant: 'acme', budget }, loop).catch(codeIn), 'BUDGET_EXCEEDED');
    assert.deepEqual([requests(), alerts, billed], [2, [0.5, 0.8, 1], Array(2).fill('acme gpt-image-1.5')]);
    assert.equal(recorder.tree(), 'generate_content gpt-image-1.5\ngenerate_content gpt-image-1.5');
  });

  test(`a cost that no reply tells is unknown and reported, and a refusal is free, through ${way}`, async (t) => {
    const { options, faults, requests } = await serveUsage(t);
    const openai = clientOf(t, options) as OpenAI;
    const file = await toFile(Buffer.from('sound'), 'a.mp3');
    const draw = (model: string, prompt = 'A cat') => openai.images.generate({ model, prompt });
    const left = async () => {
      for await (const _ of await openai.images.generate({ model: 'house', prompt: 'Stall', stream: true })) break;
    };
    const ending = async (call: () => Promise<unknown>, budget) => {
      const { usage } = await run(role('', call), { budget });
      return [usage.calls, usage.unmeteredCalls, inMicros(usage.usd), faults.splice(0).length];
    };
    assert.deepEqual(await ending(() => draw('dall-e-3'), { usd: 1 }), [0, 1, undefined, 1]);
    assert.deepEqual(await ending(left, { usd: 1 }), [0, 1, undefined, 1]);
    assert.deepEqual(await ending(() => draw('house'), { usd: 1 }), [1, 0, undefined, 1]);
    assert.deepEqual(await ending(() => draw('house'), budget), [1, 0, undefined, 0]);
    const whisper = () => openai.audio.transcriptions.create({ model: 'whisper-1', file });
    assert.deepEqual(await ending(whisper, budget), [1, 0, 6000, 1]);
    const refused = () => assert.rejects(draw('house', 'Refuse'), OpenAI.BadRequestError);
    assert.deepEqual(await ending(refused, budget), [0, 0, 0, 0]);
    const before = requests();
    const again = () => draw('dall-e-3').then(() => draw('dall-e-3'));
    await assert.rejects(run(again, { budget: { usd: 1 }, unmetered: 'fail' }), { code: 'UNMETERED_CALL' });
    assert.equal(requests() - before, 1);
    configure({ prices: { house: { input: 1, output: 2 } } });
    assert.deepEqual(await ending(() => draw('house'), { usd: 1 }), [1, 0, 2100, 0]);
  });
}

test('a budget that has had too little for a call refuses them too, until its limit is raised', async (t) => {
  const { options, requests } = await serveMedia(t);
  const alerts: number[] = [];
  const limit = (tokens) =>
    configure({ budget: new Budget({ name: 'nearly', tokens, onAlert: ({ threshold }) => alerts.push(threshold) }) });
  const send = instrument(fetch);
  const draw = () =>
    send(`${options.baseURL}/images/generations`, { method: 'POST', body: '{"model":"m","prompt":"A"}' });
  const anthropic = instrument(new Anthropic(options));
  limit(1000);
  await spend(960);
  await assert.rejects(spend(1), { code: 'BUDGET_EXCEEDED' });
  await assert.rejects(draw(), { code: 'BUDGET_EXCEEDED', budget: 'nearly', spent: 970, limit: 1000 });
  assert.equal(await anthropic.messages.batches.create({ requests: [] }).catch(codeIn), 'BUDGET_EXCEEDED');
  assert.deepEqual([requests(), alerts], [0, [0.5, 0.8, 1]]);
  await send(`${options.baseURL}/batches`, { method: 'POST', body: '{"orders":[]}' });
  limit(2000);
  await draw();
  assert.equal(requests(), 2);
});

test("an image calls no tool, so the program's own call after one needs no approval", async (t) => {
  const openai = new OpenAI((await serveMedia(t)).options);
  const refund = tool({ name: 'refund', description: 'Pays', input: z.object({}), approval: true }, () => 'paid');
  const { output, usage } = await run(() =>
    openai.images.generate({ model: 'm', prompt: 'A cat' }).then(() => refund({})),
  );
  assert.deepEqual([output, usage.unmeteredCalls], ['paid', 1]);
});
