// A conversation's turns. They have the shape that chat APIs have in common, so that stored histories fit as they are.
import { type Fields, isFields } from './json.js';

export interface TextPart {
  type: 'text';
  text: string;
}

/** A part of a user's turn. */
export type Part =
  | TextPart
  | { type: 'image_url'; image_url: { url: string; detail?: 'auto' | 'low' | 'high' } }
  | { type: 'input_audio'; input_audio: { data: string; format: 'wav' | 'mp3' } }
  | { type: 'file'; file: { file_data?: string; file_id?: string; filename?: string } };

export interface AssistantMessage {
  role: 'assistant';
  content?: string | (TextPart | { type: 'refusal'; refusal: string })[] | null;
  name?: string;
  refusal?: string | null;
  tool_calls?: (
    | { type: 'function'; id: string; function: { name: string; arguments: string } }
    | { type: 'custom'; id: string; custom: { name: string; input: string } }
  )[];
}

/** One turn of a conversation. */
export type Message =
  | { role: 'system'; content: string | TextPart[]; name?: string }
  | { role: 'developer'; content: string | TextPart[]; name?: string }
  | { role: 'user'; content: string | Part[]; name?: string }
  | AssistantMessage
  | { role: 'tool'; content: string | TextPart[]; tool_call_id: string }
  | { role: 'function'; content: string | null; name: string };

export type MessageCall = NonNullable<AssistantMessage['tool_calls']>[number];

export const callsOf = (message: Message | undefined): readonly MessageCall[] =>
  (message?.role === 'assistant' && message.tool_calls) || [];

const ROLES: readonly unknown[] = ['system', 'developer', 'user', 'assistant', 'tool', 'function'];

export const hasRole = (value: unknown): value is Fields => isFields(value) && ROLES.includes(value.role);

export const isInstruction = ({ role }: Message): boolean => role === 'system' || role === 'developer';

const isPart = (part: unknown): boolean => isFields(part) && (part.type !== 'text' || typeof part.text === 'string');
const isCall = (call: unknown): boolean => isFields(call) && isFields(call.function ?? call.custom);

/** Whether a turn that comes from a file or a store has its content and its tool calls in their shapes. */
export function isTurn(value: unknown): boolean {
  if (!isFields(value)) return false;
  const [content, calls] = [value.content ?? '', value.tool_calls ?? []];
  const hasContent = typeof content === 'string' || (Array.isArray(content) && content.every(isPart));
  return hasContent && Array.isArray(calls) && calls.every(isCall);
}
