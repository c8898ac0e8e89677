import { type Fields, fieldsOf, listOf } from '../../values/json.js';
import { limitOutput } from './chat-request.js';
import { formatOf, functionOf, messagesFor, namedSchema, toolsOf } from './format.js';
import type { Dialect } from './providers.js';
import { RESPONSE_ITEMS, textOf } from './reader.js';
import type { WireCall } from './wire-call.js';

function inputPart(part: Fields): Fields {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type === 'file') return { type: 'input_file', ...fieldsOf(part.file) };
  if (part.type !== 'image_url') return part;
  const { url, detail = 'auto' } = fieldsOf(part.image_url);
  return { type: 'input_image', image_url: url, detail };
}

function itemsOf(message: Fields): readonly Fields[] {
  const { role, content } = message;
  if (role === 'tool')
    return [{ type: 'function_call_output', call_id: message.tool_call_id, output: textOf(content) }];
  if (role !== 'assistant') return [{ role, content: Array.isArray(content) ? content.map(inputPart) : content }];
  if (message[RESPONSE_ITEMS]) return listOf(message[RESPONSE_ITEMS]);
  const text = textOf(content);
  const calls = listOf(message.tool_calls).map((call) => {
    const { name, arguments: input } = fieldsOf(call.function);
    return { type: 'function_call', call_id: call.id, name, arguments: input };
  });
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

export function responsesBody({ settings, request }: WireCall, dialect: Dialect): Fields {
  const { model, temperature, maxTokens, params } = settings;
  const { output } = request;
  const tools = toolsOf(request, dialect);
  const input = messagesFor(request, dialect).flatMap((message) => itemsOf(message as unknown as Fields));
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
      format: type === 'json_schema' ? { type, ...namedSchema(output) } : { type },
      ...fieldsOf(body.text),
    };
  }
  const limit = maxTokens ?? body.max_completion_tokens ?? body.max_tokens;
  if (typeof limit === 'number') limitOutput(body, 'max_output_tokens', limit);
  return body;
}
