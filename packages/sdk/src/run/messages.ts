import { isGenerator, isObservable } from '../core/follow.js';
import type { Message } from '../core/settings.js';
import { toText } from '../core/text.js';

/** Such an output holds no answer yet, and its JSON would be its inner workings. */
export function isUnread(output: unknown): boolean {
  if (typeof output !== 'object' || output === null) return false;
  return Symbol.asyncIterator in output || isGenerator(output) || isObservable(output);
}

/** What a run adds to its conversation: the user's request, then the answer. Data stands as JSON. */
export function newMessages(request: unknown, output: unknown): Message[] {
  const messages: Message[] = [];
  if (request !== undefined) messages.push({ role: 'user', content: toText(request) });
  if (output !== undefined && !isUnread(output)) messages.push({ role: 'assistant', content: toText(output) });
  return messages;
}
