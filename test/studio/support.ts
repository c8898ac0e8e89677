import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const BIN = resolve('dist/esm/cli/src/bin.js');
const env = { PATH: process.env.PATH as string };

/** The built command's studio in `cwd`. */
export async function studioIn(cwd: string, args: string[] = [], bin = BIN) {
  const child = spawn(process.execPath, [bin, 'studio', '--json', ...args], { cwd, env, stdio: ['ignore', 'pipe', 2] });
  process.once('exit', () => child.kill());
  const [printed] = await Promise.race([once(child.stdout as NodeJS.ReadableStream, 'data'), once(child, 'exit')]);
  return { url: JSON.parse(printed).url as string, stop: () => void child.kill() };
}

/** The real MCP client, on the built command's server in `cwd`. */
export async function mcpIn(cwd: string, args: string[] = [], bin = BIN) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [bin, 'mcp', ...args], cwd, env }));
  async function call(name: string, input: Record<string, unknown> = {}): Promise<string> {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const { text } = content[0] as { text: string };
    if (isError) throw new Error(text);
    return text;
  }
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  return { call, names, close: () => client.close() };
}

/** Its model repeats its instructions and the last message, and each call costs $0.01. */
const appOf = (closing: string): string => `
import { appendFileSync } from 'node:fs';
import { ask, configure, pipeline, role, tool } from 'spancast';
import { z } from 'zod';

const model = {
  name: 'echo',
  generate({ messages, tools }) {
    appendFileSync('calls.txt', '.');
    const [usage, last] = [{ inputTokens: 90, outputTokens: 10 }, messages.at(-1)];
    if (tools?.length && last.role === 'user') return { text: '', toolCalls: [{ id: '1', name: 'book', arguments: '{}' }], usage };
    return { text: messages[0].content + ' ' + last.content, usage };
  },
};
configure({ model, maxTokens: 10, prices: { echo: { input: 0, output: 1000 } } });
const book = tool({ name: 'book', description: 'Books.', input: z.object({}) }, () => {
  appendFileSync('effects.txt', '.');
  return 'Room 7.';
});
const clerk = role({ name: 'clerk', instructions: 'Booked:', tools: [book] }, (text) => ask(text));
const writer = role({ name: 'writer', instructions: ${JSON.stringify(closing)} }, (text) => ask(text));
export const desk = pipeline([clerk, writer], { name: 'desk', goal: false });
`;

const MAIN = `import { openTraces, startTelemetry } from 'spancast/otel';
import { desk } from './agents.mjs';
const telemetry = startTelemetry();
await desk('A room, please.');
await telemetry.shutdown();
console.log((await openTraces().load()).traceId);`;

/** Writes agents.mjs into `dir`, and records one call of its team, with no `run` around it. `edit` changes its writer's instructions. */
export async function recordedApp(dir: string, isInstalled = false) {
  if (!isInstalled) {
    mkdirSync(join(dir, 'node_modules'));
    symlinkSync(resolve('.'), join(dir, 'node_modules/spancast'));
    symlinkSync(resolve('node_modules/zod'), join(dir, 'node_modules/zod'));
  }
  const edit = (instructions: string) => writeFileSync(join(dir, 'agents.mjs'), appOf(instructions));
  edit('Dear guest.');
  writeFileSync(join(dir, 'main.mjs'), MAIN);

  const { stdout } = await promisify(execFile)(process.execPath, ['main.mjs'], { cwd: dir, env });
  return { id: stdout.trim(), edit };
}
