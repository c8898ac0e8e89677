import assert from 'node:assert/strict';
import { test } from 'node:test';
import { canonical } from './json.js';

test('canonical sorts keys as recordings were hashed, and keeps one named __proto__', () => {
  const value = JSON.parse('{"b":1,"__proto__":{"z":1,"Y":2},"10":0,"9":0,"a":[{"d":1,"c":2}]}');
  assert.equal(canonical(value), '{"9":0,"10":0,"__proto__":{"Y":2,"z":1},"a":[{"c":2,"d":1}],"b":1}');
});
