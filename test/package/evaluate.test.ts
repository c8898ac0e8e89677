// A suite of cases in each runner, and `--app` in each kind of project, with the packed package and no key or server.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { Project, tarball } from './project.js';

const AGENT = `
const { ask, role } = require('spancast');
exports.support = (instructions) => role({ name: 'support', instructions }, (text) => ask(text));
`;

const RECORDING = `
const { evaluate, run } = require('spancast');
const { says, scriptedModel } = require('spancast/testing');
const { settings } = scriptedModel(({ response_format }) => (response_format ? says({ reason: '', passed: true }) : 'Shipped.'));
const support = require('./agent.cjs').support('Help.');
evaluate('evals', support, { ...settings, budget: { tokens: 50000 }, update: true })
  .then(() => run(() => support('Where is A17?'), settings))
  .then(({ traceId }) => console.log(traceId));
`;

const CASES = `
test('the suite is green', async () => {
  const { passed, report, cases, usage } = await evaluate('evals', support('Help.'));
  assert.ok(passed, report);
  assert.deepEqual([cases.length, usage.calls], [3, 0]);
});
test('a change is no pass until it is run', async () => {
  assert.equal((await evaluate('evals', support('Refuse.'))).cases[0].status, 'not_run');
  const options = { ...scriptedModel(() => 'No.').settings, scorers: { equal: equalScorer() }, budget: { tokens: 50000 } };
  assert.equal((await evaluate('evals', support('Refuse.'), options)).cases[0].change, 'worse');
});
`;

const imports = (runner) => `
import assert from 'node:assert';
import { test } from '${runner}';
import { equalScorer, evaluate } from 'spancast';
import { scriptedModel } from 'spancast/testing';
import { support } from './agent.cjs';
`;

const REQUIRES = `
const assert = require('node:assert');
const { equalScorer, evaluate } = require('spancast');
const { scriptedModel } = require('spancast/testing');
const { support } = require('./agent.cjs');
jest.useFakeTimers();
`;

const DECORATED = `
import { Agent, ask, Role } from 'spancast';
import { instructions } from './words.js';
@Agent({ name: 'support' })
export class Support {
  @Role(instructions)
  support(text: string) { return ask(text); }
}
`;

const env = { OPENAI_API_KEY: '', OPENAI_BASE_URL: '', SPANCAST_MODEL: '', NO_COLOR: '1' };
/** Jest and Vitest give a test 5 s, in which it may have to load much. */
const PATIENT = '--testTimeout=120000';
const app = new Project();
before(async () => {
  app.write('package.json', { private: true });
  await app.install(await tarball(), 'openai@6', 'zod', '@opentelemetry/api', 'jest@30', 'vitest@4', 'tsx');
  app.write('agent.cjs', AGENT);
  app.write('recording.cjs', RECORDING);
  // Its name sorts after the fixture's, which is the start of a random trace id.
  app.child('evals').write('table.csv', 'input;expect\nWhere is B2?;It says where the order is.\nWhere is C3?;\n');
  const { stdout: id } = await app.run(['node', '--import', 'spancast/register', 'recording.cjs']);
  await app.run(['npx', '--no', '--', 'spancast', 'fixture', id.trim(), '--expect', 'Shipped.']);
});

test("evaluate() works in node's runner, Jest and Vitest", async () => {
  app.write('node.test.mjs', imports('node:test') + CASES);
  app.write('vitest.test.mjs', imports('vitest') + CASES);
  app.write('jest.test.js', REQUIRES + CASES);
  for (const [command, passed] of [
    [['node', '--test', '--test-reporter=tap', 'node.test.mjs'], /# pass 2/],
    [
      ['node', 'node_modules/jest/bin/jest.js', '--cacheDirectory', 'cache', PATIENT, 'jest.test.js'],
      /Tests: +2 passed/,
    ],
    [['node', 'node_modules/vitest/vitest.mjs', 'run', PATIENT, 'vitest.test.mjs'], /Tests +2 passed/],
  ]) {
    const { stdout, stderr } = await app.run(command, env);
    assert.match(stdout + stderr, passed);
  }
});

for (const [type, experimentalDecorators] of [
  ['commonjs', true],
  ['module', false],
]) {
  test(`--app takes a decorated class of a ${type} project`, async () => {
    const project = app.child(type);
    project.write('package.json', { type });
    project.write('tsconfig.json', { compilerOptions: { target: 'ES2022', experimentalDecorators } });
    project.write('words.ts', "export const instructions: string = 'Help.';");
    project.write('agents.ts', DECORATED);
    const { stdout } = await project.run(
      ['node', '../node_modules/.bin/spancast', 'eval', '../evals', '--app', 'agents.ts'],
      env,
    );
    assert.match(stdout, /3 of 3 cases passed/);
  });
}
