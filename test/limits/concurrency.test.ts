import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ask, configure, role, run } from 'spancast';
import { recordEachTest, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const help = role({ name: 'desk', instructions: 'Help.' }, (options?) => ask('x', options));

test("a run's and the process's concurrency limits both hold, and an aborted waiter frees its place", async () => {
  let open = 0;
  let peak = 0;
  const model = useModel(async () => {
    peak = Math.max(peak, ++open);
    await sleep(10);
    open--;
    return 'ok';
  });
  const many = () => Promise.all(Array.from({ length: 6 }, () => help()));
  await run(many, { concurrency: 2 });
  assert.equal(peak, 2);
  configure({ concurrency: 3 });
  await Promise.all([run(many, { concurrency: 2 }), run(many, { concurrency: 2 })]);
  assert.equal(peak, 3);
  assert.ok(recorder.ofKind('llm').some((span) => span.attributes['spancast.queued_ms'] > 0));

  const controller = new AbortController();
  const gate = useModel([
    () =>
      sleep(10)
        .then(() => controller.abort())
        .then(() => 'first'),
    'third',
  ]);
  const { output } = await run(() => Promise.allSettled([help(), help({ signal: controller.signal }), help()]), {
    concurrency: 1,
  });
  assert.deepEqual(
    output.map((result) => result.value ?? result.reason.name),
    ['first', 'AbortError', 'third'],
  );
  assert.deepEqual([gate.requests.length, model.requests.length], [2, 18]);
});
