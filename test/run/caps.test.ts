import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configure, network, role, run } from 'spancast';
import { happensAt, refusesPast, text, watch } from '../support/limits.js';
import { recordEachTest } from '../support/setup.js';

recordEachTest();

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

test('roles that call each other without end are stopped', async () => {
  const loop = role('i', async () => loop());
  await assert.rejects(loop(), { code: 'TOO_DEEP' });
});

for (const set of [
  (timeoutMs) => configure({ timeoutMs }),
  (idleTimeoutMs) => configure({ idleTimeoutMs }),
  (baseDelayMs) => configure({ retry: { baseDelayMs } }),
  (deadlineMs) => configure({ retry: { deadlineMs } }),
  (requestTimeoutMs) => network({ agents: { a: () => 1 }, start: 'a', requestTimeoutMs }),
]) {
  refusesPast('Any timeout or delay', 2_147_483_647, set, { code: 'INVALID_OPTION' });
}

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
