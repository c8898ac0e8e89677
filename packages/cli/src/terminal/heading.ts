import { oneLine } from '../../../sdk/src/internal.js';
import { dateTime, duration, type Run, type TraceSummary, tellingName, usage } from '../../../traces/src/internal.js';
import type { Screen, Style } from './screen.js';
import { clip } from './width.js';

export const OUTCOME_STYLES: Record<TraceSummary['outcome'], Style> = {
  ok: 'good',
  degraded: 'warn',
  failed: 'bad',
  cancelled: 'warn',
  waiting: 'warn',
  resumed: 'quiet',
  unfinished: 'warn',
};

/** What the run was, how it ended and what it used. */
export function renderHeading(run: Run, { paint }: Screen): string[] {
  const { summary } = run;
  const { outcome, traceId, startMs, durationMs, tenant } = summary;
  const title = clip(oneLine(tellingName(run)), 60);
  const facts = [
    `trace ${traceId}`,
    dateTime(startMs),
    ...(tenant ? [`tenant ${clip(oneLine(tenant), 40)}`] : []),
    ...(summary.sampled === false ? ['not sampled'] : []),
  ];
  return [
    `${paint('strong', title)}  ${paint(OUTCOME_STYLES[outcome], outcome)}  ${paint('quiet', facts.join(' · '))}`,
    [duration(durationMs), ...usage(summary), ...(summary.runs ? [`shared by ${summary.runs.length} runs`] : [])].join(
      ' · ',
    ),
  ];
}
