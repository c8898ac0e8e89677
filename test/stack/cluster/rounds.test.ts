// A remote round that is given up on when Redis cannot say what it has done.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { ask, configure, defineTopology, memoryRecordings, role, run, tool } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { useModel } from '../../support/setup.js';
import { aborted, until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis();
const stored = () => ({ recordings: memoryRecordings(), runId: 'order-7', resume: true });

/** A clerk whose first round hangs in or after its refund, and a caller whose access to Redis can be cut. */
async function useClerk(t, { hangsInTool = false } = {}) {
  configure({ onFault: () => {} });
  useModel(({ messages }) => (messages.at(-1).role === 'tool' ? messages.at(-1).content : callsTool('refund', {})));
  const seen = { paid: 0, rounds: 0 };
  const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}) }, async () => {
    if (++seen.paid === 1 && hangsInTool) await once(t.signal, 'abort');
    return `receipt ${seen.paid}`;
  });
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, async (order: string) => {
    const answer = await ask(order);
    return ++seen.rounds === 1 && !hangsInTool ? aborted() : answer;
  });
  const { call, prefix } = useFleet(t, server.url, { clerk });
  const allow = (...rules: string[]) => redis.acl('SETUSER', 'caller', 'on', 'nopass', '~*', '&*', '+@all', ...rules);
  await allow();
  const there = call('clerk', {
    connection: { host: server.host, port: server.port, username: 'caller', password: '-' },
  });

  /** The first round is given up on just after `trouble`. `between` comes before each later one. */
  const rounds = (trouble: () => Promise<unknown>, between: (turn: number) => unknown, last = 2) =>
    defineTopology('rounds', async (order: string, team) => {
      const late = new AbortController();
      if (seen.paid === 0)
        void until(() => (hangsInTool ? seen.paid : seen.rounds) === 1)
          .then(trouble)
          .then(() => late.abort());
      const send = (turn: number, signal?: AbortSignal) =>
        team.send('clerk', there, order, { taskId: 't1', turn, signal });
      const outputs = [await send(1, late.signal).catch(({ code }) => code)];
      for (let turn = 2; turn <= last; turn++) {
        await between(turn);
        outputs.push(await send(turn).catch(({ code }) => code));
      }
      return outputs.slice(1);
    });
  return { seen, allow, prefix, rounds };
}

test('a round that is given up on while Redis takes no command does not have its effect again', async (t) => {
  const { seen, allow, rounds } = await useClerk(t);
  const team = rounds(
    () => allow('-@scripting'),
    () => allow(),
  );
  assert.deepEqual([await team('A7'), seen.paid], [['receipt 1'], 1]);
});

test('nor after a resume that takes the failure of that round from its recording', async (t) => {
  const { seen, allow, prefix, rounds } = await useClerk(t);
  const sign = tool({ name: 'sign', description: 'Signs.', input: z.object({}), approval: true }, () => 'Signed.');
  const generate = ({ messages }) =>
    messages.at(-1).role === 'tool' ? { text: 'Signed.' } : { toolCalls: [{ id: 'c', name: 'sign', arguments: '{}' }] };
  const signer = role({ instructions: 'You sign.', tools: [sign], model: { name: 'm', generate } }, () => ask('Sign.'));
  const trouble = async () => {
    await allow('-@scripting');
    await redis.publish((await redis.keys(`${prefix}:jobs:1:call:*`))[0], '');
    await new Promise(() => {});
  };
  const team = rounds(trouble, () => allow().then(signer));
  const options = stored();
  await assert.rejects(
    run(() => team('A7'), options),
    { code: 'APPROVAL_REQUIRED' },
  );
  const { output } = await run(() => team('A7'), { ...options, approve: () => true });
  assert.deepEqual([output, seen.paid], [['receipt 1'], 1]);
});

test('no round starts until the recording of the one before can be read', async (t) => {
  const { seen, allow, rounds } = await useClerk(t, { hangsInTool: true });
  const team = rounds(
    () => allow('-lrange'),
    (turn) => turn === 3 && allow(),
    3,
  );
  const [second, third] = await team('A7');
  assert.deepEqual([second, seen.paid], ['REDIS_UNAVAILABLE', 1]);
  assert.match(third, /outcome is unknown/);
});

test('no round follows one that Redis has lost, and a resume lets a person settle it', async (t) => {
  const { seen, prefix, rounds } = await useClerk(t);
  const team = rounds(
    async () => redis.del(await redis.keys(`${prefix}:jobs:1:[cl]*`)),
    () => {},
  );
  const options = stored();
  const go = (effects?) => run(async () => assert.deepEqual(await team('A7'), ['Paid.']), { ...options, effects });
  await assert.rejects(go(), { actual: ['JOB_LOST'] });
  const { code, effects } = await go().catch((error) => error);
  assert.equal(code, 'RESUME_DIVERGED');
  await go({ [effects[0].id]: { result: 'Paid.' } });
  assert.equal(seen.paid, 1);
});
