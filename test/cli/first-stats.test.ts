// What `stats`, `list` and the log say of a first program.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, instrument, memoryRecordings, pipeline, role, score } from 'spancast';
import { openTraces } from 'spancast/otel';
import { says, scriptedModel } from 'spancast/testing';
import { statsOf } from '../../packages/traces/src/internal.js';
import { workspace } from './support.js';

const { spancast, record, store } = workspace();

test('calls of no role are shown by model, and a misspelt filter is told the names that there are', async () => {
  const client = instrument(scriptedModel(['Hello.']).client);
  await record(async () => {
    await client.chat.completions.create({ model: 'gpt-4o-mini', messages: [{ role: 'user', content: 'Hi' }] });
    await score('helpful', 0);
  });
  assert.match((await spancast(['stats'])).stdout, /^model .+\ngpt-4o-mini +1 +1 /);
  const listed = await spancast(['list', '--score', 'helpfull<1', '--model', 'gpt-4o-mini']);
  assert.match(listed.stderr, /\.\nNo run has the score "helpfull"\. They have: helpful\.\n$/);
  assert.match((await spancast(['stats', '--model', 'gpt4o'])).stderr, /model "gpt4o"\. They have: gpt-4o-mini\./);
});

test('the prompts of calls of no role have versions, which stats and why tell apart', async () => {
  const client = instrument(scriptedModel(() => 'Hello.').client);
  for (let n = 0; n < 24; n++) {
    const messages = [{ role: 'system' as const, content: n < 12 ? 'Be kind.' : 'Be curt.' }];
    const work = async () => {
      await client.chat.completions.create({ model: 'gpt-4o', messages });
      await client.chat.completions.create({ model: 'gpt-4o', messages: [{ role: 'system', content: 'Sign.' }] });
      await score('polite', n < 12);
    };
    await record(work, { tenant: 'plain' });
  }
  const { stdout } = await spancast(['stats', '--tenant', 'plain']);
  const [, kind, curt] = /(\w{8}) +12 +12 +0% .+ (\w{8}) +12 +12 +0% /s.exec(stdout) ?? [];
  assert.match(stdout, new RegExp(`worse +${curt} against ${kind}: polite from 1 to 0`));
  assert.match((await spancast(['why', '--tenant', 'plain'])).stdout, new RegExp(`1\\. a prompt has version ${curt}`));
});

test('two roles with no name are not taken for two versions of one', async () => {
  const model = scriptedModel(({ messages }) =>
    says('Done.', { usage: { inputTokens: 10, outputTokens: messages[0]?.content === 'You plan.' ? 10 : 900 } }),
  );
  const team = pipeline([role('You plan.', (text: string) => ask(text)), role('You write.', (text) => ask(text))]);
  for (let n = 0; n < 20; n++) await record(() => team('Tides'), { client: model.client, model: 'gpt-4o' });
  const { groups } = await statsOf(openTraces(store), ['version'], { agent: 'agent' });
  assert.deepEqual(
    groups.map(({ runs, changes }) => [runs, changes]),
    [
      [20, []],
      [20, []],
    ],
  );
});

test('the log says that a call was replayed, and not that it took no tokens', async () => {
  const [recordings, { settings }] = [memoryRecordings(), scriptedModel(['Hello.'])];
  const greet = role('You greet.', () => ask('Hi'));
  await record(greet, { ...settings, recordings, runId: 'first' });
  const replayed = await record(greet, { ...settings, recordings, replay: 'first' });
  assert.match((await spancast(['show', replayed, '--log'])).stdout, / · from replay\n/);
});
