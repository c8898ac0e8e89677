// A role's options that are functions, and a role that is a generator.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { Agent, ask, currentRun, describe, pipeline, Role, role, run, tool } from 'spancast';
import { scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();

test('instructions, client and tools may be asynchronous, and the method keeps its kind of result', async () => {
  const [usual, own] = [useModel([]), scriptedModel(['Hello'])];
  const look = tool({ name: 'look', description: 'd', input: z.object({}) }, () => 1);
  const options = {
    instructions: () => tick('Fetched.'),
    client: () => tick(own.settings.client),
    tools: () => tick([look]),
  };
  assert.equal(await role(options, (input) => ask.stream(input))('Hi').result, 'Hello');
  const [request] = own.requests;
  assert.deepEqual([textOf(request), request.tools.length, usual.requests.length], ['Fetched.\nHi', 1, 0]);
  await tick();
});

test("an instructions function runs in its role's run, under its timeout, and fails its span", async () => {
  const model = useModel(() => 'ok');
  const asks = (options) => role(options, async () => ask('Hi'))();
  await asks({ instructions: () => `Run ${currentRun().runId}` });
  assert.equal(textOf(model.requests[0]), `Run ${recorder.spans[0].attributes['spancast.run.id']}\nHi`);
  await assert.rejects(asks({ instructions: () => new Promise(() => {}), timeoutMs: 5 }), { code: 'TIMEOUT' });
  await assert.rejects(asks({ instructions: async () => undefined }), /instructions function gives must be a string/);
  await assert.rejects(asks({ instructions: () => Promise.reject(new RangeError()) }), RangeError);
  assert.equal(recorder.spans.at(-1).attributes['error.type'], 'RangeError');
  await assert.rejects(asks({ instructions: 'i', client: async () => undefined }), /client function/);
  assert.equal(model.requests.length, 1);
});

test('describing an agent or building a topology fetches no instructions', () => {
  let fetched = 0;
  @Agent()
  class Desk {
    @Role({ instructions: async () => `${++fetched}` })
    run() {}
  }
  pipeline([new Desk()]);
  assert.deepEqual([describe(new Desk()).roles[0].instructions, fetched], [undefined, 0]);
});

test('a generator role ends at its timeout and its signal, and is cleaned up', async (t) => {
  const stuck = role({ instructions: 'i', timeoutMs: 5 }, async function* () {
    yield await new Promise(() => {});
  });
  await assert.rejects(stuck().next(), { code: 'TIMEOUT' });

  let cleaned = 0;
  function* count() {
    try {
      for (;;) yield 1;
    } finally {
      cleaned++;
    }
  }
  // On the real clock the time can be over before the first step, and then there is nothing to clean up.
  t.mock.timers.enable({ apis: ['Date'] });
  const counting = role({ instructions: 'i', timeoutMs: 5 }, count)();
  counting.next();
  t.mock.timers.tick(5);
  assert.throws(() => counting.next(), { code: 'TIMEOUT' });

  const controller = new AbortController();
  const endless = role('i', async function* () {
    yield* count();
  });
  const { output } = await run(endless, { signal: controller.signal });
  await output.next();
  controller.abort();
  await assert.rejects(output.next(), { code: 'ABORTED' });
  await tick();
  assert.deepEqual([cleaned, (await output.next()).done], [2, true]);
});
