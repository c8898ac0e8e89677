// The attachments of tools' results. Most servers take them only from a user, so they follow the results in such a turn.
import { detailOf, ModelError } from '../errors/errors.js';
import { joined, withWording } from '../model/wording.js';
import { ATTACHED, NOT_ATTACHED } from '../prompts/tools.js';
import { type Attachment, isAttachment } from '../values/attachments.js';
import type { Message } from '../values/message.js';
import { toText } from '../values/text.js';

export const attachedTurn = (attachments: readonly Attachment[]): Message => ({
  role: 'user',
  content: [{ type: 'text', text: ATTACHED }, ...attachments],
});

export function isAttachedTurn(message: Message | undefined): boolean {
  const first = Array.isArray(message?.content) ? message.content[0] : undefined;
  return first?.type === 'text' && first.text === ATTACHED;
}

export const attachmentCount = (messages: readonly Message[]): number =>
  messages.flatMap(({ content }): unknown[] => (Array.isArray(content) ? content : [])).filter(isAttachment).length;

/** Whether `error` may come from a model that takes no attachments. Some servers say so with a 404 or a 500. */
export const mayRefuseAttachments = (error: unknown): boolean =>
  error instanceof ModelError &&
  (error.code === 'BAD_REQUEST' || /\b(?:images?|audio|vision|multi-?modal)\b/i.test(detailOf(error)));

/** `messages` for such a model. The results still name what they had. */
export function withoutAttached(messages: readonly Message[]): Message[] {
  return messages.flatMap((message, index) => {
    if (isAttachedTurn(message)) return [];
    if (!isAttachedTurn(messages[index + 1])) return message;
    const told = joined([toText(message.content), NOT_ATTACHED], '\n');
    return withWording({ ...message, content: told.text }, [told]);
  });
}
