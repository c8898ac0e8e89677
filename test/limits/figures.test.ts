import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { ROWS } from './page.js';
import { NOT_ON_THE_PAGE, SOURCES } from './sources.js';

const sourceOf = (file) => readFileSync(`packages/${file.replace('/', '/src/')}.ts`, 'utf8');

/** Every number, or product of numbers, that follows `before`. Most limits are private, so the source is read. */
function figuresIn(file, before) {
  const [, ...after] = sourceOf(file).split(before);
  return after.flatMap((text) => /^ ?\d[\d_ *-]*/.exec(text) ?? []).map((figure) => runInNewContext(figure));
}

test('each figure on the page is the one in the code', () => {
  const inCode = Object.entries(SOURCES).map(([row, [file, before]]) => [row, ...figuresIn(file, before)]);
  const onlyIn = (rows, others) => rows.map(String).filter((row) => !others.map(String).includes(row));
  assert.deepEqual({ page: onlyIn(ROWS, inCode), code: onlyIn(inCode, ROWS) }, { page: [], code: [] });
});

test('each MAX_ constant has a row, or a reason to have none', () => {
  const known = new Set([
    ...Object.values(SOURCES).map((source) => source.join(' ')),
    ...Object.values(NOT_ON_THE_PAGE).flat(),
  ]);
  const files = ['sdk', 'otel', 'cli', 'cluster'].flatMap((name) =>
    readdirSync(`packages/${name}/src`, { recursive: true, encoding: 'utf8' })
      .filter((path) => /(?<!\.test)\.ts$/.test(path))
      .map((path) => `${name}/${path.replaceAll('\\', '/').slice(0, -'.ts'.length)}`),
  );
  const missing = files.flatMap((file) =>
    (sourceOf(file).match(/(?<=const )\w*MAX_\w+(?= = \d)/g) ?? [])
      .filter((name) => !known.has(name) && !known.has(`${file} ${name} =`))
      .map((name) => `${file} ${name}`),
  );
  assert.deepEqual(missing, [], `Add to docs/limits.md and test/limits/sources.ts: ${missing.join(', ')}`);
});
