// Conversations where guards, `context`, attachments and approvals meet.
import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { ask, configure, conversation, fromUiMessages, memoryRecordings, role, run } from 'spancast';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { speakerOf, support, supportModel } from './support.js';
import { Browser, type Handler } from './ui-client.js';

const spans = recordEachTest();
beforeEach(() => configure({ content: true }));

const CANARY = '4929173650184471';
const secret = 'a secret that is long enough';
const mask = (said: unknown) => ({
  passed: true,
  input: JSON.parse(JSON.stringify(said).replaceAll(CANARY, '[card]')),
});

function watchStore(): string[] {
  const [store, lines] = [memoryRecordings(), [] as string[]];
  configure({
    recordings: { ...store, append: (key, line) => store.append(key, lines[lines.push(line) - 1] as string) },
  });
  return lines;
}

const serving =
  (chat: (input: never) => unknown, key?: string): Handler =>
  (messages) => {
    const { input, ...turn } = fromUiMessages(messages, { secret: key });
    const options = { ...turn, tenant: 'acme', budget: { tokens: 1e6 }, context: { maxTokens: 4000, summarize: true } };
    return run
      .stream(() => chat(input as never), options)
      .toResponse({ protocol: 'ai-sdk', include: ['approvals'], explain: String });
  };

test("the receiver of a hand-off gets the input as the first agent's guard has left it", async () => {
  const model = useModel(supportModel);
  const lines = watchStore();
  const triage = role({ name: 'triage', instructions: 'You are triage.', guard: mask }, (said: string) => ask(said));
  const chat = conversation({ agents: { triage, billing: support().billing } });
  const { agent, messages, runId } = await run(() => chat(`My order was paid with ${CANARY}`));
  assert.equal(agent, 'billing');
  assert.match(textOf(model.requests.at(-1)), /paid with \[card\]/);
  assert.ok(!JSON.stringify([model.requests, messages, lines, spans.spans]).includes(CANARY));
  assert.deepEqual((await run(() => chat('My order was paid with [card]'), { replay: runId })).messages, messages);
});

for (const key of [secret, undefined]) {
  test(`${key ? 'with a' : 'with no'} secret, a long chat with photos and approvals keeps the mask, and refunds once a turn`, async () => {
    const model = useModel((request) => (speakerOf(request) ? supportModel(request) : textOf(request).slice(-300)));
    const lines = watchStore();
    const { chat, refunded } = support({ guard: mask });
    const handler = serving(chat, key);
    const browser = new Browser(handler);
    const url = `data:image/png;base64,${Buffer.alloc(3000, 7).toString('base64')}`;
    for (let turn = 1; turn <= 7; turn++) {
      const text = `Turn ${turn}: refund my order to ${CANARY}. ${'Please hurry. '.repeat(90)}`;
      await browser.sendMessage({ text, files: turn % 2 ? [{ type: 'file', mediaType: 'image/png', url }] : [] });
      await browser.answer(true);
      assert.deepEqual([browser.error, browser.shown.at(-1), refunded.length], [undefined, 'Billing is done.', turn]);
    }
    assert.ok(
      model.requests.some((request) => !speakerOf(request)),
      'a summary was made',
    );
    assert.ok(!JSON.stringify([model.requests, lines, spans.spans, browser.received]).includes(CANARY));

    await browser.sendMessage({ text: 'One more refund' });
    const tabs = [0, 1].map(() => new Browser(handler, structuredClone(browser.messages)));
    await Promise.all(tabs.map((tab) => tab.answer(true)));
    assert.deepEqual(
      [refunded.length, ...tabs.map((tab) => tab.shown.at(-1))],
      [8, 'Billing is done.', 'Billing is done.'],
    );
  });
}
