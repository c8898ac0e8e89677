import type { TraceSpan } from '../model.js';

/** Attributes under the GenAI conventions' names. Those that are undefined are left out. */
export type Translation = Record<string, unknown>;

/** Gives nothing for a span that is not in this dialect. */
export type Dialect = (span: TraceSpan) => Translation | undefined;

export type Part =
  | { type: 'text'; content: unknown }
  | { type: 'tool_call'; name: unknown; arguments: unknown }
  | { type: 'tool_call_response'; response: unknown };

export interface Message {
  readonly role: unknown;
  readonly parts: readonly Part[];
}

export const textParts = (content: unknown): Part[] =>
  content === undefined || content === '' ? [] : [{ type: 'text', content }];

/** As the conventions store messages. Nothing where none was recorded. */
export function messagesText(messages: readonly Message[]): string | undefined {
  return messages.some(({ parts }) => parts.length > 0) ? JSON.stringify(messages) : undefined;
}
