// Messages in the shape that the GenAI conventions give them on spans.
import { fieldsOf, listOf } from '../values/json.js';
import { callsOf, isInstruction, type Message } from '../values/message.js';
import type { Reply } from './model.js';

type Part = Readonly<Record<string, unknown>>;

export interface RecordedMessage {
  readonly role: string;
  readonly parts: readonly Part[];
  /** Only of an output. */
  readonly finish_reason?: string;
}

// Images, audio and files are named, not copied: they would swamp a trace.
function contentParts(content: Message['content']): Part[] {
  if (!content) return [];
  if (typeof content === 'string') return [{ type: 'text', content }];
  // An instrumented client's request may be of any shape.
  return listOf(content).map((part) =>
    part.type === 'text' ? { type: 'text', content: part.text } : { type: part.type },
  );
}

function partsOf(message: Message): Part[] {
  if (message.role === 'tool') {
    return [{ type: 'tool_call_response', id: message.tool_call_id, response: message.content }];
  }

  return [
    ...contentParts(message.content),
    ...listOf(callsOf(message)).map((call) => ({
      type: 'tool_call',
      id: call.id,
      ...fieldsOf(call.type === 'custom' ? call.custom : call.function),
    })),
  ];
}

export function instructionParts(messages: readonly Message[]): Part[] {
  return messages.filter(isInstruction).flatMap(partsOf);
}

export function inputMessages(messages: readonly Message[]): RecordedMessage[] {
  return messages
    .filter((message) => !isInstruction(message))
    .map((message) => ({ role: message.role, parts: partsOf(message) }));
}

export function outputMessages({ text, toolCalls, finishReason }: Reply): RecordedMessage[] {
  const calls = toolCalls.map((call) => ({ type: 'tool_call', ...call }));
  return [
    {
      role: 'assistant',
      parts: [...contentParts(text), ...calls],
      finish_reason: finishReason === 'tool_calls' ? 'tool_call' : finishReason,
    },
  ];
}
