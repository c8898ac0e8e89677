import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rolesOf, support, supportModel } from '../../run/support.js';
import { recordEachTest, useModel } from '../../support/setup.js';
import { everythingIn, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis();
recordEachTest();

test("a started conversation is collected with its agent, its tool turns and its guard's input", async (t) => {
  useModel(supportModel);
  const { chat } = support({ guard: (said) => ({ passed: true, input: String(said).replace('4711', '[pin]') }) });
  const there = useFleet(t, server.url, { chat }).call('chat');
  const { agent, messages } = await there.collect((await there.start('My order, pin 4711')).runId);
  assert.deepEqual(
    [agent, rolesOf(messages), messages[0]?.content],
    ['billing', 'user assistant tool assistant', 'My order, pin [pin]'],
  );
  assert.equal((await there.collect((await there.start('Thanks', { history: messages })).runId)).agent, 'billing');
});

test('a guard cannot put its input in a queue', async (t) => {
  const guard = useFleet(t, server.url, { screen: () => ({ passed: true }) }).call('screen');
  await assert.rejects(support({ guard: guard as never }).chat('CANARY'), { code: 'SETTING_NOT_SHARED' });
  assert.doesNotMatch(await everythingIn(redis), /CANARY/);
});
