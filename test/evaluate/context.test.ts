// A run whose history was cut by `context`, as a fixture and in a fork.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, fork, type Message, pipeline, role, tool } from 'spancast';
import { replayFixture } from 'spancast/testing';
import { z } from 'zod';
import { findMember } from '../../packages/sdk/src/evaluate/find-member.js';
import { redactRecording } from '../../packages/sdk/src/replay/redact.js';
import { record } from '../replay/support.js';
import { recordEachTest, useModel } from '../support/setup.js';

recordEachTest();
const budget = { tokens: 1_000_000 };
const history = Array.from({ length: 12 }).flatMap((_, turn): Message[] => [
  { role: 'user', content: `Fact ${turn}: ${'the server is slow today '.repeat(20)}` },
  { role: 'assistant', content: 'Noted.' },
]);
const stage = (name: string) => role({ name, instructions: name }, (text: string) => ask(text));
const desk = pipeline([stage('read'), stage('write')], { name: 'desk' });

test("a run's member is found beside its summaries and its own tool calls", async () => {
  useModel(() => 'Fine.');
  const save = tool({ name: 'save', description: 'Saves', input: z.string() }, () => {});
  for (const summarize of [true, stage('condense')]) {
    const { recording } = await record(() => desk('Down').then(save), {
      history,
      context: { maxTokens: 1000, summarize },
    });
    assert.ok(recording.calls.some(({ path }) => path.startsWith('/summary')));
    assert.equal(findMember({ desk, other: stage('other') }, recording), desk);
  }
});

for (const summarize of [true, false]) {
  test(`the \`context\` of a run holds in its fixture and its fork, with summarize: ${summarize}`, async () => {
    useModel(() => 'Fine.');
    const { recording } = await record(() => desk('Down'), { history, context: { maxTokens: 1000, summarize } });
    assert.equal((await replayFixture(redactRecording(recording, []).fixture, desk)).output, 'Fine.');
    const forked = await fork(recording, desk, { at: 'write', instructions: 'New.', budget });
    assert.deepEqual([forked.usage.calls, forked.recording.settings?.context], [1, { maxTokens: 1000, summarize }]);
    const wider = await fork(recording, desk, { context: { maxTokens: 100_000 }, budget });
    assert.equal(wider.saved.calls, 0);
  });
}
