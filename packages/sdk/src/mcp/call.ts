// One call of a server's tool: with its trace context, as a task where it must be one, and on a live connection.
import { isSpanContextValid, trace } from '@opentelemetry/api';
import { SpancastError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { TASK_FAILED } from '../prompts/tools.js';
import { unlessAborted } from '../scope/signals.js';
import { type Fields, fieldsOf } from '../values/json.js';

export interface ListedTool {
  name: string;
  description?: string | undefined;
  inputSchema: object;
  annotations?: { readOnlyHint?: boolean | undefined } | undefined;
  execution?: { taskSupport?: string | undefined } | undefined;
}

/** A connected `Client` of `@modelcontextprotocol/client`. */
export interface McpClient {
  listTools(params?: { cursor?: string }): Promise<{ tools: ListedTool[]; nextCursor?: string | undefined }>;
  callTool(
    params: { name: string; arguments?: Record<string, unknown>; _meta?: Record<string, unknown> },
    options?: { signal?: AbortSignal; timeout?: number },
  ): Promise<unknown>;
}

/** What a `Client` has besides. */
interface Protocol {
  request(request: { method: string; params: Fields }, schema: object, options?: Sending): Promise<Fields>;
  close(): Promise<void>;
}

interface Sending {
  readonly signal: AbortSignal;
  readonly timeout: number | undefined;
}

/** It goes by no propagator, since an application need not have registered one. Baggage stays here. */
function traceMeta(): { _meta?: Fields } {
  const span = trace.getActiveSpan()?.spanContext();
  if (!span || !isSpanContextValid(span)) return {};
  const traceparent = `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, '0')}`;
  const tracestate = span.traceState?.serialize();
  return { _meta: { traceparent, ...(tracestate && { tracestate }) } };
}

const ANY_RESULT = { '~standard': { version: 1, vendor: 'spancast', validate: (value: unknown) => ({ value }) } };

async function callAsTask(client: Protocol, params: Fields, sending: Sending): Promise<unknown> {
  const started = await client.request({ method: 'tools/call', params: { ...params, task: {} } }, ANY_RESULT, sending);
  const { taskId } = fieldsOf(started.task);
  if (taskId === undefined) return started;
  // The server answers this when the task has ended.
  return client.request({ method: 'tasks/result', params: { taskId } }, ANY_RESULT, sending).catch((cause) => {
    client.request({ method: 'tasks/cancel', params: { taskId } }, ANY_RESULT).catch(() => {});
    throw new SpancastError('MCP_TOOL_FAILED', TASK_FAILED, { cause, detail: messageOf(cause) });
  });
}

/** Whether the call was not run, since the server has ended, or has forgotten the session as it does on a restart. */
function isDisconnected(error: unknown): boolean {
  const { status } = fieldsOf(error);
  return (
    status === 404 || (status === 400 && /session/i.test(messageOf(error))) || messageOf(error) === 'Not connected'
  );
}

/** A client's latest reconnection, which all the calls that lost the connection before it share. */
const reconnections = new WeakMap<McpClient, Promise<unknown>>();

export async function callServer(
  client: McpClient,
  { name, execution }: ListedTool,
  args: Fields,
  sending: Sending,
  reconnect: (() => unknown) | undefined,
): Promise<unknown> {
  const protocol = client as McpClient & Protocol;
  const params = { name, arguments: args, ...traceMeta() };
  const send = (): Promise<unknown> =>
    execution?.taskSupport === 'required' ? callAsTask(protocol, params, sending) : client.callTool(params, sending);
  const before = reconnections.get(client);
  if (before)
    await unlessAborted(
      before.catch(() => {}),
      sending.signal,
    );
  try {
    return await send();
  } catch (cause) {
    if (!isDisconnected(cause)) throw cause;
    if (!reconnect) {
      const message = 'The connection to the MCP server is lost. Give mcpTools() a `reconnect` function.';
      throw new SpancastError('MCP_UNAVAILABLE', message, { cause, detail: messageOf(cause) });
    }
  }
  if (reconnections.get(client) === before) reconnections.set(client, protocol.close().then(reconnect));
  await unlessAborted(reconnections.get(client) as Promise<unknown>, sending.signal);
  return send();
}
