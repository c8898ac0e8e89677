// The packed package serves the page and the MCP server, with none of their libraries installed.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { mcpIn, recordedApp, studioIn } from '../studio/support.js';
import { Project, tarball } from './project.js';

const app = new Project();
app.write('package.json', { private: true });
await app.install(await tarball());
const installed = (path: string): string => join(app.folder, 'node_modules', path);
const bin = installed('spancast/dist/esm/cli/src/bin.js');
const { id } = await recordedApp(app.folder, true);

test('the libraries are built in, with their licences', () => {
  const licences = readFileSync(installed('spancast/dist/THIRD-PARTY-LICENSES.txt'), 'utf8');
  for (const name of ['preact', 'uplot', 'diff', '@tanstack/virtual-core', '@modelcontextprotocol/server'])
    assert.deepEqual([existsSync(installed(name)), licences.includes(`${name} `)], [false, true], name);
});

test('the studio serves its page and the runs', async (t) => {
  const { url, stop } = await studioIn(app.folder, [], bin);
  t.after(stop);
  assert.match(await (await fetch(url)).text(), /<script type="module">.*Waiting for the first run/s);
  const answer = await fetch(url.replace('/?', '/api/runs?'), { method: 'POST', body: '{}' });
  assert.match(await answer.text(), new RegExp(`"id":"${id}"`));
});

test('the MCP server reads and forks', async (t) => {
  const { call, close } = await mcpIn(app.folder, ['--app', 'agents.mjs', '--budget', '1usd'], bin);
  t.after(close);
  assert.match(await call('find_runs'), new RegExp(`^${id} .* desk `));
  assert.match(await call('fork', { trace: id, at: 'book', output: 'Room 9.' }), /Dear guest\. Booked: Room 9\./);
});
