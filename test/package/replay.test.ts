// From a trace to a test in each runner, with the packed package and no key, server or model name.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { Project, tarball } from './project.js';

const AGENT = `
const { ask, role, tool } = require('spancast');
const { z } = require('zod');
const input = z.object({ email: z.string() });
const find = tool({ name: 'find', description: 'Find', input }, () => ({ at: new Date(0), lines: new Map([['a', 1]]) }));
const check = (_, { toolResults: [{ result }] }) => (result.at instanceof Date && result.lines.get('a') ? [] : ['no']);
exports.support = (instructions) => role({ name: 'support', instructions, tools: [find] }, (text) => ask(text, { check }));
`;

const PRODUCTION = `
const { configure } = require('spancast');
const { callsTool, scriptedModel } = require('spancast/testing');
configure(scriptedModel([callsTool('find', { email: 'ada@customer.test' }), 'Sent to ada@customer.test.']).settings);
require('./agent.cjs').support('Help.')('Where is my order? ada@customer.test');
`;

const CASES = `
test('it replays', async () => {
  const { output } = await replayFixture('fixture.json', support('Help.'));
  assert.equal(output, 'Sent to person1@example.com.');
});
test('it notices a change', () => assert.rejects(replayFixture('fixture.json', support('Refuse.')), ReplayMismatchError));
`;

const imports = (runner) => `
import assert from 'node:assert';
import { test } from '${runner}';
import { ReplayMismatchError } from 'spancast';
import { replayFixture } from 'spancast/testing';
import { support } from './agent.cjs';
`;

const REQUIRES = `
const assert = require('node:assert');
const { ReplayMismatchError } = require('spancast');
const { replayFixture } = require('spancast/testing');
const { support } = require('./agent.cjs');
jest.useFakeTimers();
`;

const BILLING = `
import { ask, folderRecordings, role, run, tool } from 'spancast';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
const [id] = process.argv.slice(2);
const { settings } = scriptedModel([id ? 'Refunded.' : callsTool('refund')]);
const refund = tool({ name: 'refund', description: 'Refund', input: z.object({}), approval: true }, () => console.log('paid'));
const billing = role({ name: 'billing', instructions: 'Refund.', tools: [refund] }, () => ask('Please.'));
const options = { ...settings, recordings: folderRecordings(), runId: 'job', resume: true, approvals: { [id]: true } };
console.log(await run(billing, options).then(({ output }) => output, ({ pending }) => pending[0].id));
`;

/** Jest and Vitest give a test 5 s, in which it may have to load much. */
const PATIENT = '--testTimeout=120000';
const app = new Project();
before(async () => {
  app.write('package.json', { private: true });
  await app.install(await tarball(), 'openai@6', 'zod', '@opentelemetry/api', 'jest@30', 'vitest@4');
});

test('one process stops for an approval, and another goes on', async () => {
  app.write('billing.mjs', BILLING);
  const { stdout: id } = await app.run(['node', 'billing.mjs']);
  assert.match(id, /^[0-9a-f]{32}\n$/);
  assert.equal((await app.run(['node', 'billing.mjs', id.trim()])).stdout, 'paid\nRefunded.\n');
});

test("a fixture replays in node's runner, Jest and Vitest", async () => {
  app.write('agent.cjs', AGENT);
  app.write('production.cjs', PRODUCTION);
  await app.run(['node', '--import', 'spancast/register', 'production.cjs']);
  await app.run(['npx', '--no', 'spancast', 'fixture', '-o', 'fixture.json']);

  app.write('node.test.mjs', imports('node:test') + CASES);
  app.write('vitest.test.mjs', imports('vitest') + CASES);
  app.write('jest.test.js', REQUIRES + CASES);
  const env = { OPENAI_API_KEY: '', OPENAI_BASE_URL: '', SPANCAST_MODEL: '', NO_COLOR: '1' };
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
