// The scores in a trace: those that were given to the run, and its reviews' verdicts.
import { ATTR, CONTENT, EVENT, verdictName } from '../../../sdk/src/internal.js';
import { groupBy, sum } from '../analysis/lists.js';
import type { ScoreMean, TraceAttributes, TraceSpan } from './model.js';

export interface Score extends ScoreMean {
  readonly comment: string | undefined;
  readonly timeMs: number;
  readonly spanId: string;
  /** Whether it came from outside the run, by the trace's id. */
  readonly late: boolean;
}

/** Such a span is about the run, and no part of it. */
export const isScore = ({ attributes }: TraceSpan): boolean => attributes[ATTR.kind] === 'score';

function toScore(span: TraceSpan, result: TraceAttributes, timeMs: number, verdict: boolean): Score[] {
  const [name, value] = [result[ATTR.scoreName], Number(result[ATTR.scoreValue])];
  if (name === undefined || !Number.isFinite(value)) return [];
  const comment = (result[CONTENT.explanation] ?? result[CONTENT.comment])?.toString();
  const late = isScore(span) && span.attributes[ATTR.runId] === undefined;
  return [{ name: String(name), value, verdict, comment, timeMs, spanId: span.spanId, late }];
}

/**
 * Spancast's own are read from their spans, since older reviews have no event and some backends keep only an event's
 * name. On any other span the conventions' events count.
 */
export function scoresOn(span: TraceSpan): Score[] {
  const { attributes, endMs } = span;
  const results = span.events.filter(({ name }) => name === EVENT.evaluation);
  if (isScore(span)) return toScore(span, attributes, results[0]?.timeMs ?? endMs, false);
  const passed = attributes[ATTR.reviewPassed];
  if (typeof passed !== 'boolean')
    return results.flatMap((event) => toScore(span, event.attributes, event.timeMs, false));
  const name = verdictName(String(attributes[ATTR.reviewLayer] ?? 'reviewer'));
  return toScore(span, { ...attributes, [ATTR.scoreName]: name, [ATTR.scoreValue]: passed }, endMs, true);
}

/** Those that count, in order. A late score replaces the scores of its name that were given before it. */
export function standing(scores: readonly Score[]): Score[] {
  const replaced = new Set<string>();
  const latestFirst = scores.toSorted((a, b) => a.timeMs - b.timeMs).reverse();
  const kept = latestFirst.filter(({ name, verdict, late }) => {
    const stands = verdict || !replaced.has(name);
    if (late) replaced.add(name);
    return stands;
  });
  return kept.reverse();
}

export function meansOf(scores: readonly Score[]): ScoreMean[] {
  return [...groupBy(scores, ({ name, verdict }) => `${name} ${verdict}`).values()].map((same) => {
    const { name, verdict } = same[0] as Score;
    return { name, value: sum(same, ({ value }) => value) / same.length, verdict };
  });
}

/** A score names no scale, so only the lower half of 0 to 1 is surely a complaint. */
export const isLow = ({ value }: ScoreMean): boolean => value < 0.5;
