// The reference MCP servers, from their makers' packages, with each of their tools called.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ask, role } from 'spancast';
import { mcpTools } from 'spancast/mcp';
import { filled, strictFault } from '../output/strict-schema.js';

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'spancast-mcp-')));
after(() => rmSync(folder, { recursive: true }));
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
writeFileSync(join(folder, 'dot.png'), Buffer.from(PIXEL, 'base64'));

/** Each step is a tool, its arguments, and what the model must be told. Gives the images that the model was shown. */
async function callsAll(t, name, argument, steps) {
  const program = createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);
  const client = new Client({ name: 'test', version: '1.0.0' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [program, argument], stderr: 'ignore' }),
  );
  t.after(() => client.close());
  const tools = await mcpTools(client);
  assert.deepEqual(new Set(steps.map(([tool]) => tool)), new Set(tools.map((tool) => tool.name)));
  const images = [];
  for (const [tool, args, expected] of steps) {
    const requests = [];
    function generate(request) {
      if (requests.push(request) > 1) return { text: 'Done.' };
      const { strict } = request.tools.find((one) => one.name === tool).input;
      return { toolCalls: [{ id: 'a', name: tool, arguments: JSON.stringify(filled(args, strict)) }] };
    }
    await role({ instructions: 'Help.', tools, model: { name: 'm', generate } }, () => ask('Go'))();
    for (const { name: offered, input } of requests[0].tools)
      assert.equal(strictFault(input.strict), undefined, offered);
    const { messages } = requests[1];
    assert.match(messages.find((message) => message.role === 'tool').content, expected, tool);
    const { content } = messages.at(-1);
    if (Array.isArray(content)) images.push(...content.flatMap((part) => part.image_url?.url ?? []));
  }
  return images;
}

test('the filesystem server', async (t) => {
  const [path, moved] = [join(folder, 'a.txt'), join(folder, 'sub', 'b.txt')];
  const images = await callsAll(t, 'filesystem', folder, [
    ['list_allowed_directories', {}, /spancast-mcp-/],
    ['write_file', { path, content: 'one\n"two"' }, /^Successfully wrote/],
    ['read_text_file', { path }, /^one\n"two"$/],
    ['read_file', { path, head: 1 }, /^one$/],
    ['read_text_file', { path: moved }, /^Error: .*(ENOENT|does not exist)/],
    ['read_multiple_files', { paths: [path] }, /a\.txt:\none/],
    ['read_media_file', { path: join(folder, 'dot.png') }, /^\[image\/png, \d+ bytes[^\]]*\]$/],
    ['edit_file', { path, edits: [{ oldText: 'one', newText: 'uno' }] }, /\+uno/],
    ['create_directory', { path: join(folder, 'sub') }, /^Successfully created/],
    ['move_file', { source: path, destination: moved }, /^Successfully moved/],
    ['list_directory', { path: folder }, /\[DIR\] sub/],
    ['list_directory_with_sizes', { path: folder }, /dot\.png +70 B/],
    ['directory_tree', { path: folder }, /"name": "b\.txt"/],
    ['search_files', { path: folder, pattern: '**/*.txt' }, /b\.txt$/],
    ['get_file_info', { path: moved }, /^size: 9/],
  ]);
  assert.deepEqual([images, readFileSync(moved, 'utf8')], [[`data:image/png;base64,${PIXEL}`], 'uno\n"two"']);
});

test('the everything server', async (t) => {
  // Without `data` this tool would fetch a page from the internet.
  const data = 'data:text/plain,hello';
  const images = await callsAll(t, 'everything', 'stdio', [
    ['echo', { message: 'hi' }, /^Echo: hi$/],
    ['get-sum', { a: 2, b: 3 }, /is 5/],
    ['get-env', {}, /"PATH"/],
    ['get-annotated-message', { messageType: 'success', includeImage: true }, /successfully\n\[image\/png/],
    ['get-tiny-image', {}, /image you requested:\n\[image\/png.*\nThe image above/],
    ['get-resource-links', { count: 2 }, /\[resource_link text\/plain demo:\/\/\S+\/2 Text Resource 2/],
    ['get-resource-reference', {}, /\[resource text\/plain demo:\S+\]\nResource 1: This is a plaintext/],
    ['get-resource-reference', { resourceType: 'Blob' }, /Resource 1: This is a base64 blob/],
    ['get-resource-reference', { resourceId: -1 }, /^Error: .*Invalid resourceId/],
    ['get-structured-content', { location: 'Chicago' }, /^\{"temperature":\d+,[^\n]*\}$/],
    ['gzip-file-as-resource', { data, outputType: 'resource' }, /^\[resource application\/gzip \S+ 25 bytes\]$/],
    ['trigger-long-running-operation', { duration: 0.1, steps: 1 }, /completed/],
    ['simulate-research-query', { topic: 'tides' }, /Research Report: tides/],
    ...['toggle-simulated-logging', 'toggle-subscriber-updates'].flatMap((tool) => [
      [tool, {}, /^Started/],
      [tool, {}, /^Stopped/],
    ]),
  ]);
  assert.equal(images.length, 2);
});
