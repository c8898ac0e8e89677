import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { makeReference } from '../../scripts/reference/pages.js';

const { pages, undocumented } = makeReference();
const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8').replaceAll('\r\n', '\n') : '');
const section = (page, name) => pages.get(`docs/api/${page}.md`)?.split(`\n## ${name}\n`)[1]?.split('\n## ')[0] ?? '';

test('the reference is that of the doc comments', () => {
  const paths = new Set([...pages.keys(), ...readdirSync('docs/api').map((name) => `docs/api/${name}`)]);
  const stale = [...paths].filter((path) => read(path) !== pages.get(path));
  assert.deepEqual(stale, [], 'Run `npm run reference`, and commit docs/.');
});

test('every public value has a doc comment', () => assert.deepEqual(undocumented, []));

test('options list what they inherit and what features add, and nothing internal', () => {
  for (const option of ['tenant', 'temperature', 'budget', 'resume'])
    assert.match(section('runs', 'RunOptions'), new RegExp(`\`${option}\\b`));
  assert.match(section('topologies', 'Team'), /`keysOf\(/);
  assert.doesNotMatch(section('topologies', 'Team'), /firstVersion/);
  assert.match(section('runs', 'run.stream'), /RunStream/);
});

test('a signature and a comment link to the names in them, and a program stays as it is', () => {
  assert.ok(section('quality', 'fork').includes('[`ForkOptions`](quality.md#forkoptions)'));
  assert.ok(section('agents', 'ask').includes('[`CheckError`](errors.md#checkerror)'));
  assert.match(section('topologies', 'defineTopology'), /^ {2}throw new ExhaustedError\(/m);
});
