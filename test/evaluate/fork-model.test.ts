// A model's name in a fork goes to the provider that the step uses, or nowhere.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { GoogleGenAI } from '@google/genai';
import { createGateway, generateText, wrapLanguageModel } from 'ai';
import { AzureOpenAI, OpenAI } from 'openai';
import { ask, configure, evaluate, fork, instrument, role } from 'spancast';
import { tryChange } from '../../packages/sdk/src/evaluate/tries.js';
import { record } from '../replay/support.js';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, type Said, serveWires } from '../support/wire-server.js';

recordEachTest();
const budget = { tokens: 1_000_000 };
const verdict = (): Said => ({ text: '{"reason":"Fine","passed":true}' });
const agent = (options = {}) => role({ name: 'a', instructions: 'A', ...options }, (text: string) => ask(text));

/** The application's server, and another, where a bare name goes. */
async function twoServers(t, answer: (body, count: number) => Said = verdict) {
  const [own, other] = [await serveWires(t, answer), await serveWires(t)];
  configure({ client: new OpenAI({ baseURL: other.baseURL, apiKey }) });
  const asked = () => own.seen.map(({ url, body }) => body.model ?? /models\/(.+):/.exec(url)?.[1]);
  return { ...own, other, asked };
}

for (const [provider, name] of [
  ['google', 'gemini-2.5-pro'],
  ['anthropic', 'claude-haiku-4-5'],
  ['openai', 'gpt-4o'],
] as const) {
  test(`a name goes to the AI SDK's ${provider}, for an agent and for an instrumented model`, async (t) => {
    const { models, other, asked } = await twoServers(t);
    const model = models[provider];
    const direct = () => generateText({ model: instrument(model), prompt: 'Hi' }).then(({ text }) => text);
    for (const team of [() => agent({ model })('Hi'), direct]) {
      const { usage } = await fork((await record(team)).recording, team, { model: name, budget });
      assert.deepEqual(Object.keys(usage.byModel), [name]);
    }
    assert.deepEqual([asked(), other.seen], [[model.modelId, name, model.modelId, name], []]);
  });
}

test('a name reaches the path of Gemini, and the header of the gateway', async (t) => {
  const { origin, asked } = await twoServers(t);
  t.after(instrument());
  const ai = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin } });
  const team = async () => (await ai.models.generateContent({ model: 'gemini-2.5-flash', contents: 'Hi' })).text;
  await fork((await record(team)).recording, team, { model: 'gemini-2.5-pro', budget });
  assert.deepEqual(asked(), ['gemini-2.5-flash', 'gemini-2.5-pro']);

  const ids: unknown[] = [];
  const serve = async (_url, init) => {
    ids.push(new Headers(init.headers).get('ai-language-model-id'));
    const usage = { inputTokens: { total: 5 }, outputTokens: { total: 1 } };
    return Response.json({ content: [{ type: 'text', text: 'Hi' }], finishReason: { unified: 'stop' }, usage });
  };
  const model = createGateway({ apiKey, baseURL: origin, fetch: instrument(serve as typeof fetch) })('openai/gpt-4o');
  const routed = async () => (await generateText({ model, prompt: 'Hi' })).text;
  await fork((await record(routed)).recording, routed, { model: 'openai/gpt-5', budget });
  assert.deepEqual(ids, ['openai/gpt-4o', 'openai/gpt-5']);
});

test('what cannot take a name is refused before anything is sent, whatever the fallback', async (t) => {
  const { models, origin, other, seen } = await twoServers(t);
  configure({ fallback: [{ model: other.models.openai }] });
  const wrapped = wrapLanguageModel({ model: models.google, middleware: { specificationVersion: 'v3' } });
  const azure = instrument(new AzureOpenAI({ endpoint: origin, apiKey, apiVersion: 'v', deployment: 'prod' }));
  const teams: (() => Promise<unknown>)[] = [
    () => agent({ model: { name: 'own', generate: () => ({ text: 'Hi' }) } })('Hi'),
    () => agent({ model: wrapped })('Hi'),
    () => generateText({ model: instrument(wrapped), prompt: 'Hi' }).then(({ text }) => text),
    () => azure.chat.completions.create({ model: 'prod', messages: [{ role: 'user', content: 'Hi' }] }),
  ];
  for (const team of teams) {
    const { recording } = await record(team);
    const before = seen.length;
    await assert.rejects(fork(recording, team, { model: 'gemini-2.5-pro', budget }), {
      code: 'MISSING_MODEL',
      message: /Nothing was sent to "gemini-2.5-pro".* in your code/,
    });
    assert.deepEqual([seen.length, other.seen], [before, []]);
  }
});

test("a fallback's answer does not pass for that of the new model", async (t) => {
  const { models, other } = await twoServers(t, (_body, count) => (count === 1 ? verdict() : { status: 404 }));
  const team = agent({ model: models.google, fallback: [{ model: other.models.anthropic }] });
  const { recording } = await record(() => team('Hi'));
  await assert.rejects(fork(recording, team, { model: 'gemini-0', budget }), { code: 'MODEL_NOT_FOUND' });
  assert.deepEqual(other.seen, []);
});

test("evaluate's name goes to the configured provider", async (t) => {
  const { models, other, asked } = await twoServers(t);
  const dir = mkdtempSync(join(tmpdir(), 'spancast-cases-'));
  t.after(() => rmSync(dir, { recursive: true }));
  writeFileSync(join(dir, 'rows.jsonl'), '{"input":"Hi"}\n');
  configure({ model: models.google });
  await evaluate(dir, agent(), { model: 'gemini-2.5-pro', budget });
  assert.deepEqual([asked(), other.seen], [['gemini-2.5-pro'], []]);
});

test("a judge with no model asks the agent's, and is refused after another provider's own client", async (t) => {
  const { models, other, asked } = await twoServers(t);
  const team = () => agent({ model: models.google })('Hi');
  const options = { expect: 'Is polite', budget };
  const { tries } = await tryChange((await record(team)).recording, team, options);
  assert.deepEqual([tries[0]?.passed, asked()], [true, Array(3).fill('gemini-2.5-flash')]);

  const direct = () => generateText({ model: instrument(models.google), prompt: 'Hi' }).then(({ text }) => text);
  await assert.rejects(tryChange((await record(direct)).recording, direct, options), {
    code: 'MISSING_MODEL',
    message: /asked gcp\.gemini.*configure\(\{ model \}\)/,
  });
  assert.deepEqual(other.seen, []);
});

test("a fixture's name of another maker is not sent to OpenAI", async (t) => {
  const { models } = await serveWires(t);
  const { recording } = await record(() => agent({ model: models.google })('Hi'));
  const fetch = t.mock.fn(async () => Response.json({}, { status: 404 }));
  configure({ client: new OpenAI({ apiKey, baseURL: 'https://api.openai.com/v1', fetch }) });
  assert.equal((await fork(recording, agent(), { budget })).output, 'Hello there');
  await assert.rejects(fork(recording, agent(), { at: 'a', budget }), { code: 'MISSING_MODEL' });
  assert.equal(fetch.mock.callCount(), 0);
});
