// The walk of docs/improving.md, with its own program and commands, on the real model.
import assert from 'node:assert/strict';
import { exec } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { tempDir } from '../replay/support.js';
import { blocksOf } from '../support/doc-samples.js';
import { startLeashedModel } from '../support/servers/leash.js';
import { modelOrSkip } from '../support/servers/model.js';

// The walk needs "90 days" in a reply if, and only if, the instructions ask for it. The rest is the model's to word.
const { live, skip } = await modelOrSkip(() =>
  startLeashedModel(({ messages }) =>
    String(messages[0]?.content).includes('90 days') ? 'root ::= .{0,300} "90 days" .*' : 'root ::= [^9]+',
  ),
);
after(() => live.stop());

const blocks = blocksOf('docs/improving.md');
const [agents = '', production = ''] = blocks.filter(({ info }) => info.startsWith('ts')).map(({ text }) => text);
const commands = blocks
  .flatMap(({ info, text }) => (info === 'sh' ? text.replaceAll('\\\n', '').split('\n') : []))
  .filter((line) => line.startsWith('npx spancast'));

test('the guide leads from a thumbs-down to a green suite with no server', { skip }, async (t) => {
  const cwd = tempDir();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/spancast'), 'junction');
  writeFileSync(join(cwd, 'agents.ts'), agents);
  writeFileSync(join(cwd, 'production.mts'), `${agents}${production}console.log(traceId);`);
  const offline = { PATH: process.env.PATH };
  const online = { ...offline, OPENAI_BASE_URL: live.baseURL, OPENAI_API_KEY: live.apiKey, SPANCAST_MODEL: live.model };
  const shell = async (command: string, env: object) =>
    (await promisify(exec)(command, { cwd, env: { ...env } })).stdout;
  const id = (await shell(`node "${resolve('node_modules/tsx/dist/cli.mjs')}" production.mts`, online)).slice(0, 8);
  const spancast = async (command = '', env: object = online) => {
    const bin = `node "${resolve('dist/esm/cli/src/bin.js')}"`;
    const stdout = await shell(command.replace('npx spancast', bin).replaceAll('4bf92f35', id), env);
    t.diagnostic(`${command}\n${stdout}`);
    return stdout;
  };
  const [list, fork = '', fixture, update, ci] = commands;

  assert.ok((await spancast(list)).includes(id));
  assert.match(await spancast(fork), /Paid for 5 model calls.+answered 10 calls.+\nThe change helped in 5 of 5/);
  await spancast(fixture);
  await assert.rejects(spancast(ci, offline), { code: 1, stdout: /FAILED +same/ });

  const [, instructions = ''] = /--instructions "(.+?)"/.exec(fork) ?? [];
  writeFileSync(join(cwd, 'agents.ts'), agents.replace('Write a short reply to the customer.', instructions));
  await assert.rejects(spancast(ci, offline), { code: 1, stdout: /NOT RUN/ });
  assert.match(await spancast(update), /passed +better/);
  await live.stop();
  assert.match(await spancast(ci, offline), /1 of 1 case passed\.\n0 live calls/);
});
