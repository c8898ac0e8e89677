// What a topology can do: send work, have it reviewed, decide. Each makes its span.

import { randomUUID } from 'node:crypto';
import { wrappedOf } from '../agents/metadata.js';
import { FLOOR, floorOf } from '../ask/floor.js';
import { bounded } from '../model/bounds.js';
import { type Deed, memory } from '../model/feature.js';
import { maskContent } from '../run/step.js';
import type { Outcome } from '../scope/events.js';
import { branch, branchFor, type Inputs, inferredGoal, join, withoutFiles } from '../scope/inputs.js';
import { newHolder } from '../scope/masks.js';
import { type AnyMember, callMember, isMember, type Member } from '../scope/member.js';
import { markDegraded } from '../scope/run-state.js';
import { type Brief, currentScope, type HeldBrief, type Scope } from '../scope/scope.js';
import { throwIfAborted } from '../scope/signals.js';
import type { Purpose } from '../scope/usage.js';
import { type Decision, decide } from '../telemetry/decision.js';
import { ATTR, CONTENT, type MessageType } from '../telemetry/names.js';
import { review, type Verdict } from '../telemetry/review.js';
import { type OpenSpan, observe } from '../telemetry/span.js';
import { withholdUnjudged } from '../telemetry/waiting.js';
import { toText } from '../values/text.js';
import { memberInfo } from './members.js';
import { Turn } from './turn.js';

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
  /** Stands for `taskId` in recordings and idempotency keys, where that depends on the work's place in a list. */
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
  /** The point in a sender's work that this message follows, where it is delivered from elsewhere. */
  readonly after?: Checkpoint;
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

const BRIEF_KEYS = [
  'task',
  'results',
  'opinions',
  'feedback',
  'rejected',
  'workers',
] as const satisfies readonly (keyof Brief)[];

function mergeBriefs(inherited: HeldBrief, own: Brief): HeldBrief {
  const merged: Record<string, unknown> = { ...inherited };
  for (const key of BRIEF_KEYS) if (own[key] !== undefined) merged[key] = own[key];
  if (inherited.results && own.results) merged.results = [...inherited.results, ...own.results];
  return merged;
}

export function reviewerBrief(task: string | undefined, input: unknown): HeldBrief {
  return { ...(task !== undefined && { task }), ...(input !== undefined && { input: toText(input) }) };
}

const marked = (mark: string, part: string | number | undefined): string => (part === undefined ? '' : mark + part);

function pathOf({ path }: Scope, to: string, { key, taskId, turn, id, purpose }: SendOptions): string {
  // A message that is sent again under its id is a further round of it, so that its tools keep their keys.
  const again = id !== undefined && purpose === 'retry' ? '#2' : '';
  return `${path}/${to}${marked(':', key ?? taskId)}${marked('#', turn)}${marked('@', id)}${again}`;
}

// `send` takes any member at run time, so the mistakes that a build-time check finds are looked for here too.
function checkReceiver(member: AnyMember, owner: string): void {
  if (!isMember(member) || wrappedOf(member)?.isMethod) memberInfo(member, owner);
}

/** The team of one call of a topology. */
export class TeamCall implements Team {
  readonly brief: HeldBrief;
  /** The output of the latest message that did work: latest by when it was sent, which does not depend on timing. */
  #latest: { readonly output: unknown; readonly order: number } | undefined;
  #best: (() => unknown) | undefined;
  #sent = 0;
  /** Whether a stream's reader holds text that was meant as the answer. */
  #hasAnswered = false;
  /** The id that each output's text waits under, by receiver and task. */
  readonly #awaited = new Map<string, string>();

  constructor(
    readonly name: string,
    private readonly kind: string,
    private readonly scope: Scope,
    private readonly input: unknown,
  ) {
    const { [FLOOR]: _floor, ...brief } = scope.brief ?? {};
    this.brief = brief;
  }

  turn(): Turn {
    return new Turn(this.scope);
  }

  effectsOf(to: string, options: SendOptions): readonly Deed[] {
    const scope = currentScope();
    return memory()?.deedsWithin({ ...scope, path: pathOf(scope, to, options) }) ?? [];
  }

  async send<Input, Output>(
    to: string,
    member: Member<Input, Output>,
    input: Input,
    options: SendOptions = {},
  ): Promise<Output> {
    checkReceiver(member, `${this.name}: "${to}"`);
    const outer = currentScope();
    throwIfAborted(outer.signal);
    throwIfAborted(options.signal);
    const { from = this.name, type = 'task', taskId, turn, id, signal } = options;
    const order = ++this.#sent;
    if (options.final) {
      if (this.#hasAnswered) this.withdrawAnswer();
      this.#hasAnswered = true;
    }
    const check = options.reviewed ? randomUUID() : undefined;
    if (check) this.#awaited.set(`${to}${marked(':', taskId)}`, check);
    const earlier = (options.after?.inputs as Inputs | undefined)?.slice(0, outer.inputs.length) ?? outer.inputs;
    const brief = mergeBriefs(options.inherit === false ? {} : this.brief, options);
    // In a conversation, whoever gives the answer can hand over.
    const floor = (options as HeldBrief)[FLOOR] ?? (options.final ? floorOf(this.scope) : undefined);
    const holder = newHolder(outer, input);
    // The team's files go with a task. An item of a list or a later stage has its own input, and would pay for all others'.
    const hasFiles = options.task !== undefined || input === this.input;
    const scope: Scope = {
      ...outer,
      holder,
      inputs: branchFor(hasFiles ? earlier : withoutFiles(earlier), input),
      awaits: check ? [...outer.awaits, check] : outer.awaits,
      voice: options.independent ? `${outer.voice}/${to}${marked(':', taskId)}${marked('#', turn)}` : outer.voice,
      role: undefined,
      brief: floor ? { ...brief, [FLOOR]: floor } : brief,
      purpose: outer.purpose === 'coordination' ? outer.purpose : (options.purpose ?? outer.purpose),
      final: this.scope.final && options.final === true,
      path: pathOf(outer, to, options),
    };
    const attributes = {
      [ATTR.messageId]: id ?? randomUUID(),
      [ATTR.messageFrom]: from,
      [ATTR.messageTo]: to,
      [ATTR.messageType]: type,
      [ATTR.taskId]: taskId ?? `t${order}`,
      [ATTR.turn]: turn ?? order,
    };
    const emit = scope.run?.emit;
    const onEnd = (span: OpenSpan, status: Outcome, output: unknown): void => {
      if (status === 'ok') span.content(CONTENT.output, output);
      withholdUnjudged(holder, input, status === 'ok' ? undefined : { error: output });
      if (holder.masks) maskContent(span, { input, task: options.task });
      emit?.({ type: 'step', kind: 'message', name: to, status });
    };
    const output = await observe({ kind: 'message', name: `send ${to}`, attributes, scope, onEnd }, (span) => {
      emit?.({ type: 'step', kind: 'message', name: to, status: 'started' });
      span.content(CONTENT.input, input);
      span.content(CONTENT.task, options.task);
      span.content(CONTENT.comment, options.feedback);
      return bounded({ signal }, to, () => callMember(member, input));
    });
    join(outer.inputs, scope.inputs);
    if (options.purpose !== 'coordination' && order > (this.#latest?.order ?? 0)) this.#latest = { output, order };
    return output;
  }

  async review<Output>(
    subject: string,
    reviewer: Member<Output, Verdict>,
    output: Output,
    { task = this.brief.task, input, round = 1, taskId }: ReviewOptions = {},
  ): Promise<Verdict> {
    const name = memberInfo(reviewer, `${this.name}: the reviewer`).name ?? 'reviewer';
    const outer = currentScope();
    throwIfAborted(outer.signal);
    const scope: Scope = {
      ...outer,
      role: undefined,
      inputs: branchFor(outer.inputs, output),
      brief: { ...reviewerBrief(task, input), underReview: toText(output) },
      purpose: 'coordination',
      final: false,
      path: `${outer.path}/review ${subject}${marked(':', taskId)}#${round}`,
    };
    const verdict = await review({ subject, reviewer: name, layer: 'reviewer', round, taskId, output, scope }, () =>
      callMember(reviewer, output),
    );
    const check = this.#awaited.get(`${subject}${marked(':', taskId)}`);
    const text = typeof output === 'string' ? output : undefined;
    if (check) outer.run?.emit?.({ type: 'verdict', check, passed: verdict.passed, text });
    if (!verdict.passed && this.#hasAnswered) this.withdrawAnswer();
    return verdict;
  }

  decide<D extends Decision>(what: string, choose: D | (() => D | PromiseLike<D>), brief: Brief = {}): Promise<D> {
    const outer = currentScope();
    // A supervisor's roster goes to Spancast's own role, so no code of the user's stands in front of its input.
    const inferred = this.kind === 'supervisor' && brief.workers ? inferredGoal(outer.inputs) : undefined;
    const goal =
      outer.goal ?? (inferred && outer.inputs.at(-1)?.text() === inferred.text() ? inferred.text() : undefined);
    const scope = { ...outer, goal, role: undefined, brief: mergeBriefs(this.brief, brief) };
    return decide(scope, what, typeof choose === 'function' ? choose : () => choose);
  }

  get firstVersion(): 'replay' | 'resume' | undefined {
    return memory()?.firstVersion(this.scope);
  }

  checkpoint(): Checkpoint {
    return { inputs: branch(currentScope().inputs) };
  }

  keysOf(items: readonly unknown[]): readonly (string | undefined)[] {
    return memory()?.itemKeys(this.scope, items) ?? [];
  }

  degrade(): void {
    markDegraded(this.scope);
  }

  setBest(best: () => unknown): void {
    this.#best = best;
  }

  get hasOwnBest(): boolean {
    return this.#best !== undefined;
  }

  /** The best result so far, if there is one. */
  best(): { readonly output: unknown } | undefined {
    if (!this.#best) return this.#latest;
    const output = this.#best();
    return output === undefined ? undefined : { output };
  }

  /** Tells a stream's reader to drop the text that it took for the answer. */
  withdrawAnswer(): void {
    this.#hasAnswered = false;
    if (this.scope.final) this.scope.run?.emit?.({ type: 'reset', final: true });
  }
}
