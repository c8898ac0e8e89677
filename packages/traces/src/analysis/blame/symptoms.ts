// What a single step shows of itself.

import { ATTR, CONTENT, parseJson, toText } from '../../../../sdk/src/internal.js';
import { count } from '../../format.js';
import { describeAttempts, failedAttempts, titleOf } from '../describe.js';
import { maxBy } from '../lists.js';
import type { Run } from '../run.js';
import { flagAt, listAt, numberAt, type Step, textAt } from '../step.js';
import { type Finding, quote, who } from './finding.js';
import { fixFor } from './fixes.js';

const POINTS_QUOTED = 3;

export const isCutOff = (step: Step): boolean =>
  step.kind === 'llm' && listAt(step, ATTR.finishReasons).some((reason) => /^(?:length|max_tokens)$/i.test(reason));

export function truncation(call: Step): Finding {
  const limit = numberAt(call, ATTR.maxTokens) ?? numberAt(call, ATTR.outputTokens);
  return {
    kind: 'truncation',
    step: call,
    evidence: `The reply to ${who(call)} was cut off at ${limit ? `${count(limit)} tokens` : 'its output limit'}.`,
    fix: "Raise its maxTokens, or ask for less. A model's reasoning counts towards the limit.",
  };
}

function conflict(decision: Step): Finding {
  const sides = listAt(decision, ATTR.dissenters).join(', ') || 'the members';
  const points = parseJson(textAt(decision, CONTENT.unresolvedPoints) ?? '');
  const open = Array.isArray(points) ? points.slice(0, POINTS_QUOTED).map((point) => quote(toText(point))) : [];
  const dispute = open.length > 0 ? ` In dispute: ${open.join(', ')}.` : '';
  return {
    kind: 'conflict',
    step: decision,
    evidence: `In ${who(decision)}, ${sides} disagreed, and the arbiter could not choose.${dispute}`,
    fix: 'Compare less of each answer with `key`, use an odd number of members, or use an arbiter such as judge().',
  };
}

function symptomOf(step: Step): Finding | undefined {
  if (step.status === 'failed' || step.status === 'cancelled') return undefined;
  // Where `ask` refused the reply, the cut is reported with the failure that it caused.
  const wasRefused =
    step.parent && ['TRUNCATED', 'BUDGET_EXCEEDED'].includes(textAt(step.parent, ATTR.errorType) ?? '');
  if (isCutOff(step) && !wasRefused) return truncation(step);
  if (flagAt(step, ATTR.unresolved)) return conflict(step);
  const attempts = failedAttempts(step);
  if (attempts.length > 0) {
    const evidence = `${who(step)} had ${describeAttempts(attempts)}${step.kind === 'llm' ? ` in ${titleOf(step)}` : ''}.`;
    return { kind: 'healed', step, evidence: `${evidence} A retry succeeded.`, fix: fixFor(step) };
  }
  return undefined;
}

/** A workflow that called `degrade()` with no error to show for it. */
function degradedByChoice(run: Run): Finding[] {
  const isExplained = (step: Step): boolean =>
    textAt(step, ATTR.exhausted) !== undefined ||
    run.steps
      .slice(step.index + 1, step.index + step.size)
      .some(({ status }) => status === 'degraded' || status === 'failed');
  return run.steps
    .filter((step) => step.status === 'degraded' && !isExplained(step))
    .map((step) => ({
      kind: 'degraded',
      step,
      evidence: `${who(step)} marked its result as a fallback, or as having parts missing.`,
      fix: 'Find where it calls degrade(), and check `degraded` on the result before you rely on it.',
    }));
}

function unfinished({ summary, steps }: Run): Finding[] {
  const open = steps.filter(({ kind }) => kind === 'missing');
  const step = maxBy(open, ({ span, actor }) => (actor ? span.endMs : 0));
  if (summary.outcome !== 'unfinished' || !step) return [];
  const evidence = `The run has no end, and the last sign of life came from ${who(step)}.`;
  const fix = 'If it is not still running, its process died or its spans were lost. Await flush() before exiting.';
  return [{ kind: 'unfinished', step, evidence, fix }];
}

export function symptoms(run: Run): Finding[] {
  return [...run.steps.flatMap((step) => symptomOf(step) ?? []), ...degradedByChoice(run), ...unfinished(run)];
}
