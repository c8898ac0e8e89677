import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { ask, Role, Tool, Traced } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, useModel } from '../support/setup.js';

const recorder = recordEachTest();

test('the decorator tests pass under experimentalDecorators', () => {
  const { NODE_TEST_CONTEXT: _, ...env } = process.env;
  const { status, stdout } = spawnSync(
    process.execPath,
    ['--import', 'tsx', '--test-reporter=tap', 'test/agents/decorators.test.ts'],
    {
      env: { ...env, DIALECT: 'legacy', TSX_TSCONFIG_PATH: 'tsconfig.legacy.json' },
      encoding: 'utf8',
    },
  );
  assert.equal(status, 0, stdout);
  assert.match(stdout, /^# pass [1-9]\d+$/m);
});

test('private methods take standard decorators', async () => {
  useModel([callsTool('find'), 'done']);
  class Desk {
    @Role({ instructions: 'i', tools: ['find'] }) help() {
      return ask(this.#prompt());
    }
    @Traced() #prompt() {
      return 'x';
    }
    // biome-ignore lint/correctness/noUnusedPrivateClassMembers: the model calls it
    @Tool({ description: 'd', input: z.object({}) }) #find() {
      return 1;
    }
  }
  await new Desk().help();
  assert.equal(
    recorder.tree(),
    'invoke_agent Desk\n  Desk.#prompt\n  chat scripted\n  execute_tool find\n  chat scripted',
  );
});
