// The order of suspects, the likeliest first.
import { groupBy, sum } from '../lists.js';
import { resultOf } from '../retention.js';
import type { Run } from '../run.js';
import type { Step } from '../step.js';
import { type Finding, isCoordinating, isMember, turnOf, WEIGHTS, who } from './finding.js';

/** One that hands out or judges the work mostly repeats what it was told. */
const COORDINATOR_SHARE = 0.3;
/** The first sign of a kind is the likelier cause, and later ones may only follow from it. */
const LATER_SHARE = 0.5;
/** Whoever wrote more had more room to err. To have written everything weighs half a sign. */
const ALL_WRITING = 25;
/** Above this a finding is more than a sign: it ended the run, or it is about what the user says is wrong. */
const DECISIVE = 100;

const weightOf = ({ kind, bonus = 0 }: Finding): number => WEIGHTS[kind] + bonus;

export const byWeight = (findings: readonly Finding[]): Finding[] =>
  findings.toSorted((a, b) => weightOf(b) - weightOf(a) || a.step.span.endMs - b.step.span.endMs);

/** For a wrong answer no one sign proves much, so they add up: to the agent with most against it, then to its worst turn. */
export function bySum(run: Run, findings: readonly Finding[]): Finding[] {
  const coordinators = new Set(run.steps.filter(isCoordinating).map(who));
  const placeOf = ({ step }: Finding): number => turnOf(step).index;
  const inTurn = findings.toSorted((a, b) => placeOf(a) - placeOf(b));
  const byKind = groupBy(
    inTurn.filter(({ step }) => !coordinators.has(who(step))),
    ({ kind, bonus }) => `${kind} ${bonus ?? 0}`,
  );
  const firsts = new Set([...byKind.values()].map(([first]) => first));
  const shareOf = (finding: Finding): number =>
    coordinators.has(who(finding.step)) ? COORDINATOR_SHARE : firsts.has(finding) ? 1 : LATER_SHARE;
  const sizeOf = (turn: Step): number => resultOf(turn)?.length ?? 0;
  const turns = run.steps.filter((step) => isMember(step) && !coordinators.has(who(step)));
  const written = sum(turns, sizeOf) || 1;
  const totalsBy = (keyOf: (step: Step) => unknown): ((finding: Finding) => number) => {
    const totals = new Map<unknown, number>();
    const add = (step: Step, amount: number): unknown =>
      totals.set(keyOf(step), (totals.get(keyOf(step)) ?? 0) + amount);
    for (const finding of findings) add(finding.step, shareOf(finding) * weightOf(finding));
    for (const turn of turns) add(turn, (ALL_WRITING * sizeOf(turn)) / written);
    return ({ step }) => totals.get(keyOf(step)) ?? 0;
  };
  const [ofAgent, ofTurn] = [totalsBy(who), totalsBy(turnOf)];
  const decisive = (finding: Finding): number => (weightOf(finding) > DECISIVE ? weightOf(finding) : 0);
  return byWeight(findings).sort(
    (a, b) => decisive(b) - decisive(a) || ofAgent(b) - ofAgent(a) || ofTurn(b) - ofTurn(a) || placeOf(a) - placeOf(b),
  );
}
