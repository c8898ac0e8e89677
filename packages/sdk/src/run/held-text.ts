// Keeps text from a reader until every check that it awaits has passed.
import type { HeldText, InnerEvent, ResetEvent, VerdictEvent, WorkEvent } from '../scope/events.js';

/** `event` for a reader that takes text as it is written. */
export function unheld(event: InnerEvent): WorkEvent | undefined {
  if (event.type !== 'text') return event.type === 'verdict' ? undefined : event;
  const { awaits: _checks, ...text } = event;
  return text;
}

interface Reply {
  readonly first: HeldText;
  text: string;
  readonly awaits: Set<string>;
}

export class TextHold {
  readonly #replies = new Map<number, Reply>();
  /** Replies that the reader has text of. Only for those does it need a reset. */
  readonly #shown = new Set<number>();

  constructor(private readonly send: (event: WorkEvent) => void) {}

  pass(event: InnerEvent): void {
    if (event.type === 'text') this.#text(event);
    else if (event.type === 'verdict') this.#verdict(event);
    else if (event.type === 'reset') this.#reset(event);
    else this.send(event);
  }

  #text(event: HeldText): void {
    if (!event.awaits?.length) {
      this.#show(event, event.delta);
      return;
    }
    const reply = this.#replies.get(event.replyId) ?? { first: event, text: '', awaits: new Set(event.awaits) };
    this.#replies.set(event.replyId, reply);
    reply.text += event.delta;
  }

  #verdict({ check, passed, text }: VerdictEvent): void {
    for (const [replyId, reply] of this.#replies) {
      if (!reply.awaits.delete(check)) continue;
      // A worker may have edited or replaced its reply. The reviewer has then passed something else.
      const stands = passed && (!reply.first.final || text === reply.text);
      if (stands && reply.awaits.size > 0) continue;
      this.#replies.delete(replyId);
      if (stands) this.#show(reply.first, reply.text);
    }
  }

  #reset(event: ResetEvent): void {
    if (event.replyId !== undefined) this.#replies.delete(event.replyId);
    if (event.replyId === undefined || this.#shown.delete(event.replyId)) this.send(event);
  }

  #show({ agent, final, replyId }: HeldText, delta: string): void {
    this.#shown.add(replyId);
    this.send({ type: 'text', agent, delta, final, replyId });
  }
}
