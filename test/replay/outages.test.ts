// Which servers get the goal follows from where earlier calls went. A run goes on as it began, whoever is down by then.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, ModelError, memoryRecordings, pipeline, readRecording, role, run, tool } from 'spancast';
import { z } from 'zod';

const REQUEST = 'Why are there tides?';

function server(name: string) {
  const self = {
    name,
    isDown: false,
    prompts: [] as string[],
    async generate({ messages, tools }) {
      if (self.isDown) throw new ModelError('SERVER_ERROR', 'Down.');
      self.prompts.push(JSON.stringify(messages));
      const acts = tools?.length && messages.at(-1).role !== 'tool';
      return acts ? { text: '', toolCalls: [{ id: 'c', name: 'publish', arguments: '{}' }] } : { text: 'notes' };
    },
  };
  return self;
}

function app(writesOn: 'main' | 'spare') {
  const servers = { main: server('main'), spare: server('spare') };
  const settings = { model: servers.main, fallback: [{ model: servers.spare }], recordings: memoryRecordings() };
  const publish = tool({ name: 'publish', description: 'Publish', input: z.object({}), approval: true }, () => 'ok');
  const research = role({ name: 'research', instructions: 'Research.' }, (text: string) => ask(text));
  const writer = { name: 'write', instructions: 'Write.', model: servers[writesOn], tools: [publish] };
  const team = pipeline([research, role(writer, (text: string) => ask(text))]);
  return {
    ...servers,
    recordings: settings.recordings,
    go: (options = {}) => run(() => team(REQUEST), { ...settings, retry: { attempts: 1 }, ...options }),
    /** Has `main` fail often enough to be passed over. */
    async trip() {
      servers.main.isDown = true;
      for (const text of ['one', 'two']) await run(() => research(text), { ...settings, retry: { attempts: 1 } });
    },
  };
}

const OUTAGES = {
  'was down at first': { first: async ({ main }) => Object.assign(main, { isDown: true }) },
  'was passed over at first': { first: ({ trip }) => trip() },
  'is passed over by now': { later: ({ trip }) => trip() },
};

for (const writesOn of ['main', 'spare'] as const) {
  for (const [when, outage] of Object.entries(OUTAGES)) {
    test(`a run that writes on ${writesOn} resumes and replays whole, where main ${when}`, async () => {
      const made = app(writesOn);
      const { main, spare, go, recordings } = made;
      await outage.first?.(made);
      const { pending } = await go().catch((error) => error);
      const [{ runId, id }] = pending;
      await outage.later?.(made);
      const calls = () => main.prompts.length + spare.prompts.length;
      const before = calls();
      assert.equal((await go({ resume: runId, approvals: { [id]: true } })).output, 'notes');
      assert.equal(calls(), before + 1);
      assert.equal(spare.prompts.at(-1).includes(REQUEST), 'first' in outage);
      const replay = await readRecording(recordings, runId);
      assert.equal((await app(writesOn).go({ replay })).output, 'notes');
    });
  }
}
