import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { configure, network, retry, role, run, tool } from 'spancast';
import { mcpTools } from 'spancast/mcp';
import { callsTool, fails, says } from 'spancast/testing';
import { z } from 'zod';
import { asked } from '../providers/support.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { limit } from './page.js';
import {
  cutsPast,
  happensAt,
  holdsUpTo,
  idle,
  keepsUpTo,
  never,
  refusesPast,
  text,
  times,
  until,
  watch,
} from './support.js';

const recorder = recordEachTest();
const toolThat = (body, name = 'f') => tool({ name, description: '-', input: z.object({}) }, body);

refusesPast(
  'Model calls in a tool loop',
  (calls) => {
    useModel([...times(calls - 1, () => callsTool('f')), 'Done.']);
    return asked({}, 'Go', [toolThat(() => 1)]);
  },
  { reason: 'max_steps' },
);

test('Tool calls in one reply, which all run at once', async (t) => {
  let ran = 0;
  const calling = (count) => {
    useModel([callsTool('f', {}, ...times(count - 1, () => callsTool('f'))), 'Done.']);
    return asked({}, 'Go', [toolThat(() => ++ran)]);
  };
  await calling(limit(t.name));
  await assert.rejects(calling(limit(t.name) + 1), { code: 'REPLY_TOO_LARGE' });
  assert.equal(ran, limit(t.name));
});

refusesPast(
  "Levels in a prompt's data",
  (levels) => {
    useModel(['Done.']);
    const nested = (left) => ({ inner: left > 1 && nested(left - 1) });
    return asked({}, nested(levels));
  },
  { code: 'TOO_DEEP' },
);

for (const key of ['tenant', 'conversationId']) {
  refusesPast('Length of tenant and conversationId', (length) => run(() => 1, { [key]: text(length) }), {
    code: 'INVALID_OPTION',
  });
}

refusesPast(
  'Agents and workflows inside one another',
  (depth) => {
    const nested = role({ name: 'nested', instructions: '-' }, async (left) => left > 1 && nested(left - 1));
    return nested(depth);
  },
  { code: 'TOO_DEEP' },
);

refusesPast("Length of a tool's name", (length) => toolThat(() => 1, text(length)), { code: 'INVALID_OPTION' });

for (const set of [
  (timeoutMs) => configure({ timeoutMs }),
  (idleTimeoutMs) => configure({ idleTimeoutMs }),
  (baseDelayMs) => configure({ retry: { baseDelayMs } }),
  (deadlineMs) => configure({ retry: { deadlineMs } }),
  (requestTimeoutMs) => network({ agents: { a: () => 1 }, start: 'a', requestTimeoutMs }),
]) {
  refusesPast('Any timeout or delay', set, { code: 'INVALID_OPTION' });
}

describe('retries', () => {
  refusesPast(
    'Attempts',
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
        const backoffMs = Math.min(limit('First backoff') * 2 ** (made - 1), limit('Longest backoff'));
        await happensAt(t, backoffMs * share, () => requests.length > made);
      }
      assert.equal(call.outcome.code, 'SERVER_ERROR');
    });
  }

  test('Time in which a retry may start', async (t) => {
    const after = (ms) => fails(429, { headers: { 'retry-after-ms': String(ms) } });
    const lastMs = limit('Time in which a retry may start') - 1;
    const { requests, call } = failing(t, 0, [after(lastMs), after(1), 'Too late.'], undefined);
    await until(() => requests.length === 1);
    await happensAt(t, lastMs, () => requests.length === 2);
    assert.equal(call.outcome.status, 429);
  });

  holdsUpTo('Causes searched for an error that has had its attempts', async (chain) => {
    const { requests } = useModel(() => fails(503));
    const wrapped = (cause, left) => (left > 0 ? wrapped(new Error('Failed.', { cause }), left - 1) : cause);
    const body = () => asked({}).catch((error) => Promise.reject(wrapped(error, chain - 1)));
    await assert.rejects(retry({ attempts: 2 }, body)());
    return requests.length === 2;
  });
});

describe('asking again', () => {
  async function secondRequest(options) {
    const { requests } = useModel([says({ a: 1 }), says({ a: 1 })]);
    await assert.rejects(asked({ ...options, retry: { attempts: 2 } }));
    return textOf(requests[1]);
  }

  keepsUpTo('Problems told to the model when it is asked again', async (count) => {
    const request = await secondRequest({ check: () => times(count, (n) => `flaw-${n}`) });
    return request.match(/flaw-\d/g).length;
  });

  cutsPast('Length of a problem from a check', (problem) => secondRequest({ check: () => [problem] }));

  holdsUpTo('Length of a problem from a schema', async (length) => {
    const problem = text(length - 'Field "a": '.length);
    const request = await secondRequest({ output: z.object({ a: z.number().refine(() => false, problem) }) });
    return request.includes(`Field "a": ${problem}`);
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
    await happensAt(t, limit(t.name), () => call.settled);
    assert.equal(call.outcome.code, 'ABORTED');
    await release();
  });

  test('Wait for a tool with a side effect in a cancelled run', async (t) => {
    useModel([callsTool('f')]);
    const { call, release } = await cancelled(t, (cancel) => asked({}, 'Go', [toolThat(cancel)]));
    const stepMs = limit('Wait for aborted work to stop');
    for (let ms = stepMs; ms < limit(t.name); ms += stepMs) t.mock.timers.tick(stepMs);
    await happensAt(t, stepMs, () => call.settled);
    assert.equal(call.outcome.code, 'ABORTED');
    await release();
  });
});

describe('MCP', () => {
  const inputSchema = { type: 'object', properties: {} };

  refusesPast(
    "Pages in an MCP server's list of tools",
    (pages) => {
      let page = 0;
      const listTools = async () =>
        ++page < pages ? { tools: [], nextCursor: `${page}` } : { tools: [{ name: 'f', inputSchema }] };
      return mcpTools({ listTools });
    },
    { code: 'MCP_UNAVAILABLE', message: /pages/ },
  );

  holdsUpTo("Length of an MCP tool's name", async (length) => {
    const [{ name }] = await mcpTools({ listTools: async () => ({ tools: [{ name: text(length), inputSchema }] }) });
    assert.equal(name.length, limit("Length of an MCP tool's name"));
    return name === text(length);
  });
});

test('Time between heartbeats of server-sent events', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] });
  let finish: (output: string) => void;
  const response = run
    .stream(
      () =>
        new Promise((resolve) => {
          finish = resolve;
        }),
    )
    .toResponse();
  const reader = response.body.getReader();
  await reader.read();
  const next = watch(reader.read());
  await happensAt(t, limit(t.name), () => next.settled);
  assert.equal(Buffer.from(next.outcome.value).toString(), ':\n\n');
  finish('Done.');
  while (!(await reader.read()).done);
});
