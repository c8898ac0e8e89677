import { context, isValidTraceId, ROOT_CONTEXT, TraceFlags, trace } from '@opentelemetry/api';
import { ConfigError } from '../errors/errors.js';
import { expectKnown, expectNumber, expectText, invalid } from '../errors/expect.js';
import { reportFault } from '../scope/faults.js';
import { currentScope, EMPTY_SCOPE, type Scope } from '../scope/scope.js';
import { type Evaluation, noteEvaluation, rootSpanId } from '../telemetry/evaluation.js';
import { ATTR } from '../telemetry/names.js';
import { activeTracer, observe } from '../telemetry/span.js';

export interface ScoreOptions {
  /** The run to score, as its result or its error gave it. Default: the run that is going on. */
  traceId?: string | undefined;
  /** Why. It is content, so it is redacted, and goes only where prompts go. */
  comment?: string | null | undefined;
}

const MAX_NAME_LENGTH = 100;

/** Checks what `score()` and the command were given. */
export function toEvaluation(
  owner: string,
  name: string,
  value: number | boolean,
  comment?: string | null,
): Evaluation {
  // A filter such as "helpful<1" must be able to name it.
  if (typeof name !== 'string' || name.length > MAX_NAME_LENGTH || !/^[^<>=!\p{Cc}]+$/u.test(name.trim())) {
    throw invalid(owner, 'the name', `up to ${MAX_NAME_LENGTH} characters, without < > = or !`, name);
  }
  const isVerdict = typeof value === 'boolean';
  // A histogram takes no negative value.
  if (!isVerdict) expectNumber(owner, 'the value', value ?? null, { min: 0 });
  expectText(owner, 'comment', comment === null || comment === '' ? undefined : comment);
  const label = isVerdict ? (value ? 'pass' : 'fail') : undefined;
  return { name: name.trim(), value: Number(value), label, comment: comment || undefined };
}

function record(evaluation: Evaluation, scope: Scope): void {
  const { name, value } = evaluation;
  const attributes = { [ATTR.scoreName]: name, [ATTR.scoreValue]: value };
  observe({ kind: 'score', name: `score ${name}`, attributes, scope }, (span) => noteEvaluation(span, evaluation));
}

/**
 * Scores a run: the one that is going on or, from any process and at any time, the one with `traceId`. The value is a
 * number from 0 up, and `true` and `false` are 1 and 0. Higher is better.
 *
 * The score is a span in the run's trace, and goes where spans go, so the process needs telemetry. It changes neither
 * the run's duration nor its outcome. A run's score is the mean of those of one name, but one that is given from
 * outside the run replaces those before it, as when a user changes their mind.
 *
 * From outside: `await score('helpful', 0, { traceId, comment: 'It named the wrong order.' })`.
 *
 * The span has the event `gen_ai.evaluation.result`, and the value is also in the histogram `spancast.scores`. A
 * backend that measures a trace from its first span to its last shows a longer trace after a late score.
 */
export async function score(name: string, value: number | boolean, options: ScoreOptions = {}): Promise<void> {
  expectKnown('score()', options, ['traceId', 'comment']);
  const evaluation = toEvaluation('score()', name, value, options.comment);
  const scope = currentScope();
  const given = options.traceId === undefined ? scope.run?.traceId : options.traceId;
  if (given === undefined) {
    throw new ConfigError(
      'INVALID_OPTION',
      'score() was called outside a run. Give it the traceId of the run to score.',
    );
  }
  if (typeof given !== 'string' || !isValidTraceId(given)) {
    throw invalid('score()', 'traceId', 'the 32 hexadecimal digits that the run gave', given);
  }
  if (!activeTracer()) {
    reportFault(new Error('No trace is recorded, so the score is not kept. Call startTelemetry() first.'), 'score');
  }
  const traceId = given.toLowerCase();
  if (traceId === scope.run?.traceId) return record(evaluation, scope);
  // Nothing of the request that brings the score belongs in the scored run.
  const parent = { traceId, spanId: rootSpanId(traceId), traceFlags: TraceFlags.SAMPLED, isRemote: true };
  context.with(trace.setSpanContext(ROOT_CONTEXT, parent), () => record(evaluation, EMPTY_SCOPE));
}
