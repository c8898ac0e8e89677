import { ConfigError } from '../errors/errors.js';
import type { Outcome } from '../scope/events.js';
import type { Scope } from '../scope/scope.js';
import { toText } from '../values/text.js';
import { noteEvaluation, verdictName } from './evaluation.js';
import { ATTR, CONTENT, type ReviewLayer } from './names.js';
import { type OpenSpan, observe } from './span.js';

export interface Verdict {
  passed: boolean;
  /** What must change. It goes back to whoever did the work. */
  comment?: string | null | undefined;
}

export interface ReviewSpec {
  /** Whose work is judged. */
  readonly subject: string;
  readonly reviewer: string;
  readonly layer: ReviewLayer;
  readonly round: number;
  readonly taskId?: string | undefined;
  /** What is judged. */
  readonly output: unknown;
  readonly scope: Scope;
}

/** Runs `judge` in a review span. A verdict against the work is no error of the span. */
export function review(spec: ReviewSpec, judge: (span: OpenSpan) => unknown): Promise<Verdict> {
  const { subject, reviewer, layer, round, scope } = spec;
  const attributes = {
    [ATTR.reviewSubject]: subject,
    [ATTR.reviewer]: reviewer,
    [ATTR.reviewLayer]: layer,
    [ATTR.reviewRound]: round,
    [ATTR.taskId]: spec.taskId,
    [ATTR.agent]: scope.role?.agent,
    [ATTR.role]: scope.role?.name,
  };
  const emit = scope.run?.emit;
  const onEnd = (_span: OpenSpan, status: Outcome, verdict: unknown): void => {
    const passed = status === 'ok' ? (verdict as Verdict).passed : undefined;
    emit?.({ type: 'step', kind: 'review', name: subject, status, passed });
  };
  return observe({ kind: 'review', name: `review ${subject}`, attributes, scope, onEnd }, async (span) => {
    emit?.({ type: 'step', kind: 'review', name: subject, status: 'started' });
    span.content(CONTENT.input, spec.output);
    span.content(CONTENT.task, scope.brief?.task);
    const verdict = (await judge(span)) as Partial<Verdict> | null | undefined;
    if (typeof verdict?.passed !== 'boolean') {
      throw new ConfigError(
        'INVALID_VERDICT',
        `Reviewer "${reviewer}" must return { passed: boolean, comment?: string }. ` +
          'If it asks a model, give ask() that shape as its output schema.',
      );
    }
    const comment = verdict.comment ? toText(verdict.comment) : undefined;
    span.set({ [ATTR.reviewPassed]: verdict.passed });
    const label = verdict.passed ? 'pass' : 'fail';
    noteEvaluation(span, { name: verdictName(layer), value: Number(verdict.passed), label, comment });
    return { passed: verdict.passed, comment };
  });
}
