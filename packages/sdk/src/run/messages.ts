import { isUnread } from '../scope/follow.js';
import type { Message } from '../values/message.js';
import { toText } from '../values/text.js';

/** What a run adds to its conversation: the user's request, then the answer. Data stands as JSON. */
export function newMessages(request: unknown, output: unknown): Message[] {
  const messages: Message[] = [];
  if (request !== undefined) messages.push({ role: 'user', content: toText(request) });
  if (output !== undefined && !isUnread(output)) messages.push({ role: 'assistant', content: toText(output) });
  return messages;
}
