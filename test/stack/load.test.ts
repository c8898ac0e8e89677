import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';

test('the short form of the load test passes all its checks', () => {
  const args = ['--expose-gc', '--import', 'tsx', 'bench/load/main.ts', '--runs', '3000', '--at-once', '200'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: 600_000 });
  assert.equal(status, 0, stdout + stderr);
  assert.equal(stdout.match(/^ok /gm)?.length, 9);
});
