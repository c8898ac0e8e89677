import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { inspect } from 'node:util';
import {
  AbortError,
  Agent,
  ApprovalRequiredError,
  ask,
  askPerson,
  configure,
  ExhaustedError,
  each,
  memoryRecordings,
  Role,
  reviewed,
  role,
  roles,
  run,
  Tool,
  tool,
} from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { errorOf, record } from './support.js';

const spans = recordEachTest();
beforeEach(() => configure({ recordings: memoryRecordings() }));

function desk() {
  @Agent({ name: 'desk' })
  class Desk {
    paid = [];

    @Role({ instructions: 'Refund.', tools: ['refund'] })
    handle(amounts) {
      return ask(String(amounts));
    }

    @Tool({ description: 'Refund', input: z.object({ amount: z.number() }), approval: ({ amount }) => amount > 100 })
    refund({ amount }) {
      this.paid.push(amount);
      return `refunded ${amount}`;
    }
  }
  const instance = new Desk();
  return { paid: instance.paid, handle: roles(instance).handle };
}

/** Refunds each amount in the prompt at once, and then repeats what the tool said. */
function refunding({ messages }) {
  const told = messages.filter(({ role }) => role === 'tool');
  if (told.length > 0) return told.map(({ content }) => content).join('; ');
  const amounts = messages
    .at(-1)
    .content.match(/[\d,]+$/)[0]
    .split(',')
    .map(Number);
  const [, ...others] = amounts.map((amount) => callsTool('refund', { amount }));
  return { ...callsTool('refund', { amount: amounts[0] }, ...others), delayMs: amounts[0] === 300 ? 80 : 0 };
}
const approveAll = (pending) => Object.fromEntries(pending.map(({ id }) => [id, true]));
const decisions = () =>
  spans
    .ofKind('decision')
    .map(({ name, attributes: a }) => [name, a['spancast.decision.choice'], a['spancast.decision.by']]);

// First, since declaring an approval makes every later run of this process keep its calls.

test('approve is asked only where the test says so, and the decision says who gave it', async () => {
  useModel(refunding);
  const { paid, handle } = desk();
  const asked = [];
  const approve = (request) => asked.push(request) && { approved: true, by: 'supervisor-7' };
  const { runId } = await run(() => handle([50, 200]), { approve });
  assert.deepEqual(paid, [50, 200]);
  assert.deepEqual(asked, [
    { id: asked[0].id, kind: 'tool', name: 'refund', args: { amount: 200 }, agent: 'desk', runId },
  ]);
  assert.deepEqual(decisions(), [['decide approval of refund', 'approved', 'supervisor-7']]);
});

test('a refusal goes back to the model with its reason, and replays with nobody to ask', async () => {
  useModel(refunding);
  const { paid, handle } = desk();
  const approve = () => ({ approved: false, reason: 'No receipt.' });
  const { output, recording } = await record(() => handle(200), { approve });
  assert.match(output, /refused.*No receipt\./);
  assert.equal((await run(() => handle(200), { replay: recording })).output, output);
  assert.deepEqual(paid, []);
});

test('with no telemetry a run stops, and goes on from JSON, paying for nothing twice', async () => {
  const model = useModel(refunding);
  const first = desk();
  const error = await errorOf(run(() => first.handle([50, 200])));
  assert.ok(error instanceof ApprovalRequiredError);
  assert.deepEqual([error.code, first.paid], ['APPROVAL_REQUIRED', [50]]);
  assert.doesNotMatch(inspect(error, { depth: 9 }), /Refund\./);
  assert.ok(
    spans.spans.every((span) => span.error === undefined),
    'waiting is no failure',
  );
  const { pending, recording } = JSON.parse(JSON.stringify({ pending: error.pending, recording: error.recording }));
  const second = desk();
  const { output } = await run(() => second.handle([50, 200]), { resume: recording, approvals: approveAll(pending) });
  assert.deepEqual([output, second.paid, model.requests.length], ['refunded 50; refunded 200', [200], 2]);
});

test('a role that is called with no run() can stop too', async () => {
  useModel(refunding);
  const { paid, handle } = desk();
  const { pending, recording } = await errorOf(handle(200));
  await run(() => handle(200), { resume: recording, approvals: approveAll(pending) });
  assert.deepEqual(paid, [200]);
});

test('parallel approvals are all pending, from a topology or Promise.all, and can be answered one by one', async () => {
  const amounts = [300, 200, 200, 50];
  for (const all of [
    (handle) => each(handle, { concurrency: 2 })(amounts),
    (handle) => Promise.all(amounts.map((n) => handle(n))),
  ]) {
    const model = useModel(refunding);
    const { paid, handle } = desk();
    let stop = await errorOf(run(() => all(handle)));
    assert.deepEqual(stop.pending.map(({ args }) => args.amount).sort(), [200, 200, 300]);
    assert.equal(new Set(stop.pending.map(({ id }) => id)).size, 3);
    for (const left of [2, 1]) {
      stop = await errorOf(
        run(() => all(handle), { resume: stop.recording, approvals: approveAll(stop.pending.slice(0, 1)) }),
      );
      assert.equal(stop.pending.length, left);
    }
    await run(() => all(handle), { resume: stop.recording, approvals: approveAll(stop.pending) });
    assert.deepEqual([paid.toSorted(), model.requests.length], [amounts.toSorted(), 8]);
  }
});

test('an approval is bound to its arguments and to its run', async () => {
  useModel(refunding);
  const { paid, handle } = desk();
  const { pending, recording } = await errorOf(run(() => handle(200)));
  const approvals = approveAll(pending);
  await assert.rejects(
    run(() => handle(200), { approvals }),
    ApprovalRequiredError,
  );
  const edited = JSON.parse(JSON.stringify(recording).replaceAll('amount\\":200', 'amount\\":900'));
  assert.deepEqual(
    (await errorOf(run(() => handle(200), { resume: edited, approvals, recordings: memoryRecordings() }))).pending[0]
      .args,
    {
      amount: 900,
    },
  );
  assert.deepEqual(paid, []);
});

test('with a store, an approval that is sent twice pays once', async () => {
  useModel(refunding);
  const { paid, handle } = desk();
  const recordings = memoryRecordings();
  const { pending, recording } = await errorOf(run(() => handle(200), { recordings }));
  for (const resume of [recording, recording, pending[0].runId]) {
    await run(() => handle(200), { recordings, resume, approvals: approveAll(pending) });
  }
  assert.deepEqual(paid, [200]);
});

test('the run stops even if the program catches the error, or approve puts the question off', async () => {
  useModel(refunding);
  const { handle } = desk();
  await assert.rejects(
    run(() => handle(200).catch(() => 'fine')),
    ApprovalRequiredError,
  );
  await assert.rejects(
    run(() => handle(200), { approve: () => undefined }),
    ApprovalRequiredError,
  );
});

test('the tool does not run if approve throws, answers nonsense or is abandoned, or the test forgets to answer', async () => {
  useModel(refunding);
  const { paid, handle } = desk();
  for (const approve of [() => Promise.reject(new Error('chat is down')), () => 'no']) {
    await assert.rejects(
      run(() => handle(200), { approve }),
      { code: 'APPROVAL_FAILED' },
    );
  }
  const controller = new AbortController();
  const approve = () => new Promise(() => controller.abort());
  await assert.rejects(
    run(() => handle(200), { approve, signal: controller.signal }),
    AbortError,
  );
  const options = { name: 'refund', description: 'Refund', input: z.object({}) };
  const tools = [tool({ ...options, approval: () => {} }, () => paid.push(1))];
  await assert.rejects(role({ instructions: 'Go.', tools }, () => ask('5'))(), ApprovalRequiredError);
  assert.throws(() => tool({ ...options, approval: 'always' }, () => {}), /approval must be true, or a function/);
  assert.deepEqual(paid, []);
});

test('an agent inside a tool can wait, and keeps its finished calls', async () => {
  const model = useModel((request) => {
    if (!textOf(request).includes('Boss.')) return refunding(request);
    return request.messages.length > 2 ? request.messages.at(-1).content : callsTool('hand');
  });
  const { paid, handle } = desk();
  const hand = tool({ name: 'hand', description: 'Hand on', input: z.object({}) }, () => handle([50, 200]));
  const boss = role({ name: 'boss', instructions: 'Boss.', tools: [hand] }, () => ask('go'));
  const { pending, recording } = await errorOf(run(boss));
  const { output } = await run(boss, { resume: recording, approvals: approveAll(pending) });
  assert.deepEqual([output, paid, model.requests.length], ['refunded 50; refunded 200', [50, 200], 4]);
});

test('run.stream tells of the request and of the answer', async () => {
  useModel(refunding);
  const seen = [];
  for await (const event of run.stream(() => desk().handle(200), { approve: () => true })) {
    if (event.type === 'approval') seen.push([event.status, event.request.args.amount]);
  }
  assert.deepEqual(seen, [
    ['requested', 200],
    ['approved', 200],
  ]);
});

test('an exhausted review goes to a person by the same means', async () => {
  const model = useModel([says('One.'), says('Two.')]);
  const worker = role({ name: 'writer', instructions: 'Write.' }, (topic) => ask(topic));
  const reviewer = () => ({ passed: false, comment: 'Too dull.' });
  const team = reviewed({ worker, reviewer, maxReworks: 1, onExhausted: askPerson('post') });
  const { pending, recording: resume } = await errorOf(run(() => team('tea')));
  const [{ id, kind, name, args }] = pending;
  assert.deepEqual([kind, name, args.output], ['result', 'post', 'Two.']);
  assert.match(args.problem, /Too dull/);
  assert.deepEqual(decisions(), [['decide approval of post', 'pending', undefined]]);
  await assert.rejects(
    run(() => team('tea'), { resume, approvals: { [id]: false }, recordings: memoryRecordings() }),
    ExhaustedError,
  );
  const { output, degraded } = await run(() => team('tea'), {
    resume,
    approvals: { [id]: { approved: true, by: 'editor' } },
  });
  assert.deepEqual([output, degraded, model.requests.length], ['Two.', true, 2]);
  assert.deepEqual(decisions().at(-1), ['decide approval of post', 'approved', 'editor']);
});
