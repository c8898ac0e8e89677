// Scores a run. The scorers are a fork too, of their own earlier calls, so a verdict that is recorded costs nothing.

import { emptyRecording, type RecordedCall, type Recording } from '../replay/format.js';
import { isInsideTool, lastNameIn } from '../replay/paths.js';
import type { Forked, Forking } from './forking.js';
import type { Sample, Scored } from './scorers.js';

export interface Judged {
  /** Empty where no scorer had anything to say. */
  readonly scores: readonly Scored[];
  readonly run: Forked;
}

export type Judge = (sample: Sample) => Promise<Scored[]>;

export function toolCallsOf({ calls }: Recording): NonNullable<Sample['toolCalls']> {
  const isShown = ({ kind, path, stale }: RecordedCall): boolean => kind === 'tool' && !stale && !isInsideTool(path);
  return calls.filter(isShown).map(({ path, request }) => ({ name: lastNameIn(path), args: request }));
}

/** Has `judge` score the `output` of the run that `ran` records, as a case of `origin`. */
export async function judged(
  forking: Forking,
  judge: Judge,
  origin: Recording,
  { ran, output, recorded }: { ran: Recording; output: unknown; recorded: unknown },
): Promise<Judged> {
  const { input, expect, scoring = [], redacted, tenant } = origin;
  const sample = { input, output, recorded, expect, toolCalls: toolCallsOf(ran) };
  const verdicts: Recording = { ...emptyRecording('scoring'), outcome: 'ok', redacted, tenant, calls: scoring };
  const run = await forking.call('scoring', verdicts, () => judge(sample), {});
  return { scores: (run.output as Scored[] | undefined) ?? [], run };
}

export const hasSucceeded = ({ outcome }: Recording): boolean => outcome === 'ok' || outcome === 'degraded';

/** The scores of the recorded run itself: none if it gave no output. */
export async function judgedBefore(forking: Forking, judge: Judge, origin: Recording): Promise<Judged | undefined> {
  const { output } = origin;
  return output === undefined ? undefined : judged(forking, judge, origin, { ran: origin, output, recorded: output });
}

export const allPass = (scores: readonly Scored[]): boolean => scores.every(({ passed }) => passed);
