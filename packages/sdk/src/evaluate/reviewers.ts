// Ready reviewers that catch drift from the request. They fit `reviewed`, `planned` and `verify`.
import { ask } from '../ask/ask.js';
import { ConfigError } from '../errors/errors.js';
import { expectFlag, expectKnown, expectNumber, invalid } from '../errors/expect.js';
import { briefing } from '../prompts/revealed.js';
import { DEVIATION_INSTRUCTIONS, deviates, leavesOut, MAX_DEVIATION } from '../prompts/reviews.js';
import { type ReadyRoleOptions, readyRole } from '../team/ready-role.js';
import type { Verdict } from '../telemetry/review.js';
import { toText } from '../values/text.js';
import { retention } from './retention.js';

const MAX_LISTED = 20;

export interface RetentionReviewerOptions {
  /** The lowest score that passes, from 0 to 1. Default 0.6. */
  minScore?: number;
  /** Whether a lost number fails the output whatever its score. Default true. */
  keepNumbers?: boolean;
  /** `task` suits a step that does one part of the request. Default: the goal or, with none, the task. */
  against?: 'goal' | 'task';
}

export interface DeviationReviewerOptions extends ReadyRoleOptions {
  /** The highest score that passes, from 0 (on the request) to 10 (about something else). Default 3. */
  maxDeviation?: number;
}

function requestFor(owner: string, against?: 'goal' | 'task'): string {
  const { goal, task } = briefing();
  const request = against === undefined ? (goal ?? task) : { goal, task }[against];
  if (request !== undefined) return request;
  throw new ConfigError(
    'MISSING_GOAL',
    `${owner} has no ${against ?? 'request'} to hold the output against. Use it in reviewed(), planned() or verify, ` +
      'and give run() a goal if the input is no string.',
  );
}

/**
 * A reviewer that passes an output that keeps enough of the request's terms, by `retention`. It calls no model, and its
 * comment names up to 20 that were lost. It fits `reviewed`, `planned` and `verify`.
 */
export function retentionReviewer(options: RetentionReviewerOptions = {}): (output: unknown) => Verdict {
  const owner = 'retentionReviewer()';
  expectKnown(owner, options, ['minScore', 'keepNumbers', 'against']);
  const { minScore = 0.6, keepNumbers = true, against } = options;
  expectNumber(owner, 'minScore', minScore, { min: 0, max: 1 });
  expectFlag(owner, 'keepNumbers', keepNumbers);
  if (![undefined, 'goal', 'task'].includes(against)) throw invalid(owner, 'against', "'goal' or 'task'", against);

  function reviewer(output: unknown): Verdict {
    const request = requestFor(owner, against);
    const { score, lostTerms, lostNumbers } = retention(request, output);
    if (score >= minScore && !(keepNumbers && lostNumbers.length > 0)) return { passed: true };
    return { passed: false, comment: leavesOut([...lostNumbers, ...lostTerms].slice(0, MAX_LISTED), request) };
  }
  return Object.defineProperty(reviewer, 'name', { value: 'retention' });
}

/**
 * A reviewer that has a model score how far an output strays from the request. It sees meaning, at the cost of a call,
 * and fits `reviewed`, `planned` and `verify`.
 *
 * The score is only as good as its model. SmolLM2-360M, the only one tried, failed a right answer and passed an
 * unrelated one, so give it a capable `model`, and try it on outputs that you know.
 */
export function deviationReviewer(options: DeviationReviewerOptions = {}): (output: unknown) => Promise<Verdict> {
  const owner = 'deviationReviewer()';
  const { maxDeviation = 3, ...settings } = options;
  expectNumber(owner, 'maxDeviation', maxDeviation, { min: 0, max: MAX_DEVIATION });

  const score = async (result: unknown): Promise<Verdict> => {
    requestFor(owner);
    const { z } = await import('zod');
    const output = z.object({ reason: z.string(), deviation: z.int().min(0).max(MAX_DEVIATION) });
    const { reason, deviation } = await ask(toText(result), { output });
    return { passed: deviation <= maxDeviation, comment: deviates(deviation, reason) };
  };
  return readyRole('deviationReviewer', DEVIATION_INSTRUCTIONS, settings, score, ['maxDeviation']);
}
