import type { ModelRequest, ModelSchema, ToolDefinition } from '../../model/model.js';
import type { Fields } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import type { Dialect } from './providers.js';

/** The tools to offer. Where they cannot stand beside a response format, a request for the answer alone has none. */
export function toolsOf({ tools = [], answerOnly }: ModelRequest, dialect: Dialect): readonly ToolDefinition[] {
  return answerOnly && dialect.format === 'json_schema' && !dialect.formatWithTools ? [] : tools;
}

export function formatOf(request: ModelRequest, dialect: Dialect): Dialect['format'] | undefined {
  if (!request.output) return undefined;
  return toolsOf(request, dialect).length > 0 && !dialect.formatWithTools ? 'prompt' : dialect.format;
}

export function namedSchema({ schema, strict }: ModelSchema): Fields {
  return { name: 'output', strict: strict !== undefined, schema: strict ?? schema };
}

export function functionOf({ name, description, input }: ToolDefinition, { strictTools }: Dialect): Fields {
  if (strictTools && input.strict) return { name, description, parameters: input.strict, strict: true };
  return { name, description, parameters: input.schema };
}

/** The request's messages, with the schema in the instructions unless the server shows it to the model itself. */
export function messagesFor(request: ModelRequest, dialect: Dialect): readonly Message[] {
  const { messages, output } = request;
  if (!output || (dialect.showsSchema && formatOf(request, dialect) === 'json_schema')) return messages;
  const text = output.instruction(toolsOf(request, dialect).length > 0);
  const [first, ...rest] = messages;
  // Many chat templates take one system message only.
  if (first?.role !== 'system' && first?.role !== 'developer') return [{ role: 'system', content: text }, ...messages];
  const { content } = first;
  const longer = typeof content === 'string' ? `${content}\n\n${text}` : [...content, { type: 'text' as const, text }];
  return [{ ...first, content: longer }, ...rest];
}
