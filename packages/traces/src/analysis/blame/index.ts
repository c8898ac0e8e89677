// Ranks the suspects of a run, from its spans alone.
import { plural } from '../../format.js';
import { groupBy } from '../lists.js';
import type { Run } from '../run.js';
import { driftFindings } from './drift.js';
import { withFailures } from './failures.js';
import { type Finding, type SuspectKind, suspectOf, WEIGHTS, who } from './finding.js';
import { loopFindings } from './loops.js';
import { reviewFindings } from './reviews.js';
import { symptoms } from './symptoms.js';

export interface Suspect {
  readonly agent: string;
  readonly role: string | undefined;
  /** The agent, with its role where that says more. */
  readonly label: string;
  readonly spanId: string;
  readonly kind: SuspectKind;
  readonly evidence: string;
  readonly fix: string;
}

const weightOf = ({ kind, bonus = 0 }: Finding): number => WEIGHTS[kind] + bonus;

/** The likeliest first. `more` holds findings from elsewhere, such as a model's. */
export function blame(run: Run, more: readonly Finding[] = []): Suspect[] {
  const patterns = [...symptoms(run), ...reviewFindings(run), ...loopFindings(run), ...driftFindings(run), ...more];
  const ranked = withFailures(run, patterns).sort(
    (a, b) => weightOf(b) - weightOf(a) || a.step.span.endMs - b.step.span.endMs,
  );
  return [...groupBy(ranked, ({ kind, step }) => `${kind} ${who(step)}`).values()].map((alike) => {
    const { step, kind, evidence, fix } = alike[0] as Finding;
    const others = alike.length > 1 ? ` (${plural(alike.length - 1, 'more case')} of this kind.)` : '';
    return { ...suspectOf(step), spanId: step.id, kind, evidence: evidence + others, fix };
  });
}
