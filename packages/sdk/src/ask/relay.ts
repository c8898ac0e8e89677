import type { Scope } from '../core/scope.js';
import { shared } from '../core/shared.js';

const replies = shared('replies', () => ({ count: 0 }));

/** Carries the text of one `ask` to those who read it as it comes. */
export interface TextRelay {
  /** Gives the listener for the next reply. */
  nextReply(): (delta: string) => void;
  /** Tells the run's listener that the latest reply's text does not stand. */
  withdraw(): void;
}

/** Undefined when nobody reads, and then the reply is not streamed. JSON is no text for a run's listener. */
export function relayFor(scope: Scope, structured: boolean, reader?: (delta: string) => void): TextRelay | undefined {
  const emit = structured ? undefined : scope.run?.emit;
  if (!emit && !reader) return undefined;
  const { final } = scope;
  const agent = scope.role?.agent ?? '';
  let sent: number | undefined;
  return {
    nextReply() {
      const replyId = ++replies.count;
      return (delta) => {
        sent = replyId;
        reader?.(delta);
        emit?.({ type: 'text', agent, delta, final, replyId });
      };
    },
    withdraw() {
      if (sent !== undefined) emit?.({ type: 'reset', final, replyId: sent });
      sent = undefined;
    },
  };
}
