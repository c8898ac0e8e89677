import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { ask, DeadlockError, network, Role, role, roles, run, tool } from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { never, until } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { agent, failing, gate, Paused } from './support.js';

const recorder = recordEachTest();
const start = (agents, more = {}) => network({ agents, start: 'a', ...more })('go');
const asks = (to) => (_message, mail) => mail.request(to, 'why?');
const stalled = () => useModel(() => says('late', { delayMs: 60_000 }));

test("typed messages go round, each with its span, and the start agent's last answer is the output", async () => {
  const seen = [];
  const output = await start({
    a: (message, mail) =>
      seen.push(message) === 1 ? mail.send('b', 'draft', { taskId: 't2' }) : `got ${message.body}`,
    b: async (message, mail) => {
      seen.push(message);
      mail.send('a', await mail.request('c', 2), { type: 'result' });
    },
    c: (message) => seen.push(message) && message.body * 21,
  });
  assert.equal(output, 'got 42');
  assert.deepEqual(
    seen.map(({ type, from, to, taskId, turn }) => [type, from, to, taskId, turn].join(' ')),
    ['task network a t1 1', 'task a b t2 2', 'question b c t2 3', 'result b a t2 3'],
  );
  assert.equal(new Set(seen.map(({ id }) => id)).size, 4);
  assert.deepEqual(
    recorder.ofKind('message').map(({ attributes }) => attributes['spancast.message.id']),
    seen.map(({ id }) => id),
  );
  assert.equal(recorder.tree(), 'invoke_workflow network\n  send a\n  send b\n  send c\n  send a');
});

test('no part of a message depends on who finishes first', async () => {
  const messagesWhen = async (slow) => {
    const seen = [];
    const relay = async ({ to }, mail) => mail.send('sink', to === slow ? await tick(to) : to);
    const a = (_message, mail) => ['b', 'c'].map((to) => mail.send(to, 1));
    await start({ a, b: relay, c: relay, sink: (message) => seen.push(message) });
    return seen;
  };
  assert.deepEqual(await messagesWhen('b'), (await messagesWhen('c')).reverse());
});

test('an agent takes one message at a time, in order, and the network waits for all', async () => {
  const log = [];
  const b = async ({ body }) => log.push(`in ${body}`) && log.push(await tick(`out ${body}`));
  assert.equal(await start({ a: (_message, mail) => [1, 2].map((n) => mail.send('b', n)).length, b }), 2);
  assert.deepEqual(log, ['in 1', 'out 1', 'in 2', 'out 2']);
});

test("roles are agents, and a receiver does not inherit its sender's limits", async () => {
  useModel(['an answer']);
  class Desk {
    @Role({ instructions: 'Pass it on.', budget: { tokens: 1 } })
    a(_message, mail) {
      return mail.request('b', 'why?');
    }
  }
  const b = role('Answer.', ({ body }) => ask(body));
  assert.equal(await start({ a: roles(new Desk()).a, b }), 'an answer');
});

test('an unknown receiver is an error that lists the known ones', async () => {
  const expected = { code: 'UNKNOWN_MEMBER', message: /a, b\. There is no "bb"/ };
  await assert.rejects(start({ a: (_message, mail) => mail.send('bb', 1), b: String }), expected);
  await assert.rejects(start({ a: asks('bb'), b: String }), expected);
  assert.throws(() => network({ agents: { a: String }, start: 'z' }), /start is "z".*Choose from: a/);
  await assert.rejects(start({ a: (_message, mail) => mail.send('a', 1, { type: 'note' }) }), /one of task, result/);
});

test("a handler's error reaches its requester or, with none, the caller, and stops the others", async () => {
  const mine = new Error('mine');
  const b = () => tick().then(() => Promise.reject(mine));
  assert.equal(await start({ a: (_message, mail) => mail.request('b', 1).catch((error) => error), b }), mine);
  stalled();
  const a = (_message, mail) => ['slow', 'b'].map((to) => mail.send(to, 1));
  await assert.rejects(start({ a, b, slow: agent('slow') }), (error) => error === mine);
});

test('a requester cannot hide a fatal error, and a request for approval lets the others finish', async () => {
  const a = (_message, mail) => mail.send('c', 1) ?? mail.request('b', 1).catch(() => 'hidden');
  await assert.rejects(start({ a, b: (message) => ask(message), c: String }), { code: 'ASK_OUTSIDE_ROLE' });
  let finished = false;
  const c = async () => (finished = await tick(true));
  await assert.rejects(start({ a, b: () => Promise.reject(new Paused()), c }), { code: 'APPROVAL_REQUIRED' });
  assert.ok(finished);
});

test('a request times out, is sent again once under its id, then fails', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const attempt = async (answerTo) => {
    const ids = [];
    const b = ({ id }) => (ids.push(id) === answerTo ? 'at last' : new Promise(() => {}));
    let outcome;
    start({ a: asks('b'), b }, { requestTimeoutMs: 1000 }).then(
      (output) => (outcome = output),
      (error) => (outcome = error),
    );
    while (!outcome) t.mock.timers.tick(await tick(100));
    assert.deepEqual(ids, [ids[0], ids[0]]);
    return outcome;
  };
  assert.equal(await attempt(2), 'at last');
  const { code, message } = await attempt(3);
  assert.equal(code, 'TIMEOUT');
  assert.match(message, /"a" to "b".*twice.*1000 ms.*requestTimeoutMs/);
});

test('a deadlock is found the moment it forms, and its cycle is named', async () => {
  await assert.rejects(start({ a: asks('b'), b: asks('c'), c: asks('d'), d: asks('b') }), (error) => {
    assert.ok(error instanceof DeadlockError);
    assert.deepEqual(error.cycle, ['d', 'b', 'c', 'd']);
    assert.match(error.message, /d → b → c → d/);
    return true;
  });
  await assert.rejects(start({ a: asks('a') }), { cycle: ['a', 'a'] });
  const a = (_message, mail) => ['b', 'c'].map((to) => mail.send(to, 1));
  await assert.rejects(start({ a, b: asks('c'), c: asks('b') }), { code: 'DEADLOCK' });
});

test('a deadlock can be caught by the agent, or left to onExhausted', async () => {
  const b = (_message, mail) => mail.request('a', 1).catch((error) => `${error.code}, so I guessed`);
  assert.equal(await start({ a: asks('b'), b }), 'DEADLOCK, so I guessed');
  const { output, degraded } = await run(() => start({ a: asks('b'), b: asks('a') }, { onExhausted: (e) => e.reason }));
  assert.deepEqual([output, degraded], ['deadlock', true]);
});

test('a diamond, and a request back after the answer, are no deadlock', async () => {
  const a = (_message, mail) => Promise.all([mail.request('b', 1), mail.request('c', 1)]);
  assert.deepEqual(await start({ a, b: asks('d'), c: asks('d'), d: ({ from }) => tick(from) }), ['b', 'c']);
  const first = async ({ type }, mail) =>
    type === 'task' ? (mail.send('b', await mail.request('b', 1)) ?? 'done') : 'yes';
  const b = ({ type }, mail) => (type === 'task' ? mail.request('a', 1) : 1);
  assert.equal(await start({ a: first, b }), 'done');
});

test('the message count is bounded even for an agent that catches the error', async () => {
  const bounce = ({ turn }, mail) => {
    try {
      mail.send('a', 1);
    } catch {}
    return turn;
  };
  await assert.rejects(start({ a: bounce }), { reason: 'max_messages' });
  assert.equal(recorder.ofKind('message').length, 50);
  assert.equal(await start({ a: bounce }, { maxMessages: 5000, onExhausted: 'best' }), 5000);
});

test('a mailbox is bounded', async () => {
  const flood = (count) => (_message, mail) => Array.from({ length: count }, () => mail.send('b', 1)).length;
  assert.equal(await start({ a: flood(3), b: String }, { maxMailbox: 2 }), 3);
  await assert.rejects(start({ a: flood(4), b: String }, { maxMailbox: 2 }), { reason: 'mailbox_full' });
});

test('mail ends with its handler: a dropped request is cancelled, and a late message is refused', async () => {
  const { opened, open } = gate();
  stalled();
  const a = async (_message, mail) => {
    mail.request('slow', 1);
    mail.send('b', mail);
    await tick();
    setImmediate(open);
    return 'done';
  };
  const b = ({ body }) => opened.then(() => assert.throws(() => body.send('a', 1), { code: 'MAIL_CLOSED' }));
  assert.equal(await start({ a, b, slow: agent('slow') }), 'done');
});

test('an abort stops every agent and leaves no timer', async () => {
  stalled();
  const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  const before = timers();
  const controller = new AbortController();
  const b = (message) => controller.abort() ?? agent('slow')(message);
  await assert.rejects(
    run(() => start({ a: asks('b'), b, c: failing('') }), { signal: controller.signal }),
    { code: 'ABORTED' },
  );
  await tick();
  assert.ok(timers() <= before);
});

test("a stream drops the start agent's earlier text when it answers again", async () => {
  useModel(['first', 'second']);
  const a = role('Answer.', ({ turn }, mail) => (turn === 1 && mail.send('a', 1)) || ask('q'));
  let shown = '';
  for await (const event of run.stream(() => start({ a }))) {
    if (event.type === 'text' && event.final) shown += event.delta;
    if (event.type === 'reset' && event.final) shown = '';
  }
  assert.equal(shown, 'second');
});

test('a request that is sent again does not repeat its effects', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  let [charges, answers] = [0, 0];
  const charge = tool({ name: 'charge', description: 'Charges.', input: z.object({}) }, () => ++charges);
  useModel(({ messages }) =>
    messages.at(-1).role === 'tool' ? (++answers === 1 ? never() : 'Paid.') : callsTool('charge'),
  );
  const pay = role({ name: 'pay', instructions: 'You pay.', tools: [charge] }, () => ask('Pay.'));
  const output = start({ a: asks('pay'), pay }, { requestTimeoutMs: 3000 });
  await until(() => answers === 1);
  t.mock.timers.tick(3000);
  assert.equal(await output, 'Paid.');
  assert.deepEqual([charges, answers], [1, 2]);
});
