import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { canonical } from './json.js';
import { toData, toJson } from './text.js';

test('toData gives what toJson writes', () => {
  const kinds = { withBigInt: true, withBoxedValues: true, withDate: true, withMap: true, withSet: true };
  const more = { withSparseArray: true, withTypedArray: true, withUnicodeString: true };
  const circle: Record<string, unknown> = { list: [() => {}, Symbol('s'), -0, Number.NaN], error: new Error('no') };
  circle.again = [circle, { toJSON: (key: string) => ({ key, circle }) }];
  const examples: [unknown][] = [[circle], [undefined], [JSON.parse('{"__proto__":{"a":1}}')], [Buffer.from('ab')]];
  fc.assert(
    fc.property(fc.anything({ ...kinds, ...more }), (value) =>
      assert.deepEqual(toData(value), JSON.parse(toJson(value))),
    ),
    { seed: 1, numRuns: 500, examples },
  );
});

test('canonical sorts keys as recordings were hashed, and keeps one named __proto__', () => {
  const value = JSON.parse('{"b":1,"__proto__":{"z":1,"Y":2},"10":0,"9":0,"a":[{"d":1,"c":2}]}');
  assert.equal(canonical(value), '{"9":0,"10":0,"__proto__":{"Y":2,"z":1},"a":[{"c":2,"d":1}],"b":1}');
});
