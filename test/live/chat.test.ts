// The chat example with a real model. What a small one says is printed, and only what Spancast promises is asserted.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { after, test } from 'node:test';
import { OpenAI } from 'openai';
import { chatServer } from '../../packages/examples/src/chat/server.js';
import { Browser } from '../run/ui-client.js';
import { startLeashedModel } from '../support/servers/leash.js';
import { modelOrSkip } from '../support/servers/model.js';

const { live, skip } = await modelOrSkip(startLeashedModel);
after(() => live.stop());

test('a conversation with hand-offs, a masked card and a refund', { skip }, async (t) => {
  const sent: string[] = [];
  const server = chatServer({
    client: new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey }),
    model: live.model,
    use: [{ model: (call, next) => next(call).finally(() => sent.push(JSON.stringify(call.messages))) }],
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/chat`;
  const browser = new Browser((messages) =>
    fetch(url, { method: 'POST', headers: { 'x-tenant': 'acme' }, body: JSON.stringify({ id: 'c1', messages }) }),
  );
  const note = (said: string): void => {
    t.diagnostic(`${said} => ${Object(browser.lastMessage?.metadata).agent}: ${JSON.stringify(browser.shown)}`);
    assert.ifError(browser.error);
  };

  for (const text of [
    'What is the status of order A17?',
    'Please refund order A17 to 4929173650184471.',
    'Thank you.',
  ]) {
    await browser.sendMessage({ text });
    note(text);
    assert.ok(!browser.shown.includes('tool-refund output-available'));
    if (browser.shown.includes('tool-refund approval-requested'))
      await browser.answer(true).then(() => note('(approved)'));
  }
  assert.match(sent.at(-1) ?? '', /status of order A17.*\[card number\]/);
  assert.doesNotMatch(sent.join(), /4929173650184471/);
});
