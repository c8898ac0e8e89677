// Who answers for each error, and for each bound that was reached.
import { ATTR, CONTENT } from '../../../../sdk/src/internal.js';
import { count, duration, percent, plural } from '../../format.js';
import { errorOf, inputOf, outputOf } from '../content.js';
import { titleOf } from '../describe.js';
import { groupBy, maxBy, sum } from '../lists.js';
import { type Run, subtree } from '../run.js';
import { isUnder, type Step, textAt } from '../step.js';
import { tokensOf } from '../totals.js';
import { type Origin, requestsOf } from './causes.js';
import { authorOf, deciderOf, type Finding, messageAround, quote, type SuspectKind, sentence, who } from './finding.js';
import { fixFor } from './fixes.js';
import { finalRejection, workUnderReview } from './reviews.js';
import { isCutOff, truncation } from './symptoms.js';

const FATAL_BONUS = 100;
const DEGRADED_BONUS = 30;
const EMPTY = /^(?:|null|""|\[\]|\{\})$/;
/** How the error of a `Budget`, which outlives the run, names it. */
const SHARED_BUDGET = /\bThe budget "/;

/** What may lie behind a bound that was reached, the most telling first. */
const BEHIND: Readonly<Record<string, readonly SuspectKind[]>> = {
  max_reworks: ['ignored_feedback', 'unreviewed'],
  unresolved: ['conflict'],
  max_messages: ['ping_pong', 'repeat'],
  max_rounds: ['ping_pong', 'repeat'],
  no_progress: ['repeat'],
  EXHAUSTED: ['repeat'],
  CHECK_FAILED: ['ignored_feedback'],
  budget: ['ping_pong', 'repeat'],
  timeout: ['ping_pong', 'repeat'],
};

function reasonOf(step: Step): string {
  const type = textAt(step, ATTR.errorType);
  if (type === 'BUDGET_EXCEEDED' || type === 'TIMEOUT') return type === 'TIMEOUT' ? 'timeout' : 'budget';
  const reason = textAt(step, ATTR.exhausted) ?? type ?? '';
  // A plan or a step that is never approved fails with no span of its own.
  return ['step_failed', 'no_plan'].includes(reason) && finalRejection(step) ? 'max_reworks' : reason;
}

/** The step that a budget or a timeout was set on. Its error names it, unless it is the whole run. */
function limitedStep({ step, chain }: Origin): Step {
  const message = step.span.status.message ?? '';
  const isNamed = ({ kind, actor }: Step): boolean =>
    (kind === 'agent' || kind === 'workflow' || kind === 'message') &&
    [actor?.agent, actor?.role].some((name) => message.includes(`"${name}"`));
  return chain.find(isNamed) ?? (chain.at(-1) as Step);
}

/** The step that ran into a limit is often just the next in line. The suspect is whoever used the most. */
function overspender(run: Run, origin: Origin, kind: 'budget' | 'timeout'): Finding {
  const { step } = origin;
  const amountOf = (work: Step): number => {
    if (kind === 'timeout') return work.durationMs;
    // A call that was refused used nothing, but it may be the one that is too large.
    return work === step ? Math.max(tokensOf(work.totals), (inputOf(work)?.length ?? 0) / 4) : tokensOf(work.totals);
  };
  const works = subtree(run, limitedStep(origin)).filter((work) => work.size === 1 && requestsOf(work).length === 0);
  const most = maxBy(groupBy(works, who).values(), (own) => sum(own, amountOf)) ?? [step];
  const spentBy = (work: Step): number => (kind === 'timeout' ? work.durationMs : tokensOf(work.totals));
  const [used, all] = [sum(most, spentBy), sum(works, spentBy)];
  const largest = maxBy(most, amountOf) as Step;
  const amount = kind === 'timeout' ? `${duration(used)} of work` : `${count(used)} tokens`;
  const share =
    used > 0 ? `${who(largest)} accounts for ${amount}, ${percent(used / all)} of all spent under that limit. ` : '';
  const isTooLarge = amountOf(largest) > spentBy(largest);
  const refused = isTooLarge ? `The request of ${who(largest)} was too large for what was left. ` : '';
  const error = errorOf(step);
  const smaller = 'a lower maxTokens or a shorter prompt';
  const forBudget = SHARED_BUDGET.test(error ?? '')
    ? `Other runs spend from this budget too, and "spancast cost" shows on what. Raise its limit, or give ${who(largest)} ${smaller}.`
    : `Give ${who(largest)} a budget of its own, ${smaller}, or raise the limit.`;
  return {
    kind,
    step: amountOf(largest) > 0 ? largest : step,
    evidence: `${share}${refused}The ${kind} ran out in ${who(step)}${error ? `: ${sentence(error)}` : '.'}`,
    fix:
      kind === 'timeout'
        ? `Give ${who(largest)} a timeoutMs of its own, a faster model or less to do, or raise the limit.`
        : forBudget,
  };
}

/** A step that was given nothing is not to blame for failing. */
function emptyHanded(step: Step): Finding | undefined {
  const message = messageAround(step);
  const input = message && inputOf(message);
  if (!message || input === undefined || !EMPTY.test(input.trim())) return undefined;
  const giver = message.parent?.children.findLast((other) => other.index < message.index && outputOf(other) === input);
  if (!giver || textAt(giver, ATTR.messageTo) !== textAt(message, ATTR.messageFrom)) return undefined;
  const author = authorOf(giver);
  return {
    kind: 'error',
    step: author,
    evidence: `${who(author)} gave an empty result, and ${who(step)} failed on it: ${sentence(errorOf(step) ?? '')}`,
    fix: `Have ${who(author)} refuse an empty result, with an output schema or a check.`,
  };
}

function atABound(step: Step, reason: string): Finding | undefined {
  const kind = step.status === 'degraded' ? 'degraded' : 'error';
  const review = finalRejection(step);
  if (reason === 'max_reworks' && review) {
    const [work, comment] = [workUnderReview(review), textAt(review, CONTENT.comment)];
    const evidence = `The work of ${who(work)} was rejected until the reworks ran out.`;
    return {
      kind,
      step: work,
      evidence: comment ? `${evidence} The last comment: ${quote(comment)}` : evidence,
      fix: `Put what ${who(review)} asks for in the instructions of ${who(work)}, or check that it can be met.`,
    };
  }
  const decider = deciderOf(step, step.span.endMs);
  if ((reason !== 'max_rounds' && reason !== 'no_progress') || !decider) return undefined;
  const rounds = step.children.filter((child) => child.kind === 'decision').length;
  const evidence = `${who(decider)} had not finished after ${plural(rounds, 'decision')}.`;
  return { kind, step: decider, evidence, fix: 'Say in its instructions when the work is done, or raise maxRounds.' };
}

function explain(run: Run, origin: Origin, reason: string): Finding {
  const { step, fate } = origin;
  if (reason === 'budget' || reason === 'timeout') return overspender(run, origin, reason);
  const cutOff = reason === 'TRUNCATED' ? step.children.findLast(isCutOff) : undefined;
  if (cutOff) return truncation(cutOff);
  const where = step.kind === 'llm' || step.kind === 'tool' || step.kind === 'function' ? ` in ${titleOf(step)}` : '';
  const error = errorOf(step);
  return (
    atABound(step, reason) ??
    emptyHanded(step) ?? {
      kind: fate === 'degraded' ? 'degraded' : 'error',
      step,
      evidence: error ? `${who(step)} failed${where}: ${sentence(error)}` : `${who(step)} reached a bound: ${reason}.`,
      fix: fixFor(step),
    }
  );
}

function withConsequence(finding: Finding, { chain, fate }: Origin): Finding {
  const { evidence } = finding;
  const top = chain.at(-1) as Step;
  switch (fate) {
    case 'fatal': {
      const heirs = chain.length > 1 ? `; ${plural(chain.length - 1, 'step')} above only passed the error on` : '';
      return { ...finding, bonus: FATAL_BONUS, evidence: `${evidence} This failed the run${heirs}.` };
    }
    case 'degraded': {
      const result = `The result of ${who(top.status === 'degraded' ? top : (top.parent ?? top))} is degraded.`;
      return { ...finding, bonus: DEGRADED_BONUS, evidence: `${evidence} ${result}` };
    }
    case 'healed':
      return { ...finding, kind: 'healed', evidence: `${evidence} A later try succeeded.` };
    default:
      return { ...finding, evidence: `${evidence} The run went on without that result.` };
  }
}

/** A worker whose work was rejected may have lacked what a failed tool should have found. */
function withFailedTool(finding: Finding, tools: readonly Step[]): Finding {
  const tool = tools.findLast(({ span }) => span.startMs <= finding.step.span.endMs);
  if (!tool) return finding;
  const failure = `Before that, ${titleOf(tool)} had failed in ${who(tool)}, so facts may have been missing`;
  return {
    ...finding,
    evidence: `${finding.evidence} ${failure}: ${quote(errorOf(tool) ?? '')}.`,
    fix: `Fix ${titleOf(tool)} first. ${finding.fix}`,
  };
}

/** `patterns` with the failures added. A pattern that led to a failure takes that failure's place. */
export function withFailures(run: Run, origins: readonly Origin[], patterns: readonly Finding[]): Finding[] {
  const absorbed = new Set<Finding>();
  const limits = new Set<Step>();
  const tools = origins.flatMap(({ step, fate }) => (step.kind === 'tool' && fate !== 'healed' ? [step] : []));
  const linked = (finding: Finding, reason?: string): Finding =>
    reason === 'max_reworks' || BEHIND.max_reworks?.includes(finding.kind) ? withFailedTool(finding, tools) : finding;
  const failures = origins.flatMap((origin) => {
    // The bound on messages is the network's, though its error is thrown in whoever posts the last.
    const bound = origin.chain.find((step) => textAt(step, ATTR.exhausted) === 'max_messages') ?? origin.step;
    const reason = reasonOf(bound);
    const isLimit = reason === 'budget' || reason === 'timeout';
    const scope = isLimit ? limitedStep(origin) : bound;
    // A limit stops all that is in flight under it at once, and that is one fault.
    if (isLimit && limits.has(scope)) return [];
    const kinds = Object.hasOwn(BEHIND, reason) ? (BEHIND[reason] ?? []) : [];
    const [behind] = kinds.flatMap(
      (kind) => patterns.find((one) => one.kind === kind && isUnder(one.step, scope)) ?? [],
    );
    if (behind) absorbed.add(behind);
    const failure = withConsequence(linked(behind ?? explain(run, origin, reason), reason), origin);
    if (isLimit) limits.add(scope);
    return [failure];
  });
  // A cut-off reply that was taken for a whole one is the likelier cause of a failure that follows it.
  const fatalMs = failures.find(({ bonus }) => bonus === FATAL_BONUS)?.step.span.endMs ?? Number.NEGATIVE_INFINITY;
  const others = patterns
    .filter((pattern) => !absorbed.has(pattern))
    .map((one) => linked(one))
    .map((one) => (one.kind === 'truncation' && one.step.span.endMs <= fatalMs ? { ...one, bonus: FATAL_BONUS } : one));
  return [...failures, ...others];
}
