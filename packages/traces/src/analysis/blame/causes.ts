// Tells the steps where an error began from those that only passed it on, and follows each error to its end.
import { ATTR } from '../../../../sdk/src/internal.js';
import { groupBy } from '../lists.js';
import type { Run } from '../run.js';
import { closest, flagAt, type Step, textAt } from '../step.js';
import { messageAround } from './finding.js';

/** `survived`: the run went on without the step's result. */
export type Fate = 'fatal' | 'degraded' | 'healed' | 'survived';

export interface Origin {
  readonly step: Step;
  /** The steps that the error passed through, from `step` upwards. */
  readonly chain: readonly Step[];
  readonly fate: Fate;
}

/** Bounds that a workflow reaches by its own count, whatever failed inside it before. */
const OWN_BOUNDS = ['max_reworks', 'max_rounds', 'no_progress', 'max_messages', 'unresolved'];
/** Errors that `ask` raises about a reply, whatever failed before it. */
const OWN_ERRORS = ['EXHAUSTED', 'CHECK_FAILED', 'TRUNCATED', 'FILTERED', 'REFUSED'];

/** What a second try of the step would have in common with it. */
function taskOf(step: Step): string {
  if (step.kind === 'llm' || step.kind === 'review') return step.kind;
  const isItem = step.parent && textAt(step.parent, ATTR.topology) === 'each';
  return isItem ? `${step.span.name} ${textAt(step, ATTR.taskId)}` : step.span.name;
}

/** The failed steps that were tried again with success. */
function healedSteps({ steps }: Run): Set<Step> {
  const healed = new Set<Step>();
  for (const { children } of steps) {
    if (!children.some(({ status }) => status === 'failed')) continue;
    const succeeded = groupBy(
      children.filter(({ status }) => status === 'ok' || status === 'degraded'),
      taskOf,
    );
    for (const step of children.filter(({ status }) => status === 'failed')) {
      // A model that called a tool which does not exist has recovered once it answers again.
      const task = textAt(step, ATTR.errorType) === 'UNKNOWN_TOOL_CALLED' ? 'llm' : taskOf(step);
      const latest = succeeded.get(task)?.at(-1);
      if (latest && latest.span.startMs >= Math.floor(step.span.endMs) && latest.index > step.index) healed.add(step);
    }
  }
  return healed;
}

const sameError = (a: Step, b: Step): boolean =>
  a.span.status.message === b.span.status.message && textAt(a, ATTR.errorType) === textAt(b, ATTR.errorType);

const isTroubled = (step: Step): boolean => step.status === 'failed' || textAt(step, ATTR.exhausted) !== undefined;

/** The children whose failure `step` passed on, or wrapped in an error of its own. */
function causesOf(step: Step, healed: ReadonlySet<Step>): Step[] {
  const failed = step.children.filter((child) => child.status === 'failed' && !healed.has(child));
  const same = step.status === 'failed' ? failed.filter((child) => sameError(step, child)) : [];
  if (same.length > 0) return same;
  if (step.kind === 'agent' && OWN_ERRORS.includes(textAt(step, ATTR.errorType) ?? '')) return [];
  const reason = textAt(step, ATTR.exhausted) ?? '';
  return OWN_BOUNDS.includes(reason) ? failed.filter((child) => textAt(child, ATTR.errorType) === 'EXHAUSTED') : failed;
}

/** What the receiver of a message waited for. In a network the receiver of a request is its sender's sibling. */
export function requestsOf(message: Step | undefined): Step[] {
  if (!message?.parent || textAt(message.parent, ATTR.topology) !== 'network') return [];
  return message.parent.children.filter(
    (other) =>
      other.index > message.index &&
      other.span.startMs <= message.span.endMs &&
      textAt(other, ATTR.messageFrom) === textAt(message, ATTR.messageTo),
  );
}

const cameWithAnAnswer = (step: Step): boolean =>
  requestsOf(messageAround(step)).some((request) => request.status === 'failed' && sameError(request, step));

function fateOf(top: Step, healed: ReadonlySet<Step>): Fate {
  if (top.status === 'degraded') return 'degraded';
  if (healed.has(top)) return 'healed';
  const isOutermostRun = flagAt(top, ATTR.runRoot) && !closest(top.parent, (above) => flagAt(above, ATTR.runRoot));
  if (!top.parent || top.parent.kind === 'missing' || isOutermostRun) return 'fatal';
  return top.parent.status === 'degraded' ? 'degraded' : 'survived';
}

export function originsOf(run: Run): Origin[] {
  const healed = healedSteps(run);
  const passedOn = new Set<Step>();
  const origins: Step[] = [];
  for (const step of run.steps.filter(isTroubled)) {
    const causes = causesOf(step, healed);
    for (const cause of causes) passedOn.add(cause);
    if (causes.length === 0 && !cameWithAnAnswer(step)) origins.push(step);
  }
  return origins.map((step) => {
    const chain = [step];
    for (let top = step; passedOn.has(top) && top.parent; top = top.parent) chain.push(top.parent);
    return { step, chain, fate: fateOf(chain.at(-1) as Step, healed) };
  });
}
