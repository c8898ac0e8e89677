// Keeps a stream's final text true to the run's output.
import { nextReplyId } from '../ask/relay.js';
import type { ResetEvent, TextDeltaEvent, WorkEvent } from '../scope/events.js';

/**
 * Passes on a run's events, so that the final text since the last final `reset` is that of one reply at a time and,
 * in the end, the run's output.
 */
export class FinalText {
  /** The reply whose text stands as the answer. */
  #standing: { readonly replyId: number; readonly agent: string; text: string } | undefined;
  /** The latest reply that was meant as the answer. Earlier ones that still write are drafts. */
  #latest = 0;
  readonly #demoted = new Set<number>();
  #ended = false;

  constructor(private readonly send: (event: WorkEvent) => void) {}

  pass(event: WorkEvent): void {
    // Work that ignores an abort may outlive its run.
    if (this.#ended) return;
    if (event.type === 'text' && event.final) this.#text(event);
    else if (event.type === 'reset' && event.final) this.#reset(event);
    else this.send(event);
  }

  /** Sends what is missing of a text `output`. `agent` is credited with text that no model streamed. */
  succeed(output: unknown, agent: string): void {
    this.#ended = true;
    if (typeof output !== 'string') return;
    if (!output.startsWith(this.#standing?.text ?? '')) this.#takeBack();
    const from = this.#standing ?? { agent, replyId: nextReplyId(), text: '' };
    const delta = output.slice(from.text.length);
    if (delta !== '') this.send({ type: 'text', agent: from.agent, delta, final: true, replyId: from.replyId });
  }

  fail(): void {
    this.#ended = true;
    this.#takeBack();
  }

  #text(event: TextDeltaEvent): void {
    const { replyId, agent, delta } = event;
    if (replyId < this.#latest) {
      this.#demoted.add(replyId);
      this.send({ ...event, final: false });
      return;
    }
    if (replyId > this.#latest) this.#takeBack();
    this.#latest = replyId;
    this.#standing ??= { replyId, agent, text: '' };
    this.#standing.text += delta;
    this.send(event);
  }

  #reset({ replyId }: ResetEvent): void {
    if (replyId === undefined || replyId === this.#standing?.replyId) this.#takeBack();
    else if (this.#demoted.delete(replyId)) this.send({ type: 'reset', final: false, replyId });
  }

  #takeBack(): void {
    if (this.#standing) this.send({ type: 'reset', final: true, replyId: this.#standing.replyId });
    this.#standing = undefined;
  }
}
