import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { patched } from '../../bench/load/bundle.js';
import { CHECKS } from '../../bench/load/checks.js';
import { GUARDS } from '../../bench/load/guards.js';

async function load(...args) {
  const child = spawn(process.execPath, ['--import', 'tsx', 'bench/load/main.ts', ...args], { timeout: 1_500_000 });
  const [table, log, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  assert.equal(status, 0, table + log);
  return table;
}

const broken = Object.values(GUARDS).flatMap(({ breaks }) => breaks);

test('each check has a guard to take out, and each patch fits the source', () => {
  assert.deepEqual(new Set(broken), new Set(Object.keys(CHECKS)));
  for (const { patches } of Object.values(GUARDS)) patched(patches);
  const stale = { file: 'sdk/src/index.ts', from: 'no such code', to: '' };
  assert.throws(() => patched([stale]), /A patch no longer applies/);
});

test('the heap may grow while a worker warms up, and not in the second half', () => {
  const brokenBy = (...heaps) => {
    const rest = (heapMb, index) => ({ dealt: index + 1, held: new Map([['w', { heapMb, sockets: 1, timers: 0 }]]) });
    return CHECKS.heap.judge({ rests: heaps.map(rest) } as never).broken;
  };
  assert.deepEqual([brokenBy(40, 55, 55, 56), brokenBy(47, 49, 51, 53)], [0, 1]);
});

// Together, since each waits half a minute for the lease of a killed worker.
describe('the soak', { concurrency: true }, () => {
  test('finds every promise held', async () => {
    const table = await load('--runs', '600', '--at-once', '90', '--even');
    assert.equal(table.match(/\| held \|/g)?.length, Object.keys(CHECKS).length);
  });

  test('finds each promise broken once its guard is taken out', async () => {
    assert.equal((await load('--without', 'all')).match(/\| broken \|/g)?.length, broken.length);
  });
});
