// Tenants that use one run id, while the recording of the one that came first is deleted.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ask, deleteRecording, memoryRecordings, readRecording, role, run, tool } from 'spancast';
import { z } from 'zod';

const runId = 'order-1';
const echo = { name: 'echo', generate: ({ messages }) => ({ text: messages.at(-1).content }) };
const say = role({ instructions: 'Say.', model: echo }, (text: string) => ask(text));

function gate() {
  let open;
  return { opened: new Promise((resolve) => (open = resolve)), open };
}

/** Starts a run of tenant a, whose second call ends only at `finish()`. */
async function lingering(recordings, { outlives }) {
  const [asked, answer] = [gate(), gate()];
  const generate = async () => {
    asked.open();
    await answer.opened;
    return { text: 'secret of a' };
  };
  const slow = role({ instructions: 'Wait.', model: { name: 'slow', generate } }, () => ask('later'));
  let late;
  const body = async () => {
    await say('first');
    late = slow();
    await (outlives ? asked.opened : late);
  };
  const running = run(body, { recordings, runId, tenant: 'a' });
  await (outlives ? running : asked.opened);
  return () => Promise.all([answer.open(), late, running]);
}

for (const outlives of [true, false]) {
  for (const next of ['b', undefined]) {
    const what = outlives ? 'work that outlives a deleted run' : 'a run that is deleted while it goes on';
    test(`${what} does not write into the recording of ${next ?? 'no tenant'}`, async () => {
      const recordings = memoryRecordings();
      const finish = await lingering(recordings, { outlives });
      await deleteRecording(recordings, runId, { tenant: 'a' });
      const go = () => run(() => say('mine'), { recordings, runId, tenant: next, resume: true });
      await go();
      await finish();

      const recording = await readRecording(recordings, runId, { tenant: next });
      assert.deepEqual([recording.tenant, recording.output, recording.calls.length], [next, 'mine', 1]);
      assert.doesNotMatch(JSON.stringify(recording), /secret of a/);
      assert.equal((await go()).usage.calls, 0);
    });
  }
}

test('what is left of a deleted run stops neither another tenant nor a fresh start', async () => {
  const recordings = memoryRecordings();
  const finish = await lingering(recordings, { outlives: true });
  await deleteRecording(recordings, runId, { tenant: 'a' });
  await finish();
  const go = (tenant, resume) => run(() => say(tenant), { recordings, runId, tenant, resume });
  assert.equal((await go('b', true)).output, 'b');
  await assert.rejects(go('a', true), { code: 'RECORDING_INCOMPLETE' });
  await go('a', false);
  for (const tenant of ['a', 'b']) assert.equal((await readRecording(recordings, runId, { tenant })).output, tenant);
});

test("deleting a run that is not there leaves another tenant's that begins meanwhile", async () => {
  const recordings = memoryRecordings();
  const begin = () => run(() => say('b'), { recordings, runId, tenant: 'b' });
  const slow = { ...recordings, delete: (key) => begin().then(() => recordings.delete(key)) };
  await Promise.all([deleteRecording(slow, runId, { tenant: 'a' }), begin()]);
  assert.equal((await readRecording(recordings, runId, { tenant: 'b' }))?.output, 'b');
});

test('two attempts have one effect, though the id comes free between their claims', async () => {
  // The first has found the id taken, and the second finds it free. Their claims land in either order, or together.
  for (const [firstMs, secondMs] of [
    [0, 30],
    [30, 0],
    [0, 0],
  ]) {
    const recordings = memoryRecordings();
    let payments = 0;
    const pay = tool({ name: 'pay', description: 'Pays', input: z.object({}) }, () => ++payments);
    const generate = ({ messages }) =>
      messages.at(-1).role === 'tool' ? { text: 'Paid.' } : { toolCalls: [{ id: 'c', name: 'pay', arguments: '{}' }] };
    const cashier = role({ instructions: 'Pay.', tools: [pay], model: { name: 'm', generate } }, () => ask('Pay.'));
    const both = gate();
    const attempt = (delayMs) => {
      const claims = gate();
      const landed = both.opened.then(() => delayMs && sleep(delayMs));
      const append = (key, line) => {
        claims.open();
        return landed.then(() => recordings.append(key, line));
      };
      const options = { recordings: { ...recordings, append }, runId, tenant: 'b', resume: true };
      return { claims: claims.opened, result: run(() => sleep(60).then(cashier), options) };
    };

    await run(() => say('a'), { recordings, runId, tenant: 'a' });
    const first = attempt(firstMs);
    await first.claims;
    await deleteRecording(recordings, runId, { tenant: 'a' });
    const second = attempt(secondMs);
    await second.claims;
    both.open();
    const outputs = (await Promise.all([first.result, second.result])).map(({ output }) => output);
    assert.deepEqual([outputs, payments], [['Paid.', 'Paid.'], 1]);
  }
});

test("a resume that leaves out its run's tenant is refused, and repeats no effect", async () => {
  const recordings = memoryRecordings();
  let paid = 0;
  const pay = tool({ name: 'pay', description: 'Pays.', input: z.object({}) }, () => ++paid);
  const call = { text: '', toolCalls: [{ id: '1', name: 'pay', arguments: '{}' }] };
  const model = {
    name: 'payer',
    generate: ({ messages }) => (messages.at(-1).role === 'user' ? call : { text: 'Paid.' }),
  };
  const clerk = role({ instructions: 'Pay.', model, tools: [pay] }, () => ask('Pay.'));
  await run(clerk, { recordings, runId, tenant: 'a' });
  await assert.rejects(run(clerk, { recordings, resume: runId }), { code: 'RECORDING_FOREIGN' });
  assert.equal(paid, 1);
});
