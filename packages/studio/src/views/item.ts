// A run in a few words and figures.
import { ATTR, shorten } from '../../../sdk/src/internal.js';
import {
  errorOf,
  exchangeOf,
  flagAt,
  goalOf,
  inputOf,
  isChat,
  outputOf,
  type Run,
  runName,
  type Step,
  type TraceSummary,
  tellingName,
  tokensOf,
  wordsOf,
} from '../../../traces/src/internal.js';
import type { RunItem, Standing } from '../shapes.js';

const MAX_GIST_LENGTH = 200;
/** Nothing says that a process has died. One that ends no step for as long as a model may be silent has, most likely. */
const SILENT_MS = 600_000;

/** The start of a text, or of the values in JSON, on one line. */
export function gistOf(text: string, skipped?: readonly string[]): string {
  return shorten(wordsOf(text, skipped, MAX_GIST_LENGTH * 2).replace(/\s*\n\s*/g, ' · '), MAX_GIST_LENGTH);
}

export function standingOf({ outcome, startMs, durationMs }: TraceSummary): Standing {
  return outcome === 'unfinished' && Date.now() - (startMs + durationMs) < SILENT_MS ? 'running' : outcome;
}

export const isEstimated = (step: Step): boolean => flagAt(step, ATTR.usageEstimated);

/** What the run was given. With none but model calls, that is the last thing that the user said. */
export function questionOf(run: Run): string | undefined {
  for (const step of run.steps) {
    const said = step.kind === 'llm' ? exchangeOf(step).findLast(({ label }) => label === 'user')?.text : inputOf(step);
    if (said !== undefined) return said;
  }
  return goalOf(run);
}

/** What the run gave, or why it failed. */
export function answerOf({ steps, summary }: Run): string | undefined {
  const root = steps.findLast((step) => flagAt(step, ATTR.runRoot)) ?? steps[0];
  if (!root || !['ok', 'degraded', 'failed'].includes(summary.outcome)) return undefined;
  const lastCall = steps.findLast(isChat);
  return errorOf(root) ?? outputOf(root) ?? (lastCall && outputOf(lastCall));
}

/** `run` is the summary's own, where it has been read. */
export function itemOf(summary: TraceSummary, run?: Run): RunItem {
  const { traceId: id, startMs, durationMs, calls, usd, agents, tenant, fork } = summary;
  const asked = run && questionOf(run);
  // The span that names a run is the last to be written.
  const isNameless = summary.outcome === 'unfinished' && agents.length > 0;
  return {
    ...{ id, startMs, durationMs, calls, usd, agents, tenant, fork },
    ...(summary.spanId && { spanId: summary.spanId }),
    name: isNameless ? agents.join(', ') : run ? tellingName(run) : runName(summary),
    asked: asked && gistOf(asked),
    outcome: standingOf(summary),
    isResume: summary.resumes !== undefined,
    tokens: tokensOf(summary),
    estimated: run?.steps.some(isEstimated) ?? false,
    conversation: summary.conversationId,
    scores: summary.scores.flatMap(({ name, value, verdict }) => (verdict ? [] : { name, value })),
  };
}
