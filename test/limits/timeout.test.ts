// Timeouts and aborts, over real sockets where the socket matters.
import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { AbortError, ask, configure, retry, role, run, TimeoutError, tool } from 'spancast';
import { callsTool, fails, says } from 'spancast/testing';
import { z } from 'zod';
import { chunk } from '../support/http-model.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { serve } from './support.js';

const recorder = recordEachTest();
const help = role({ name: 'desk', instructions: 'Help.' }, (options?) => ask('x', options));

test('an abort during a stalled stream closes the connection, cancels every span and charges an estimate', async (t) => {
  const closed = [];
  await serve(t, (_body, response) => {
    closed.push(once(response, 'close'));
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(chunk({ content: 'He' }));
  });
  const charged = [];
  configure({ onUsage: (event) => charged.push(event) });
  const controller = new AbortController();
  const read = role('i', async () => {
    for await (const part of ask.stream('x')) if (part === 'He') controller.abort();
  });
  await assert.rejects(run(read, { signal: controller.signal, budget: { tokens: 10_000 } }), AbortError);
  await Promise.all(closed);
  assert.equal(closed.length, 1);
  assert.deepEqual(
    recorder.spans.map((s) => [s.attributes['spancast.outcome'], s.error]),
    Array(3).fill(['cancelled', undefined]),
  );
  assert.deepEqual(
    charged.map((event) => event.estimated && event.inputTokens > 0),
    [true],
  );
});

test('a break closes the connection', async (t) => {
  let closed;
  await serve(t, (_body, response) => {
    closed = once(response, 'close');
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(chunk({ content: 'He' }));
  });
  await role('i', async () => {
    for await (const _ of ask.stream('x')) break;
  })();
  await closed;
  assert.deepEqual(
    recorder.spans.map((s) => s.attributes['spancast.outcome']),
    ['ok', 'cancelled'],
  );
});

test('all timeouts apply at once, and the error names the one that ran out', async () => {
  useModel(() => says('late', { delayMs: 60_000 }));
  const error = await run(() => help({ timeoutMs: 60_000 }), { timeoutMs: 30 }).catch((e) => e);
  assert.ok(error instanceof TimeoutError);
  assert.match(error.message, /The run did not finish within 30 ms/);
  assert.equal(recorder.spans[0].attributes['spancast.outcome'], 'failed');
  configure({ timeoutMs: 20 });
  await assert.rejects(help(), /within 20 ms/);
});

test('a timeout ends a body that ignores it, and @Retry gives an inner timeout another attempt', async () => {
  await assert.rejects(role({ instructions: 'i', timeoutMs: 10 }, () => new Promise(() => {}))(), TimeoutError);
  let attempt = 0;
  useModel(() => (attempt === 1 ? says('late', { delayMs: 60_000 }) : 'in time'));
  assert.equal(await retry(role('i', () => ask('x', { timeoutMs: ++attempt === 1 ? 10 : 60_000 })))(), 'in time');
});

test('a cancelled run lets a started tool finish, and makes no further request', async () => {
  const model = useModel([callsTool('ship')]);
  const controller = new AbortController();
  let shipped = false;
  const ship = tool({ name: 'ship', description: 'd', input: z.object({}) }, async (_args, { signal }) => {
    controller.abort('gone');
    await sleep(150);
    shipped = signal.aborted;
  });
  const work = role({ instructions: 'i', tools: [ship] }, () => ask('x'));
  await assert.rejects(run(work, { signal: controller.signal }), { name: 'AbortError', cause: 'gone' });
  assert.deepEqual([shipped, model.requests.length], [true, 1]);
});

test('an abort ends a backoff, and one beforehand starts nothing', async () => {
  const controller = new AbortController();
  const model = useModel(() => {
    setTimeout(() => controller.abort(), 20);
    return fails(503);
  });
  await assert.rejects(help({ signal: controller.signal, retry: { baseDelayMs: 60_000 } }), AbortError);
  await assert.rejects(
    run(() => assert.fail('started'), { signal: controller.signal }),
    AbortError,
  );
  assert.equal(model.requests.length, 1);
});

test('many calls leave at most one listener on a long-lived signal', async () => {
  useModel(() => 'ok');
  const { signal } = new AbortController();
  await Promise.all(Array.from({ length: 50 }, () => run(help, { signal })));
  assert.ok(getEventListeners(signal, 'abort').length <= 1);
});
