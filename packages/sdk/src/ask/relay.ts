import { randomUUID } from 'node:crypto';
import { CallHold } from '../output/text-calls.js';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';

const replies = shared('replies', () => ({ count: 0 }));

export const nextReplyId = (): number => ++replies.count;

/** Who reads an `ask.stream`. */
export interface Reader {
  text(delta: string): void;
  /** Called before each reply. */
  nextReply(): void;
  /** Whether it can be given another answer in the place of one that has failed its checks. */
  readonly takesAnother: boolean;
}

/** Carries the text of one `ask` to those who read it as it comes. */
export interface TextRelay {
  /** Gives the listener for the next reply. */
  nextReply(): (delta: string) => void;
  /** Passes on what was held back of the latest reply, which has turned out to be no tool call. */
  release(): void;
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
  { structured, checked, hasTools }: Record<'structured' | 'checked' | 'hasTools', boolean>,
  reader?: Reader,
): TextRelay | undefined {
  const emit = structured ? undefined : scope.run?.emit;
  if (!emit && !reader) return undefined;
  const { final } = scope;
  const agent = scope.role?.agent ?? '';
  const check = checked ? randomUUID() : undefined;
  const awaits = check ? [...scope.awaits, check] : scope.awaits;
  let sent: number | undefined;
  let hold: CallHold | undefined;
  const withdraw = (): void => {
    hold?.reset();
    if (sent !== undefined) emit?.({ type: 'reset', final, replyId: sent });
    sent = undefined;
  };
  return {
    withdraw,
    release: () => hold?.release(),
    pass: (text) => check && emit?.({ type: 'verdict', check, passed: true, text }),
    takeBack: reader ? undefined : withdraw,
    nextReply() {
      const replyId = nextReplyId();
      reader?.nextReply();
      const onText = (delta: string): void => {
        sent = replyId;
        reader?.text(delta);
        emit?.({ type: 'text', agent, delta, final, replyId, awaits });
      };
      hold = hasTools ? new CallHold(onText, structured) : undefined;
      return hold?.add ?? onText;
    },
  };
}
