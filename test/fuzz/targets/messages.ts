// What `useChat` posts, from its reading to the end of the turn's run.
import assert from 'node:assert/strict';
import { ask, fromUiMessages, memoryRecordings, role, run } from 'spancast';
import { recordSpans, scriptedModel } from 'spancast/testing';
import type { Sample } from '../target.js';

const SECRET = 'a secret of enough letters';
const spans = recordSpans();
const chat = role({ name: 'chat', instructions: 'Help.' }, (input: string) => ask(input));

const settings = () => ({
  ...scriptedModel(() => 'Hello.').settings,
  budget: { tokens: 1e9 },
  recordings: memoryRecordings(),
});

const file = {
  type: 'file',
  mediaType: 'image/png',
  filename: 'a.png',
  url: `data:image/png;base64,${'iVBO'.repeat(30)}`,
};
const user = (text: string, ...files: object[]) => ({
  id: 'u',
  role: 'user',
  parts: [{ type: 'text', text }, ...files],
});
const answer = (spancast: object, ...parts: object[]) => ({
  id: 'a',
  role: 'assistant',
  metadata: { spancast },
  parts: [{ type: 'text', text: 'Hello.', providerMetadata: { spancast: { withdrawn: false } } }, ...parts],
});

const turnWith = (secret?: string) => async (text: string) => {
  spans.clear();
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    body = [user(text)];
  }
  const { input, ...turn } = fromUiMessages(body, { secret });
  assert.ok(input.length > 0);
  for (const { role } of turn.history ?? []) assert.ok(role === 'user' || role === 'assistant');
  if (!turn.resume) assert.equal((await run(() => chat(input as string), { ...turn, ...settings() })).output, 'Hello.');
};

async function sealOf(first: object): Promise<string | undefined> {
  const { input, ...turn } = fromUiMessages([first], { secret: SECRET });
  const stream = run.stream(() => chat(input as string), { ...turn, ...settings() });
  return /"seal":"([^"]+)"/.exec(await stream.toResponse({ protocol: 'ai-sdk' }).text())?.[1];
}

export async function samples(): Promise<Sample[]> {
  const first = user('Where is A17?', file);
  const seal = await sealOf(first);
  assert.ok(seal);
  const approval = {
    state: 'approval-responded',
    toolCallId: 'c',
    approval: { id: 'a', approved: false, reason: 'No.' },
  };
  const runId = '0b0e5c1e-7d1a-4c55-9d3e-5b1f6a7c8d9e';
  return [
    [JSON.stringify([first, answer({ said: { text: 'Where?', files: ['a'] } }), user('And B?', file)]), turnWith()],
    [JSON.stringify([first, answer({ seal }), user('And B?')]), turnWith(SECRET)],
    [JSON.stringify([first, answer({ runId }, approval)]), turnWith()],
  ];
}
