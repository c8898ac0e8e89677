// The client of the AI SDK's version 7, which needs a newer Node than the other tests run on.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { transformSync } from 'esbuild';
import { node24 } from '../support/servers/node24.js';
import { Project, tarball } from './project.js';

const PROGRAM = `
import { configure, fromUiMessages, memoryRecordings, run } from 'spancast';
import { scriptedModel } from 'spancast/testing';
import { support, supportModel } from './support.mjs';
import { Browser } from './ui-client.mjs';

configure({ ...scriptedModel(supportModel).settings, recordings: memoryRecordings() });
const { chat, refunded } = support({ guard: (said) => ({ passed: said !== 'Attack' }) });
const browser = new Browser((messages) => {
  const { input, ...turn } = fromUiMessages(messages, { secret: 'a secret that is long enough' });
  return run.stream(() => chat(input), turn).toResponse({ protocol: 'ai-sdk', include: ['tools', 'approvals', 'steps'] });
});
const seen = [];
const look = () => seen.push(browser.error?.message.split('.')[0] ?? browser.shown.filter((part) => part !== 'data-step'));
for (const text of ['My order', 'Attack', 'A refund for both']) await browser.sendMessage({ text }).then(look);
await browser.answer(true, false).then(look);
console.log(JSON.stringify({ seen, refunded }));
`;

test('ai 7 reads a hand-off, tools, steps, a refusal and approvals', async () => {
  const project = new Project(undefined, await node24());
  project.write('package.json', {});
  for (const name of ['support', 'ui-client']) {
    project.write(`${name}.mjs`, transformSync(readFileSync(`test/run/${name}.ts`), { loader: 'ts' }).code);
  }
  project.write('main.mjs', PROGRAM);
  await project.install(await tarball(), 'ai@7');
  const { seen, refunded } = JSON.parse((await project.run(['node', 'main.mjs'])).stdout);
  assert.deepEqual(seen, [
    ['One moment.', 'tool-transfer_to_billing output-available', 'tool-lookup output-available', 'Billing is done.'],
    'The message was refused',
    ['I will ask.', 'tool-refund approval-requested', 'tool-refund approval-requested'],
    ['I will ask.', 'tool-refund output-available', 'tool-refund output-denied', 'Not refunded.'],
  ]);
  assert.deepEqual(refunded, ['A17']);
});
