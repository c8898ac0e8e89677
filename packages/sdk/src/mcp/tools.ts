import { ConfigError, SpancastError } from '../errors/errors.js';
import { expectFunction, expectKnown, expectNumber, expectText, invalid, MAX_DELAY_MS } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import type { ToolContext, ToolOptions } from '../model/tool.js';
import { LinkedController } from '../scope/signals.js';
import { digest, type Fields, stringOf } from '../values/json.js';
import { callServer, type ListedTool, type McpClient } from './call.js';
import { inputOf } from './input.js';
import { resultOf } from './result.js';

/** One tool of a server, for a role's `tools`. */
export interface McpTool extends Readonly<ToolOptions> {
  readonly name: string;
  readonly execute: (args: unknown, context: ToolContext) => Promise<unknown>;
}

export interface McpOptions {
  /** The tools to take, by the server's names. Default all. */
  only?: readonly string[];
  /** Put before each name, to tell the tools of two servers apart. */
  prefix?: string;
  /** The tools that may run twice, by the server's names, or `'declared'` to trust its `readOnlyHint`. Default none. */
  readOnly?: readonly string[] | 'declared';
  /** The limit on one call. The client's default is 60 seconds. */
  timeoutMs?: number;
  /**
   * Connects the client anew, as in `() => client.connect(newTransport())`, once the server has ended or has forgotten
   * the session. The call that found this out was not run, and is sent again. Without it, that call fails.
   */
  reconnect?: () => unknown;
}

const OWNER = 'mcpTools()';
const OPTIONS = ['only', 'prefix', 'readOnly', 'timeoutMs', 'reconnect'];
const MAX_PAGES = 100;
const MAX_NAME_LENGTH = 64;

function checkOptions(client: McpClient, options: McpOptions): void {
  if (typeof client?.listTools !== 'function') {
    throw invalid(OWNER, 'the client', 'a connected Client of @modelcontextprotocol/client', client);
  }
  expectKnown(OWNER, options, OPTIONS);
  const { only = [], readOnly = [] } = options;
  if (!Array.isArray(only)) throw invalid(OWNER, 'only', 'a list of names', only);
  if (!Array.isArray(readOnly) && readOnly !== 'declared') {
    throw invalid(OWNER, 'readOnly', "a list of names or 'declared'", readOnly);
  }
  expectFunction(OWNER, 'reconnect', options.reconnect);
  expectText(OWNER, 'prefix', options.prefix);
  expectNumber(OWNER, 'timeoutMs', options.timeoutMs, { min: 1, max: MAX_DELAY_MS });
}

async function listAll(client: McpClient): Promise<ListedTool[]> {
  const tools: ListedTool[] = [];
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const listed = await client.listTools(cursor ? { cursor } : undefined).catch((cause) => {
      const message = `${OWNER} could not list the server's tools. Await client.connect(transport) first.`;
      throw new SpancastError('MCP_UNAVAILABLE', message, { cause, detail: messageOf(cause) });
    });
    tools.push(...listed.tools);
    cursor = listed.nextCursor;
    if (!cursor) return tools;
  }
  throw new SpancastError('MCP_UNAVAILABLE', `${OWNER}: the server's list of tools goes on past ${MAX_PAGES} pages.`);
}

/** MCP allows dots and 128 characters in a name. Model servers do not. `others` are the server's other names. */
function modelName(prefix: string, name: string, others: readonly string[]): string {
  const plainOf = (one: string): string => (prefix + one).replace(/[^\w-]/g, '_');
  const [whole, plain] = [prefix + name, plainOf(name)];
  const clashes = plain !== whole && others.some((other) => other !== name && plainOf(other) === plain);
  if (plain.length <= MAX_NAME_LENGTH && !clashes) return plain;
  return `${plain.slice(0, MAX_NAME_LENGTH - 9)}_${digest(whole).slice(0, 8)}`;
}

async function toTool(client: McpClient, listed: ListedTool, name: string, options: McpOptions): Promise<McpTool> {
  const { readOnly = [], timeoutMs: timeout, reconnect } = options;
  return {
    name,
    description: stringOf(listed.description) || listed.name,
    input: await inputOf(listed.inputSchema),
    readOnly: readOnly === 'declared' ? listed.annotations?.readOnlyHint === true : readOnly.includes(listed.name),
    async execute(args, context) {
      const controller = new LinkedController([context.signal]);
      try {
        const sending = { signal: controller.signal, timeout };
        return resultOf(name, await callServer(client, listed, args as Fields, sending, reconnect));
      } finally {
        controller.unlink();
      }
    },
  };
}

/**
 * The tools that the server lists now, for a role's `tools`: call it again when they change. The client stays the
 * caller's to close. A list that is empty, or longer than 100 pages, throws `MCP_UNAVAILABLE`.
 *
 * Arguments are checked before they are sent, as far as the schema can be compiled here; the rest is left to the server.
 * Each call has the trace context in `_meta`, and an abort cancels it on the server. A tool that only runs as a task is
 * waited for.
 *
 * The model gets a result's text, structured content, resources and links, or its error, with nothing said twice.
 * Images, PDFs and audio go as attachments, and other bytes are named. Characters that models refuse in a name become
 * `_`. A name that then equals another, or is over 64 characters, is ended with a hash.
 */
export async function mcpTools(client: McpClient, options: McpOptions = {}): Promise<McpTool[]> {
  checkOptions(client, options);
  const { only, readOnly, prefix = '' } = options;
  const listed = await listAll(client);
  // A client that is not connected lists nothing, and a role with no tools would make its answers up.
  if (listed.length === 0) {
    throw new SpancastError(
      'MCP_UNAVAILABLE',
      `${OWNER}: the server lists no tools. Await client.connect(transport) first.`,
    );
  }
  const names = listed.map(({ name }) => name);
  const missing = [...(only ?? []), ...(Array.isArray(readOnly) ? readOnly : [])].find((name) => !names.includes(name));
  if (missing !== undefined) {
    throw new ConfigError('UNKNOWN_TOOL', `The MCP server has no tool "${missing}". It has: ${names.join(', ')}.`);
  }
  const chosen = listed.filter(({ name }) => !only || only.includes(name));
  const taken = chosen.map(({ name }) => name);
  return Promise.all(chosen.map((tool) => toTool(client, tool, modelName(prefix, tool.name, taken), options)));
}
