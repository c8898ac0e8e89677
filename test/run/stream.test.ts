import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import {
  AbortError,
  ask,
  configure,
  debate,
  each,
  graph,
  type Message,
  memoryRecordings,
  network,
  parallel,
  pipeline,
  planned,
  type RunEvent,
  reviewed,
  role,
  run,
  supervisor,
  tool,
} from 'spancast';
import { callsTool, fails, says } from 'spancast/testing';
import { z } from 'zod';
import { chunk, serveModel } from '../support/http-model.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { readSse, sseEvents } from '../support/sse.js';

const recorder = recordEachTest();
const speaker = (name: string) => role({ name, instructions: `You are ${name}.` }, (input: string) => ask(input));
const writer = speaker('writer');
const Verdict = z.object({ passed: z.boolean(), comment: z.string() });
const reviewer = role({ name: 'reviewer', instructions: 'Review.' }, (text: string) => ask(text, { output: Verdict }));
const verdict = (passed: boolean) => says({ passed, comment: 'Shorter.' });

/** What a chat window shows just before each reset, and at the end. */
async function watch<Output>(stream: AsyncIterable<RunEvent<Output>>) {
  const events: RunEvent<Output>[] = [];
  const shown = [''];
  let drafts = '';
  for await (const event of stream) {
    events.push(event);
    if (event.type === 'text' && event.final) shown[shown.length - 1] += event.delta;
    if (event.type === 'text' && !event.final) drafts += event.delta;
    if (event.type === 'reset' && event.final) shown.push('');
  }
  return { events, shown, drafts };
}

describe('run.stream', () => {
  test('has its trace id at once, yields typed events in order, and ends with the result', async () => {
    useModel([callsTool('clock'), 'At noon']);
    const clock = tool({ name: 'clock', description: 'The time', input: z.object({}) }, () => 12);
    const agent = role({ name: 'desk', instructions: 'Help.', tools: [clock] }, () => ask('When?'));
    const stream = run.stream(agent);
    assert.match(stream.traceId, /^[0-9a-f]{32}$/);
    const { events } = await watch(stream);
    const told = events.map((e) => `${e.type} ${'status' in e ? e.status : 'delta' in e ? e.delta : ''}`.trim());
    const steps = ['step started', 'step started', 'tool started', 'tool ok'];
    assert.deepEqual(told, [...steps, 'text At', 'text noon', 'step ok', 'step ok', 'done']);
    assert.deepEqual(events.at(-1), { type: 'done', ...(await stream.result) });
    assert.deepEqual(new Set(recorder.spans.map(({ traceId }) => traceId)), new Set([stream.traceId]));
    assert.throws(() => stream[Symbol.asyncIterator](), /only once/);
  });

  test("tells the last stage's text from drafts, and sends no JSON as text", async () => {
    useModel(['A draft', 'The answer', verdict(true)]);
    const team = pipeline([speaker('drafter'), reviewed({ worker: writer, reviewer })]);
    const { shown, drafts } = await watch(run.stream(() => team('Go')));
    assert.deepEqual([shown, drafts], [['The answer'], 'A draft']);
  });

  const exhausting = (onExhausted) => reviewed({ worker: writer, reviewer, maxReworks: 0, onExhausted });
  const act = (body: () => Promise<string>) => role('Act.', body);
  for (const [name, script, team, expected] of [
    [
      'a review',
      ['Long', verdict(false), 'Short', verdict(true)],
      reviewed({ worker: writer, reviewer }),
      ['Long', 'Short'],
    ],
    ['a check', ['Bad', 'Good'], act(() => ask('?', { check: (t) => (t === 'Bad' ? ['bad'] : []) })), ['Bad', 'Good']],
    ['a debate', ['Yes', 'Yes'], debate({ debaters: { a: speaker('a'), b: speaker('b') } }), ['Yes']],
    ['a stock answer', ['Long', verdict(false)], exhausting(() => 'Sorry'), ['Long', 'Sorry']],
    ['the best answer', ['Long', verdict(false)], exhausting('best'), ['Long', 'Long']],
    ['a role that adds', ['Hi'], act(async () => `${await ask('?')} there`), ['Hi there']],
    ['a role that edits', ['Hi'], act(async () => (await ask('?')).toUpperCase()), ['Hi', 'HI']],
    ['a role that asks twice', ['Plan', 'Answer'], act(async () => ask(await ask('?'))), ['Plan', 'Answer']],
    ['a role that gives nothing', ['Hi'], act(async () => (await ask('?')).slice(0, 0)), ['Hi', '']],
    ['a role that gives ask.stream', ['As it comes'], role('Act.', (q: string) => ask.stream(q)), ['As it comes']],
    ['no model', [], async () => 'Plain', ['Plain']],
    [
      'a merge',
      ['A', 'A', 'Both'],
      parallel({ members: { a: writer, b: writer }, merge: act(() => ask('?')) }),
      ['Both'],
    ],
    ['a graph', ['Node'], async (input: string) => (await graph({ a: { run: writer } })(input)).a, ['Node']],
    ['a list', ['A', 'A'], async () => (await each(writer)(['1', '2'])).join(''), ['AA']],
    [
      'a plan',
      ['Step', 'All'],
      planned({
        workers: { writer },
        planner: () => [{ id: 't1', worker: 'writer' as const, instruction: 'Write.', needs: [] }],
        synthesize: act(() => ask('?')),
      }),
      ['All'],
    ],
    ['a network', ['Mail'], network({ agents: { a: act(() => ask('?')) }, start: 'a' }), ['Mail']],
    [
      'a last stage that holds back unchecked text',
      ['Long', verdict(false), 'Short', verdict(true)],
      pipeline([reviewed({ worker: writer, reviewer }), (text: string) => text]),
      ['Short'],
    ],
    ['a route', ['Routed'], supervisor({ workers: { writer }, route: () => 'writer' }), ['Routed']],
  ] as const) {
    test(`the final text is the output, with ${name}`, async () => {
      useModel(script);
      const stream = run.stream(() => team('Go'));
      assert.deepEqual((await watch(stream)).shown, expected);
      assert.equal((await stream.result).output, expected.at(-1));
    });
  }

  test('replies that are written at once never mix in the final text', async () => {
    const replies = fc.array(fc.record({ words: fc.integer({ min: 1, max: 6 }), delayMs: fc.nat(2) }), {
      minLength: 1,
    });
    await fc.assert(
      fc.asyncProperty(replies, fc.nat(), async (plans, pick) => {
        const texts = plans.map(({ words }, index) => `r${index} `.repeat(words));
        useModel(plans.map(({ delayMs }, index) => says(texts[index], { delayMs })));
        const all = act(async () => (await Promise.all(texts.map(() => ask('?'))))[pick % texts.length] as string);
        const stream = run.stream(all);
        const { shown } = await watch(stream);
        assert.equal(shown.at(-1), (await stream.result).output);
        for (const text of shown) assert.ok(text !== '' && texts.some((whole) => whole.startsWith(text)), text);
      }),
      { seed: 6, numRuns: 25 },
    );
  });

  test('a reply that breaks off is taken back and asked for again', async (t) => {
    let requests = 0;
    const server = await serveModel((_body, out) => {
      out.writeHead(200, { 'content-type': 'text/event-stream' });
      out.end(++requests === 1 ? chunk({ content: 'He' }) : chunk({ content: 'Hello' }, 'stop'));
    });
    t.after(() => server.close());
    assert.deepEqual((await watch(run.stream(() => writer('Hi'), server.settings))).shown, ['He', 'Hello']);
  });

  test('a failure takes the text back and is thrown by the loop and by result', async () => {
    useModel(['Hi']);
    const error = new Error('mine');
    const stream = run.stream(act(() => ask('?').then(() => Promise.reject(error))));
    const types: string[] = [];
    const read = async () => {
      for await (const { type } of stream) types.push(type);
    };
    await assert.rejects(read, (thrown) => thrown === error);
    await assert.rejects(stream.result, (thrown) => thrown === error);
    assert.equal(types.at(-1), 'reset');
  });

  test('leaving the loop cancels the run, also where its own code meets the abort', async () => {
    const waiting = tool({ name: 'wait', description: 'Waits', input: z.object({}) }, (_args, { signal }) =>
      once(new EventTarget(), 'never', { signal }),
    );
    useModel([callsTool('wait')]);
    const stream = run.stream(role({ instructions: 'Wait.', tools: [waiting] }, () => ask('?')));
    for await (const event of stream) if (event.type === 'tool') break;
    await assert.rejects(stream.result, AbortError);

    const cancel = new AbortController();
    const own = run.stream(() => once(new EventTarget(), 'never', { signal: cancel.signal }), {
      signal: cancel.signal,
    });
    cancel.abort();
    await assert.rejects(own.result, { name: 'AbortError' });
    const outcomes = recorder.ofKind('workflow').map(({ attributes }) => attributes['spancast.outcome']);
    assert.deepEqual(outcomes, ['cancelled', 'cancelled']);
  });

  test('refuses bad options at once', () => {
    assert.throws(
      () => run.stream(() => 1, { signal: new AbortController() as never }),
      /signal must be an AbortSignal/,
    );
    assert.throws(() => run.stream(() => 1, { history: ['Hi'] as never }), /history\[0\] must be a chat message/);
  });
});

describe('server-sent events', () => {
  async function serve(t, handler: (response: ServerResponse) => unknown) {
    const server = createServer((_request, response) => handler(response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }
  const team = pipeline([speaker('drafter'), reviewed({ worker: writer, reviewer })]);
  const script = ['Private notes', 'Long', verdict(false), 'Short\n\nevent: done', verdict(true)];

  test('a browser gets the answer alone, from Node or from a web Response', async (t) => {
    let stream;
    const start = () => {
      useModel(script);
      stream = run.stream(() => team('Go'));
      return stream;
    };
    const url = await serve(t, (response) => start().sendTo(response));
    for (const open of [() => fetch(url), () => start().toResponse()]) {
      const response = await open();
      assert.equal(response.headers.get('content-type'), 'text/event-stream; charset=utf-8');
      assert.deepEqual(await readSse(response), [
        ['text', { delta: 'Short\n\nevent: done' }],
        ['done', { output: 'Short\n\nevent: done', traceId: stream.traceId, degraded: false }],
      ]);
    }
  });

  test('steps, drafts and usage are sent when they are asked for', async () => {
    useModel(script);
    const events = await readSse(run.stream(() => team('Go')).toResponse({ include: ['steps', 'drafts', 'usage'] }));
    assert.deepEqual(new Set(events.map(([name]) => name)), new Set(['step', 'draft', 'text', 'done']));
    assert.equal(events.at(-1)?.[1].usage.calls, 5);
  });

  test('a failure tells the trace id, and only what explain gives', async () => {
    useModel(() => fails(401, { content: 'Wrong key for account 7' }));
    const stream = run.stream(() => writer('Go'));
    assert.deepEqual(await readSse(stream.toResponse()), [['failed', { traceId: stream.traceId }]]);
    await assert.rejects(stream.result, { code: 'AUTHENTICATION' });
    const [told] = await readSse(run.stream(() => writer('Go')).toResponse({ explain: () => 'Try later.' }));
    assert.equal(told?.[1].message, 'Try later.');
  });

  test('done waits for onDone, whose failure is told and reported', async () => {
    const order: string[] = [];
    const onDone = () => new Promise(setImmediate).then(() => order.push('stored'));
    for await (const [name] of sseEvents(run.stream(() => 'Hi').toResponse({ onDone }))) order.push(name);
    assert.deepEqual(order, ['text', 'stored', 'done']);
    configure({ onFault: (_error, source) => order.push(source) });
    const failing = run.stream(() => 'Hi').toResponse({ onDone: () => Promise.reject(new Error('Disk full')) });
    assert.deepEqual([(await readSse(failing)).at(-1)?.[0], order.at(-1)], ['failed', 'onDone']);
  });

  test('a quiet run sends heartbeats', async () => {
    const quiet = new EventTarget();
    const response = run.stream(() => once(quiet, 'go')).toResponse({ heartbeatMs: 1 });
    let text = '';
    for await (const piece of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += piece;
      if (piece === ':\n\n') quiet.dispatchEvent(new Event('go'));
    }
    assert.match(text, /^retry: \d+\n\n(:\n\n)+event: done/);
  });

  test('a browser that leaves aborts the model call, lets a started tool finish, and cancels the run', async (t) => {
    const happened = new EventTarget();
    const [toolStarted, modelClosed] = [once(happened, 'tool'), once(happened, 'closed')];
    let requests = 0;
    const model = await serveModel((body, out) => {
      requests += 1;
      out.writeHead(200, { 'content-type': 'text/event-stream' });
      const call = { index: 0, id: 'a', function: { name: 'charge', arguments: '{}' } };
      if (JSON.parse(body).tools) return out.end(chunk({ tool_calls: [call] }, 'tool_calls'));
      out.on('close', () => happened.dispatchEvent(new Event('closed')));
      return out.write(chunk({ content: 'He' }));
    });
    t.after(() => model.close());
    let charged = false;
    const charge = tool({ name: 'charge', description: 'Charges', input: z.object({}) }, async () => {
      happened.dispatchEvent(new Event('tool'));
      await modelClosed;
      // Longer than the time that an aborted run gives code that it knows nothing of.
      await new Promise((resolve) => setTimeout(resolve, 120));
      charged = true;
    });
    const biller = role({ name: 'biller', instructions: 'Bill.', tools: [charge] }, () => ask('Bill'));
    let stream;
    let sent;
    const url = await serve(t, (response) => {
      stream = run.stream(
        () => Promise.allSettled([biller(), writer('Hi')]).then(() => writer('More')),
        model.settings,
      );
      sent = stream.sendTo(response);
    });

    for await (const _ of sseEvents(await fetch(url))) {
      await toolStarted;
      break;
    }
    await sent;
    assert.deepEqual([charged, requests], [true, 2]);
    await assert.rejects(stream.result, AbortError);
    assert.equal(recorder.ofKind('workflow')[0]?.attributes['spancast.outcome'], 'cancelled');
    assert.equal(recorder.ofKind('tool')[0]?.attributes['spancast.outcome'], undefined);
  });

  test('a browser that left before the run began, or a cancelled body, cancels it too', async (t) => {
    useModel(() => says('Late', { delayMs: 60_000 }));
    const leaving = new AbortController();
    const result = new Promise((resolve) => {
      serve(t, async (response) => {
        leaving.abort();
        await once(response, 'close');
        const stream = run.stream(() => writer('Hi'));
        resolve(stream.sendTo(response).then(() => stream.result));
      }).then((url) => fetch(url, { signal: leaving.signal }).catch(() => {}));
    });
    await assert.rejects(result, AbortError);
    const stream = run.stream(() => writer('Hi'));
    await stream.toResponse().body?.cancel();
    await assert.rejects(stream.result, AbortError);
  });

  function useFaults(t) {
    const faults: Error[] = [];
    configure({ onFault: (error) => void faults.push(error as Error) });
    t.after(() => configure({ onFault: undefined }));
    return faults;
  }

  for (const [way, open] of Object.entries({
    sendTo: async (t, stream, options?) => fetch(await serve(t, (response) => stream.sendTo(response, options))),
    toResponse: async (_t, stream, options?) => stream.toResponse(options),
  })) {
    test(`${way} reports a failure that nothing else is told of`, async (t) => {
      const faults = useFaults(t);
      const [error, slip] = [new Error('No model is set.'), new Error('A slip in explain.')];
      for (const [explain, expected] of [
        [undefined, [error]],
        [() => undefined, [error]],
        [() => assert.fail(slip), [slip, error]],
        [() => Promise.reject(slip), [error, slip]],
      ]) {
        const stream = run.stream(() => Promise.reject(error));
        assert.deepEqual(await readSse(await open(t, stream, { explain })), [['failed', { traceId: stream.traceId }]]);
        assert.deepEqual(faults.splice(0), expected);
      }
    });

    test(`${way} reports neither an abort nor an approval that the browser is asked for`, async (t) => {
      const cancel = new AbortController();
      const waiting = run.stream(() => once(new EventTarget(), 'never', { signal: cancel.signal }), {
        signal: cancel.signal,
      });
      useModel(() => callsTool('pay'));
      configure({ recordings: memoryRecordings() });
      const faults = useFaults(t);
      const response = await open(t, waiting);
      cancel.abort();
      await readSse(response);
      const pay = tool({ name: 'pay', description: 'Pays', input: z.object({}), approval: true }, () => 1);
      const clerk = role({ instructions: 'Pay.', tools: [pay] }, () => ask('?'));
      const events = await readSse(await open(t, run.stream(clerk), { include: ['approvals'] }));
      assert.deepEqual([events.map(([name]) => name), faults], [['approval', 'failed'], []]);
      await readSse(await open(t, run.stream(clerk)));
      assert.equal(faults[0]?.name, 'ApprovalRequiredError');
    });

    test(`${way} reports a mistake in its options, cancels the run and ends the response`, async (t) => {
      useModel(() => says('Late', { delayMs: 60_000 }));
      const faults = useFaults(t);
      for (const [options, message] of [
        [{ include: ['step'], explain: () => 'Sorry.' }, /any of steps, tools, drafts/],
        [{ heartbeat: 5 }, /heartbeatMs/],
        [null, /must be an object/],
      ] as const) {
        const stream = run.stream(() => writer('Hi'));
        assert.deepEqual(await readSse(await open(t, stream, options)), [['failed', { traceId: stream.traceId }]]);
        await assert.rejects(stream.result, AbortError);
        assert.match(faults.splice(0).join('\n'), message);
      }
    });

    test(`${way} reports a stream that has a reader, and leaves the run to that one`, async (t) => {
      const faults = useFaults(t);
      const gate = new EventTarget();
      const stream = run.stream(() => once(gate, 'go').then(() => 'Hi'));
      const first = watch(stream);
      assert.deepEqual(await readSse(await open(t, stream)), [['failed', { traceId: stream.traceId }]]);
      gate.dispatchEvent(new Event('go'));
      assert.deepEqual((await first).shown, ['Hi']);
      assert.match(faults.join('\n'), /only once/);
    });
  }

  test('sendTo reports a response that it cannot write to, and cancels the run', async (t) => {
    useModel(() => says('Late', { delayMs: 60_000 }));
    const faults = useFaults(t);
    const end = t.mock.fn();
    const broken = { once() {}, writeHead() {}, write: () => assert.fail('Broken pipe'), end };
    for (const [response, message] of [
      [{ raw: {} }, /reply\.raw/],
      [undefined, /ServerResponse/],
      [broken, /Broken pipe/],
    ] as const) {
      const stream = run.stream(() => writer('Hi'));
      await stream.sendTo(response as never);
      await assert.rejects(stream.result, AbortError);
      assert.match(faults.splice(0).join('\n'), message);
    }
    assert.equal(end.mock.callCount(), 1);
  });
});

describe('a conversation', () => {
  const user = (content: string) => ({ role: 'user', content });
  const assistant = (content: string) => ({ role: 'assistant', content });

  test("goes on from a supervisor's question, with the messages that each run gives back", async () => {
    const move = (action: string, more: object) => says({ action, reason: '', tasks: [], question: null, ...more });
    const model = useModel([
      move('ask_user', { question: 'Which order?' }),
      move('delegate', { tasks: [{ worker: 'writer', task: 'Say where A7 is.' }] }),
      'A7 has shipped.',
      move('finish', {}),
    ]);
    const desk = supervisor({ workers: { writer }, askUser: (question) => question });
    const history: Message[] = [];
    for (const said of ['Where is my order?', 'A7']) {
      const stream = run.stream(() => desk(said), { history, conversationId: 'c1' });
      const { shown } = await watch(stream);
      const { output, messages } = await stream.result;
      assert.deepEqual(shown, [output]);
      history.push(...messages);
    }
    const first = [user('Where is my order?'), assistant('Which order?')];
    assert.deepEqual(history, [...first, user('A7'), assistant('A7 has shipped.')]);
    for (const request of model.requests.slice(1)) assert.deepEqual(request.messages.slice(1, 3), first);
    assert.doesNotMatch(textOf(model.requests[0]), /Which order/);
    assert.ok(recorder.spans.every(({ attributes }) => attributes['gen_ai.conversation.id'] === 'c1'));
  });

  test('the request is the goal, else the first input; data is JSON, and what is missing is left out', async () => {
    useModel(() => 'Hi');
    const twice = async () => writer(await writer('First'));
    assert.deepEqual((await run(twice)).messages, [user('First'), assistant('Hi')]);
    assert.deepEqual((await run(twice, { goal: 'Goal' })).messages, [user('Goal'), assistant('Hi')]);
    assert.deepEqual((await run(() => ({ n: 1 }))).messages, [assistant('{"n":1}')]);
    assert.deepEqual((await run(() => {})).messages, []);
  });
});
