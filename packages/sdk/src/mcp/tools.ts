// The tools of an MCP server, as tools of a role.
import { createHash } from 'node:crypto';
import { ConfigError, SpancastError } from '../errors/errors.js';
import { expectKnown, expectNumber, expectText, invalid, MAX_DELAY_MS } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import type { ToolContext, ToolOptions } from '../model/tool.js';
import { contractOf } from '../output/contract.js';
import { leftOut, remoteToolFailed } from '../prompts/tools.js';
import { linkedController } from '../scope/signals.js';
import { type Fields, fieldsOf, listOf, stringOf } from '../values/json.js';
import type { Schema } from '../values/schema.js';

interface ListedTool {
  name: string;
  description?: string | undefined;
  inputSchema: object;
  annotations?: { readOnlyHint?: boolean | undefined } | undefined;
}

/** One tool of a server, for a role's `tools`. */
export interface McpTool extends Readonly<ToolOptions> {
  readonly name: string;
  readonly execute: (args: unknown, context: ToolContext) => Promise<unknown>;
}

/** A connected `Client` of `@modelcontextprotocol/client`. */
export interface McpClient {
  listTools(params?: { cursor?: string }): Promise<{ tools: ListedTool[]; nextCursor?: string | undefined }>;
  callTool(
    params: { name: string; arguments?: Record<string, unknown> },
    options?: { signal?: AbortSignal; timeout?: number },
  ): Promise<unknown>;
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
}

const OWNER = 'mcpTools()';
const OPTIONS = ['only', 'prefix', 'readOnly', 'timeoutMs'];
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

/** MCP allows dots and 128 characters in a name. Model servers do not. */
function modelName(name: string): string {
  const plain = name.replace(/[^\w-]/g, '_');
  if (plain.length <= MAX_NAME_LENGTH) return plain;
  return `${plain.slice(0, MAX_NAME_LENGTH - 9)}_${createHash('sha256').update(name).digest('hex').slice(0, 8)}`;
}

// A tool's result reaches a model as text, so binary content is named and left out.
function partText(part: Fields): string {
  const { text, uri, mimeType } = part.type === 'resource' ? fieldsOf(part.resource) : part;
  return typeof text === 'string' ? text : leftOut(part.type, mimeType, uri);
}

function resultOf(name: string, answer: unknown): unknown {
  const { content, structuredContent, isError } = fieldsOf(answer);
  const text = listOf(content).map(partText).join('\n');
  if (isError) throw new SpancastError('MCP_TOOL_FAILED', remoteToolFailed(name), { detail: text });
  return structuredContent ?? text;
}

async function inputOf({ name, inputSchema }: ListedTool): Promise<Schema> {
  const { fromJsonSchema } = await import('@modelcontextprotocol/client').catch((cause) => {
    throw new ConfigError('MISSING_PEER', `${OWNER} needs a package: npm install @modelcontextprotocol/client`, {
      cause,
    });
  });
  try {
    const input = fromJsonSchema(inputSchema as Parameters<typeof fromJsonSchema>[0]);
    await contractOf(input, 'Its input');
    return input;
  } catch (cause) {
    const message = `${OWNER}: the schema of the tool "${name}" cannot be used. Leave the tool out with { only }.`;
    throw new ConfigError('UNSUPPORTED_SCHEMA', message, { cause, detail: messageOf(cause) });
  }
}

async function toTool(client: McpClient, listed: ListedTool, options: McpOptions): Promise<McpTool> {
  const { prefix = '', readOnly = [], timeoutMs: timeout } = options;
  const name = modelName(prefix + listed.name);
  return {
    name,
    description: stringOf(listed.description) || listed.name,
    input: await inputOf(listed),
    readOnly: readOnly === 'declared' ? listed.annotations?.readOnlyHint === true : readOnly.includes(listed.name),
    async execute(args, context) {
      const { controller, unlink } = linkedController(context.signal);
      try {
        const params = { name: listed.name, arguments: args as Fields };
        return resultOf(name, await client.callTool(params, { signal: controller.signal, timeout }));
      } finally {
        unlink();
      }
    },
  };
}

/**
 * The tools that the server lists now, for a role's `tools`: call it again when they change. The client stays the
 * caller's to close. A list that is empty, or longer than 100 pages, throws `MCP_UNAVAILABLE`.
 *
 * Arguments are checked against the tool's schema before they are sent, a tool's error goes back to the model, and an
 * abort cancels the call on the server. Images and other binary results are named, not passed on. Characters that
 * models refuse in a name become `_`, and a name over 64 characters is cut and ended with a hash.
 */
export async function mcpTools(client: McpClient, options: McpOptions = {}): Promise<McpTool[]> {
  checkOptions(client, options);
  const { only, readOnly } = options;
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
  return Promise.all(chosen.map((tool) => toTool(client, tool, options)));
}
