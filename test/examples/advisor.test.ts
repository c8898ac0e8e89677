import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { run } from 'spancast';
import { fails, scriptedModel } from 'spancast/testing';
import { searchProducts } from '../../packages/examples/src/advisor/catalogue.js';
import { offlineModel } from '../../packages/examples/src/advisor/offline-model.js';
import { advise } from '../../packages/examples/src/advisor/team.js';
import { chooseModel } from '../../packages/examples/src/choose-model.js';
import { compile } from '../../scripts/compile.mjs';
import { serveModel } from '../support/http-model.js';

const store = mkdtempSync(join(tmpdir(), 'spancast-advisor-'));
after(() => rmSync(store, { recursive: true }));

const [program] = await compile(['packages/examples/src/advisor/main.ts']);
const start = (args, env = {}) =>
  promisify(execFile)(process.execPath, [program, ...args], {
    env: { PATH: process.env.PATH, SPANCAST_DIR: store, ...env },
  });

test('with no key it says that it is rules, and shows a rework, the answer, the trace id and the tree', async () => {
  const { stdout } = await start([]);
  assert.match(
    stdout,
    /not an LLM[\s\S]*OPENAI_API_KEY[\s\S]*sends it back[\s\S]*passes it[\s\S]*Wren 13[\s\S]*Hush One[\s\S]*30 days/,
  );
  assert.match(stdout, /Trace id: ([0-9a-f]{32})[\s\S]*\1[\s\S]*tool search[\s\S]*rejected/);
  assert.match(stdout, /npx spancast studio\n$/);
});

test('it uses the server that the environment names, and a failure still shows its trace', async (t) => {
  const model = scriptedModel(() => fails(401));
  const server = await serveModel(model);
  t.after(() => server.close());
  const { code, stdout, stderr } = await start(['a question of my own'], server.env).catch((error) => error);
  assert.equal(code, 1);
  assert.match(stdout, /scripted at 127\.0\.0\.1[\s\S]*Trace id[\s\S]*failed/);
  assert.match(stderr, /The run failed: .*401/);
  assert.match(JSON.stringify(model.requests[0]), /a question of my own/);
});

for (const [question, wanted, unwanted] of [
  ['Which gaming monitor do you have, and how long is the warranty?', /Rapid 32[\s\S]*3-year/, /Wren/],
  ['a cheap laptop below $700', /Badger 15/, /days/],
  ['I want a laptop under $100', /no match/, /Best/],
  ['Do you sell blenders? I also need a quiet keyboard', /no match.*blenders[\s\S]*Whisper Keys/, /Hush/],
  [
    'Headphones for running, a 4K monitor and a mechanical keyboard. When do they arrive?',
    /Hush Buds[\s\S]*Vista 27[\s\S]*Clack 75[\s\S]*2 to 4/,
    /Wren/,
  ],
  ['今天天气怎么样？', /no match/, /Best/],
]) {
  test(`the offline model works from the question: ${question}`, async () => {
    const { output, degraded } = await run(() => advise(question), offlineModel().settings);
    assert.match(output, wanted);
    assert.doesNotMatch(output, unwanted);
    assert.equal(degraded, false);
  });
}

test("a worker sees its own part of the question alone, and no reply is left to the server's sampling", async () => {
  const model = offlineModel();
  await run(() => advise('I need a light laptop and a quiet keyboard'), model.settings);
  const searches = model.requests.filter(({ tools, messages }) => tools && messages.length === 2);
  assert.deepEqual(searches.map(({ messages }) => messages[1].content).sort(), [
    'I need a light laptop',
    'a quiet keyboard',
  ]);
  assert.deepEqual([...new Set(model.requests.map(({ temperature }) => temperature))], [0]);
});

test('the writer is told the question', async () => {
  const model = offlineModel();
  await run(() => advise('a quiet keyboard'), model.settings);
  assert.match(model.requests.at(-2).messages[1].content, /^Question: a quiet keyboard\n/);
});

test('a search leaves out the weaker matches', () => {
  assert.deepEqual(
    searchProducts('light laptop', 1200).map(({ name }) => name),
    ['Wren 13'],
  );
});

test("DeepSeek's key goes to DeepSeek alone", async () => {
  const { client, model } = (await chooseModel({ DEEPSEEK_API_KEY: 'deep' })).settings;
  assert.deepEqual([client.baseURL, client.apiKey, model], ['https://api.deepseek.com', 'deep', 'deepseek-flash']);
  assert.equal((await chooseModel({ OPENAI_API_KEY: 'open' })).settings.client, undefined);
  assert.equal(await chooseModel({}), undefined);
});
