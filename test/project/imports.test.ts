import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cycles, importFault, privateNames } from '../../scripts/check-imports.mjs';

test('the import check refuses what the architecture forbids', () => {
  const fault = (file, specifier) => importFault(`packages/${file}`, specifier);
  assert.equal(fault('sdk/src/ask/ask.ts', '../scope/scope.js'), undefined);
  assert.equal(fault('sdk/src/run/chain.ts', '../budget/feature.js'), undefined);
  assert.equal(fault('otel/src/start.ts', '../../sdk/src/internal.js'), undefined);
  assert.match(fault('sdk/src/scope/scope.ts', '../ask/ask.js'), /point down/);
  assert.match(fault('sdk/src/scope/scope.ts', '../index.js'), /no folder/);
  assert.match(fault('sdk/src/ask/ask.ts', '../budget/meter.js'), /name a feature/);
  assert.match(fault('sdk/src/replay/player.ts', '../budget/meter.js'), /name a feature/);
  for (const client of ['openai', '@anthropic-ai/sdk', '@google/genai', 'ai', '@ai-sdk/provider']) {
    assert.match(fault('sdk/src/model/call.ts', client), /only clients/);
  }
  assert.match(fault('sdk/src/telemetry/span.ts', '@opentelemetry/core'), /only the API/);
  assert.match(fault('sdk/src/ask/ask.ts', '../../../otel/src/index.js'), /may not import/);
  assert.match(fault('otel/src/start.ts', '../../sdk/src/scope/scope.js'), /internal\.ts/);
  assert.match(fault('examples/src/a.ts', '../../sdk/src/index.js'), /may not import/);
  assert.deepEqual(privateNames("import { ask, type Scope } from '../x.js';", 'export { ask }'), ['Scope']);
});

test('the import check finds a cycle, and takes no shared import for one', () => {
  const graph = (edges) => new Map(Object.entries(edges));
  assert.deepEqual(cycles(graph({ a: ['b', 'c'], b: ['c'], c: [] })), []);
  assert.deepEqual(cycles(graph({ a: ['b'], b: ['c'], c: ['b'] })), [['b', 'c', 'b']]);
});
