import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { configure, network, role, run, tool } from 'spancast';
import { mcpTools } from 'spancast/mcp';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { asked } from '../clients/support.js';
import { cutsPast, happensAt, holdsUpTo, keepsUpTo, refusesPast, text, times, watch } from '../support/limits.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

recordEachTest();
const toolThat = (body, name = 'f') => tool({ name, description: '-', input: z.object({}) }, body);

refusesPast(
  'Model calls in a tool loop',
  8,
  (calls) => {
    useModel([...times(calls - 1, () => callsTool('f')), 'Done.']);
    return asked({}, 'Go', [toolThat(() => 1)]);
  },
  { reason: 'max_steps' },
);

test('Tool calls in one reply, which all run at once', async (_t) => {
  let ran = 0;
  const calling = (count) => {
    useModel([callsTool('f', {}, ...times(count - 1, () => callsTool('f'))), 'Done.']);
    return asked({}, 'Go', [toolThat(() => ++ran)]);
  };
  await calling(128);
  await assert.rejects(calling(128 + 1), { code: 'REPLY_TOO_LARGE' });
  assert.equal(ran, 128);
});

refusesPast(
  "Levels in a prompt's data",
  200,
  (levels) => {
    useModel(['Done.']);
    const nested = (left) => ({ inner: left > 1 && nested(left - 1) });
    return asked({}, nested(levels));
  },
  { code: 'TOO_DEEP' },
);

for (const key of ['tenant', 'conversationId']) {
  refusesPast('Length of tenant and conversationId', 256, (length) => run(() => 1, { [key]: text(length) }), {
    code: 'INVALID_OPTION',
  });
}

refusesPast(
  'Agents and workflows inside one another',
  100,
  (depth) => {
    const nested = role({ name: 'nested', instructions: '-' }, async (left) => left > 1 && nested(left - 1));
    return nested(depth);
  },
  { code: 'TOO_DEEP' },
);

refusesPast("Length of a tool's name", 64, (length) => toolThat(() => 1, text(length)), { code: 'INVALID_OPTION' });

for (const set of [
  (timeoutMs) => configure({ timeoutMs }),
  (idleTimeoutMs) => configure({ idleTimeoutMs }),
  (baseDelayMs) => configure({ retry: { baseDelayMs } }),
  (deadlineMs) => configure({ retry: { deadlineMs } }),
  (requestTimeoutMs) => network({ agents: { a: () => 1 }, start: 'a', requestTimeoutMs }),
]) {
  refusesPast('Any timeout or delay', 2_147_483_647, set, { code: 'INVALID_OPTION' });
}

describe('asking again', () => {
  async function secondRequest(options) {
    const { requests } = useModel([says({ a: 1 }), says({ a: 1 })]);
    await assert.rejects(asked({ ...options, retry: { attempts: 2 } }));
    return textOf(requests[1]);
  }

  keepsUpTo('Problems told to the model when it is asked again', 5, async (count) => {
    const request = await secondRequest({ check: () => times(count, (n) => `flaw-${n}`) });
    return request.match(/flaw-\d/g).length;
  });

  cutsPast('Length of a problem from a check', 1000, (problem) => secondRequest({ check: () => [problem] }));

  holdsUpTo('Length of a problem from a schema', 300, async (length) => {
    const problem = text(length - 'Field "a": '.length);
    const request = await secondRequest({ output: z.object({ a: z.number().refine(() => false, problem) }) });
    return request.includes(`Field "a": ${problem}`);
  });
});

describe('MCP', () => {
  const inputSchema = { type: 'object', properties: {} };

  refusesPast(
    "Pages in an MCP server's list of tools",
    100,
    (pages) => {
      let page = 0;
      const listTools = async () =>
        ++page < pages ? { tools: [], nextCursor: `${page}` } : { tools: [{ name: 'f', inputSchema }] };
      return mcpTools({ listTools });
    },
    { code: 'MCP_UNAVAILABLE', message: /pages/ },
  );

  holdsUpTo("Length of an MCP tool's name", 64, async (length) => {
    const [{ name }] = await mcpTools({ listTools: async () => ({ tools: [{ name: text(length), inputSchema }] }) });
    assert.equal(name.length, 64);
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
  await happensAt(t, 15_000, () => next.settled);
  assert.equal(Buffer.from(next.outcome.value).toString(), ':\n\n');
  finish('Done.');
  while (!(await reader.read()).done);
});
