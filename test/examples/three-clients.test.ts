import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configure } from 'spancast';
import { serveTickets } from '../support/tickets.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

test("three clients under one budget: the count is the server's, and no tenant passes its own", async (t) => {
  const { baseURL, ledger } = await serveWires(t);
  const send = await serveTickets(t, { baseURL, apiKey }, 2000);
  const spent = { a: 0, b: 0 };
  configure({
    onUsage: ({ tenant, inputTokens, outputTokens }) => (spent[tenant as 'a'] += inputTokens + outputTokens),
  });

  const first = await send('a');
  assert.deepEqual([first.status, first.french, first.tokens, ledger.tokens], [200, 'Hello there', 360, 360]);
  assert.ok(first.usd > 0);

  const rush = await Promise.all(Array.from({ length: 30 }, (_, index) => send(index % 2 ? 'a' : 'b')));
  assert.deepEqual(
    [...new Set(rush.map(({ status }) => status))].filter((status) => status !== 200),
    [402],
  );
  assert.equal(spent.a + spent.b, ledger.tokens);
  for (const tokens of Object.values(spent)) assert.ok(tokens > 1500 && tokens <= 2000, `${tokens}`);
});

test('a batch through any client finishes against a server that limits its rate', async (t) => {
  let [window, taken] = [0, 0];
  const { baseURL } = await serveWires(t, () => {
    const now = Math.floor(Date.now() / 50);
    [window, taken] = [now, now === window ? taken + 1 : 1];
    return taken > 6 ? { status: 429 } : { text: 'Hello there' };
  });
  const send = await serveTickets(t, { baseURL, apiKey }, 1e6);
  const batch = await Promise.all(Array.from({ length: 30 }, () => send('c')));
  assert.deepEqual([...new Set(batch.map(({ status }) => status))], [200]);
});
