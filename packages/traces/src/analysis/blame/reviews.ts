// What the verdicts on one piece of work show. Work that is sent back, fixed and passed is no fault.
import { ATTR, CONTENT } from '../../../../sdk/src/internal.js';
import { inputOf, outputOf } from '../content.js';
import { isOwnCheck } from '../describe.js';
import { groupBy } from '../lists.js';
import type { Run } from '../run.js';
import { saysTheSame } from '../similarity.js';
import { type Step, textAt, verdictOf } from '../step.js';
import { authorOf, type Finding, quote, who } from './finding.js';

const SAME_COMMENT = 0.7;

const byMember = (review: Step): boolean => (textAt(review, ATTR.reviewLayer) ?? 'reviewer') === 'reviewer';
const commentOf = (review: Step): string | undefined => textAt(review, CONTENT.comment);
const reviewerOf = (review: Step): string => textAt(review, ATTR.reviewer) ?? 'its reviewer';
const squeezed = (text: string | undefined): string | undefined => text?.replace(/\s+/g, ' ').trim();

const isForSubject = (step: Step, review: Step): boolean =>
  step.kind === 'message' &&
  textAt(step, ATTR.messageTo) === textAt(review, ATTR.reviewSubject) &&
  [undefined, textAt(step, ATTR.taskId)].includes(textAt(review, ATTR.taskId));

/** The step that wrote what a review judged. */
export function workUnderReview(review: Step): Step {
  const { parent } = review;
  if (!parent || !byMember(review)) return parent ?? review;
  const earlier = parent.children.filter((step) => step.index < review.index && isForSubject(step, review));
  const message = earlier.findLast((step) => outputOf(step) === inputOf(review)) ?? earlier.at(-1);
  return message ? authorOf(message) : parent;
}

function ignored(rejection: Step, next: Step): Finding | undefined {
  const [comment, nextComment] = [commentOf(rejection), commentOf(next)];
  const unchanged = inputOf(next) !== undefined && squeezed(inputOf(next)) === squeezed(inputOf(rejection));
  const repeated =
    verdictOf(next) === false && comment && nextComment && saysTheSame(comment, nextComment, SAME_COMMENT);
  if (isOwnCheck(rejection) || (!unchanged && !repeated)) return undefined;
  const step = workUnderReview(next);
  const asked = `${reviewerOf(rejection)} sent the work back${comment ? ` with ${quote(comment)}` : ''}`;
  return {
    kind: 'ignored_feedback',
    step,
    evidence: `${asked}, and ${who(step)} ${unchanged ? 'gave the same result again' : 'drew the same comment again'}.`,
    // `ask` puts the comment in the prompt by itself.
    fix: step.children.some(({ kind }) => kind === 'llm')
      ? 'Check that it has the facts to meet the comment and that its instructions allow it, or use a stronger model.'
      : 'Have its code read briefing().feedback, which holds the comment.',
  };
}

/** Whether work whose last verdict was against it, or that had none, was used all the same. */
function wasUsed(review: Step, parent: Step): boolean {
  const later = parent.children.filter((step) => step.index > review.index);
  if (later.some((step) => isForSubject(step, review) && step.status === 'ok')) return true;
  const judged = inputOf(review);
  if (!judged) return !parent.children.some((step) => verdictOf(step) === true);
  const holdsIt = (text = ''): boolean => text.includes(judged) || text.includes(JSON.stringify(judged));
  return holdsIt(outputOf(parent)) || later.some((step) => step.kind === 'message' && holdsIt(inputOf(step)));
}

function unreviewed(last: Step): Finding | undefined {
  const { parent } = last;
  const isDelivered = parent?.status === 'ok' || parent?.status === 'degraded';
  if (verdictOf(last) === true || !isDelivered || !wasUsed(last, parent)) return undefined;
  const step = workUnderReview(last);
  const comment = commentOf(last);
  const verdict = verdictOf(last) === false ? 'had rejected it' : 'gave no verdict';
  return {
    kind: 'unreviewed',
    step,
    evidence: `The work of ${who(step)} was used, though ${reviewerOf(last)} ${verdict}${comment ? `: ${quote(comment)}` : '.'}`,
    fix: 'Allow more reworks, or put what the reviewer asks for in the instructions. Treat this result as unchecked.',
    // A reviewer that failed has the greater share in it.
    bonus: verdictOf(last) === false ? 0 : -20,
  };
}

function healed(rejection: Step): Finding {
  const step = workUnderReview(rejection);
  const comment = commentOf(rejection);
  return {
    kind: 'healed',
    step,
    evidence: `A reply to ${who(step)} failed its ${textAt(rejection, ATTR.reviewLayer)}${comment ? `: ${quote(comment)}` : '.'} A retry passed.`,
    fix: 'Say in its instructions what the check wants, which saves the second call.',
  };
}

/** The reviews of one piece of work share this. */
function workOf(review: Step): string {
  const task = textAt(review, ATTR.taskId) ?? textAt(review, CONTENT.task);
  return JSON.stringify([review.parent?.id, ...(byMember(review) ? [textAt(review, ATTR.reviewSubject), task] : [])]);
}

/** The verdicts on each piece of work, in order. */
function roundsIn(steps: readonly Step[]): Step[][] {
  const reviews = steps.filter((step) => step.kind === 'review' && step.status !== 'cancelled');
  return [...groupBy(reviews, workOf).values()];
}

/** The last rejection of a piece of work in `workflow` that was never passed. */
export const finalRejection = (workflow: Step): Step | undefined =>
  roundsIn(workflow.children)
    .map((rounds) => rounds.at(-1) as Step)
    .findLast((review) => byMember(review) && verdictOf(review) === false);

export function reviewFindings({ steps }: Run): Finding[] {
  return roundsIn(steps).flatMap((rounds) => {
    const last = rounds.at(-1) as Step;
    const findings = rounds.map((review, index) => {
      if (verdictOf(review) !== false) return undefined;
      if (isOwnCheck(review)) return verdictOf(last) ? healed(review) : undefined;
      // A second reviewer of the same work is no second round.
      const next = rounds.find((other, at) => at > index && reviewerOf(other) === reviewerOf(review));
      return next && ignored(review, next);
    });
    return [...findings, unreviewed(last)].flatMap((finding) => finding ?? []);
  });
}
