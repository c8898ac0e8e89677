import type { Message } from '../core/settings.js';
import { toText } from '../core/text.js';

/** What a run adds to its conversation: the user's request, then the answer. Data stands as JSON. */
export function newMessages(request: unknown, output: unknown): Message[] {
  const messages: Message[] = [];
  if (request !== undefined) messages.push({ role: 'user', content: toText(request) });
  if (output !== undefined) messages.push({ role: 'assistant', content: toText(output) });
  return messages;
}
