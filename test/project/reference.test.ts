import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ALIAS, ATTR, CONTENT, EVENT } from '../../packages/sdk/src/telemetry/names.js';

const namesAmong = (text) =>
  text.match(/(?<=`)(?:spancast|gen_ai|server|error|http|messaging|langfuse)(?:\.\w+)+(?=`)/g);
const namesIn = (page) => new Set(namesAmong(readFileSync(page, 'utf8')));

test('the reference of spans has every name in the code, and no other', () => {
  const inCode = new Set(
    namesAmong(
      [ALIAS, ATTR, CONTENT, EVENT].flatMap((names) => Object.values(names).map((name) => `\`${name}\``)).join(' '),
    ),
  );
  assert.deepEqual([...namesIn('docs/spans.md')].sort(), [...inCode].sort());
});
