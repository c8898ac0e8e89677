import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importFault, privateNames } from '../scripts/check-imports.mjs';

test('the import check refuses what the architecture forbids', () => {
  assert.equal(importFault('packages/sdk/src/ask/ask.ts', '../core/scope.js'), undefined);
  assert.match(importFault('packages/sdk/src/core/scope.ts', '../ask/ask.js'), /point down/);
  assert.match(importFault('packages/sdk/src/core/scope.ts', '../index.js'), /point down/);
  assert.match(importFault('packages/sdk/src/core/span.ts', '@opentelemetry/core'), /only the API/);
  assert.match(importFault('packages/sdk/src/ask/ask.ts', '../../../otel/src/index.js'), /may not import/);
  assert.match(importFault('packages/examples/src/a.ts', '../../sdk/src/index.js'), /may not import/);
  assert.deepEqual(privateNames("import { ask, type Scope } from '../x.js';", 'export { ask }'), ['Scope']);
});
