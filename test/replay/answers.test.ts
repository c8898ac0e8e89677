import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, memoryRecordings, role, run, tool } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { useModel } from '../support/setup.js';

/** A run whose first answer went to an attempt that failed before its first call. */
async function answeredInVain(answer: boolean) {
  useModel([callsTool('refund', {}), 'Done.', callsTool('refund', {})]);
  const paid = [];
  const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}), approval: true }, () =>
    paid.push('A7'),
  );
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, () => ask('A7'));
  const options = { recordings: memoryRecordings(), runId: 'order', resume: true };
  const [{ id }] = (await run(clerk, options).catch((error) => error)).pending;
  const failing = () => Promise.reject(new Error('The database is down.'));
  await assert.rejects(run(failing, { ...options, approvals: { [id]: answer } }), /database/);
  return { id, paid, go: (own = {}) => run(clerk, { ...options, ...own }) };
}

test('the first answer stands although its attempt never came to the approval', async () => {
  const { id, paid, go } = await answeredInVain(false);
  await go({ approvals: { [id]: true } });
  assert.deepEqual(paid, []);
});

test('such an answer need not be given again, and is none to a run that starts afresh under the id', async () => {
  const { paid, go } = await answeredInVain(true);
  await go();
  await assert.rejects(go({ resume: false }), { code: 'APPROVAL_REQUIRED' });
  await assert.rejects(go(), { code: 'APPROVAL_REQUIRED' });
  assert.deepEqual(paid, ['A7']);
});
