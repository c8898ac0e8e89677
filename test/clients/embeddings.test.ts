// Embeddings, and the paid calls that Spancast cannot meter.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { embed, embedMany } from 'ai';
import { toFile } from 'openai';
import { configure, fork, instrument, type ModelLink, run, withScope } from 'spancast';
import { record } from '../replay/support.js';
import { recordEachTest } from '../support/setup.js';
import { serveJson } from './gemini-support.js';

recordEachTest();
const [model, values] = ['gemini-embedding-001', [0.25, 0.5]];
const budget = { usd: 1 };
const usageMetadata = { promptTokenCount: 1000 };
const prediction = { embeddings: { values, statistics: { token_count: 500 } } };

function vectors(url: string): object {
  if (url.includes(':predict')) return { predictions: [prediction, prediction] };
  if (url.includes(':batch')) return { embeddings: [{ values }, { values }], usageMetadata };
  return { embedding: { values }, usageMetadata };
}

type Clients = Awaited<ReturnType<typeof serveJson>>;
const contents = ['a secret', 'b'];
const EMBED: Record<string, (clients: Clients) => Promise<unknown>> = {
  '@google/genai': async ({ genai }) => (await genai.models.embedContent({ model, contents })).embeddings?.[0]?.values,
  'Vertex AI': async ({ vertex }) => (await vertex.models.embedContent({ model, contents })).embeddings?.[0]?.values,
  embed: async ({ google }) => (await embed({ model: google.embedding(model), value: 'a secret' })).embedding,
  embedMany: async ({ google }) =>
    (await embedMany({ model: google.embedding(model), values: contents })).embeddings[0],
};

for (const [name, call] of Object.entries(EMBED)) {
  test(`Gemini's embeddings by ${name} are noticed, and under instrument() metered, capped, linked and recorded`, async (t) => {
    const clients = await serveJson(t, vectors);
    const { seen } = clients;
    const work = () => call(clients);
    await assert.rejects(run(work, { budget }), { code: 'UNMETERED_CALL', message: /instrument\(\)/ });

    t.after(instrument());
    configure({ prices: { [model]: { input: 2, output: 0 } }, countTokens: () => 100 });
    const { output, usage } = await run(work, { budget });
    assert.deepEqual([output, usage.calls, usage.inputTokens, usage.usd], [values, 1, 1000, 0.002]);
    assert.deepEqual(seen[1], seen[0]);

    const mask: ModelLink = (asked, next) =>
      next({ ...asked, messages: JSON.parse(JSON.stringify(asked.messages).replace('secret', 'mask')) });
    await run(work, { use: [{ model: mask }] });
    const sent = (at: number) => JSON.parse(seen[at]?.text.replaceAll(/,?"role":"user",?/g, '') ?? '');
    assert.deepEqual(sent(2), JSON.parse(JSON.stringify(sent(0)).replace('secret', 'mask')));

    const { recording } = await record(work);
    assert.deepEqual((await fork(recording, work, { budget })).output, values);
    const refusal = await run(work, { budget: { tokens: 10 } }).catch((error) => error);
    assert.equal((refusal.cause ?? refusal).code, 'BUDGET_EXCEEDED');
    assert.equal(seen.length, 4);
  });
}

test('a reply with no count is charged an estimate at the listed price, and the cache tells sizes apart', async (t) => {
  const { genai, seen } = await serveJson(t, () => ({ embeddings: [{ values }] }));
  t.after(instrument());
  const work = async () => {
    for (const outputDimensionality of [8, 16, 8])
      await genai.models.embedContent({ model, contents: 'word '.repeat(1000), config: { outputDimensionality } });
  };
  const { usage } = await run(work, { budget, cache: true });
  assert.deepEqual([seen.length, usage.estimatedCalls], [2, 2]);
  assert.ok(usage.inputTokens >= 2000 && Number(usage.usd) > 0);
});

test("OpenAI's embeddings with no instrument() are noticed, from its client or by hand", async (t) => {
  const { openai, baseURL } = await serveJson(t, () => ({ data: [] }));
  const body = { model: 'text-embedding-3-small', input: 'Hi' };
  const byHand = () => fetch(`${baseURL}/embeddings`, { method: 'POST', body: JSON.stringify(body) }).then(() => {});
  for (const work of [() => openai.embeddings.create(body), byHand])
    await assert.rejects(run<unknown>(work, { budget }), { code: 'UNMETERED_CALL', message: /instrument\(\)/ });
});

test('what cannot be metered is counted and reported with a true fix, and fails a run only if asked to', async (t) => {
  const { openai, genai, vertex } = await serveJson(t, () => ({}));
  instrument(openai);
  t.after(instrument());
  const faults: string[] = [];
  configure({ onFault: (error) => faults.push(String(error)) });
  const file = await toFile(Buffer.from('sound'), 'a.wav');
  const draw = () => openai.images.generate({ prompt: 'A cat' });
  const work = async () => {
    await draw();
    await openai.images.edit({ image: file, prompt: 'A hat' });
    await openai.audio.speech.create({ model: 'tts-1', voice: 'alloy', input: 'Hi' });
    await openai.audio.transcriptions.create({ model: 'whisper-1', file });
    await openai.completions.create({ model: 'gpt-3.5-turbo-instruct', prompt: 'Hi' });
    await openai.batches.create({ input_file_id: 'f', endpoint: '/v1/embeddings', completion_window: '24h' });
    await vertex.models.generateImages({ model: 'imagen-4.0-generate-001', prompt: 'A cat' });
    await genai.models.generateVideos({ model: 'veo-3.0-generate-001', source: { prompt: 'A cat' } });
  };
  const { usage } = await run(work, { budget });
  assert.deepEqual([usage.unmeteredCalls, usage.usd, faults.length], [8, undefined, 8]);
  for (const fault of faults) assert.match(fault, /^(?!.*instrument\().*cannot meter.*withScope/);

  await assert.rejects(run(draw, { budget, unmetered: 'fail' }), { code: 'UNMETERED_CALL', message: /cannot meter/ });
  const allowed = await run(() => withScope({ unmetered: 'allow' }, draw), { budget, unmetered: 'fail' });
  assert.deepEqual([allowed.usage.unmeteredCalls, faults.length], [1, 8]);
});

test("other services' paths, and a provider's free ones, are no model calls", async (t) => {
  const { baseURL, openai, genai } = await serveJson(t, () => ({}));
  const posts = {
    'courses/7/completions': { user: 'ann' },
    'index/embeddings': { vectors: [values] },
    'images/edits': { crop: [0, 9] },
    videos: { title: 'Our cars', model: 'T' },
    batches: { input: 'orders.csv' },
    'models/churn:predict': { instances: [[1, 2]] },
  };
  const work = async () => {
    for (const [path, body] of Object.entries(posts))
      await (await fetch(`${baseURL}/${path}`, { method: 'POST', body: JSON.stringify(body) })).text();
    await openai.moderations.create({ input: 'Hi' });
    await genai.models.countTokens({ model: 'gemini-2.5-flash', contents: 'Hi' });
  };
  const { usage } = await run(work, { budget, unmetered: 'fail' });
  assert.deepEqual([usage.unmeteredCalls, usage.usd], [0, 0]);
});
