// What becomes of a person's answer, or a cancellation, when the work that waits for it is on a worker.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Queue } from 'bullmq';
import { ask, memoryRecordings, role, run, tool } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { Board } from '../../../packages/cluster/src/jobs/board.js';
import { textOf, useModel } from '../../support/setup.js';
import { until, useFleet, useRedis } from './support.js';

const { server, redis } = await useRedis();
const caught = (work: Promise<unknown>) => work.then(assert.fail as never, (error) => error);

function useClerk(t) {
  const model = useModel([callsTool('refund', {}), 'Done.']);
  const paid = [];
  const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}), approval: true }, () =>
    paid.push('A7'),
  );
  const clerk = role({ name: 'clerk', instructions: 'You refund.', tools: [refund] }, (order: string) => ask(order));
  const fleet = useFleet(t, server.url, { clerk });
  const stopWorker = async () => {
    await fleet.worker.close();
    await until(async () => (await new Board(redis, fleet.prefix).served()).length === 0);
  };
  return { ...fleet, model, paid, stopWorker, there: fleet.call('clerk') };
}

/** With a wait of a millisecond, Redis may be late too. */
const unserved = (work: Promise<unknown>) => assert.rejects(work, { code: /^(NOT_SERVED|REDIS_UNAVAILABLE)$/ });

test('a refusal that is given while no worker is there stands', async (t) => {
  const { there, call, stopWorker, addWorker, paid, model } = useClerk(t);
  const options = { recordings: memoryRecordings(), runId: 'order', resume: true };
  const [{ id }] = (await caught(run(() => there('A7'), options))).pending;
  await stopWorker();
  const refusal = { [id]: { approved: false, reason: 'Out of warranty.' } };
  await unserved(run(() => call('clerk', { waitMs: 1 })('A7'), { ...options, approvals: refusal }));
  addWorker();
  await run(() => there('A7'), { ...options, approvals: { [id]: true } });
  assert.deepEqual(paid, []);
  assert.match(textOf(model.requests[1]), /Out of warranty/);
});

test('a refusal of `approve` stands although its caller leaves before a worker has it', async (t) => {
  const { there, stopWorker, addWorker, paid } = useClerk(t);
  const options = { recordings: memoryRecordings(), runId: 'order', resume: true };
  const leave = new AbortController();
  let id: string;
  const approve = async (request) => {
    id = request.id;
    await stopWorker();
    // After all that follows from the answer without a wait for Redis.
    setImmediate(() => leave.abort());
    return false;
  };
  await assert.rejects(
    run(() => there('A7'), { ...options, approve, signal: leave.signal }),
    { code: 'ABORTED' },
  );
  addWorker();
  await run(() => there('A7'), { ...options, approvals: { [id]: true } });
  assert.deepEqual(paid, []);
});

test("the events of a worker's approval have the run's id", async (t) => {
  const { there } = useClerk(t);
  const heard = [];
  const stream = run.stream(() => there('A7'), { runId: 'order', approve: () => true });
  for await (const event of stream) if (event.type === 'approval') heard.push([event.status, event.request.runId]);
  assert.deepEqual(heard, [
    ['requested', 'order'],
    ['approved', 'order'],
  ]);
});

async function assertStaysCancelled({ there, paid, model }, runId: string, id: string) {
  await assert.rejects(there.collect(runId), { code: 'ABORTED' });
  await assert.rejects(there.resume(runId, { approvals: { [id]: true } }), { code: 'RUN_CANCELLED' });
  assert.deepEqual([await there.status(runId), paid, model.requests.length], ['cancelled', [], 1]);
}

test('a started run that waits for an approval is cancelled, and only a resume of its own asks again', async (t) => {
  const clerk = useClerk(t);
  const { there, paid } = clerk;
  const { runId } = await there.start('A7');
  const [{ id }] = (await caught(there.collect(runId))).pending;
  await there.cancel(runId);
  await assertStaysCancelled(clerk, runId, id);

  await there.resume(runId);
  await assert.rejects(there.collect(runId), { code: 'APPROVAL_REQUIRED' });
  await there.resume(runId, { approvals: { [id]: true } });
  assert.deepEqual([(await there.collect(runId)).output, paid], ['Done.', ['A7']]);
});

test('an approval that is sent again does not undo the cancellation that followed it', async (t) => {
  const clerk = useClerk(t);
  const { there, stopWorker } = clerk;
  const { runId } = await there.start('A7');
  const [{ id }] = (await caught(there.collect(runId))).pending;
  await stopWorker();
  await there.resume(runId, { approvals: { [id]: true } });
  await there.cancel(runId);
  await assertStaysCancelled(clerk, runId, id);
});

test('a cancellation holds whichever way it crosses an approval', async (t) => {
  for (const isFirst of [true, false]) {
    const { there, stopWorker } = useClerk(t);
    const { runId } = await there.start('A7');
    const [{ id }] = (await caught(there.collect(runId))).pending;
    await stopWorker();
    const { cancel, post } = Board.prototype;
    // Each has read the run's state before the other writes.
    const approve = () => there.resume(runId, { approvals: { [id]: true } });
    const [method, write, other] = isFirst
      ? (['post', post, () => there.cancel(runId)] as const)
      : (['cancel', cancel, approve] as const);
    const late = t.mock.method(Board.prototype, method, async function (...args) {
      late.mock.restore();
      await other();
      return write.apply(this, args);
    });
    await (isFirst ? assert.rejects(approve(), { code: 'RUN_CANCELLED' }) : there.cancel(runId));
    assert.deepEqual([late.mock.callCount(), await there.status(runId)], [1, 'cancelled']);
  }
});

test('a resume that could not be queued is no cancellation, and its answer stands', async (t) => {
  const { there, paid } = useClerk(t);
  const { runId } = await there.start('A7');
  const [{ id }] = (await caught(there.collect(runId))).pending;
  const add = t.mock.method(Queue.prototype, 'add', () => Promise.reject(new Error('OOM')));
  await assert.rejects(there.resume(runId, { approvals: { [id]: false } }), { code: 'REDIS_UNAVAILABLE' });
  add.mock.restore();
  await assert.rejects(there.collect(runId), { code: 'REDIS_UNAVAILABLE' });
  await there.resume(runId, { approvals: { [id]: true } });
  assert.deepEqual([(await there.collect(runId)).output, paid], ['Done.', []]);
});
