import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, fork, role } from 'spancast';
import { loadRecording } from 'spancast/otel';
import { callsTool, says, scriptedModel } from 'spancast/testing';
import { parseBudget } from '../../packages/cli/src/commands/trying.js';
import { agent, workspace } from './support.js';

const { store, record, spansOf } = workspace();
const usage = { inputTokens: 100, outputTokens: 10 };
const model = scriptedModel(({ messages }) => says(`${messages[0]?.content}(${messages.at(-1)?.content})`, { usage }));
const stage = (name: string, instructions: string) => role({ name, instructions }, (text: string) => ask(text));
const budget = { tokens: 100_000 };

test("a span's id names one call of an agent, one reply or one tool call", async () => {
  const twice = async (text: string) => stage('a', 'a')(await stage('a', 'a')(text));
  const traceId = await record(() => twice('x'), model.settings);
  const recording = await loadRecording(traceId, { from: store });
  const idsOf = async (id: string, name: string) =>
    (await spansOf(id)).filter((span) => span.name.startsWith(name)).map(({ spanId }) => spanId);
  const tried = async (at: string | undefined, change: object) =>
    (await fork(recording, twice, { at, ...change, client: model.client, budget })).output;
  const [agents, chats] = [await idsOf(traceId, 'invoke_agent'), await idsOf(traceId, 'chat')];
  assert.equal(await tried(agents[0], { instructions: 'A' }), 'a(A(x))');
  assert.equal(await tried(agents[1], { instructions: 'A' }), 'A(a(x))');
  assert.equal(await tried(chats[0], { output: 'y' }), 'a(y)');
  await assert.rejects(tried((await idsOf(traceId, 'invoke_workflow'))[0], {}), { code: 'UNKNOWN_STEP' });

  const searches = callsTool('search', { q: 'a' }, callsTool('search', { q: 'b' }));
  const finder = agent('finder', [
    searches,
    ({ messages }) =>
      messages
        .slice(-2)
        .map(({ content }) => content)
        .join(' '),
  ]);
  const searched = await record(() => finder('x'));
  const at = (await spansOf(searched)).find(
    ({ attributes }) => attributes['gen_ai.tool.call.result'] === '["About b"]',
  )?.spanId;
  const { output } = await fork(await loadRecording(searched, { from: store }), finder, { at, output: 'mine', budget });
  assert.equal(output, '["About a"] mine');
});

test('a budget is dollars or tokens, and never what a shell has left of dollars', () => {
  const read = ['$0.50', '0.5usd', '2 USD', '20000', '20k', '1.5M tokens'].map((text) => parseBudget(text));
  assert.deepEqual(read, [
    { usd: 0.5 },
    { usd: 0.5 },
    { usd: 2 },
    { tokens: 20_000 },
    { tokens: 20_000 },
    { tokens: 1_500_000 },
  ]);
  for (const text of ['.50', 'bash.50', '5', '0usd', '', '1,5usd'])
    assert.throws(() => parseBudget(text), /Give dollars/);
});
