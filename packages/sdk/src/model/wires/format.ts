// How a request says which JSON it wants. Both wire formats share it.
import type { JsonSchema } from '../../core/schema.js';
import type { Message } from '../../core/settings.js';
import type { ModelRequest, ToolDefinition, WireSchema } from '../call.js';
import type { Dialect } from '../providers.js';
import type { Fields } from './reader.js';

/** The tools to offer. Where they cannot stand beside a response format, a request for the answer alone has none. */
export function toolsOf({ tools = [], answerOnly }: ModelRequest, dialect: Dialect): readonly ToolDefinition[] {
  return answerOnly && dialect.format === 'json_schema' && !dialect.formatWithTools ? [] : tools;
}

export function formatOf(request: ModelRequest, dialect: Dialect): Dialect['format'] | undefined {
  if (!request.output) return undefined;
  return toolsOf(request, dialect).length > 0 && !dialect.formatWithTools ? 'prompt' : dialect.format;
}

export function namedSchema({ schema, strict }: WireSchema): Fields {
  return { name: 'output', strict: strict !== undefined, schema: strict ?? schema };
}

export function functionOf({ name, description, input }: ToolDefinition, { strictTools }: Dialect): Fields {
  if (strictTools && input.strict) return { name, description, parameters: input.strict, strict: true };
  return { name, description, parameters: input.schema };
}

const texts = new WeakMap<JsonSchema, string>();

// JSON mode is refused unless the prompt has the word "JSON".
function instructionFor(schema: JsonSchema, hasTools: boolean): string {
  const text = texts.get(schema) ?? JSON.stringify(schema);
  texts.set(schema, text);
  const lead = hasTools ? 'When you need no more tools, answer' : 'Answer';
  return `${lead} with one JSON object and nothing else. It must match this JSON Schema:\n${text}`;
}

/** The request's messages, with the schema in the instructions unless the server shows it to the model itself. */
export function messagesFor(request: ModelRequest, dialect: Dialect): readonly Message[] {
  const { messages, output } = request;
  if (!output || (dialect.showsSchema && formatOf(request, dialect) === 'json_schema')) return messages;
  const text = instructionFor(output.schema, toolsOf(request, dialect).length > 0);
  const [first, ...rest] = messages;
  // Many chat templates take one system message only.
  if (first?.role !== 'system' && first?.role !== 'developer') return [{ role: 'system', content: text }, ...messages];
  const { content } = first;
  const longer = typeof content === 'string' ? `${content}\n\n${text}` : [...content, { type: 'text' as const, text }];
  return [{ ...first, content: longer }, ...rest];
}
