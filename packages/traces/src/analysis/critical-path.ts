import type { Run } from './run.js';
import type { Step } from './step.js';

/** Some clocks count whole milliseconds, so a step may seem to start just before the one that it waited for ends. */
const CLOCK_SLACK_MS = 1;

/** The steps that the end of the run waited for. Making any other step faster would not end it sooner. */
export function criticalPath({ roots }: Run): Set<Step> {
  const path = new Set<Step>();
  const levels = [roots];
  for (const siblings of levels) {
    let next: Step | undefined;
    for (const step of siblings.toSorted((a, b) => b.span.endMs - a.span.endMs)) {
      const slackMs = next && Number.isInteger(next.span.startMs) ? CLOCK_SLACK_MS : 0;
      if (next && step.span.endMs > next.span.startMs + slackMs) continue;
      path.add(step);
      levels.push(step.children);
      next = step;
    }
  }
  return path;
}
