// What a topology can do: send work, have it reviewed, decide.

import type { Deed } from '../model/feature.js';
import type { Member } from '../scope/member.js';
import type { Brief } from '../scope/scope.js';
import type { Purpose } from '../scope/usage.js';
import type { Decision } from '../telemetry/decision.js';
import type { MessageType } from '../telemetry/names.js';
import type { Verdict } from '../telemetry/review.js';
import type { Turn } from './turn.js';

/** What was sent to which server up to a point. It decides whether an inferred goal reaches a later prompt. */
export interface Checkpoint {
  readonly inputs: unknown;
}

export interface SendOptions extends Brief {
  /** Default: the topology's name. */
  readonly from?: string;
  /** Default `task`. */
  readonly type?: MessageType;
  /** With `turn`, tells apart messages to one receiver. Neither may depend on timing: replay finds calls by them. */
  readonly taskId?: string;
  readonly turn?: number;
  /**
   * Stands for `taskId` in recordings and idempotency keys, where that depends on the work's place in a list. Give one
   * of `team.keysOf(items)`.
   */
  readonly key?: string;
  /** For a topology in which `taskId` and `turn` do not tell messages apart. Default: a random one. */
  readonly id?: string;
  /** `false` keeps the topology's own briefing from the receiver, as from a helper that does not share its task. */
  readonly inherit?: boolean;
  /** What the receiver's tokens count as. The output of `coordination` is never the topology's `best`. */
  readonly purpose?: Purpose;
  /** Whether the receiver's output is meant as the topology's own, so that `run.stream` can mark its text. */
  readonly final?: boolean;
  /** Says that `review` will judge the output, under this receiver and `taskId`. Its text is held until then. */
  readonly reviewed?: boolean;
  /** Says that the answer must be the receiver's own, as in a vote: `cache` never gives it another's. */
  readonly independent?: boolean;
  /**
   * The point in a sender's work that this message follows, where it is delivered from elsewhere. It is the sender's
   * `team.checkpoint()`.
   */
  readonly after?: Checkpoint;
  /** @internal The deliveries that this message follows from, as a part of its path that no recording holds. */
  readonly within?: string;
  /** Aborts this message's work alone. Messages sent inside `together` share its signal, and need none. */
  readonly signal?: AbortSignal;
}

export interface ReviewOptions {
  /** What the output was meant to be. Default: the task of the topology's own briefing. */
  readonly task?: string;
  /** The topology's input, as all or part of the task. A model sees it only if the work has sent it to that server. */
  readonly input?: unknown;
  /** Default 1. */
  readonly round?: number;
  /** That of the message whose output is judged, where `subject` has several tasks. */
  readonly taskId?: string;
}

/** What the body of a topology works with. `send`, `review` and `decide` each make a span. */
export interface Team {
  /** The topology's name. */
  readonly name: string;
  /** The briefing that the topology itself was given. `send` hands it on, and `review` does not. */
  readonly brief: Brief;
  /** @internal Set in a run that began in the first version of recordings, and must make its calls as that did. */
  readonly firstVersion: 'replay' | 'resume' | undefined;
  /** @internal Begins a turn of a conversation. */
  turn(): Turn;
  /** @internal The effects that the work of one message has had. */
  effectsOf(to: string, options: SendOptions): readonly Deed[];
  /** Gives `input` to `member`, with a briefing that is for it alone. */
  send<Input, Output>(to: string, member: Member<Input, Output>, input: Input, options?: SendOptions): Promise<Output>;
  /** Has the output of `subject` judged by a reviewer that sees the goal, the task and nothing else. */
  review<Output>(
    subject: string,
    reviewer: Member<Output, Verdict>,
    output: Output,
    options?: ReviewOptions,
  ): Promise<Verdict>;
  /** Records a choice. A role that `choose` calls gets `brief`, and its tokens count as coordination. */
  decide<D extends Decision>(what: string, choose: D | (() => D | PromiseLike<D>), brief?: Brief): Promise<D>;
  /** The caller's point in its work, for the `after` of a message that is delivered later. */
  checkpoint(): Checkpoint;
  /** A `key` for the message of each item, by its content, so that a resume finds it wherever it then stands. */
  keysOf(items: readonly unknown[]): readonly (string | undefined)[];
  /** Marks the run `degraded`: its result is a fallback, or has parts missing. */
  degrade(): void;
  /** Says what `onExhausted: 'best'` gives, where that is not the latest output. Undefined means nothing yet. */
  setBest(best: () => unknown): void;
}
