// The messages of a network, and who waits for whom.
import type { MessageType } from '../telemetry/names.js';

/** A message. Nothing in it depends on timing, so it may go into a prompt whole. */
export interface Envelope<Body = unknown> {
  /** A request that is sent again keeps its id. */
  readonly id: string;
  readonly type: MessageType;
  readonly from: string;
  readonly to: string;
  readonly taskId: string;
  /** One more than that of the message which its sender was handling. */
  readonly turn: number;
  readonly body: Body;
}

export interface MailOptions {
  /** Default: `task` for `send`, and `question` for `request`. */
  readonly type?: MessageType;
  /** Default: that of the message in hand. */
  readonly taskId?: string;
}

/** What an agent can post while it handles a message. */
export interface Mail {
  /** Leaves a message in the mailbox of `to`, and does not wait. If its handler throws, the network fails. */
  send(to: string, body: unknown, options?: MailOptions): void;
  /**
   * Waits for what `to` returns for the message, or throws. Meanwhile the sender takes no other message. A request that
   * would close a circle of waiting agents throws `DeadlockError` at once. One that is still open when its sender
   * returns is cancelled.
   */
  request<Answer = unknown>(to: string, body: unknown, options?: MailOptions): Promise<Answer>;
}

export const MESSAGE_TYPES: readonly MessageType[] = ['task', 'result', 'question', 'answer', 'feedback'];

/** The id of the nth message that is posted while `parentId` is handled: 64 bits of FNV-1a. */
export function messageId(parentId: string, nth: number): string {
  let hash = 0xcbf29ce484222325n;
  for (const char of `${parentId}.${nth}`)
    hash = BigInt.asUintN(64, (hash ^ BigInt(char.charCodeAt(0))) * 0x100000001b3n);
  return `m${hash.toString(36)}`;
}

/** The cycle that `from` would close by waiting for `to`, if any, with `from` at both ends. */
export function cycleThrough(
  from: string,
  to: string,
  waitsFor: (agent: string) => Iterable<string>,
): string[] | undefined {
  const reachedFrom = new Map([[to, from]]);
  for (const agent of reachedFrom.keys()) {
    for (const next of waitsFor(agent)) if (!reachedFrom.has(next)) reachedFrom.set(next, agent);
    if (agent !== from) continue;
    const cycle = [from];
    do cycle.push(reachedFrom.get(cycle.at(-1) as string) as string);
    while (cycle.at(-1) !== from);
    return cycle.reverse();
  }
  return undefined;
}
