// The short, seeded form of `npm run fuzz`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fuzz, TARGETS } from './fuzz.js';

for (const target of TARGETS) {
  test(`damaged ${target} give a result or a typed error`, async () => {
    const { findings, cases, refused } = await fuzz(target, { seed: 1, size: 2000, cases: 60 });
    assert.deepEqual(findings, []);
    assert.ok(refused > 0 && refused < cases, `${refused} of ${cases} were refused, so one side went untried`);
  });
}
