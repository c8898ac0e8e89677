import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { configure, retry, run, tool } from 'spancast';
import { callsTool, fails } from 'spancast/testing';
import { z } from 'zod';
import { asked } from '../clients/support.js';
import { happensAt, holdsUpTo, idle, never, refusesPast, times, until, watch } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const toolThat = (body, name = 'f') => tool({ name, description: '-', input: z.object({}) }, body);

describe('retries', () => {
  refusesPast(
    'Attempts',
    3,
    (attempts) => {
      useModel([...times(attempts - 1, () => fails(503)), 'Done.']);
      return asked({});
    },
    { code: 'SERVER_ERROR' },
  );

  function failing(t, random, script, options) {
    t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
    t.mock.method(Math, 'random', () => random);
    configure({ retry: undefined });
    const { requests } = useModel(script);
    return { requests, call: watch(asked({ retry: options })) };
  }

  for (const [random, share] of [
    [0, 0.5],
    [1 - 1e-9, 1],
  ]) {
    test(`First backoff and Longest backoff, at ${share} of each`, async (t) => {
      const { requests, call } = failing(t, random, () => fails(503), { attempts: 9, deadlineMs: 1e6 });
      await until(() => requests.length === 1);
      for (let made = 1; made < 9; made++) {
        const backoffMs = Math.min(500 * 2 ** (made - 1), 30_000);
        await happensAt(t, backoffMs * share, () => requests.length > made);
      }
      assert.equal(call.outcome.code, 'SERVER_ERROR');
    });
  }

  test('Time in which a retry may start', async (t) => {
    const after = (ms) => fails(429, { headers: { 'retry-after-ms': String(ms) } });
    const lastMs = 90_000 - 1;
    const { requests, call } = failing(t, 0, [after(lastMs), after(1), 'Too late.'], undefined);
    await until(() => requests.length === 1);
    await happensAt(t, lastMs, () => requests.length === 2);
    assert.equal(call.outcome.status, 429);
  });

  holdsUpTo('Causes searched for an error that has had its attempts', 10, async (chain) => {
    const { requests } = useModel(() => fails(503));
    const wrapped = (cause, left) => (left > 0 ? wrapped(new Error('Failed.', { cause }), left - 1) : cause);
    const body = () => asked({}).catch((error) => Promise.reject(wrapped(error, chain - 1)));
    await assert.rejects(retry({ attempts: 2 }, body)());
    return requests.length === 2;
  });
});

describe('a cancelled run', () => {
  async function cancelled(t, body) {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    const controller = new AbortController();
    const { promise, resolve } = gate();
    const cancel = () => controller.abort() ?? promise;
    const call = watch(run(() => body(cancel), { signal: controller.signal }));
    await until(() => controller.signal.aborted);
    return { call, release: () => resolve() ?? until(() => recorder.open.length === 0) };
  }

  function gate() {
    let resolve: (value?: unknown) => void;
    const promise = new Promise((given) => {
      resolve = given;
    });
    return { promise, resolve };
  }

  test('Wait for aborted work to stop', async (t) => {
    const { call, release } = await cancelled(t, (cancel) => idle().then(cancel).then(never));
    await happensAt(t, 50, () => call.settled);
    assert.equal(call.outcome.code, 'ABORTED');
    await release();
  });

  test('Wait for a tool with a side effect in a cancelled run', async (t) => {
    useModel([callsTool('f')]);
    const { call, release } = await cancelled(t, (cancel) => asked({}, 'Go', [toolThat(cancel)]));
    const stepMs = 50;
    for (let ms = stepMs; ms < 30_000; ms += stepMs) t.mock.timers.tick(stepMs);
    await happensAt(t, stepMs, () => call.settled);
    assert.equal(call.outcome.code, 'ABORTED');
    await release();
  });
});
