import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ask, role, run } from 'spancast';
import { mcpTools } from 'spancast/mcp';
import { callsTool, says } from 'spancast/testing';
import { eventually } from '../clients/support.js';
import { holdsUpTo, refusesPast, text } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { askShop } from './sample.js';

const recorder = recordEachTest();
const client = new Client({ name: 'test', version: '1.0.0' });
const script = fileURLToPath(new URL('server.mjs', import.meta.url));
await client.connect(new StdioClientTransport({ command: process.execPath, args: [script] }));
after(() => client.close());

/** What the model is told when it makes one call. */
async function told(name, args, options?) {
  const model = useModel([callsTool(name, args), says('done')]);
  await role({ instructions: 'Help.', tools: await mcpTools(client, options) }, () => ask('Go'))();
  return model.requests[1].messages.at(-1).content;
}

test("a role calls a server's tool under a name that models take, in a span", async () => {
  assert.equal(await told('shop_orders_find', { id: 'A7', lines: null }, { prefix: 'shop_' }), 'found {"id":"A7"}');
  assert.deepEqual(
    recorder.ofKind('tool').map(({ name }) => name),
    ['execute_tool shop_orders_find'],
  );
});

test('results, errors and wrong arguments all reach the model as text', async () => {
  assert.equal(await told('stock', {}), '{"left":3}');
  assert.match(await told('refund', {}), /^Error: .*The till is closed/);
  assert.match(await told('orders_find', { id: 7 }), /^Error: The arguments .*id.*string/);
  assert.match(await told('wait', {}, { timeoutMs: 20 }), /^Error: .*timed out/i);
});

test('a server is trusted on what is read-only only when the user says so', async () => {
  const safe = async (options?) => (await mcpTools(client, options)).filter((t) => t.readOnly).map((t) => t.name);
  assert.deepEqual(await safe(), []);
  assert.deepEqual(await safe({ readOnly: 'declared' }), ['orders_find']);
  assert.deepEqual(await safe({ readOnly: ['stock'], only: ['stock', 'refund'] }), ['stock']);
});

test('an abort cancels the call on the server', async () => {
  const count = async () => Number((await client.callTool({ name: 'cancelled' })).content[0].text);
  const before = await count();
  useModel([callsTool('wait', {})]);
  const agent = role({ instructions: 'Help.', tools: await mcpTools(client) }, () => ask('Go'));
  const controller = new AbortController();
  const outcome = assert.rejects(run(agent, { signal: controller.signal }), { code: 'ABORTED' });
  await eventually(() => recorder.open.some(({ name }) => name === 'execute_tool wait'));
  await count();
  controller.abort();
  await outcome;
  await eventually(async () => (await count()) > before);
});

test('mistakes in the set-up say the fix', async () => {
  await assert.rejects(mcpTools(client, { only: ['stok'] }), /no tool "stok". It has: orders.find, stock/);
  await assert.rejects(mcpTools(client, { onyl: [] }), /no option "onyl"/);
  await assert.rejects(mcpTools({}), /a connected Client/);
  await assert.rejects(mcpTools(new Client({ name: 'idle', version: '1' })), /client\.connect/);
  const listing = (page) => ({ listTools: async () => page });
  await assert.rejects(mcpTools(listing({ tools: [], nextCursor: 'again' })), /past 100 pages/);
});

test("the manual's sample runs", async () => {
  const model = useModel([callsTool('orders_find', { id: 'A7' }), says('Shipped.')]);
  assert.equal(await askShop(script, 'Where is A7?'), 'Shipped.');
  assert.equal(model.requests[1].messages.at(-1).content, 'found {"id":"A7"}');
});

test('a call that the server dies in is not sent again, and the next one starts a new server', async (t) => {
  const own = new Client({ name: 'test', version: '1.0.0' });
  const reconnect = t.mock.fn(() =>
    own.connect(new StdioClientTransport({ command: process.execPath, args: [script] })),
  );
  await reconnect();
  t.after(() => own.close());
  const model = useModel([callsTool('crash', {}), callsTool('stock', {}), says('done')]);
  await role({ instructions: 'Help.', tools: await mcpTools(own, { reconnect }) }, () => ask('Go'))();
  const [died, next] = model.requests[2].messages.filter(({ role }) => role === 'tool');
  assert.match(died.content, /Connection closed/);
  assert.deepEqual([next.content, reconnect.mock.callCount()], ['{"left":3}', 2]);
});

describe('MCP', () => {
  const inputSchema = { type: 'object', properties: {} };

  refusesPast(
    "Pages in an MCP server's list of tools",
    100,
    (pages) => {
      let page = 0;
      const listTools = async () =>
        ++page < pages ? { tools: [], nextCursor: `${page}` } : { tools: [{ name: 'f', inputSchema }] };
      return mcpTools({ listTools });
    },
    { code: 'MCP_UNAVAILABLE', message: /pages/ },
  );

  holdsUpTo("Length of an MCP tool's name", 64, async (length) => {
    const [{ name }] = await mcpTools({ listTools: async () => ({ tools: [{ name: text(length), inputSchema }] }) });
    assert.equal(name.length, 64);
    return name === text(length);
  });
});
