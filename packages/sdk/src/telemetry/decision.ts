import type { Outcome } from '../scope/events.js';
import type { Scope } from '../scope/scope.js';
import { shorten } from '../values/text.js';
import { ATTR, CONTENT } from './names.js';
import { type OpenSpan, observe } from './span.js';

const MAX_CHOICE_LENGTH = 200;

/** What a decision span records. */
export interface Decision {
  /** A short label that code chose, such as a member's name. It is recorded even when content is not. */
  readonly choice: string;
  /** `rule`, `model`, or who gave an approval. Default `rule`. */
  readonly by?: string;
  /** In a model's or a person's words. It is content. */
  readonly reason?: string;
  readonly supporters?: readonly string[];
  readonly dissenters?: readonly string[];
  readonly unresolved?: boolean;
  /** What is still in dispute. It is content. */
  readonly unresolvedPoints?: readonly string[];
}

/** Runs `choose` in a decision span. Model calls in it count as coordination. */
export function decide<D extends Decision>(outer: Scope, what: string, choose: () => D | PromiseLike<D>): Promise<D> {
  const scope = { ...outer, purpose: 'coordination' as const, final: false, path: `${outer.path}/${what}` };
  const emit = scope.run?.emit;
  const onEnd = (_span: OpenSpan, status: Outcome, decision: unknown): void => {
    const choice = status === 'ok' ? (decision as Decision).choice : undefined;
    emit?.({ type: 'step', kind: 'decision', name: what, status, choice });
  };
  return observe({ kind: 'decision', name: `decide ${what}`, attributes: {}, scope, onEnd }, async (span) => {
    emit?.({ type: 'step', kind: 'decision', name: what, status: 'started' });
    const decision = await choose();
    span.set({
      [ATTR.decisionChoice]: shorten(String(decision.choice), MAX_CHOICE_LENGTH),
      [ATTR.decisionBy]: decision.by ?? 'rule',
      [ATTR.supporters]: decision.supporters?.slice(),
      [ATTR.dissenters]: decision.dissenters?.slice(),
      [ATTR.unresolved]: decision.unresolved,
    });
    span.content(CONTENT.comment, decision.reason);
    if (decision.unresolvedPoints?.length) span.content(CONTENT.unresolvedPoints, decision.unresolvedPoints);
    return decision;
  });
}
