import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { METRIC } from '../../packages/sdk/src/telemetry/metric-names.js';
import { ATTR, CONTENT, EVENT } from '../../packages/sdk/src/telemetry/names.js';

const namesIn = (page) =>
  new Set(readFileSync(page, 'utf8').match(/(?<=`)(?:spancast|gen_ai|server|error|http|messaging)(?:\.\w+)+(?=`)/g));

test('the reference of spans has every name in the code, and no other', () => {
  const inCode = new Set([ATTR, CONTENT, EVENT].flatMap((names) => Object.values(names)));
  assert.deepEqual([...namesIn('docs/spans.md')].sort(), [...inCode].sort());
});

test('the reference of metrics has every metric', () => {
  const documented = namesIn('docs/metrics.md');
  assert.deepEqual(
    Object.values(METRIC).filter(({ name }) => !documented.has(name)),
    [],
  );
});
