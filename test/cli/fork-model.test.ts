// Where the fork command sends a model's name.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ask, role } from 'spancast';
import { API_KEY, serveWires } from '../support/wire-server.js';
import { BIN, workspace } from './support.js';

const { dir, record, spancast } = workspace();
const SDK = new URL('../../sdk/src/index.js', pathToFileURL(BIN));
const GOOGLE = new URL('../../../../node_modules/@ai-sdk/google/dist/index.mjs', pathToFileURL(BIN));

/** Records an agent on Gemini. In the module of `--app`, it has `options`. */
async function application(t, options: string) {
  const google = await serveWires(t, () => ({ text: '{"reason":"Fine","passed":true}' }));
  const openai = await serveWires(t);
  writeFileSync(
    join(dir, 'app.mjs'),
    `import { ask, role } from '${SDK}';
    import { createGoogleGenerativeAI } from '${GOOGLE}';
    const model = createGoogleGenerativeAI({ baseURL: '${google.baseURL}', apiKey: '${API_KEY}' })('gemini-2.5-flash');
    export default role({ name: 'a', instructions: 'A', ${options} }, (text) => ask(text));`,
  );
  const agent = role({ name: 'a', instructions: 'A' }, (text: string) => ask(text));
  const traceId = await record(() => agent('Hi'), { model: google.models.google });
  const env = { OPENAI_BASE_URL: openai.baseURL, OPENAI_API_KEY: API_KEY };
  return {
    fork: (...args: string[]) => spancast(['fork', traceId, '--app', 'app.mjs', '--budget', '900k', ...args], env),
    asked: () => [google, openai].map(({ seen }) => seen.map(({ url }) => /models\/(.+):/.exec(url)?.[1] ?? url)),
  };
}

test("--model and --judge-model go to the agent's provider", async (t) => {
  const { fork, asked } = await application(t, 'model');
  const { code, stderr } = await fork('--model', 'gemini-2.5-pro', '--expect', 'Polite', '--judge-model', 'gemini-j');
  assert.equal(code, 0, stderr);
  assert.deepEqual(asked(), [['gemini-2.5-flash', 'gemini-2.5-pro', 'gemini-j', 'gemini-j'], []]);
});

test('where only the run named the model, no name goes to another provider', async (t) => {
  const { fork, asked } = await application(t, '');
  for (const change of [
    ['--at', 'a'],
    ['--model', 'gemini-2.5-pro'],
  ]) {
    const { code, stderr } = await fork(...change);
    assert.notEqual(code, 0);
    assert.match(stderr, /asked\s+gcp\.gemini.*configure\(\{\s+model\s+\}\)/s);
  }
  assert.deepEqual(asked(), [['gemini-2.5-flash'], []]);
});
