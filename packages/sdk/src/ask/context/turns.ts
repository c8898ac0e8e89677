// A conversation as whole turns, and the message in which a summary of the earlier ones is stored.
import { joined, withWording, worded } from '../../model/wording.js';
import { summaryShown } from '../../prompts/context.js';
import { isInstruction, type Message } from '../../values/message.js';
import { isAttachedTurn } from '../attached.js';

/** What a user said, and all that followed it: tool calls, their results, the answer. */
export type Turn = readonly Message[];

export interface Conversation {
  /** The instructions. They are never dropped. */
  readonly head: readonly Message[];
  /** It stands for the turns before `turns`. */
  readonly summary: string | undefined;
  readonly turns: readonly Turn[];
}

// Applications store it, so it is a format. It has no field of its own, since many keep only a role and a text.
const STORED = /^<summary keeps="(\d+)">\n([\s\S]*)\n<\/summary>$/;

/** It stands for all that is before it, but for the last `keeps` turns. */
export const summaryMessage = (summary: string, keeps: number): Message => ({
  role: 'system',
  content: `<summary keeps="${keeps}">\n${summary}\n</summary>`,
});

export const storedSummary = ({ role, content }: Message): RegExpExecArray | null =>
  role === 'system' && typeof content === 'string' ? STORED.exec(content) : null;

export function conversationOf(messages: readonly Message[]): Conversation {
  const head: Message[] = [];
  const turns: Message[][] = [];
  let summary: string | undefined;
  for (const message of messages) {
    const { role } = message;
    const [stored, latest] = [storedSummary(message), turns.at(-1)];
    if (stored) {
      summary = stored[2];
      turns.splice(0, turns.length - Number(stored[1]));
    } else if (!latest && isInstruction(message)) head.push(message);
    else if (!latest || (role === 'user' && !isAttachedTurn(message))) turns.push([message]);
    else latest.push(message);
  }
  return { head, summary, turns };
}

export function messagesOf({ head, summary, turns }: Conversation): Message[] {
  if (!summary) return [...head, ...turns.flat()];
  const first = head[0]?.role === 'system' && typeof head[0].content === 'string' ? [worded(head[0].content)] : [];
  // In the one system turn that every chat template takes.
  const whole = joined([...first, summaryShown(summary)], '\n\n');
  return [withWording({ role: 'system', content: whole.text }, [whole]), ...head.slice(first.length), ...turns.flat()];
}
