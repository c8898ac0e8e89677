import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setBounded } from './bounded-map.js';

test('made-up model names push out each other, and not a model that is in use', () => {
  const map = new Map();
  for (let n = 0; n < 3000; n++) {
    setBounded(map, `made-up-${n}`, n);
    if (n % 500 === 0) setBounded(map, 'in use', n);
  }
  assert.deepEqual([map.size, map.get('in use'), map.has('made-up-0')], [1000, 2500, false]);
});
