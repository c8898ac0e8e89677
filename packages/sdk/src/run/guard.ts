// Has an input judged before a role or a topology gets it.
import { ConfigError, errorType, SpancastError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import { memory } from '../model/feature.js';
import type { Judged } from '../model/verdicts.js';
import { type Mask, masked, newMask, overlaps, rewrite, settle, WITHHELD, withoutWords } from '../scope/masks.js';
import { callMember, isMember, type Member } from '../scope/member.js';
import { newRun, partOfRun } from '../scope/run-state.js';
import { currentScope, inScope, type RunState, type Scope } from '../scope/scope.js';
import { isFatal, throwIfAborted } from '../scope/signals.js';
import { type ReviewSpec, review, type Verdict } from '../telemetry/review.js';
import { guards } from '../telemetry/waiting.js';
import { isParts } from '../values/attachments.js';
import { toText } from '../values/text.js';
import { screenReasons } from './reasons.js';

export interface GuardVerdict<Input> extends Verdict {
  /** Why the input is refused. It is for your code, and goes to no model. */
  comment?: string | null | undefined;
  /** Takes the place of the input. */
  input?: Input | null | undefined;
}

/**
 * A member that gets an input before any model or tool does, under the limits of what it guards. It sees the history,
 * unless it is a role with `history: false`. A refusal throws `GuardError`, and so does a guard that fails.
 *
 * An `input` that it gives stands for the old one in prompts, the goal, `messages`, spans and the recording, also in
 * those of the steps and the run around it. A refused input stands there as `[withheld]`. So it does in earlier steps
 * and verdicts, back to the last call of a model. The caller of a remote worker keeps what it had. `each` records a
 * digest of every item as it came: where a guess at one must not be checkable, give it a `key`.
 *
 * It makes a review span. A guard that asks a model shows it the input as it came, so the spans inside keep their usage
 * and no content, and its comment is kept without the words that it took out. A recording has its verdict, and its
 * calls only if it passed the input unchanged. A replay or a resume, given the old input or the new, takes that
 * verdict, unless `live` names the guard.
 *
 * Work that fails may not have reached its guard. So in a program with guards its input stands as `[withheld]`, unless
 * they have judged all of it, or it has met a model and no guard. So does a list that waits for an approval before all
 * its items are judged. Give such input again to resume or fork.
 *
 * ```ts
 * import { ask, GuardError, role } from 'spancast';
 *
 * const guard = (said: string) => ({ passed: said.length <= 2000, comment: 'Please keep it shorter.' });
 * const support = role({ instructions: 'You help customers.', guard }, (said: string) => ask(said));
 * console.log(await support('Why? '.repeat(500)).catch((error) => error instanceof GuardError && error.comment));
 * ```
 *
 * <!-- output -->
 * ```text
 * Please keep it shorter.
 * ```
 */
export type Guard<Input> = Member<Input, GuardVerdict<[Input] extends [never] ? unknown : Input>>;

/** A guard has not passed an input. The code is `GUARD_REFUSED`, or `GUARD_FAILED` with the guard's own error as the cause. */
export class GuardError extends SpancastError {
  static {
    GuardError.prototype.name = 'GuardError';
  }

  /** As the guard gave it. The message has it without the words of the input, since messages are logged. */
  declare readonly comment: string | undefined;
}

export const isRefusal = (error: unknown): boolean => error instanceof GuardError && error.code === 'GUARD_REFUSED';

export function checkGuard(guard: unknown, owner: string): void {
  if (guard !== undefined && !isMember(guard)) throw invalid(owner, 'guard', 'a function or { run }', guard);
  guards.exist ||= guard !== undefined;
}

/** Its error may quote the input, so only the kind of error goes on to the spans around. */
function failure(error: unknown, subject: string): unknown {
  if (error instanceof SpancastError && isFatal(error)) return error;
  const message = `The guard of "${subject}" failed with ${errorType(error)}, so the input was not passed. See the cause.`;
  return new GuardError('GUARD_FAILED', message, { cause: error });
}

async function judge(guard: Guard<unknown>, input: unknown, subject: string, scope: Scope): Promise<Judged> {
  let verdict: Partial<GuardVerdict<unknown>> | null | undefined;
  try {
    verdict = await inScope(scope, () => callMember(guard, input));
  } catch (error) {
    throwIfAborted(scope.signal);
    throw failure(error, subject);
  }
  if (typeof verdict?.passed !== 'boolean') {
    throw new ConfigError(
      'INVALID_VERDICT',
      `The guard of "${subject}" must return { passed: boolean, comment?, input? }.`,
    );
  }
  const { passed, comment } = verdict;
  return {
    passed,
    comment: comment ? toText(comment) : undefined,
    input: passed ? (verdict.input ?? input) : WITHHELD,
  };
}

/** It is no call of the run's recording, which has the answer with what is left of its reason. A replay then needs no verdict. */
async function judgeReason(guard: Guard<unknown>, reason: string, spec: ReviewSpec): Promise<string | undefined> {
  const { subject, reviewer: name } = spec;
  const parent = spec.scope.run as RunState;
  const run = { ...newRun(undefined, parent.runId), parent, traceId: parent.traceId, secrets: parent.secrets };
  const scope = { ...spec.scope, run };
  const judgeIn = (inner: Scope): Promise<Judged> => judge(guard, reason, subject, inner);
  let left: unknown;
  // Where the guard fails, its span has the error, and the answer stands without its reason.
  await review({ ...spec, scope }, async (span) => {
    const { passed, input } = await (memory()?.verdict?.({ span, name, input: reason, scope }, judgeIn) ??
      judgeIn(scope));
    if (passed) left = input;
    return { passed };
  }).catch(() => {});
  return typeof left === 'string' ? left : undefined;
}

/** The goal and the tasks that quote the input follow it, for all that the run does from here. */
function rewriteQuotes(scope: Scope, mask: Mask, whole: string): void {
  const { goal, brief, inputs } = scope;
  const watched = inputs.filter(({ isGoal, text }) => isGoal || text() === whole).map(({ text }) => text());
  for (const text of [goal, brief?.task, brief?.input, ...watched]) {
    if (text === whole) rewrite(scope, text, mask.to);
    else if (text && overlaps(text, mask)) rewrite(scope, text, masked(text, [mask]));
  }
}

/** Gives the input of `subject` to go on with, once `guard`, whose name is `reviewer`, has passed it. */
export async function screen<Input>(
  guard: Guard<Input>,
  input: Input,
  subject: string,
  reviewer: string,
): Promise<Input> {
  const outer = currentScope();
  const mask = newMask(outer, input);
  const whole = toText(input);
  throwIfAborted(outer.signal);
  const path = `${outer.path}/guard`;
  const scope: Scope = { ...outer, role: undefined, brief: undefined, purpose: 'coordination', final: false, path };
  // In books of its own, so that a stream's reader hears nothing of it.
  const apart: Scope = {
    ...scope,
    run: partOfRun(outer.run as RunState),
    inputs: [],
    holder: undefined,
    inGuard: true,
  };
  let comment: string | undefined;
  let passed = input;
  const spec = { subject, reviewer, layer: 'guard', round: 1, output: undefined, scope } as const;
  const verdict = await review(spec, async (span) => {
    const judgeIn = async (inner: Scope): Promise<Judged> => {
      const judged = await judge(guard as Guard<unknown>, input, subject, inner);
      comment = judged.comment;
      return { ...judged, comment: withoutWords(comment, [{ ...mask, to: judged.input }]) };
    };
    const judged = await (memory()?.verdict?.({ span, name: reviewer, input, scope: apart }, judgeIn) ??
      judgeIn(apart));
    passed = judged.input as Input;
    settle(mask, passed);
    return judged;
  });
  rewriteQuotes(outer, mask, whole);
  if (verdict.passed) {
    const takesText = typeof input === 'string' || isParts(input);
    await screenReasons(outer, guard, async (reason) =>
      takesText ? judgeReason(guard as Guard<unknown>, reason, { ...spec, scope: apart }) : undefined,
    );
    return passed;
  }
  const detail = verdict.comment ?? undefined;
  const error = new GuardError('GUARD_REFUSED', `The guard of "${subject}" refused the input.`, { detail });
  throw Object.defineProperty(error, 'comment', { value: comment ?? detail });
}
