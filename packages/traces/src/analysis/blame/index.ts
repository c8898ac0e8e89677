// Ranks the suspects of a run, from its spans alone.

import { plural } from '../../format.js';
import { groupBy } from '../lists.js';
import type { Run } from '../run.js';
import { doerOf } from '../step.js';
import { originsOf } from './causes.js';
import { driftFindings } from './drift.js';
import { withFailures } from './failures.js';
import { type Finding, type SuspectKind, who } from './finding.js';
import { loopFindings } from './loops.js';
import { bySum, byWeight } from './rank.js';
import { isHandledRefusal } from './refusals.js';
import { reviewFindings } from './reviews.js';
import { symptoms } from './symptoms.js';
import { wrongFindings } from './wrong/index.js';

export interface Suspect {
  readonly agent: string;
  readonly role: string | undefined;
  /** The agent, with its role where that says more. */
  readonly label: string;
  readonly spanId: string;
  readonly kind: SuspectKind;
  readonly evidence: string;
  readonly fix: string;
  /** What a fork at this step has shown, where one was asked for. `traceId` is that fork's. */
  readonly trial?: {
    readonly verdict: 'confirmed' | 'cleared' | 'untested';
    readonly reason: string;
    readonly traceId?: string | undefined;
  };
}

export interface BlameOptions {
  /** Says that the run's answer is wrong. A string says how, and may be empty. */
  readonly wrong?: string | undefined;
  /** Findings from elsewhere, such as a model's. */
  readonly more?: readonly Finding[] | undefined;
}

/** The likeliest first. */
export function blame(run: Run, { wrong, more = [] }: BlameOptions = {}): Suspect[] {
  const patterns = [...symptoms(run), ...reviewFindings(run), ...loopFindings(run), ...driftFindings(run), ...more];
  const origins = originsOf(run).filter((origin) => wrong !== undefined || !isHandledRefusal(origin));
  const findings = withFailures(run, origins, patterns);
  const ranked = wrong === undefined ? byWeight(findings) : bySum(run, [...findings, ...wrongFindings(run, wrong)]);
  return [...groupBy(ranked, ({ kind, step }) => `${kind} ${who(step)}`).values()].map((alike) => {
    const { step, kind, evidence, fix } = alike[0] as Finding;
    const others = alike.length > 1 ? ` (${plural(alike.length - 1, 'more case')} of this kind.)` : '';
    // A quoted sentence brings its own full stop.
    const told = evidence.replace(/(?<=[.!?。]”)\./g, '');
    return { ...doerOf(step), spanId: step.id, kind, evidence: told + others, fix };
  });
}
