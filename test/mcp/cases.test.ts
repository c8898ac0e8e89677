// Schemas, results and connections as MCP servers really have them. The client is real, over HTTP.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { mcpTools } from 'spancast/mcp';
import { shapeOfSchema } from '../../packages/sdk/src/replay/shapes.js';
import { asked, completion, refusal, serverThat } from '../clients/support.js';
import { recordEachTest } from '../support/setup.js';

const recorder = recordEachTest();
const text = (words) => ({ type: 'text', text: words });
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });

/** A server with these tools. `restart` makes it forget its sessions. */
async function serving(t, tools, result = { content: [text('ok')] }) {
  const calls = [];
  let session = 1;
  const fetch = async (_url, init) => {
    if (init.method !== 'POST') return new Response(null, { status: 405 });
    const { id, method, params } = JSON.parse(init.body);
    const headers = { 'mcp-session-id': `${session}` };
    const answer = (value) => Response.json({ jsonrpc: '2.0', id, result: value }, { headers });
    if (method === 'initialize') {
      const serverInfo = { name: 's', version: '1' };
      return answer({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
    }
    if (new Headers(init.headers).get('mcp-session-id') !== `${session}`) return new Response('', { status: 404 });
    if (id === undefined) return new Response(null, { status: 202 });
    if (method === 'tools/list') return answer({ tools });
    calls.push(params);
    return answer(result);
  };
  const client = new Client({ name: 'test', version: '1' });
  const connect = () => client.connect(new StreamableHTTPClientTransport(new URL('http://127.0.0.1/mcp'), { fetch }));
  await connect();
  t.after(() => client.close());
  return { client, connect, calls, restart: () => session++ };
}

/** What servers refuse in a schema that is not sent as strict. */
function faultIn(node) {
  if (typeof node !== 'object' || node === null) return undefined;
  if (Array.isArray(node.type)) return 'type is not a repeating field';
  if (node.type === 'object' && !node.properties) return 'object schema missing properties';
  if (node.type === 'array' && !node.items) return 'array schema missing items';
  if (node.type === 'object' && node.required?.some((name) => !node.properties[name])) return 'property is not defined';
  if (typeof node.pattern === 'string' && /\\|\(\?/.test(node.pattern)) return 'the grammar does not compile';
  if (node.title === null) return 'title is not a string';
  return Object.values(node).map(faultIn).find(Boolean);
}

/** Has a model on a choosy server call the first of `tools`. Gives its two requests. */
async function call(tools, args = {}) {
  const tool_calls = [
    { id: 'a', type: 'function', function: { name: tools[0].name, arguments: JSON.stringify(args) } },
  ];
  const { settings, requests } = serverThat((body) => {
    const fault = faultIn(body.tools.map((tool) => tool.function.parameters));
    if (fault) return refusal(400, fault);
    return body.messages.some(({ role }) => role === 'tool') ? completion('Done') : completion({ tool_calls });
  });
  assert.equal(await asked(settings, 'Go', tools), 'Done');
  return { offered: requests[0].tools[0].function.parameters, messages: requests.at(-1).messages };
}
const toldIn = ({ messages }) => messages.find(({ role }) => role === 'tool').content;

const phone = { type: 'string', pattern: '^\\d{3}\\-\\d{4}$' };
const node = object({ children: { type: 'array', items: { $ref: '#/$defs/node' } } });
const SCHEMAS = {
  'no properties': [{ type: 'object' }, { any: [1] }],
  'gaps at any depth': [
    object({ rows: { type: 'array', items: { anyOf: [{ type: 'object' }, { type: 'array' }] } } }),
    { rows: [{ a: 1 }, [2]] },
  ],
  'a required field that is not listed': [object({}, { required: ['id'] }), { id: 7 }],
  'a list of types': [object({ id: { type: ['integer', 'array', 'null'] } }), { id: 7 }],
  'a pattern that JavaScript refuses': [object({ phone }), { phone: '555-1234' }],
  "a pattern of Python's": [object({ to: { type: 'array', items: { pattern: '(?i)^(?P<a>x)\\Z' } } }), { to: ['X'] }],
  'such a pattern for names': [
    object({}, { patternProperties: { '^x\\-': {} }, additionalProperties: false }),
    { 'x-a': 1 },
  ],
  'a recursive reference': [
    object({ root: { $ref: '#/$defs/node' } }, { $defs: { node } }),
    { root: { children: [{}] } },
  ],
  'a reference to nothing': [object({ a: { $ref: '#/$defs/Lost' } }), { a: { b: 1 } }],
  'draft 2019-09': [
    object({ n: { type: 'number' } }, { $schema: 'https://json-schema.org/draft/2019-09/schema#' }),
    { n: 1 },
  ],
  'draft 4': [
    object(
      { n: { minimum: 0, exclusiveMinimum: true, required: true } },
      { $schema: 'http://json-schema.org/draft-04/schema#' },
    ),
    { n: 1 },
  ],
  'null for what is not set': [object({ n: { type: 'number', title: null, enum: null } }), { n: 1 }],
  'fields named as keywords': [
    object({ pattern: { type: 'string' }, $id: {}, required: {} }),
    { pattern: '\\-', $id: 1 },
  ],
};

for (const [name, [inputSchema, args]] of Object.entries(SCHEMAS)) {
  test(`a tool whose schema has ${name} is offered, and takes what it took`, async (t) => {
    const { client, calls } = await serving(t, [{ name: 'f', inputSchema }]);
    await call(await mcpTools(client), args);
    assert.deepEqual(
      calls.map((params) => params.arguments),
      [args],
    );
  });
}

test('a pattern is still told to the model, the rest is still checked, and recordings keep their keys', async (t) => {
  const inputSchema = object({ phone, more: { type: 'object' }, tags: { type: 'array' } }, { $id: 'same' });
  const other = { name: 'g', inputSchema: object({}, { $id: 'same', required: ['never'] }) };
  const { client, calls } = await serving(t, [other, { name: 'f', inputSchema }]);
  const tools = (await mcpTools(client)).reverse();
  const wrong = await call(tools, { phone: 5 });
  assert.match(toldIn(wrong), /phone must be string$/);
  assert.match(wrong.offered.properties.phone.description, /d\{3\}/);
  assert.equal(wrong.offered.properties.more.additionalProperties, true);
  assert.deepEqual([calls, shapeOfSchema(wrong.offered)], [[], shapeOfSchema(inputSchema)]);
});

const plain = [{ name: 'f', inputSchema: object({}) }];
const base64 = (words) => Buffer.from(words).toString('base64');
const resource = (fields) => ({ type: 'resource', resource: { uri: 'file:///a', ...fields } });
const RESULTS = {
  'text and data': [[text('The window is 30 days.')], { page: 4 }, 'The window is 30 days.\n{"page":4}'],
  'text that repeats the data': [[text('{\n "b": 2, "a": 1 }')], { a: 1, b: 2 }, '{"a":1,"b":2}'],
  'a repeat and a remark': [[text('{"a":1}'), text('Stale.')], { a: 1 }, 'Stale.\n{"a":1}'],
  'data that wraps the text': [[text('a\n"b"')], { result: 'a\n"b"' }, 'a\n"b"'],
  'a block for each item': [[text('{"a":1}'), text('b')], { result: [{ a: 1 }, 'b'] }, '{"result":[{"a":1},"b"]}'],
  nothing: [[], undefined, 'Done.'],
  'a text file in base64': [
    [resource({ mimeType: 'text/csv', blob: base64('é,b') })],
    undefined,
    '[resource text/csv file:///a]\né,b',
  ],
  'an archive': [
    [resource({ mimeType: 'application/zip', blob: base64('1234') })],
    undefined,
    '[resource application/zip file:///a 4 bytes]',
  ],
};

for (const [name, [content, structuredContent, told]] of Object.entries(RESULTS)) {
  test(`a result with ${name} reaches the model once, and so does such an error`, async (t) => {
    for (const isError of content.length > 0 ? [false, true] : [false]) {
      const { client } = await serving(t, plain, { content, structuredContent, isError });
      assert.equal(toldIn(await call(await mcpTools(client))), isError ? `Error: The tool "f" failed. ${told}` : told);
    }
  });
}

test("the call carries its span's trace context", async (t) => {
  const { client, calls } = await serving(t, plain);
  await call(await mcpTools(client));
  const [{ traceId, spanId }] = recorder.ofKind('tool');
  assert.equal(calls[0]._meta.traceparent, `00-${traceId}-${spanId}-01`);
});

test('names that become equal are told apart', async (t) => {
  const { client, calls } = await serving(
    t,
    ['a.b', 'a_b'].map((name) => ({ ...plain[0], name })),
  );
  const tools = await mcpTools(client);
  await call(tools);
  assert.deepEqual([calls[0].name, tools[1].name], ['a.b', 'a_b']);
});

test('after the server restarts, calls connect again once, and each runs once', async (t) => {
  const { client, connect, calls, restart } = await serving(t, plain);
  const reconnect = t.mock.fn(connect);
  const [without, tools] = [await mcpTools(client), await mcpTools(client, { reconnect })];
  restart();
  assert.match(toldIn(await call(without)), /connection to the MCP server is lost.*reconnect/);
  for (const round of [1, 2]) {
    assert.deepEqual((await Promise.all([call(tools), call(tools), call(tools)])).map(toldIn), ['ok', 'ok', 'ok']);
    assert.deepEqual([calls.length, reconnect.mock.callCount()], [3 * round, round]);
    restart();
  }
});
