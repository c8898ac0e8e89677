// Conversations of one tenant that use one run id.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import {
  type ApprovalRequiredError,
  ask,
  deleteRecording,
  folderRecordings,
  type RunOptions,
  readRecording,
  role,
  run,
  tool,
  withScope,
} from 'spancast';
import { z } from 'zod';
import { errorOf, tempDir } from './support.js';

const runId = 'turn-1';
const FOREIGN = { code: 'RECORDING_FOREIGN', message: /conversationId/ };
const generate = ({ messages }) =>
  messages.at(-1).role === 'tool'
    ? { text: messages.at(-1).content }
    : { toolCalls: [{ id: 'c', name: 'refund', arguments: '{}' }] };

/** Every customer sends the same text. `paid` has whom each refund was for, and `keys` its idempotency key. */
function shop(approval: boolean) {
  const recordings = folderRecordings(tempDir());
  const [paid, keys]: string[][] = [[], []];
  const go = (who: string, options: RunOptions) => {
    const refund = tool({ name: 'refund', description: 'Refunds', input: z.object({}), approval }, (_, context) => {
      paid.push(who);
      keys.push(context.idempotencyKey);
      return who;
    });
    const clerk = role({ instructions: 'Refund.', tools: [refund], model: { name: 'm', generate } }, () => ask('Pay.'));
    return run(clerk, { recordings, tenant: 'shop', ...options }).then(({ output }) => output);
  };
  const turn = (who: string, more: RunOptions = {}) => go(who, { conversationId: who, runId, resume: true, ...more });
  const answer = async (waiting: Promise<unknown>) => {
    const { pending, recording } = await errorOf<ApprovalRequiredError>(waiting);
    return { recording, approvals: { [pending[0].id]: true } };
  };
  return { recordings, paid, keys, go, turn, answer };
}

for (const isTaken of [false, true]) {
  const when = isTaken ? ', after another tenant' : '';

  test(`each conversation has its own run, keys and recording${when}`, async () => {
    const { recordings, paid, keys, go, turn } = shop(false);
    if (isTaken) await turn('alice', { tenant: 'other' });
    const all = ['alice', 'bob', 'carol'];
    for (const _again of [1, 2]) {
      assert.deepEqual(await Promise.all(all.map((who) => turn(who))), all);
    }
    assert.equal(await go('nobody', { runId }), 'nobody');
    assert.deepEqual([paid.length, new Set(keys).size], Array(2).fill(4 + Number(isTaken)));
    for (const who of all) assert.equal(await go('?', { conversationId: who, replay: runId }), who);

    await deleteRecording(recordings, runId, { tenant: 'shop', conversationId: 'bob' });
    await turn('carol', { resume: false });
    for (const conversationId of all) {
      const recording = await readRecording(recordings, runId, { tenant: 'shop', conversationId });
      assert.equal(recording?.output === conversationId, conversationId !== 'bob');
    }
  });

  test(`a waiting run is refused to another conversation, and goes on for the staff${when}`, async () => {
    const { recordings, paid, go, turn, answer } = shop(true);
    if (isTaken) await answer(turn('alice', { tenant: 'other' }));
    const { recording, approvals } = await answer(turn('alice'));
    for (const resume of [runId, recording]) {
      await assert.rejects(go('bob', { conversationId: 'bob', resume, approvals }), FOREIGN);
    }
    await assert.rejects(go('bob', { conversationId: 'bob', replay: runId }), { code: 'RECORDING_NOT_FOUND' });
    const bobs = await answer(turn('bob', { approvals }));
    await assert.rejects(go('bob', { resume: runId, approvals: bobs.approvals }), FOREIGN);
    assert.deepEqual(paid, []);

    for (const resume of [runId, true, recording]) {
      assert.equal(await go('alice', { runId, resume, approvals }), 'alice');
    }
    assert.equal(await go('bob', { resume: bobs.recording, approvals: bobs.approvals }), 'bob');
    assert.deepEqual([await turn('alice'), await turn('bob'), paid], ['alice', 'bob', ['alice', 'bob']]);
    assert.equal((await readRecording(recordings, runId, { tenant: 'shop' }))?.conversationId, 'alice');
  });
}

test('a run with a random id is of its conversation too, and one with none is of any', async () => {
  const { paid, go, answer } = shop(true);
  const { recording, approvals } = await answer(go('alice', { conversationId: 'alice' }));
  await assert.rejects(go('bob', { conversationId: 'bob', resume: recording.runId, approvals }), FOREIGN);
  await go('alice', { resume: recording.runId, approvals });
  const open = await answer(go('nobody', {}));
  await go('nobody', { conversationId: 'staff', resume: open.recording.runId, approvals: open.approvals });
  assert.deepEqual(paid, ['alice', 'nobody']);
});

test('`resume: true` joins no run of another conversation, or of none, without answers that are its own', async () => {
  const { paid, go, turn } = shop(false);
  await turn('alice');
  assert.equal(await go('?', { resume: runId }), 'alice');
  await go('staff', { runId: 'report' });
  for (const answers of [{ approvals: { other: true } }, { effects: { other: 'run' as const } }]) {
    await assert.rejects(go('nobody', { runId, resume: true, ...answers }), FOREIGN);
    await assert.rejects(turn('bob', { runId: 'report', ...answers }), FOREIGN);
  }
  for (const _again of [1, 2]) assert.equal(await go('nobody', { runId, resume: true }), 'nobody');
  assert.equal(await turn('bob', { runId: 'report' }), 'bob');
  assert.deepEqual(paid, ['alice', 'staff', 'nobody', 'bob']);
});

test('a pending approval has all that the staff need to resume its run', async () => {
  const { recordings, paid, go, turn } = shop(true);
  await errorOf(turn('alice'));
  const [{ id, runId, tenant, conversationId }] = (await errorOf<ApprovalRequiredError>(turn('bob'))).pending;
  assert.equal((await readRecording(recordings, runId, { tenant, conversationId }))?.conversationId, 'bob');
  await go('bob', { tenant, conversationId, resume: runId, approvals: { [id]: true } });
  assert.deepEqual([tenant, paid], ['shop', ['bob']]);
});

const said = (content: string) => ({ role: 'user' as const, content });
class Row {
  readonly role = 'user';
  readonly content = 'Hello';
}
const secret = [said('Use postgres://ann:hunter2hunter2@db/shop')];
const HISTORIES = {
  'has grown': [[said('Hello')], [said('Hello'), said('LATER')]],
  'was cut since': [
    [said('Hello'), said('Again')],
    [said('Again'), said('LATER')],
  ],
  'began later': [undefined, [said('LATER')]],
  'has a credential, which no recording holds': [secret, [...secret, said('LATER')]],
  'is no plain data': [[new Row()], [new Row()]],
} as const;

for (const [what, [first, now]] of Object.entries(HISTORIES)) {
  test(`a resume goes on with the history that the run began with, where the chat's ${what}`, async () => {
    const sent: string[][] = [];
    const noting = (request) => {
      sent.push(request.messages.filter(({ role }) => role === 'user').map(({ content }) => content));
      return generate(request);
    };
    const refund = tool({ name: 'refund', description: 'Refunds', input: z.object({}), approval: true }, () => 'Paid');
    const clerk = role({ instructions: 'Refund.', tools: [refund] }, () => ask('Pay.'));
    const options = { recordings: folderRecordings(tempDir()), model: { name: 'm', generate: noting }, runId };
    const go = (history, approvals?) => run(clerk, { ...options, resume: true, history, approvals });
    await errorOf(go(first));
    const { pending } = await errorOf<ApprovalRequiredError>(go(now));
    await go(now, { [pending[0].id]: true });
    assert.deepEqual(sent, Array(2).fill([...(first ?? []).map(({ content }) => content), 'Pay.']));
  });
}

const JOBS = {
  'in its run': (start: (options: RunOptions) => Promise<unknown>) => start({ tenant: 'shop' }),
  'in a scope': (start: (options: RunOptions) => Promise<unknown>) =>
    withScope({ tenant: 'shop' }, () => start({ tenant: undefined })),
};

for (const [where, job] of Object.entries(JOBS)) {
  test(`a queue's job that names its tenant ${where} is paid once, though a chat woke one attempt`, async () => {
    const { paid, go } = shop(false);
    const attempt = () => job((options) => go('job', { runId, resume: true, ...options }));
    await run(attempt, { tenant: 'shop', conversationId: 'alice' });
    await attempt();
    assert.deepEqual(paid, ['job']);
  });

  test(`a job that names its tenant ${where}, and is woken first, is not taken for an edited message`, async () => {
    const model = { name: 'm', generate: () => ({ text: 'Hello.' }) };
    const answer = role({ instructions: 'Answer.', model }, (text: string) => ask(text));
    const other = () => job(({ tenant }) => (tenant ? run(() => answer('other'), { tenant }) : answer('other')));
    const options = { recordings: folderRecordings(tempDir()), tenant: 'shop', runId, resume: true, history: [] };
    await run(() => Promise.all([other(), answer('own')]), options);
    const { output, usage } = await run(() => answer('own'), options);
    assert.deepEqual([output, usage.calls], ['Hello.', 0]);
  });
}

test('a run inside a turn that names no tenant is in that conversation', async () => {
  const { paid, go } = shop(false);
  for (const who of ['alice', 'bob'])
    await run(() => go(who, { runId, resume: true, tenant: undefined }), { tenant: 'shop', conversationId: who });
  assert.deepEqual(paid, ['alice', 'bob']);
});

test('work that a turn has woken is not in its conversation once that turn has ended', async () => {
  const { paid, go } = shop(false);
  const attempt = () => go('job', { runId, resume: true });
  await run(async () => {
    let woken: Promise<unknown> | undefined;
    const turn = () => {
      woken = setTimeout(1).then(() => ended.then(attempt));
    };
    const ended: Promise<unknown> = run(turn, { conversationId: 'alice' });
    await ended;
    await woken;
  });
  await attempt();
  assert.deepEqual(paid, ['job']);
});
