// What a list says of a started run that has stopped for an approval.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, role, tool } from 'spancast';
import { flush, openTraces } from 'spancast/otel';
import { z } from 'zod';
import { workspace } from '../../cli/support.js';
import { useFleet, useRedis } from './support.js';

const { server } = await useRedis();
const { store } = workspace();

test('a run that waits is listed as cancelled once it is, and as waiting after a resume', async (t) => {
  const model = {
    name: 'm',
    generate: () => ({ text: '', toolCalls: [{ id: '1', name: 'refund', arguments: '{}' }] }),
  };
  const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}), approval: true }, () => 'paid');
  const clerk = role({ instructions: 'You refund.', model, tools: [refund] }, (order: string) => ask(order));
  const there = useFleet(t, server.url, { clerk }).call('clerk');
  const { runId } = await there.start('A7');
  const listed = async () => {
    await there.collect(runId).catch(() => {});
    await flush();
    return (await openTraces(store).list()).map(({ outcome }) => outcome);
  };
  assert.deepEqual(await listed(), ['waiting']);
  await there.cancel(runId);
  assert.deepEqual(await listed(), ['cancelled']);
  await there.resume(runId);
  assert.deepEqual(await listed(), ['waiting']);
});
