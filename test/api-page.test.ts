import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CONFIG_CODES } from '../packages/cli/src/analysis/blame/fixes.js';

const read = (file) => readFileSync(file, 'utf8').replaceAll('\r\n', '\n');
const found = (text, pattern) => [...new Set<string>(text.match(pattern))].sort();

const sections = read('docs/api.md').split(/^## /m);
const section = (title) => sections.find((text) => text.startsWith(`${title}\n`)) ?? assert.fail(`No "## ${title}"`);

const entryPoints = Object.keys(JSON.parse(read('package.json')).exports)
  .map((path) => path.replace('.', 'spancast'))
  .filter((name) => !['spancast/package.json', 'spancast/register'].includes(name));

for (const name of entryPoints) {
  test(`the API page has every value of ${name}, and no other`, async () => {
    const documented = found(section(`\`${name}\``), /(?<=^\| \[`(?:@|new )?)(?!new )\w+/gm);
    assert.deepEqual(documented, Object.keys(await import(name)).sort());
  });

  test(`the API page has every type in the report of ${name}, and no other`, () => {
    const lists = found(section(`\`${name}\``), /^Types: [^.]+/gm).join();
    const report = read(`api/${name.replace('/', '-')}.api.md`);
    assert.deepEqual(found(lists, /(?<=`)\w+(?=`)/g), found(report, /(?<=^export (?:interface|type|\{ \w+ as) )\w+/gm));
  });
}

// Where a code is given: first to an error or to what makes one, as `code` or `fault`, or as a key of the model's failures.
const GIVEN =
  /(?<=(?:Error|super|refusal|cannot)\(\s*(?:\w+ \? (?:'\w+' : )?)?'|\b(?:code|fault)(?::| \?\?) ')[A-Z][A-Z_]+(?=')|(?<=^ {2})[A-Z][A-Z_]+(?=: \[\s*(?:true|false),)/gm;

const source = ['sdk', 'otel', 'cli', 'cluster']
  .map((name) => `packages/${name}/src`)
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)))
  .filter((file) => file.endsWith('.ts') && !file.endsWith('.test.ts'))
  .map(read)
  .join('\n');

test('the API page has every error code in the source, and no other', () => {
  assert.deepEqual(found(section('Error codes'), /(?<=^\| `)\w+/gm), found(source, GIVEN));
});

test('the API page and `spancast why` know which codes a ConfigError has', () => {
  const thrown = found(source, /(?<=new ConfigError\(\s*'|\bfault: ')[A-Z_]+/g);
  assert.deepEqual(found(section('Error codes'), /(?<=^\| `)\w+(?=`.*`ConfigError`)/gm), thrown);
  assert.deepEqual([...CONFIG_CODES].sort(), thrown);
});
