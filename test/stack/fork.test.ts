// From a stored run to a green suite, through the command and an app in TypeScript.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import OpenAI from 'openai';
import { ask, instrument, pipeline, role, withScope } from 'spancast';
import { flush, loadRecording } from 'spancast/otel';
import { says, scriptedModel } from 'spancast/testing';
import { workspace } from '../cli/support.js';
import { serveModel } from '../support/http-model.js';

const { dir, store, record, spancast } = workspace();
const usage = { inputTokens: 100, outputTokens: 10 };
const model = scriptedModel(({ messages }) => says(`${messages[0]?.content}(${messages.at(-1)?.content})`, { usage }));
const stage = (name: string, instructions: string) => role({ name, instructions }, (text: string) => ask(text));

const appWith = (tone: string) => `
import { ask, pipeline, Role, roles } from 'spancast';
class Desk {
  @Role({ name: 'sort', instructions: 'sort' }) sort(text: string) { return ask(text); }
  @Role({ name: 'write', instructions: '${tone}' }) write(text: string) { return ask(text); }
}
const { sort, write } = roles(new Desk());
export const desk = pipeline([sort, write], { goal: false });
console.log('The app has started.');
setInterval(() => {}, 1000);
`;

test('a run is forked, kept as a case, and evaluated', async () => {
  const server = await serveModel(model);
  after(() => server.close());
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(fileURLToPath(new URL('../..', import.meta.url)), join(dir, 'node_modules/spancast'), 'junction');
  writeFileSync(join(dir, 'app.ts'), appWith('curt'));
  const team = pipeline([stage('sort', 'sort'), stage('write', 'curt')], { goal: false });
  await withScope(model.settings, () => team('A17'));
  await flush();
  const id = (await loadRecording(undefined, { from: store })).traceId?.slice(0, 8) ?? '';
  const { SPANCAST_MODEL: _model, ...env } = server.env;
  const app = ['--app', 'app.ts'];

  const change = [
    '--at',
    'write',
    '--instructions',
    'kind',
    '--times',
    '2',
    '--expect',
    'kind',
    '--scorer',
    'contains',
  ];
  const forked = await spancast(['fork', id, ...app, ...change, '--budget', '50k'], env);
  assert.deepEqual([forked.code, forked.stderr], [0, 'The app has started.\n']);
  assert.match(forked.stdout, /The runs part at\n.*write.*\n +a │ curt\n +b │ kind/);
  assert.match(
    forked.stdout,
    /Paid for 2 model calls, 220 tokens.+saved 220 tokens\.\nThe change helped in 2 of 2 tries\./,
  );

  assert.match((await spancast(['fixture', id, '--expect', 'kind'])).stdout, /evals\/\w{8}\.json[\s\S]+spancast eval/);
  writeFileSync(join(dir, 'fixed.mts'), appWith('kind'));
  const evaluation = ['eval', '--app', 'fixed.mts', '--scorer', 'contains'];
  const unpaid = await spancast([...evaluation, '--junit', 'out/junit.xml']);
  assert.deepEqual([unpaid.code, /NOT RUN/.test(unpaid.stdout)], [1, true]);
  assert.match(readFileSync(join(dir, 'out/junit.xml'), 'utf8'), /errors="1"/);
  const paid = await spancast([...evaluation, '--budget', '50k', '--update', '--json'], env);
  const { passed, cases } = JSON.parse(paid.stdout);
  assert.deepEqual([paid.code, passed, cases[0].change, cases[0].updated], [0, true, 'better', true]);
});

test("the app's `normalize` keeps a case free whose prompt has the date", async () => {
  await withScope(model.settings, () => stage('dated', 'It is day 1.')('A17'));
  await flush();
  await spancast(['fixture', '-o', 'dated/one.json']);
  const entry = new URL('../../dist/esm/sdk/src/index.js', import.meta.url);
  writeFileSync(
    join(dir, 'dated.mjs'),
    `import { ask, role } from '${entry}';
    export const dated = role({ name: 'dated', instructions: 'It is day 2.' }, (text) => ask(text));
    export const normalize = (text) => text.replace(/day \\d/g, 'day');`,
  );
  const forked = await spancast(['fork', 'latest', '--app', 'dated.mjs', '--budget', '1k']);
  assert.match(forked.stdout, /Paid for 0 model calls/);
  assert.match((await spancast(['eval', 'dated', '--app', 'dated.mjs'])).stdout, /1 of 1 case passed/);
});

test("an app with customers is forked and evaluated for a tenant, and at no tenant's cost", async () => {
  const server = await serveModel(model);
  after(() => server.close());
  const id = await record(() => stage('clerk', 'curt')('A17'), { ...model.settings, tenant: 'acme' });
  await spancast(['fixture', id, '--expect', 'test-shop', '-o', 'shops/one.json']);
  const tenantless = await record(() => stage('clerk', 'curt')('A17'), model.settings);
  writeFileSync(
    join(dir, 'shops.mjs'),
    `import { ask, Budget, configure, currentTenant, role } from '${new URL('../../dist/esm/sdk/src/index.js', import.meta.url)}';
    const budget = new Budget({ name: 'plan', tokens: 1, perTenant: true });
    configure({ budget, onUsage: ({ tenant, trial }) => console.log('bill', tenant, trial.kind, trial.tenant) });
    export const clerk = role({ name: 'clerk', instructions: 'kind' }, () => ask(String(currentTenant())));`,
  );
  const tried = (...args: string[]) =>
    spancast([...args, '--app', 'shops.mjs', '--budget', '50k', '--scorer', 'contains'], server.env);
  assert.equal((await tried('fork', id)).stderr, 'bill undefined fork acme\n');
  assert.equal((await tried('fork', tenantless, '--tenant', 'b')).stderr, 'bill undefined fork b\n');
  assert.match((await tried('eval', 'shops')).stdout, /NOT RUN.+--tenant/s);
  const { code, stderr } = await tried('eval', 'shops', '--tenant', 'test-shop');
  assert.deepEqual([code, stderr], [0, 'bill undefined evaluate test-shop\n']);
});

test('an app of plain client calls is forked and evaluated, and passes no budget', async () => {
  const server = await serveModel(model);
  after(() => server.close());
  const write = (file: string, tone: string) =>
    writeFileSync(
      join(dir, file),
      `import OpenAI from '${import.meta.resolve('openai')}';
      const tools = [{ type: 'function', function: { name: 'find', parameters: { type: 'object' } } }];
      async function say(client, system, content) {
        const messages = [{ role: 'system', content: system }, { role: 'user', content }];
        return (await client.chat.completions.create({ model: 'm', messages, tools })).choices[0].message.content;
      }
      export const answer = async (text, client = new OpenAI()) => say(client, '${tone}', await say(client, 'sort', text));`,
    );
  write('curt.mjs', 'curt');
  write('kind.mjs', 'kind');
  const { answer } = await import(pathToFileURL(join(dir, 'curt.mjs')).href);
  const client = instrument(new OpenAI({ baseURL: server.env.OPENAI_BASE_URL, apiKey: 'key' }));
  const id = await record(() => answer('A17', client));
  const env = { ...server.env, OPENAI_API_KEY: 'key' };
  const before = model.requests.length;

  const forking = ['fork', id, '--app', 'kind.mjs', '--budget', '50k'];
  assert.match((await spancast(forking, env)).stderr, /the run called no role.+--input/s);
  const { stdout } = await spancast([...forking, '--input', 'A17'], env);
  assert.match(stdout, /The runs part at\n.*instructions\n +a │ curt\n +b │ kind/);
  assert.match(stdout, /Paid for 1 model call/);

  const keeping = ['fixture', id, '--expect', 'curt', '-o', 'plain/one.json', '--force'];
  assert.match((await spancast(keeping)).stderr, /its input is not recorded/);
  assert.equal((await spancast([...keeping, '--input', 'A17'])).stderr, '');
  const evaluate = (app: string) => spancast(['eval', 'plain', '--app', app, '--scorer', 'contains'], env);
  assert.match((await evaluate('curt.mjs')).stdout, /1 of 1 case passed/);
  assert.match((await evaluate('kind.mjs')).stdout, /NOT RUN/);
  assert.equal(model.requests.length - before, 1);
});

test('an app that starts a run as it loads is refused before anything is sent', async () => {
  const entry = new URL('../../dist/esm/sdk/src/index.js', import.meta.url);
  writeFileSync(join(dir, 'main.mjs'), `import { ask, role } from '${entry}'; await role('Hi.', () => ask('x'))();`);
  const { code, stderr } = await spancast(['eval', '--app', 'main.mjs'], { SPANCAST_MODEL: 'm' });
  assert.equal(code, 1);
  assert.match(stderr, /main\.mjs failed to load: It calls a model as it loads/);
});
