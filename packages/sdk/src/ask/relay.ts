import { randomUUID } from 'node:crypto';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';

const replies = shared('replies', () => ({ count: 0 }));

export const nextReplyId = (): number => ++replies.count;

/** Carries the text of one `ask` to those who read it as it comes. */
export interface TextRelay {
  /** Gives the listener for the next reply. */
  nextReply(): (delta: string) => void;
  /** Tells the run's listener that the latest reply, which reads `text`, has passed its checks. */
  pass(text: string): void;
  /** Tells the run's listener that the latest reply's text does not stand. */
  withdraw(): void;
  /** The same, where all who read understand that, so that a reply that breaks off can be asked for again. */
  readonly takeBack: (() => void) | undefined;
}

/** Undefined when nobody reads, and then the reply is not streamed. JSON is no text for a run's listener. */
export function relayFor(
  scope: Scope,
  structured: boolean,
  checked: boolean,
  reader?: (delta: string) => void,
): TextRelay | undefined {
  const emit = structured ? undefined : scope.run?.emit;
  if (!emit && !reader) return undefined;
  const { final } = scope;
  const agent = scope.role?.agent ?? '';
  const check = checked ? randomUUID() : undefined;
  const awaits = check ? [...scope.awaits, check] : scope.awaits;
  let sent: number | undefined;
  const withdraw = (): void => {
    if (sent !== undefined) emit?.({ type: 'reset', final, replyId: sent });
    sent = undefined;
  };
  return {
    withdraw,
    pass: (text) => check && emit?.({ type: 'verdict', check, passed: true, text }),
    takeBack: reader ? undefined : withdraw,
    nextReply() {
      const replyId = nextReplyId();
      return (delta) => {
        sent = replyId;
        reader?.(delta);
        emit?.({ type: 'text', agent, delta, final, replyId, awaits });
      };
    },
  };
}
