import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import {
  type ApprovalRequiredError,
  ask,
  configure,
  conversation,
  currentRun,
  currentTenant,
  type Link,
  type Message,
  memoryRecordings,
  pipeline,
  type RecordingStore,
  type RunOptions,
  readRecording,
  role,
  run,
  Tool,
  tool,
} from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { errorOf, offering, timingOut } from '../replay/support.js';
import { until } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { readSse } from '../support/sse.js';
import { rolesOf, speakerOf } from './support.js';

recordEachTest();

const WHOLE = 'user assistant tool assistant';
const input = z.object({ order: z.string() });
const textOf = (value: unknown) => JSON.stringify(value);

/** A server that stores its history. Its model refunds unless it sees a refund, and then fails while it is `down`. */
function shop({ plain = false, approval = false, during = (): unknown => undefined } = {}) {
  const state = { down: false, refunds: 0, history: [] as Message[], handed: [] as string[] };
  const model = useModel(({ messages }) => {
    const last = messages.findLast(({ role }) => role === 'user');
    if (/refund/.test(textOf(last)) && !messages.some(({ role }) => role === 'tool'))
      return callsTool('refund', { order: 'A17' });
    return state.down ? Object.assign(new Error('Down'), { status: 400 }) : 'Done.';
  });
  const refund = tool({ name: 'refund', description: 'Refunds.', input, approval }, async () => {
    state.refunds++;
    await during();
    return 'Refunded $49.';
  });
  const billing = role({ instructions: 'You are billing.', tools: [refund] }, (said: string) => ask(said));
  const chat = plain ? billing : conversation({ agents: { billing } });
  const onMessages = async (messages: Message[]) => {
    await new Promise((resolve) => setTimeout(resolve, 30));
    state.handed.push(rolesOf(messages));
    state.history.push(...JSON.parse(textOf(messages)));
  };
  const options = (more?: RunOptions): RunOptions => ({ history: state.history, onMessages, ...more });
  const turn = (more?: RunOptions, said = 'refund it') => run(() => chat(said), options(more));
  return Object.assign(state, { model, refund, billing, chat, options, turn, onMessages });
}

const named = () => ({ recordings: memoryRecordings(), runId: 'm1', resume: true });

for (const plain of [false, true]) {
  const kind = plain ? 'a plain role' : 'a conversation';

  test(`${kind}: a success hands over its messages`, async () => {
    const app = shop({ plain });
    const { messages } = await app.turn();
    assert.deepEqual(app.history, messages);
    assert.deepEqual(app.handed, [plain ? 'user assistant' : WHOLE]);
  });

  test(`${kind}: a failure keeps its effect, so a message that is sent again has no second one`, async () => {
    const app = shop({ plain });
    app.down = true;
    await errorOf(app.turn({}, 'hello'));
    assert.deepEqual(app.handed, []);
    await errorOf(app.turn());
    assert.deepEqual(app.handed, [WHOLE]);
    assert.deepEqual([app.history[0]?.content, app.history[2]?.content], ['refund it', 'Refunded $49.']);
    assert.equal((app.history[3] as { name?: string }).name, plain ? undefined : 'billing');
    app.down = false;
    await app.turn();
    assert.equal(app.refunds, 1);
  });

  test(`${kind}: a resume hands over only the rest, with the old history or the new`, async () => {
    for (const given of [{ history: [] }, {}]) {
      const app = shop({ plain });
      const options = { ...named(), ...given };
      app.down = true;
      await errorOf(app.turn(options));
      await errorOf(app.turn(options));
      app.down = false;
      await app.turn(options);
      await app.turn(options);
      assert.deepEqual([app.handed, app.history.at(-1)?.content, app.refunds], [[WHOLE, 'assistant'], 'Done.', 1]);
    }
  });

  test(`${kind}: a double click is stored once`, async () => {
    const app = shop({ plain });
    const options = app.options(named());
    const click = () => readSse(run.stream(() => app.chat('refund it'), options).toResponse());
    for (const events of await Promise.all([click(), click()])) assert.equal(events.at(-1)?.[0], 'done');
    assert.deepEqual([app.handed.length, app.refunds], [1, 1]);
  });
}

test('a resume is not shown its own turn, which would start it at another agent', async () => {
  const [app, options] = [shop(), named()];
  const model = useModel((request) => {
    if (speakerOf(request) === 'triage') return callsTool('transfer_to_billing');
    if (request.messages.at(-1)?.role !== 'tool') return callsTool('refund', { order: 'A17' });
    return app.down ? Object.assign(new Error('Down'), { status: 400 }) : 'Done.';
  });
  const triage = role('You are triage.', (said: string) => ask(said));
  const chat = conversation({ agents: { triage, billing: app.billing } });
  const turn = () => run(() => chat('refund it'), app.options(options));
  app.down = true;
  await errorOf(turn());
  await errorOf(turn());
  app.down = false;
  await turn();
  assert.equal(rolesOf(model.requests.at(-1)?.messages ?? []), 'system user assistant tool');
  assert.deepEqual([(await turn()).usage.calls, app.handed, app.refunds], [0, [WHOLE, 'assistant'], 1]);
});

test('a browser that leaves during an effect leaves it in the history, with its result', async () => {
  const app = shop({ during: () => once(currentRun()?.signal as AbortSignal, 'abort') });
  const stream = run.stream(() => app.chat('refund it'), app.options());
  const response = stream.toResponse();
  await until(() => app.refunds === 1);
  await response.body?.cancel();
  await errorOf(stream.result);
  assert.deepEqual([app.handed, app.history[2]?.content], [[WHOLE], 'Refunded $49.']);
});

test('an effect that a timeout cuts off is in the history as unsure', async (t) => {
  let finish = () => {};
  const app = shop({ during: () => new Promise<void>((resolve) => (finish = resolve)) });
  const history: Message[] = [];
  const turn = () => errorOf(app.turn({ timeoutMs: 1000, onMessages: (messages) => history.push(...messages) }));
  assert.equal((await timingOut(t, () => app.refunds, turn)).name, 'TimeoutError');
  assert.match(String(history[2]?.content), /may have had its effect/);
  finish();
  await new Promise(setImmediate);
});

for (const plain of [false, true]) {
  test(`an effect that a timeout cut off is one call after a resend, with its result (plain: ${plain})`, async (t) => {
    let finish = () => {};
    const app = shop({ plain, during: () => new Promise<void>((resolve) => (finish = resolve)) });
    const history: Message[] = [];
    const options = { ...named(), onMessages: (messages: Message[]) => history.push(...messages) };
    const turn = () => errorOf(app.turn({ ...options, timeoutMs: 1000 }));
    await timingOut(t, () => app.refunds, turn);
    t.mock.timers.reset();
    finish();
    app.down = plain;
    await app.turn(options).catch(() => {});
    app.down = false;
    await app.turn(options);
    assert.deepEqual([rolesOf(history), app.refunds], [`${WHOLE} assistant assistant`, 1]);
    assert.match(String(history[4]?.content), /Refunded \$49/);
  });
}

const masking = (from: RegExp, to: string) => (said: string) => ({ passed: true, input: said.replace(from, to) });
const GUARDS = { no: [], one: [masking(/\d{16}/, '[card]')], two: [masking(/\d{16}/, '[card]'), masking(/Ann/, 'X')] };

for (const [count, [outer, inner]] of Object.entries(GUARDS)) {
  test(`an edited message is refused its run's id before anything is paid for, with ${count} guards`, async () => {
    const [app, options] = [shop(), named()];
    const billing = role({ instructions: 'Bill.', tools: [app.refund], guard: inner }, (said: string) => ask(said));
    const chat = pipeline([billing], { guard: outer });
    const send = (said: unknown, more = {}) => run(() => chat(said as string), app.options({ ...options, ...more }));
    const said = 'Ann has 4111111111111111 and postgres://ann:hunter2hunter2@db/shop';
    await send(said);
    for (const more of [{}, { history: undefined }, { onMessages: undefined }]) {
      await assert.rejects(send('refund it', more), { code: 'RUN_ID_TAKEN', message: /new `runId`/ });
    }
    await send((await readRecording(options.recordings, 'm1'))?.input);
    await send(said);
    assert.deepEqual([app.handed.length, app.refunds, app.model.requests.length], [1, 0, 1]);
  });
}

test('an edit is seen in the part of an input that its guard was not given', async () => {
  const [app, options] = [shop(), named()];
  const guard = masking(/\d{16}/, '[card]');
  const desk = role({ instructions: 'Bill.', guard }, (card: string, wish: string) => ask(`${card} ${wish}`));
  const send = (wish: string) => run(() => desk('4111111111111111', wish), app.options(options));
  await send('hello');
  for (const _again of [1, 2]) await assert.rejects(send('pay'), { code: 'RUN_ID_TAKEN' });
  await send('hello');
  assert.deepEqual([app.handed.length, app.model.requests.length], [1, 1]);
});

test('an input may differ by what `normalize` masks, and freely in a run that is no chat', async () => {
  const [app, options] = [shop(), named()];
  const plain = { ...options, history: undefined, onMessages: undefined };
  await app.turn(plain, 'day 1');
  assert.equal((await app.turn({ ...options, normalize: (text) => text.replace(/\d/, '') }, 'day 2')).usage.calls, 0);
  assert.equal((await app.turn(plain, 'night')).usage.calls, 1);
});

test('a wait for an approval hands over nothing, and an approval that is sent twice one turn', async () => {
  const app = shop({ approval: true });
  const recordings = memoryRecordings();
  const [request] = (await errorOf<ApprovalRequiredError>(app.turn({ recordings }))).pending;
  assert.ok(request);
  assert.deepEqual(app.handed, []);
  const approve = () => app.turn({ recordings, resume: request.runId, approvals: { [request.id]: true } });
  await Promise.all([approve(), approve()]);
  assert.deepEqual([app.handed, app.refunds], [[WHOLE], 1]);
});

test('a call that was refused, or cancelled before its approval, is no effect', async () => {
  const app = shop({ approval: true });
  app.down = true;
  await errorOf(app.turn({ approve: () => false }));
  const stop = new AbortController();
  await errorOf(app.turn({ signal: stop.signal, approve: () => new Promise(() => stop.abort()) }));
  assert.deepEqual([app.handed, app.refunds], [[], 0]);
});

test('a handler that throws fails the run or is reported, and a resume hands over again', async () => {
  const faults: string[] = [];
  configure({ onFault: (_error, source) => faults.push(source) });
  const [app, options, full] = [shop(), named(), new Error('Disk full')];
  const broken = { ...options, onMessages: () => Promise.reject(full) };
  app.down = true;
  assert.notEqual(await errorOf(app.turn(broken)), full);
  app.down = false;
  assert.equal(await errorOf(app.turn(broken)), full);
  await app.turn(options);
  assert.deepEqual([app.handed, app.refunds, faults], [[WHOLE], 1, ['onMessages']]);
});

test('a handler that throws after the browser has left is reported', async () => {
  const faults: string[] = [];
  configure({ onFault: (_error, source) => faults.push(source) });
  const onMessages = async () => {
    await response.body?.cancel();
    throw new Error('Disk full');
  };
  const stream = run.stream(() => 'Hi', { onMessages });
  const response: Response = stream.toResponse();
  await errorOf(stream.result);
  assert.deepEqual(faults, ['onMessages']);
});

test('a resume keeps a new call that has the id of a stored one', async () => {
  const [app, options] = [shop(), { ...named(), history: [] }];
  useModel(({ messages }) => {
    const done = messages.filter(({ role }) => role === 'tool').length;
    if (done > 0 && app.down) return Object.assign(new Error('Down'), { status: 400 });
    return done < 2 ? callsTool('refund', { order: `A${done}` }) : 'Done.';
  });
  const sameIds: Link = {
    async model(call, next) {
      const reply = await next(call);
      return JSON.parse(textOf(reply).replaceAll(reply.toolCalls[0]?.id ?? 'call_0', 'call_0'));
    },
  };
  app.down = true;
  await errorOf(app.turn({ ...options, use: [sameIds] }));
  app.down = false;
  await app.turn({ ...options, use: [sameIds] });
  assert.deepEqual(app.handed, [WHOLE, 'assistant tool assistant']);
  assert.match(textOf(app.history[1]), /call_0.*A0/);
  assert.match(textOf(app.history[4]), /call_0.*A1/);
});

test('a crash before the handler has stored the turn loses nothing', async (t) => {
  const [app, options] = [shop(), named()];
  const left: RecordingStore = memoryRecordings();
  const crash = async () => {
    for (const line of await options.recordings.read('m1')) await left.append('m1', line);
  };
  await app.turn({ ...options, onMessages: crash });
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 60_000 });
  await app.turn({ ...options, recordings: left });
  assert.deepEqual([app.handed, app.refunds], [[WHOLE], 1]);
});

test('a run id that starts afresh, and each run inside one recording, is a turn of its own', async () => {
  const [app, options] = [shop(), named()];
  const both = async () => [await app.turn({}, 'one'), await app.turn({}, 'two')].length;
  await run(both, options);
  await run(both, options);
  assert.equal(app.handed.length, 2);
  await run(both, { ...options, resume: false });
  assert.equal(app.handed.length, 4);
});

test('a cut turn has nothing that a guard took out, even from a call before the guard', async () => {
  const app = shop();
  const card = '4111111111111111';
  useModel(({ messages }) => {
    if (/second/.test(textOf(messages[0]))) return Object.assign(new Error('Down'), { status: 400 });
    return messages.some(({ role }) => role === 'tool')
      ? `Pay ${card} back`
      : callsTool('note', { order: `to ${card}` });
  });
  const note = tool({ name: 'note', description: 'Notes.', input }, ({ order }) => `Noted ${order}`);
  const guard = (said: string) => ({ passed: true, input: said.replace(card, '[card]') });
  const first = role({ name: 'first', instructions: 'You are first.', tools: [note] }, (said: string) => ask(said));
  const second = role({ name: 'second', instructions: 'You are second.', guard }, (said: string) => ask(said));
  await errorOf(run(() => pipeline([first, second])(`Pay ${card} back`), app.options()));
  assert.deepEqual(app.handed, [WHOLE]);
  assert.doesNotMatch(textOf(app.history), new RegExp(card));
  assert.match(textOf(app.history), /Noted to/);
});

test('a cut turn begins with its summary', async () => {
  const app = shop();
  const history = Array.from({ length: 40 }, (_, n): Message => {
    return { role: n % 2 ? 'assistant' : 'user', content: 'Some words. '.repeat(30) };
  });
  app.down = true;
  await errorOf(app.turn({ history, context: { maxTokens: 1500, summarize: () => 'They talked.' } }));
  assert.deepEqual(app.handed, [`system ${WHOLE}`]);
});

test('an effect in a run inside is kept, but not that of another conversation', async () => {
  const app = shop();
  app.down = true;
  const around = (conversationId: string) =>
    role('You pass it on.', (said: string) => run(() => app.billing(said), { conversationId }));
  await errorOf(run(() => around('other')('refund it'), app.options({ conversationId: 'c' })));
  assert.deepEqual([app.handed, app.refunds], [[], 1]);
  await errorOf(run(() => around('c')('refund it'), app.options({ conversationId: 'c' })));
  assert.deepEqual(app.handed, [WHOLE]);
});

test("an effect that the program's own loop began is kept without its result", async () => {
  const app = shop();
  class Till {
    @Tool({ description: 'Refunds.', input })
    refund(_args: { order: string }) {
      return 'Refunded $49.';
    }
  }
  const ownLoop = async (order: string) => {
    new Till().refund({ order });
    throw new Error('Broken');
  };
  await errorOf(
    run(
      offering(['refund'], () => ownLoop('A17')),
      app.options({ goal: 'Refund A17' }),
    ),
  );
  assert.deepEqual(app.handed, [WHOLE]);
  assert.match(textOf(app.history[1]), /refund.*A17/);
  assert.doesNotMatch(textOf(app.history), /\$49/);
});

test("the handler has the run's tenant, and must be a function", async () => {
  let tenant: string | undefined;
  await shop().turn({ tenant: 'acme', onMessages: () => (tenant = currentTenant()) });
  assert.equal(tenant, 'acme');
  assert.equal((await errorOf(run(() => 1, { onMessages: [] as never }))).code, 'INVALID_OPTION');
});
