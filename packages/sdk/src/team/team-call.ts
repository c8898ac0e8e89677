// The `Team` of one call of a topology. Each message, review and decision gets its scope and its span.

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
import { type Decision, decide } from '../telemetry/decision.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { review, type Verdict } from '../telemetry/review.js';
import { type OpenSpan, observe } from '../telemetry/span.js';
import { withholdUnjudged } from '../telemetry/waiting.js';
import { toText } from '../values/text.js';
import { memberInfo } from './members.js';
import type { Checkpoint, ReviewOptions, SendOptions, Team } from './team.js';
import { Turn } from './turn.js';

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

function pathOf({ path }: Scope, to: string, { key, taskId, turn, id, purpose, within = '' }: SendOptions): string {
  // A message that is sent again under its id is a further round of it, so that its tools keep their keys.
  const again = id !== undefined && purpose === 'retry' ? '#2' : '';
  return `${path}${within}/${to}${marked(':', key ?? taskId)}${marked('#', turn)}${marked('@', id)}${again}`;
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
    // The receiver of a letter may go on to wait for the work of others.
    if (id === undefined) memory()?.begins(scope);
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
