import { withInstruments } from './instruments.js';
import { METRIC } from './metric-names.js';
import { ATTR, CONTENT, EVENT, type ReviewLayer } from './names.js';
import type { OpenSpan } from './span.js';

export interface Evaluation {
  readonly name: string;
  readonly value: number;
  readonly label: string | undefined;
  readonly comment: string | undefined;
}

/** The name of the score that a verdict counts as. */
export const verdictName = (layer: ReviewLayer | string): string => (layer === 'reviewer' ? 'review' : layer);

/** The conventions make this a log record, which tracing backends do not keep. As a span's event it reaches them all. */
export function noteEvaluation(span: OpenSpan, { name, value, label, comment }: Evaluation): void {
  const explanation = span.content(CONTENT.comment, comment);
  span.event(EVENT.evaluation, {
    [ATTR.scoreName]: name,
    [ATTR.scoreValue]: value,
    ...(label !== undefined && { [ATTR.scoreLabel]: label }),
    ...(explanation !== undefined && { [CONTENT.explanation]: explanation }),
  });
  // An experiment's scores would pass for those of real runs.
  if (span.attributes[ATTR.fork]) return;
  withInstruments((to) => to.record(METRIC.scores, value, { [ATTR.scoreName]: to.bound(ATTR.scoreName, name) }));
}

/** The id that `startTelemetry()` gives a trace's root span, so that a late score can name its parent. */
export const rootSpanId = (traceId: string): string => traceId.slice(16);
