import { type Fields, listOf } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import { formatOf, functionOf, messagesFor, namedSchema, toolsOf } from './format.js';
import type { Dialect } from './providers.js';
import { RESPONSE_ITEMS } from './reader.js';
import type { WireCall } from './wire-call.js';

function plainTurn({ role, name, content, refusal, audio, tool_calls }: Fields): Fields {
  const calls = tool_calls && listOf(tool_calls).map(({ extra_content: _, ...call }) => call);
  return { role, name, content, refusal, audio, tool_calls: calls };
}

/** An earlier assistant turn as this server takes it, whichever server wrote it. */
function turnFor(message: Message, dialect: Dialect, hasTools: boolean): Fields {
  const { [RESPONSE_ITEMS]: _, ...own } = message as unknown as Fields;
  if (dialect.plainTurns) return plainTurn(own);
  if (!hasTools) return own;
  const turn = { ...dialect.turnDefaults, ...own };
  const [first, ...rest] = listOf(own.tool_calls);
  if (first && dialect.toolCallDefaults) turn.tool_calls = [{ ...dialect.toolCallDefaults, ...first }, ...rest];
  return turn;
}

export function chatBody({ settings, request, onText }: WireCall, dialect: Dialect): Fields {
  const { model, temperature, maxTokens, params } = settings;
  const { output } = request;
  const tools = toolsOf(request, dialect);
  const messages = messagesFor(request, dialect).map((message) =>
    message.role === 'assistant' ? turnFor(message, dialect, request.tools !== undefined) : message,
  );
  const body: Fields = { model, messages };
  if (temperature !== undefined) body.temperature = temperature;
  if (tools.length > 0) body.tools = tools.map((tool) => ({ type: 'function', function: functionOf(tool, dialect) }));
  const type = formatOf(request, dialect);
  if (output && type === 'json_schema') body.response_format = { type, json_schema: namedSchema(output) };
  if (type === 'json_object') body.response_format = { type };
  if (onText) body.stream_options = { include_usage: true };
  Object.assign(body, params);
  if (maxTokens !== undefined) limitOutput(body, dialect.tokenLimitField, maxTokens);
  return body;
}

/** Sets the one limit that is sent. A limit in `params` may lower it, but not raise what a budget has reserved. */
export function limitOutput(body: Fields, field: string, maxTokens: number): void {
  let limit = maxTokens;
  for (const name of ['max_tokens', 'max_completion_tokens', 'max_output_tokens']) {
    if (!(name in body)) continue;
    if (typeof body[name] === 'number' && body[name] > 0) limit = Math.min(limit, body[name]);
    delete body[name];
  }
  body[field] = limit;
}
