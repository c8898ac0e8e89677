// Where a request's schema goes: into a response format, or into the instructions.
import type { ModelRequest, ToolDefinition } from '../../model/model.js';
import { CONTENT } from '../../telemetry/names.js';
import type { Message } from '../../values/message.js';
import type { Dialect } from './providers.js';
import type { WireCall } from './wire-call.js';

/** The tools to offer. Where they cannot stand beside a response format, a request for the answer alone has none. */
export function toolsOf({ tools = [], answerOnly }: ModelRequest, dialect: Dialect): readonly ToolDefinition[] {
  return answerOnly && dialect.format === 'json_schema' && !dialect.formatWithTools ? [] : tools;
}

export function formatOf(request: ModelRequest, dialect: Dialect): Dialect['format'] | undefined {
  if (!request.output) return undefined;
  return toolsOf(request, dialect).length > 0 && !dialect.formatWithTools ? 'prompt' : dialect.format;
}

export function withInstruction({ request: { messages }, span }: WireCall, text: string): readonly Message[] {
  span?.content(CONTENT.schemaInstruction, text);
  const [first, ...rest] = messages;
  // Many chat templates take one system message only.
  if (first?.role !== 'system' && first?.role !== 'developer') return [{ role: 'system', content: text }, ...messages];
  const { content } = first;
  const longer = typeof content === 'string' ? `${content}\n\n${text}` : [...content, { type: 'text' as const, text }];
  return [{ ...first, content: longer }, ...rest];
}
