// Words a request in a server's dialect, for Chat Completions or for the Responses API.
import type { ModelSchema, ToolDefinition } from '../../model/model.js';
import { type Fields, fieldsOf, listOf } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import { mapSchemas } from '../../values/schema-gaps.js';
import type { Dialect } from '../wire/providers.js';
import { RESPONSE_ITEMS, textOf } from '../wire/reader.js';
import { formatOf, toolsOf, withInstruction } from '../wire/schema.js';
import type { WireCall } from '../wire/wire-call.js';

/** A server that makes a grammar of the schema reads `items` in the place of a tuple's own types. */
function asBareTuple(node: Fields): Fields {
  const { items: _, ...bare } = node;
  return Array.isArray(node.prefixItems) && node.prefixItems.length === node.maxItems ? bare : node;
}

function namedSchema({ schema, strict }: ModelSchema, { showsSchema }: Dialect): Fields {
  const sent = strict ?? (showsSchema ? schema : mapSchemas(schema, asBareTuple));
  return { name: 'output', strict: strict !== undefined, schema: sent };
}

function functionOf({ name, description, input }: ToolDefinition, { strictTools }: Dialect): Fields {
  if (strictTools && input.strict) return { name, description, parameters: input.strict, strict: true };
  return { name, description, parameters: input.schema };
}

/** The request's messages, with the schema in the instructions unless the server shows it to the model itself. */
function messagesFor(call: WireCall, dialect: Dialect): readonly Message[] {
  const { request } = call;
  const { messages, output } = request;
  if (!output || (dialect.showsSchema && formatOf(request, dialect) === 'json_schema')) return messages;
  return withInstruction(call, output.instruction(toolsOf(request, dialect).length > 0));
}

function plainTurn({ role, name, content, refusal, audio, tool_calls }: Fields): Fields {
  const calls = tool_calls && listOf(tool_calls).map(({ extra_content: _, ...call }) => call);
  return { role, name, content, refusal, audio, tool_calls: calls };
}

/** An earlier assistant turn as this server takes it, whichever server wrote it. */
function turnFor(message: Message, dialect: Dialect, hasTools: boolean): Fields {
  const { [RESPONSE_ITEMS]: _items, provider_blocks: _blocks, ...own } = message as unknown as Fields;
  if (dialect.plainTurns) return plainTurn(own);
  if (!hasTools) return own;
  const turn = { ...dialect.turnDefaults, ...own };
  const [first, ...rest] = listOf(own.tool_calls);
  if (first && dialect.toolCallDefaults) turn.tool_calls = [{ ...dialect.toolCallDefaults, ...first }, ...rest];
  return turn;
}

export function chatBody(call: WireCall, dialect: Dialect): Fields {
  const { settings, request, onText } = call;
  const { model, temperature, maxTokens, params } = settings;
  const { output } = request;
  const tools = toolsOf(request, dialect);
  const messages = messagesFor(call, dialect).map((message) =>
    message.role === 'assistant' ? turnFor(message, dialect, request.tools !== undefined) : message,
  );
  const body: Fields = { model, messages };
  if (temperature !== undefined) body.temperature = temperature;
  if (tools.length > 0) body.tools = tools.map((tool) => ({ type: 'function', function: functionOf(tool, dialect) }));
  const type = formatOf(request, dialect);
  if (output && type === 'json_schema') body.response_format = { type, json_schema: namedSchema(output, dialect) };
  if (type === 'json_object') body.response_format = { type };
  if (onText) body.stream_options = { include_usage: true };
  Object.assign(body, params);
  if (maxTokens !== undefined) limitOutput(body, dialect.tokenLimitField, maxTokens);
  return body;
}

/** Sets the one limit that is sent. A limit in `params` may lower it, but not raise what a budget has reserved. */
function limitOutput(body: Fields, field: string, maxTokens: number): void {
  let limit = maxTokens;
  for (const name of ['max_tokens', 'max_completion_tokens', 'max_output_tokens']) {
    if (!(name in body)) continue;
    if (typeof body[name] === 'number' && body[name] > 0) limit = Math.min(limit, body[name]);
    delete body[name];
  }
  body[field] = limit;
}

export function inputPart(part: Fields): Fields {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type === 'file') return { type: 'input_file', ...fieldsOf(part.file) };
  if (part.type !== 'image_url') return part;
  const { url, detail = 'auto' } = fieldsOf(part.image_url);
  return { type: 'input_image', image_url: url, detail };
}

export function itemsOf(message: Fields): readonly Fields[] {
  const { role, content } = message;
  if (role === 'tool')
    return [{ type: 'function_call_output', call_id: message.tool_call_id, output: textOf(content) }];
  if (role !== 'assistant') return [{ role, content: Array.isArray(content) ? content.map(inputPart) : content }];
  const calls = listOf(message.tool_calls).map((call) => {
    const { name, arguments: input } = fieldsOf(call.function);
    return { type: 'function_call', call_id: call.id, name, arguments: input };
  });
  if (message[RESPONSE_ITEMS]) {
    // The turn's calls may have been mended since the items were written.
    return listOf(message[RESPONSE_ITEMS]).map((item) =>
      item.type === 'function_call' ? { ...item, ...calls.shift() } : item,
    );
  }
  const text = textOf(content);
  return text ? [{ role, content: text }, ...calls] : calls;
}

/** `params` that were written for Chat Completions, under their names here: a call may move here by itself. */
function translate({ reasoning_effort: effort, verbosity, ...params }: Fields): Fields {
  if (effort !== undefined) params.reasoning = { effort, ...fieldsOf(params.reasoning) };
  if (verbosity !== undefined) params.text = { verbosity, ...fieldsOf(params.text) };
  const chosen = fieldsOf(params.tool_choice).function;
  if (chosen) params.tool_choice = { type: 'function', ...fieldsOf(chosen) };
  return params;
}

export function responsesBody(call: WireCall, dialect: Dialect): Fields {
  const { settings, request } = call;
  const { model, temperature, maxTokens, params } = settings;
  const { output } = request;
  const tools = toolsOf(request, dialect);
  const input = messagesFor(call, dialect).flatMap((message) => itemsOf(message as unknown as Fields));
  // Nothing is kept on the server, so reasoning has to travel with the conversation.
  const body: Fields = { model, input, store: false };
  if (temperature !== undefined) body.temperature = temperature;
  if (tools.length > 0) {
    body.tools = tools.map((tool) => ({ type: 'function', strict: false, ...functionOf(tool, dialect) }));
    body.include = ['reasoning.encrypted_content'];
  }
  Object.assign(body, params && translate(params));
  const type = formatOf(request, dialect);
  if (output && type !== 'prompt') {
    body.text = {
      format: type === 'json_schema' ? { type, ...namedSchema(output, dialect) } : { type },
      ...fieldsOf(body.text),
    };
  }
  const limit = maxTokens ?? body.max_completion_tokens ?? body.max_tokens;
  if (typeof limit === 'number') limitOutput(body, 'max_output_tokens', limit);
  return body;
}
