// A score that is given where the run can be read, as by the command. `score()` makes the same span through telemetry.
import { randomBytes } from 'node:crypto';
import {
  ATTR,
  CONTENT,
  EVENT,
  INSTRUMENTATION_NAME,
  rootSpanId,
  SPAN_FORMAT_VERSION,
  type toEvaluation,
} from '../../../sdk/src/internal.js';
import type { TraceSpan } from '../read/model.js';
import { toOtlp } from '../read/to-otlp.js';
import { changeLine } from './journal.js';
import { append, createFolder, folderOf, indexFile, traceFile } from './layout.js';

/** `run` is the run's outermost span, where it is known. The score stands at its end, so no backend shows a longer trace. */
export function scoreSpan(
  traceId: string,
  run: TraceSpan | undefined,
  evaluation: ReturnType<typeof toEvaluation>,
): TraceSpan {
  const { name, value, label, comment } = evaluation;
  const [nowMs, score] = [Date.now(), { [ATTR.scoreName]: name, [ATTR.scoreValue]: value }];
  const result = {
    ...score,
    ...(label && { [ATTR.scoreLabel]: label }),
    ...(comment && { [CONTENT.explanation]: comment }),
  };
  return {
    traceId,
    spanId: randomBytes(8).toString('hex'),
    parentId: run?.spanId ?? rootSpanId(traceId),
    name: `score ${name}`,
    spanKind: 'internal',
    startMs: run?.endMs ?? nowMs,
    endMs: run?.endMs ?? nowMs,
    attributes: { ...score, [ATTR.kind]: 'score', ...(comment && { [CONTENT.comment]: comment }) },
    events: [{ name: EVENT.evaluation, timeMs: nowMs, attributes: result }],
    links: [],
    status: { code: 'unset' },
    service: run?.service ?? INSTRUMENTATION_NAME,
    resource: run?.resource ?? { 'service.name': INSTRUMENTATION_NAME },
    scope: { name: INSTRUMENTATION_NAME, version: SPAN_FORMAT_VERSION },
  };
}

export function addToStore(dir: string, span: TraceSpan): void {
  const folder = folderOf(dir);
  createFolder(folder);
  append(traceFile(folder, span.traceId), `${toOtlp([span])}\n`);
  append(indexFile(folder), changeLine(span.traceId));
}
